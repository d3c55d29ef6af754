"""Datasets that live at one local path."""

from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset

from flowtell.execution.atomic import replacing


class LocalDataset(AbstractDataset[Any, Any]):
    """A file (`filepath`) or a folder (`path`) on this machine."""

    def __init__(
        self, path: str = "", filepath: str = "", metadata: dict[str, Any] | None = None
    ) -> None:
        self.path = Path(path or filepath)
        self.metadata = metadata

    def _exists(self) -> bool:
        return self.path.exists()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": str(self.path)}


class StampedFile:
    """A file of results, whose state `kedro run` remembers."""

    path: Path

    def stamp(self) -> Any:
        """Changes whenever the file does."""
        return file_stamp(self.path)


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    found = path.stat()
    return str(path), found.st_size, found.st_mtime_ns, found.st_ino


class BytesDataset(StampedFile, LocalDataset):
    """A finished file, written atomically."""

    def load(self) -> bytes:
        return self.path.read_bytes()

    def save(self, data: bytes) -> None:
        with replacing(self.path) as scratch:
            scratch.write_bytes(data)
