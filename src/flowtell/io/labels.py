"""Each case's labels, from a table or from its name, as clean text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, overload

import pandas as pd

from flowtell.base.errors import InputError, listed
from flowtell.io.refusals import naming
from flowtell.io.tables import numerals
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import Rows, Sheet, cell_at, read_sheets, under_header

_CASE_HEADER = re.compile(
    r"#? ?(case|run|sample|simulation|file|folder|path)?s?[ _-]?(id|name)?", re.IGNORECASE
)
_MISSING = {"", "na", "n/a", "#n/a", "nan"}
_MISSING_NUMBER = _MISSING | {"-", "--", "\u2013", "\u2014", "?", "null", "none"}
_ROWS_SEARCHED = 2000


class NoCaseNamed(InputError):
    """A table, sound or not, that is about other cases."""


@overload
def read_labels(
    path: str | Path, case_ids: Iterable[str], *, drop_unmatched: Literal[False] = False
) -> pd.DataFrame: ...
@overload
def read_labels(
    path: str | Path, case_ids: Iterable[str], *, drop_unmatched: Literal[True]
) -> tuple[pd.DataFrame, list[str]]: ...
def read_labels(
    path: str | Path, case_ids: Iterable[str], *, drop_unmatched: bool = False
) -> pd.DataFrame | tuple[pd.DataFrame, list[str]]:
    """A CSV or xlsx table, indexed by case in the order of `case_ids`; cells are text or missing.

    The column that names the cases is found by its content, and the header above it.

    Args:
        path: The table.
        case_ids: The cases' names.
        drop_unmatched: Leave out cases without a row and rows without a case, instead of refusing
            them, and also return their names. Duplicates are refused either way.
    """
    path, case_ids = Path(path), list(case_ids)
    known = CaseNames(case_ids)
    with naming(path):
        sheet, column = _case_column(read_sheets(path), known, case_ids)
        header_line = _header_line(sheet.rows, column, known)
        rows = {
            line: row
            for line, row in sheet.rows.items()
            if line <= header_line or not _is_remark(row, column, known)
        }
        table = under_header(rows, header_line, {column: "case"})
        key = cell_at(rows[header_line], column).lstrip("# ") or "case"
        lines, unmatched = _join(table.pop(key), known, case_ids, drop_unmatched)
        if table.columns.empty:
            raise InputError("the table names the cases, but has no label column. Add one.")
        labels = _tidy(table.loc[list(lines.values())], sheet.separator)
    labels.index = pd.Index(list(lines), name="case")
    return (labels, unmatched) if drop_unmatched else labels


def labels_from_names(case_ids: Iterable[str], pattern: str) -> pd.DataFrame:
    """Labels that are part of the cases' names.

    The pattern is a template for the whole name, such as `naca{camber:1}{position:1}{thickness}_*`
    (a number after the colon counts characters, and `*` is anything), or a regular expression
    with named groups, which may match anywhere in the name.
    """
    try:
        regex = re.compile(
            pattern if "(?P<" in pattern else _template_regex(pattern), re.IGNORECASE
        )
    except re.error as error:
        raise InputError(
            f"The name pattern {pattern!r} is not valid: {error}. Correct it."
        ) from None
    if not regex.groupindex:
        raise InputError(
            f"The name pattern {pattern!r} has no label. Mark one as in run_{{angle}}."
        )
    matches = {case: regex.search(case) for case in case_ids}
    if strangers := [case for case, match in matches.items() if match is None]:
        raise InputError(
            f"The name pattern {pattern!r} does not fit {listed(strangers)}. "
            "Change the pattern, or leave those cases out."
        )
    table = pd.DataFrame([match.groupdict("") for match in matches.values() if match])
    return _tidy(table, ";").set_axis(pd.Index(list(matches), name="case"))


def _template_regex(template: str) -> str:
    pieces = []
    for name, width, literal in re.findall(r"\{(\w+)(?::(\d+))?\}|(.)", template):
        if name:
            pieces.append(f"(?P<{name}>.{{{width}}})" if width else f"(?P<{name}>.+?)")
        else:
            pieces.append(".*?" if literal == "*" else re.escape(literal))
    return f"^{''.join(pieces)}$"


def _case_column(sheets: list[Sheet], known: CaseNames, case_ids: list[str]) -> tuple[Sheet, int]:
    """The column that names most cases. Row numbers may tie with it, so a telling header counts."""
    exact, scores = set(case_ids), {}
    for rank, sheet in enumerate(sheets):
        columns = defaultdict(set)
        for row in islice(sheet.rows.values(), _ROWS_SEARCHED):
            for column, cell in enumerate(row if len(row) > 1 or len(sheets) == 1 else ()):
                columns[column].add(cell)
        for column, cells in columns.items():
            named = {case for cell in cells for case in known.candidates(cell)}
            is_headed = any(cell and _CASE_HEADER.fullmatch(cell) for cell in cells)
            if named:
                scores[rank, column] = (len(named) * (1 + is_headed), len(cells & exact))
    if not scores:
        raise NoCaseNamed(
            f"no column names any of the cases, which are {listed(case_ids, most=5)}. "
            "Add a column `case` with those names, beside the labels."
        )
    rank, column = max(scores, key=lambda place: scores[place])
    return sheets[rank], column


def _header_line(rows: Rows, column: int, known: CaseNames) -> int:
    """The row above the first case that looks most like names of columns, and least like data."""
    first = next(line for line, row in rows.items() if known.candidates(cell_at(row, column)))
    data = [row for line, row in rows.items() if line >= first][:_ROWS_SEARCHED]
    values = {
        (i, cell)
        for row in data
        if known.candidates(cell_at(row, column))
        for i, cell in enumerate(row)
    }

    def likeness(line: int) -> tuple[bool, int, int]:
        row = rows[line]
        is_name = [
            any(map(str.isalpha, cell))
            and not numerals.is_numeral(cell)
            and (i, cell) not in values
            for i, cell in enumerate(row)
        ]
        key = cell_at(row, column)
        return (
            bool(key and _CASE_HEADER.fullmatch(key)) and sum(map(bool, row)) > 1,
            sum(is_name),
            line,
        )

    above = [line for line in rows if line < first]
    if not above:
        raise InputError(
            f"line {first} is a case, with no header above it. "
            "Add a row that names the columns, such as `case,label`."
        )
    return max(above, key=likeness)


def _is_remark(row: Sequence[str], column: int, known: CaseNames) -> bool:
    """A comment, a footnote or a row of units: it names no case, and has no label to lose."""
    name = cell_at(row, column)
    is_units = not any(map(str.isalnum, name)) and not any(map(numerals.is_numeral, row))
    is_bare = row[0].startswith("#") or sum(map(bool, row)) == 1
    return (is_bare or is_units) and not known.candidates(name)


def _join(
    names: pd.Series, known: CaseNames, case_ids: list[str], drop_unmatched: bool
) -> tuple[dict[str, int], list[str]]:
    """Each case's line, and the names that only the table or only the cases have."""
    lines, caseless, ambiguous = defaultdict(list), {}, []
    for line, name in names.items():
        cases = known.candidates(name)
        if len(cases) == 1:
            lines[cases[0]].append(line)
        elif cases:
            ambiguous.append(f"{name} (line {line}: {' or '.join(cases)})")
        else:
            caseless[line] = name or "a blank name"
    rowless = [case for case in case_ids if case not in lines]
    faults = {
        "Cases with several rows (keep one)": [
            f"{case} (lines {listed(found, most=5)})" for case, found in lines.items() if found[1:]
        ],
        "Names that fit several cases (write them exactly)": ambiguous,
    }
    if not drop_unmatched:
        faults["Cases without a row (add one, or leave the case out)"] = rowless
        faults["Rows without a case (correct the name, or remove the row)"] = [
            f"{name} (line {line})" for line, name in caseless.items()
        ]
    if report := [f"\n  {fault}: {listed(items)}" for fault, items in faults.items() if items]:
        raise InputError(f"its column {names.name!r} does not match the cases.{''.join(report)}")
    return {case: lines[case][0] for case in case_ids if case in lines}, [
        *rowless,
        *caseless.values(),
    ]


def _tidy(table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Numbers with decimal points, one spelling for each class, and blanks as missing."""
    columns = {name: table[name].to_dict() for name in table}
    numeric = {name: cells for name, cells in columns.items() if _is_numeric(cells)}
    marks = {mark for cells in numeric.values() for mark in numerals.decimal_marks(cells)}
    tidy = {}
    for name, cells in columns.items():
        if name in numeric:
            values, missing = numerals.with_points(name, cells, marks, separator), _MISSING_NUMBER
        else:
            values, missing = _one_spelling(list(cells.values())), _MISSING
        tidy[name] = [None if value.casefold() in missing else value for value in values]
    return pd.DataFrame(tidy, dtype=object)


def _is_numeric(cells: Mapping[int, str]) -> bool:
    values = [cell for cell in set(cells.values()) if cell.casefold() not in _MISSING_NUMBER]
    return 2 * sum(map(numerals.is_numeral, values)) > len(values)


def _one_spelling(values: list[str]) -> list[str]:
    """Words that differ only in letter case, in their commonest spelling; lower case on a tie."""
    counts = Counter(values)
    usual = {value.casefold(): value for value in sorted(counts, key=lambda v: (counts[v], v))}
    return [usual[value.casefold()] for value in values]
