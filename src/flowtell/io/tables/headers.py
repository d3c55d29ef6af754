"""Finding a table by the names in its header, under any title and on any sheet."""

import re
from collections.abc import Callable
from itertools import islice

from flowtell.base.errors import InputError, quoted
from flowtell.io.tables.files import Row, Sheet

_SEARCHED = 200
_UNIT = re.compile(r"(.*?) ?[\[(](.*?)[\])]?")


def find_header(
    sheets: list[Sheet], fit: Callable[[Row], float], what: str
) -> tuple[Sheet, int] | None:
    """The sheet, and the line in it, whose row fits best; the first to fit by 1 ends the search."""
    found: dict[str, tuple[float, Sheet, int]] = {}
    for sheet in sheets:
        for line, row in islice(sheet.rows.items(), _SEARCHED):
            best = found[sheet.name][0] if sheet.name in found else 0
            if best >= 1:
                break
            if (own := fit(row)) > best:
                found[sheet.name] = own, sheet, line
    best = max((own for own, _, _ in found.values()), default=0)
    fitting = [(sheet, line) for own, sheet, line in found.values() if own >= min(best, 1)]
    if len(fitting) > 1:
        names = quoted(sheet.name for sheet, _ in fitting)
        raise InputError(f"the sheets {names} all hold {what}. Hide all but one.")
    return fitting[0] if fitting else None


def name_and_unit(header: str) -> tuple[str, str]:
    """`p [Pa]` and `p (Pa)` are `p` and `Pa`."""
    return (match[1], match[2]) if (match := _UNIT.fullmatch(header)) else (header, "")


def plain(header: str) -> str:
    """A column's name in lower case, without its unit."""
    return name_and_unit(header)[0].casefold()
