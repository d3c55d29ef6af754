"""Tables as people save them, read as text; and tables written so that text stays text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.execution.atomic import replacing
from flowtell.io.limits import MAX_TABLE_BYTES
from flowtell.io.refusals import damaged
from flowtell.io.tables.numerals import PLAIN, readings

Row = dict[int, str]  # the cells that are not blank, by column

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\x00\x1a]")
_NO_NAME = re.compile(r"[\W_]*|units?|[\[(]\D*[\])]", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Rows of clean text by line: a workbook's sheet, or a text file split at one separator."""

    rows: dict[int, Row]
    name: str = ""
    separator: str = ""

    def table(self, header_line: int, key: int, is_case: Callable[[str], Any]) -> pd.DataFrame:
        """The rows below the header, less remarks. `attrs["units"]` holds any row of units."""
        header, body = self.rows[header_line], {}
        units: dict[str | None, str] = {}
        names = {i: name.lstrip("# ") or name for i, name in ({key: "case"} | header).items()}
        order = sorted(names)
        for line, row in self.rows.items():
            if line <= header_line or row == header:
                continue
            if not is_case(row.get(key, "")):
                if len(row) == 1 or row.get(0, "").startswith("#"):
                    continue
                if _NO_NAME.fullmatch(row.get(key, "")) and not any(map(readings, row.values())):
                    units = units or {names.get(i): cell for i, cell in row.items()}
                    continue
            # The unnamed first column of pandas and R only numbers the rows.
            if stray := [c for i, c in row.items() if i not in names and (i or not c.isdigit())]:
                raise InputError(
                    f"line {line} has {stray[0]!r} in a column without a name. Name the column on "
                    f"line {header_line}, or put quotes around values that hold the separator."
                )
            body[line] = [row.get(i, "") for i in order]
        columns = [names[i] for i in order]
        folded = Counter(name if name == "Nu" else name.casefold() for name in columns)
        if repeated := [name for name in columns if folded[name.casefold()] > 1]:
            raise InputError(f"two columns are named {repeated[0]!r}. Rename or remove one.")
        table = pd.DataFrame(list(body.values()), list(body), columns, dtype=object)
        table.attrs = {"case_column": names[key], "sheet": self.name, "units": units}
        return table


def read_sheets(path: Path, name: str | None = None, frame: Any = None) -> list[Sheet]:
    """A workbook's visible sheets or the one named; or a text file under each separator."""
    if frame is not None:
        frame = frame.reset_index(drop=not any(frame.index.names)).astype(object)
        return [Sheet(_rows([frame.columns, *frame.where(frame.notna(), None).to_numpy()]))]
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    _check_size(path.stat().st_size, MAX_TABLE_BYTES)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError("this spreadsheet format is not read. Save it as .xlsx or CSV.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm") or zipfile.is_zipfile(path)
    sheets = _workbook_sheets(path, name) if is_workbook else _text_sheets(path)
    if not any(sheet.rows for sheet in sheets):
        raise InputError("the table is empty. It needs a header row, then a row for each case.")
    return sheets


def clean(text: str) -> str:
    """Text without stray spaces, invisible marks or a spreadsheet's guards against formulas."""
    if PLAIN.fullmatch(text):
        return text
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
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
    if not isinstance(cell, str) or PLAIN.fullmatch(cell):
        return cell
    # Spreadsheets that split at semicolons or tabs start a new cell there.
    return re.sub(r"(^|[;\t\r])(?=\s*[-=+@])", r"\1'", cell)


def _check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(
            f"the table takes {n_bytes / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. "
            "Check that this is the right file, or remove the columns that are not needed."
        )


def _rows(lines: Iterable[Iterable[Any]]) -> dict[int, Row]:
    rows = ({i: text for i, cell in enumerate(line) if (text := _text(cell))} for line in lines)
    return {line: row for line, row in enumerate(rows, 1) if row}


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else clean(str(cell))


def _text_sheets(path: Path) -> list[Sheet]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return [
            Sheet(_rows(csv.reader(io.StringIO(text), delimiter=s, skipinitialspace=True)), "", s)
            for s in [s for s in "\t;,| " if s in text] or ","
        ]
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from None
    except csv.Error as error:
        raise InputError(f"it is not CSV ({error}). Check its quotes.") from None


def _workbook_sheets(path: Path, name: str | None) -> list[Sheet]:
    import openpyxl

    try:
        with path.open("rb") as stream, zipfile.ZipFile(path) as archive:
            _check_size(sum(part.file_size for part in archive.infolist()), 5 * MAX_TABLE_BYTES)
            book, sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True), []
            for sheet in book.worksheets:
                if sheet.title.lower() == name.lower() if name else sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    sheets.append(Sheet(_rows(sheet.values), sheet.title))
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise damaged(path, error) from error
    if name and not sheets:
        raise InputError(f"it has no sheet {name!r}. It has {quoted(book.sheetnames, 20)}.")
    return sheets
