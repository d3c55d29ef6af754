"""Tables as people save them, read as text; and tables written so that text stays text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.execution.atomic import replacing
from flowtell.io.limits import MAX_TABLE_BYTES
from flowtell.io.refusals import damaged
from flowtell.io.tables.numerals import is_number

Rows = dict[int, list[str]]  # by line number

_SEPARATORS = "\t;,| "
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\x00\x1a"))


@dataclass(frozen=True)
class Sheet:
    """One way to see a file as rows of clean text: a workbook's sheet, or a choice of separator."""

    rows: Rows
    separator: str = ""


def read_sheets(path: Path) -> list[Sheet]:
    """The ways to see a CSV or xlsx file as a table, less blank rows. Content decides which."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    _check_size(path.stat().st_size, MAX_TABLE_BYTES)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError("this spreadsheet format is not read. Save it as .xlsx or CSV.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm") or zipfile.is_zipfile(path)
    sheets = [s for s in (_workbook_sheets if is_workbook else _text_sheets)(path) if s.rows]
    if not sheets:
        raise InputError("the table is empty. It needs a header row, then a row for each case.")
    return sheets


def under_header(rows: Rows, header_line: int, unnamed: dict[int, str]) -> pd.DataFrame:
    """The rows below the header, by line number. `unnamed` names columns whose header is blank."""
    header = rows[header_line]
    body = {
        line: row
        for line, row in rows.items()
        if line > header_line and row != header and not all(map(_is_rule, row))
    }
    names = {i: name.lstrip("# ") or unnamed.get(i, "") for i, name in enumerate(header)}
    names = {i: name for i, name in (unnamed | names).items() if name}
    for line, row in body.items():
        # The unnamed first column of pandas and R only numbers the rows.
        if stray := [
            c for i, c in enumerate(row) if c and i not in names and (i or not c.isdigit())
        ]:
            raise InputError(
                f"line {line} has {stray[0]!r} in a column without a name. Name the column on "
                f"line {header_line}, or put quotes around values that hold the separator."
            )
    folded = [name.casefold() for name in names.values()]
    if repeated := [name for name in names.values() if folded.count(name.casefold()) > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}. Rename or remove one.")
    cells = [[cell_at(row, i) for i in names] for row in body.values()]
    return pd.DataFrame(cells, index=list(body), columns=list(names.values()), dtype=object)


def cell_at(row: Sequence[str], column: int) -> str:
    """The cell, blank beyond the row's end."""
    return row[column] if column < len(row) else ""


def clean(text: str) -> str:
    """Text without stray spaces, invisible marks or a spreadsheet's guards against formulas."""
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    if text.startswith("'") and (_FORMULA.match(text, 1) or text[1:].isdigit()):
        return text[1:]
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table, with its index if that is named, so that a spreadsheet runs none of it.

    Text that starts like a formula gets a leading apostrophe, which reading takes off again.
    """
    frame = frame.reset_index(drop=not any(frame.index.names))
    for i, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(i, frame.iloc[:, i].astype(object).map(_inert))
    with replacing(path) as scratch:
        frame.rename(columns=_inert).to_csv(scratch, index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or is_number(cell):
        return cell
    # Spreadsheets that split at semicolons or tabs start a new cell there.
    return re.sub(r"(^|[;\t\r])(?=\s*[-=+@])", r"\1'", cell)


def _is_rule(cell: str) -> bool:
    return not cell or (len(cell) > 2 and not cell.strip("-=:"))


def _check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(
            f"the table takes {n_bytes / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. "
            "Check that this is the right file, or remove the columns that are not needed."
        )


def _rows(numbered: Iterable[tuple[int, Iterable[str]]]) -> Rows:
    rows = ((line, [clean(cell) for cell in row]) for line, row in numbered)
    return {line: row for line, row in rows if any(row)}


def _text_sheets(path: Path) -> list[Sheet]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            "it is not UTF-8 text. Save the table as CSV UTF-8, or as .xlsx."
        ) from None
    sheets, fault = [], None
    for separator in [s for s in _SEPARATORS if s in text] or ",":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            sheets.append(Sheet(_rows((reader.line_num, row) for row in reader), separator))
        except csv.Error as error:
            fault = InputError(f"line {reader.line_num} is not CSV ({error}). Check its quotes.")
    if fault and not sheets:
        raise fault
    return sheets


def _workbook_sheets(path: Path) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(part.file_size for part in archive.infolist()), 5 * MAX_TABLE_BYTES)
        with path.open("rb") as stream:
            sheets = []
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = (map(_as_text, row) for row in sheet.iter_rows(values_only=True))
                sheets.append(Sheet(_rows(enumerate(rows, 1))))
            return sheets
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise damaged(path, error) from error


def _as_text(value: Any) -> str:
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
