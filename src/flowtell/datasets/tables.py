"""Tables: features at full precision, and results for a spreadsheet."""

import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from kedro_datasets._typing import TablePreview
from kedro_datasets.pandas import CSVDataset, ParquetDataset

from flowtell.datasets.files import file_stamp
from flowtell.execution.atomic import replacing
from flowtell.execution.storage import require_version
from flowtell.io.tables.files import write_csv
from flowtell.study.stored.dropped import mark_current, why_outdated

FEATURES_VERSION = 1


class FeaturesDataset(ParquetDataset):
    """A Parquet table by (reference, case), with a format version, written atomically."""

    @property
    def path(self) -> Path:
        return Path(self._filepath)

    def load(self) -> pd.DataFrame:
        table = super().load()
        if note := why_outdated(self.path):
            warnings.warn(f"{self.path}: {note}", stacklevel=2)
        require_version(table.attrs["format_version"], FEATURES_VERSION, self.path)
        return table

    def save(self, data: pd.DataFrame) -> None:
        table = data.copy(deep=False)
        table.attrs["format_version"] = FEATURES_VERSION
        with replacing(self.path) as scratch:
            # Of thousands of columns of measured numbers, these would only take time.
            table.to_parquet(scratch, use_dictionary=False, write_statistics=False)
        mark_current(self.path)

    def stamp(self) -> Any:
        return None if why_outdated(self.path) else file_stamp(self.path)

    def preview(self, nrows: int = 5) -> TablePreview:
        return shown(self.load().head(nrows).iloc[:, :30].reset_index())


class SpreadsheetDataset(CSVDataset):
    """A CSV file whose text no spreadsheet takes for a formula, written atomically."""

    def save(self, data: pd.DataFrame) -> None:
        write_csv(data, Path(self._filepath))

    def stamp(self) -> Any:
        return file_stamp(Path(self._filepath))

    def preview(self, nrows: int = 5) -> TablePreview:
        return shown(pd.read_csv(self._filepath, nrows=nrows, dtype={"case": str}))


def shown(table: pd.DataFrame) -> TablePreview:
    """A table for Kedro-Viz, with its numbers rounded."""
    return TablePreview(json.loads(table.to_json(orient="split", double_precision=4)))
