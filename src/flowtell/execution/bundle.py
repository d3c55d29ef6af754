"""The form in which results and models are stored: a zip file of JSON and NumPy arrays."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.errors import InputError
from flowtell.execution.atomic import replacing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Bundle:
    """JSON values and named arrays. Nothing in it is pickled, so opening one runs no code."""

    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: dict[str, "Bundle"], **meta: Any) -> "Bundle":
        """A bundle that holds others, which `parts` gives back."""
        arrays = {
            f"{index}/{key}": array
            for index, part in enumerate(parts.values())
            for key, array in part.arrays.items()
        }
        return cls({**meta, "parts": {name: part.meta for name, part in parts.items()}}, arrays)

    @property
    def parts(self) -> dict[str, "Bundle"]:
        parts = {name: Bundle(meta, {}) for name, meta in self.meta["parts"].items()}
        ordered = list(parts.values())
        for path, array in self.arrays.items():
            index, _, key = path.partition("/")
            ordered[int(index)].arrays[key] = array
        return parts

    def save(self, path: Path) -> None:
        """Write atomically; equal bundles give equal bytes."""
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            header = {"format_version": FORMAT_VERSION, "meta": self.meta}
            archive.writestr(zipfile.ZipInfo("meta.json"), json.dumps(header))
            for key, array in self.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    @classmethod
    def load(cls, path: Path, with_arrays: bool = True) -> "Bundle":
        try:
            with zipfile.ZipFile(path) as archive:
                header = json.loads(archive.read("meta.json"))
                require_version(header["format_version"], FORMAT_VERSION, path)
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                    if with_arrays and name.endswith(".npy")
                }
                return cls(header["meta"], arrays)
        except InputError:
            raise
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise InputError(
                f"{path}: damaged, or not written by flowtell ({error}). "
                "Copy it again, or delete it and run its study again."
            ) from error


def require_version(found: int, known: int, path: Path) -> None:
    """Refuse a file that a later release wrote."""
    if found > known:
        raise InputError(
            f"{path}: stored in format version {found}, and this flowtell reads up to {known}. "
            "Upgrade flowtell to open it."
        )
