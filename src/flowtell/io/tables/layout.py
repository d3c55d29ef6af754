"""Where a file names the cases: its sheet, column and header. Two that disagree are refused."""

import re
from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from flowtell.base.errors import InputError, listed
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import Sheet
from flowtell.io.tables.numerals import readings

BLANK = {"", "na", "n/a", "#n/a", "nan"}
NO_NUMBER = BLANK | {"-", "--", "\u2013", "\u2014", "?", "null", "none"}
CASE = re.compile(r"#? ?cases?[ _-]?(id|name)?", re.IGNORECASE)
_SEARCHED = 2000  # lines, after which only the columns that have named a case are followed


class NoCaseNamed(InputError):
    """A table, sound or not, that is about other cases."""


class _Column(NamedTuple):
    """A column that names cases. `fit` counts them; one that it names twice counts half."""

    sheet: Sheet
    key: int
    lines: dict[str, list[int]]
    fit: float
    header_line: int
    header: str


def case_table(sheets: list[Sheet], known: CaseNames, name: str | None) -> tuple[pd.DataFrame, str]:
    """The table about these cases, and its separator. `name` is that of their column."""
    found: dict[str, list[_Column]] = {}
    for sheet in sheets:
        named: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for line, row in sheet.rows.items():
            for i, cell in row.items() if len(row) > 1 or len(sheets) == 1 else ():
                is_open = line < _SEARCHED or i in named or not named
                for case in known.candidates(cell) if is_open else ():
                    named[i][case].append(line)
        columns = [_column(sheet, i, own) for i, own in named.items()]
        columns = [c for c in columns if not name or c.header.lower() == name.strip().lower()]
        # A text file's sheets are its separators, of which the first that fits best is right.
        found[sheet.name] = max(found.get(sheet.name, []), columns, key=_best_fit)
    if not any(found.values()):
        raise NoCaseNamed(
            f"no column {f'{name!r} ' if name else ''}names any of the cases, which are "
            f"{listed(known.names, 5)}. Add a column `case` with those names, on a visible sheet."
        )
    best = max(map(_best_fit, found.values()))
    column, *others = (_case_column(own) for own in found.values() if _best_fit(own) > best / 2)
    for other in others:
        if other.sheet.rows != column.sheet.rows:
            raise InputError(
                f"the sheets {column.sheet.name!r} and {other.sheet.name!r} both name the cases. "
                "Choose one with --sheet, or `sheet` in conf."
            )
    if not column.header_line:
        raise InputError("it starts with a case, and has no header. Add one, such as `case,label`.")
    sheet = column.sheet
    return sheet.table(column.header_line, column.key, known.candidates), sheet.separator


def _best_fit(columns: list[_Column]) -> float:
    return max((column.fit for column in columns), default=0)


def _case_column(columns: list[_Column]) -> _Column:
    """The one called `case` if none fits better, or else the only one that fits."""
    best, *others = sorted(
        columns, key=lambda c: (-c.fit, not CASE.fullmatch(c.header), not c.header)
    )
    for other in [] if CASE.fullmatch(best.header) else others:
        fits = other.fit > best.fit / 2 or CASE.fullmatch(other.header)
        # An unnamed column that fits no better only numbers the rows.
        if fits and other.header and not other.lines.items() <= best.lines.items():
            raise InputError(
                f"the columns {best.header!r} and {other.header!r} both name cases, and they "
                "disagree. Choose one with --case-column, or `case_column` in conf."
            )
    return best


def _column(sheet: Sheet, key: int, lines: dict[str, list[int]]) -> _Column:
    """Its header names most of the cases' columns; of neighbours that tie, it is the top one."""
    rows, cases = sheet.rows, [line for own in lines.values() for line in own]
    used, first = {i for line in cases for i in rows[line]} - {key}, min(cases)
    rank = {
        line: (
            bool(CASE.fullmatch(row.get(key, ""))) and len(row) > 1,
            sum(not (readings(row[i]) or row[i].lower() in NO_NUMBER) for i in used & row.keys()),
        )
        for line, row in rows.items()
        if line < first
    }
    top = max(rank, key=lambda n: (rank[n], rank.get(n - 1) != rank[n], n), default=0)
    fit = sum(1 / len(own) for own in lines.values())
    return _Column(sheet, key, lines, fit, top, rows.get(top, {}).get(key, ""))
