"""A user's cases and tables, which are read in place and never written."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd
from kedro.io import DatasetError
from kedro_datasets._typing import TablePreview

from flowtell.base.errors import InputError, quoted
from flowtell.datasets.files import LocalDataset
from flowtell.datasets.tables import shown
from flowtell.flow.flow import Flow
from flowtell.io import reading
from flowtell.io.discovery import find_cases
from flowtell.io.refusals import naming
from flowtell.io.tables.files import Sheet, read_sheets

AS_SAVED = "as_saved"


@dataclass(frozen=True, eq=False)
class Flows(Mapping[str, Flow]):
    """Flows by name, each read when it is asked for."""

    paths: dict[str, Path]
    options: dict[str, Any]

    def __getitem__(self, name: str) -> Flow:
        return reading.read(self.paths[name], **self.options)

    def __contains__(self, name: object) -> bool:
        return name in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<{len(self)} flows: {quoted(self)}>"


class _RawDataset(LocalDataset):
    def save(self, data: Any) -> None:
        raise DatasetError(f"{self.path} is only read.")


class CasesDataset(_RawDataset):
    """The cases that a glob matches. One may be a folder, unlike a PartitionedDataset's parts."""

    def __init__(self, path: str, read: dict[str, Any] | None = None, metadata: Any = None) -> None:
        super().__init__(path, metadata=metadata)
        self._read = read or {}

    def load(self) -> Flows:
        return Flows(find_cases(self.path), self._read)

    def preview(self, nrows: int = 20) -> TablePreview:
        rows = [(name, str(path)) for name, path in self.load().paths.items()]
        return shown(pd.DataFrame(rows[:nrows], columns=["case", "path"]))

    def _exists(self) -> bool:
        with suppress(InputError):
            return bool(self.load())
        return False


class TableDataset(_RawDataset):
    """A CSV or xlsx table as people save it, with any separator, title or units, as text."""

    def __init__(self, filepath: str, sheet: str | None = None, metadata: Any = None) -> None:
        super().__init__(filepath, metadata=metadata)
        self._sheet = sheet

    def load(self) -> pd.DataFrame:
        with naming(self.path):
            sheets = [sheet for sheet in read_sheets(self.path, self._sheet) if sheet.rows]
        sheet = max(sheets, key=lambda s: (_width(s) > 1, s.separator != " ", _width(s)))
        fewest = min(2, _width(sheet))
        rows = dropwhile(lambda row: len(row) < fewest, sheet.rows.values())
        cells = pd.DataFrame(list(rows)).sort_index(axis=1)
        table = cells[1:].set_axis(list(cells.iloc[0].fillna("")), axis=1).reset_index(drop=True)
        table.attrs[AS_SAVED] = True
        return table

    def preview(self, nrows: int = 20) -> TablePreview:
        return shown(self.load().head(nrows))


def _width(sheet: Sheet) -> int:
    return median_high(map(len, sheet.rows.values()))
