"""Numbers as each country writes them, rewritten with a decimal point and no grouping."""

import re
from collections.abc import Mapping

from flowtell.base.errors import InputError

_EXPONENT = r"([eE][-+]?\d+)?"
_PLAIN = re.compile(rf"[-+]?(\d+\.?\d*|\.\d+){_EXPONENT}")
_WITH_POINT = re.compile(rf"{_PLAIN.pattern}|[-+]?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d+)?")
_WITH_COMMA = re.compile(rf"[-+]?(\d+|\d*,\d+|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?){_EXPONENT}")
_GROUPING = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_ASCII = {0x2212: "-"} | {0xFEE0 + ord(c): c for c in "0123456789+-.,"}  # minus, full width


def is_number(text: str) -> bool:
    """Whether the text is a number as programs write it."""
    return _PLAIN.fullmatch(text) is not None


def is_numeral(text: str) -> bool:
    """Whether the text is a number in any country's spelling."""
    return bool(_spellings(text))


def decimal_marks(cells: Mapping[int, str]) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    spellings = (_spellings(cell) for cell in set(cells.values()))
    return {mark for found in spellings if len(found) == 1 for mark in found}


def with_points(
    column: str, cells: Mapping[int, str], marks: set[str], separator: str
) -> list[str]:
    """A column's cells, by line, with every numeral made plain.

    The column's other cells decide what 1,234 and 1.234 mean, or else the table's `marks`.
    """
    marks = decimal_marks(cells) or marks
    plain = []
    for line, cell in cells.items():
        spellings = _spellings(cell)
        if len(set(spellings.values())) > 1:
            # With no other evidence a point is decimal, as is a comma between semicolons.
            usual = {"."} if "." in cell else {","} if separator == ";" else set()
            if len(marks or usual) != 1:
                raise InputError(
                    f"line {line} has {cell!r} under {column!r}, which may be {spellings['.']} or "
                    f"{spellings[',']}. Write the column with decimal points and no grouping."
                )
            spellings = {mark: spellings[mark] for mark in marks or usual}
        plain.append(next(iter(spellings.values()), cell))
    return plain


def _spellings(text: str) -> dict[str, str]:
    """The plain number that the text is under each decimal mark that fits it."""
    text = _GROUPING.sub("", text.translate(_ASCII))
    spellings = {}
    if _WITH_POINT.fullmatch(text):
        spellings["."] = text.replace(",", "")
    if _WITH_COMMA.fullmatch(text):
        spellings[","] = text.replace(".", "").replace(",", ".")
    return spellings
