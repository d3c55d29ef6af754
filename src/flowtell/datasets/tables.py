"""Tables: features at full precision, and results for a spreadsheet."""

from pathlib import Path

import pandas as pd
from kedro_datasets.pandas import CSVDataset, ParquetDataset

from flowtell.execution.atomic import replacing
from flowtell.execution.storage import require_version
from flowtell.io.tables.files import write_csv

FEATURES_VERSION = 1


class FeaturesDataset(ParquetDataset):
    """A Parquet table by (reference, case), with a format version, written atomically."""

    def load(self) -> pd.DataFrame:
        table = super().load()
        require_version(table.attrs["format_version"], FEATURES_VERSION, Path(self._filepath))
        return table

    def save(self, data: pd.DataFrame) -> None:
        table = data.copy(deep=False)
        table.attrs["format_version"] = FEATURES_VERSION
        with replacing(Path(self._filepath)) as scratch:
            table.to_parquet(scratch)


class SpreadsheetDataset(CSVDataset):
    """A CSV file whose text no spreadsheet takes for a formula, written atomically."""

    def save(self, data: pd.DataFrame) -> None:
        write_csv(data, Path(self._filepath))
