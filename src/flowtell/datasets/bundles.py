"""One object, stored as a bundle."""

from typing import Any

from kedro.utils import load_obj

from flowtell.datasets.files import LocalDataset
from flowtell.execution.bundle import Bundle


class BundleDataset(LocalDataset):
    """An instance of the class that `holds` names, which has `to_bundle` and `from_bundle`."""

    def __init__(self, filepath: str, holds: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath, metadata=metadata)
        self._holds = holds

    def load(self) -> Any:
        return load_obj(self._holds).from_bundle(Bundle.load(self.path))

    def save(self, data: Any) -> None:
        data.to_bundle().save(self.path)
