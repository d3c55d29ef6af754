"""Printing users' text as text: no markup or terminal code in it is obeyed."""

import re
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd


def say(text: str, style: str = "") -> None:
    Console().print(_text(text, style), soft_wrap=True)


def show_table(table: pd.DataFrame) -> None:
    """Print a table and its index. No cell is cut short, however narrow the terminal."""
    flat = table.reset_index()
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in flat:
        drawn.add_column(_text(name))
    for row in flat.itertuples(index=False):
        drawn.add_row(*(_text(cell) for cell in row))
    Console(width=10_000).print(drawn)


def _text(value: object, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(value)), style)
