"""One object, stored as JSON and arrays."""

from typing import Any

from kedro.utils import load_obj

from flowtell.datasets.files import LocalDataset, StampedFile
from flowtell.execution import storage


class BundleDataset(StampedFile, LocalDataset):
    """An instance of the class that `holds` names."""

    def __init__(self, filepath: str, holds: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath, metadata=metadata)
        self._holds = holds

    def load(self) -> Any:
        return storage.load(self.path, load_obj(self._holds))

    def save(self, data: Any) -> None:
        storage.save(data, self.path)
