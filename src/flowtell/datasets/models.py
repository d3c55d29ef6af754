"""Saved models, and their runs in MLflow."""

from pathlib import Path
from typing import Any

from flowtell.datasets.files import LocalDataset, file_stamp
from flowtell.execution import storage
from flowtell.project import tracking
from flowtell.project.mlmodel import write_mlflow_files
from flowtell.study.stored.dropped import mark_current
from flowtell.study.stored.files import MODEL_FILE
from flowtell.study.stored.model import StoredModel


class ModelDataset(LocalDataset):
    """A folder that both `flowtell predict` and `mlflow.pyfunc` open. Loading gives its path."""

    def load(self) -> Path:
        return self.path

    def save(self, data: StoredModel) -> None:
        write_mlflow_files(self.path)
        storage.save(data, self.path / MODEL_FILE)
        mark_current(self.path)

    def stamp(self) -> Any:
        return [file_stamp(file) for file in sorted(self.path.iterdir())]


class RunsDataset(LocalDataset):
    """An MLflow store. Saving logs records; loading gives the store's URI."""

    def load(self) -> str:
        tracking.follow_move(self.path)
        return tracking.tracking_uri(self.path)

    def save(self, data: list[tracking.Record]) -> None:
        tracking.log(data, self.path)

    def stamp(self) -> Any:
        """None for a store elsewhere, which must be asked what it holds."""
        return None if tracking.is_shared() else file_stamp(self.path / "mlflow.db")
