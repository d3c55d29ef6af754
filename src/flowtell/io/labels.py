"""Each case's labels, from a table or from its name, as clean text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError, listed
from flowtell.io.refusals import naming
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import read_sheets
from flowtell.io.tables.layout import BLANK, NO_NUMBER, case_table
from flowtell.io.tables.numerals import readings, with_points

_PIECE = re.compile(r"\{(\w+)(?::(\d+))?\}|.")


def read_labels(
    path: str | Path,
    case_ids: Iterable[str],
    *,
    drop_unmatched: bool = False,
    case_column: str | None = None,
    sheet: str | None = None,
    frame: pd.DataFrame | None = None,
) -> Any:
    """A CSV or xlsx table, indexed by case in the order of `case_ids`; cells are text or missing.

    Its `attrs` tell the `case_column` and `sheet` that were taken.

    Args:
        drop_unmatched: Leave out cases without a row and rows without a case, instead of refusing
            them, and also return their names. Duplicates are refused either way.
        case_column, sheet: Where the cases are named; needed only if several places fit.
        frame: A table in memory, which stands in for the file.
    """
    known = CaseNames(case_ids)
    with naming(path):
        table, separator = case_table(read_sheets(Path(path), sheet, frame), known, case_column)
        lines, unmatched = _join(table.pop(table.attrs["case_column"]), known, drop_unmatched)
        if table.columns.empty:
            raise InputError("the table names the cases, but has no label column. Add one.")
        labels = _tidy(table.loc[list(lines.values())], separator)
    labels.index, labels.attrs = pd.Index(list(lines), name="case"), table.attrs
    return (labels, unmatched) if drop_unmatched else labels


def labels_from_names(case_ids: Iterable[str], pattern: str) -> pd.DataFrame:
    """Labels that are part of the cases' names, by a template or a regular expression."""
    where = f"The name pattern {pattern!r}"
    source = pattern if "(?P<" in pattern else f"^{_PIECE.sub(_as_regex, pattern)}$"
    try:
        regex = re.compile(source, re.IGNORECASE)
    except re.error as error:
        raise InputError(f"{where} is not valid: {error}. Correct it.") from None
    if not regex.groupindex:
        raise InputError(f"{where} has no label. Mark one as in run_{{angle}}.")
    matches = {case: regex.search(case) for case in case_ids}
    if strangers := [case for case, match in matches.items() if match is None]:
        raise InputError(f"{where} does not fit {listed(strangers)}. Change it, or leave them out.")
    for case, match in matches.items() if source != pattern and "*" not in pattern else ():
        other = re.search(source.replace(".+?)", ".+)"), case, re.IGNORECASE)
        if match and other and match.groups() != other.groups():
            raise InputError(
                f"{where} may split {case} as {match.groups()} or as {other.groups()}. "
                "Write a regular expression with named groups."
            )
    table = pd.DataFrame([match.groupdict("") for match in matches.values() if match])
    return _tidy(table, ";").set_axis(pd.Index(list(matches), name="case"))


def _as_regex(piece: re.Match[str]) -> str:
    name, width = piece.groups()
    if name:
        return f"(?P<{name}>.{{{width}}})" if width else f"(?P<{name}>.+?)"
    return ".*?" if piece[0] == "*" else re.escape(piece[0])


def _join(names: pd.Series, known: CaseNames, lenient: bool) -> tuple[dict[str, int], list[str]]:
    """Each case's line, and the names that only the table or only the cases have."""
    lines, caseless, ambiguous = defaultdict(list), {}, []
    for line, name in names.items():
        cases = known.candidates(name)
        if len(cases) == 1:
            lines[cases[0]].append(line)
        elif cases:
            ambiguous.append(f"{name} (line {line}: {' or '.join(cases)})")
        else:
            caseless[f"{name or 'a blank name'} (line {line})"] = name or "a blank name"
    rowless = [case for case in known.names if case not in lines]
    twice = [f"{case} (lines {listed(found, 5)})" for case, found in lines.items() if found[1:]]
    faults = {
        "Cases with several rows (keep one)": twice,
        "Names that fit several cases (write them exactly)": ambiguous,
    }
    if not lenient:
        faults["Cases without a row (add one, or leave the case out)"] = rowless
        faults["Rows without a case (correct the name, or remove the row)"] = list(caseless)
    if report := [f"\n  {fault}: {listed(items)}" for fault, items in faults.items() if items]:
        raise InputError(f"its column {names.name!r} does not match the cases.{''.join(report)}")
    return {c: lines[c][0] for c in known.names if c in lines}, [*rowless, *caseless.values()]


def _tidy(table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Numbers with decimal points, one spelling for each word, and blanks as missing."""
    numbers, tidy = with_points(table.loc[:, table.apply(_is_numeric)], separator), {}
    for name in table:
        cells, blank = (numbers[name], NO_NUMBER) if name in numbers else (table[name], BLANK)
        counts = Counter(cells)
        usual = {cell.casefold(): cell for cell in sorted(counts, key=lambda c: (counts[c], c))}
        # One letter is a symbol, whose case may matter: M and m.
        spelt = (usual[cell.casefold()] if len(cell) > 1 else cell for cell in cells)
        tidy[name] = [None if cell.casefold() in blank else cell for cell in spelt]
    return pd.DataFrame(tidy, dtype=object)


def _is_numeric(cells: pd.Series) -> bool:
    values = [cell for cell in set(cells) if cell.casefold() not in NO_NUMBER]
    return 2 * sum(bool(readings(cell)) for cell in values) > len(values)
