"""Saved models, and their runs in MLflow."""

from pathlib import Path

import yaml

from flowtell.datasets.files import LocalDataset
from flowtell.execution import storage
from flowtell.execution.atomic import replacing
from flowtell.project import tracking
from flowtell.study.model import MODEL_FILE, StoredModel

_MLFLOW_HEADER = {
    "flavors": {"python_function": {"loader_module": "flowtell.pyfunc", "data": MODEL_FILE}}
}


class ModelDataset(LocalDataset):
    """A folder that both `flowtell predict` and `mlflow.pyfunc` open. Loading gives its path."""

    def load(self) -> Path:
        return self.path

    def save(self, data: StoredModel) -> None:
        with replacing(self.path / "MLmodel") as scratch:
            scratch.write_text(yaml.safe_dump(_MLFLOW_HEADER))
        storage.save(data, self.path / MODEL_FILE)


class RunsDataset(LocalDataset):
    """An MLflow store. Saving logs records; loading gives the store's URI."""

    def load(self) -> str:
        return tracking.tracking_uri(self.path)

    def save(self, data: list[tracking.Record]) -> None:
        tracking.log(data, self.path)
