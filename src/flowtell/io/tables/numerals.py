"""Numbers as each country writes them, rewritten with a decimal point and no grouping."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError

_EXPONENT = r"([eE][-+]?\d+)?"
PLAIN = re.compile(rf"[-+]?(\d+\.?\d*|\.\d+){_EXPONENT}")
_WITH_POINT = re.compile(rf"{PLAIN.pattern}|[-+]?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d+)?")
_WITH_COMMA = re.compile(rf"[-+]?(\d+|\d*,\d+|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?){_EXPONENT}")
_GROUPING = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_NO_VALUE = re.compile(r"\D*|#.*")
_ASCII = {0x2212: "-"} | {0xFEE0 + ord(c): c for c in "0123456789+-.,"}  # minus, full width


def readings(text: str) -> dict[str, str]:
    """The plain number that the text is under each decimal mark that fits it."""
    text = _GROUPING.sub("", text.translate(_ASCII))
    point = {".": text.replace(",", "")} if _WITH_POINT.fullmatch(text) else {}
    comma = {",": text.replace(".", "").replace(",", ".")} if _WITH_COMMA.fullmatch(text) else {}
    return point | comma


def with_points(table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Columns of numerals made plain. 1,234 and 1.234 are read only where all the signs agree."""
    found = {name: {cell: readings(cell) for cell in table[name].unique()} for name in table}
    marks = {name: {m for r in found[name].values() if len(r) == 1 for m in r} for name in table}
    # Only a cell with both marks, such as 1.234,5, shows that the table groups its thousands.
    sure = {m for own in found.values() for c in own if "." in c and "," in c for m in own[c]}
    dotted = {name for name in table if any("." in cell for cell in found[name])}
    table, everywhere = table.copy(), set().union(*marks.values())
    for name, own in marks.items():
        if separator == "," and own == {","} and dotted and name not in dotted and not sure:
            continue  # Among decimal points, "1,2" may as well be a list.
        plain = {}
        for cell, ways in found[name].items():
            if len(set(ways.values())) > 1:
                usual = {"."} if "." in cell else {","} if separator == ";" else set()
                fitting = own or sure or everywhere | usual
                if "." in cell and separator in (",", ""):
                    fitting = own | (sure or usual)
                if len(fitting) != 1:
                    raise InputError(
                        f"line {table[name].eq(cell).idxmax()} has {cell!r} under {name!r}, which "
                        f"may be {ways['.']} or {ways[',']}. Write the table's numbers with "
                        "decimal points and no grouping."
                    )
                ways = {mark: ways[mark] for mark in fitting}
            plain[cell] = next(iter(ways.values()), cell)
        table[name] = table[name].map(plain)
    return table


def as_floats(table: pd.DataFrame, separator: str) -> Floats:
    """A logger's cells as numbers. A blank, an infinity, `OPEN` and `#DIV/0!` are all NaN."""
    with suppress(ValueError, TypeError):
        is_text = (table.dtypes == "object").any()
        cells = table.to_numpy() if is_text else table.to_numpy(float, na_value=np.nan)
        values = (np.where(cells == "", np.nan, cells) if is_text else cells).astype(float)
        return np.where(np.isfinite(values), values, np.nan)
    text = with_points(table.astype(object).map(lambda cell: str(cell).strip()), separator)
    values = text.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for row, column in np.argwhere(np.isnan(values)):
        if not _NO_VALUE.fullmatch(cell := text.iat[row, column]):
            raise InputError(
                f"line {table.index[row]} has {cell!r} under {table.columns[column]!r}. "
                "Write a number alone, or leave it blank."
            )
    return np.where(np.isfinite(values), values, np.nan)
