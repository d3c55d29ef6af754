"""Results that are computed once for each fingerprint, and kept in a folder."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from flowtell.base.errors import InputError
from flowtell.execution import storage
from flowtell.execution.atomic import replacing
from flowtell.execution.executor import ExecutionSettings, run_all

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Task:
    """A result not yet computed. Its fingerprint covers everything that `compute` depends on."""

    fingerprint: str
    compute: Callable[[], Any]


@dataclass(frozen=True)
class Tasks:
    """Tasks by name, and how to run them.

    Attributes:
        title: For the progress bar.
        n_cells: The size of the largest flow, which bounds how many run at once.
        required: Whether a failure is an error, or only recorded.
    """

    title: str
    tasks: Mapping[str, Task]
    execution: ExecutionSettings
    n_cells: float = 0
    required: bool = False

    def run(self, folder: Path) -> "Results":
        """Compute what `folder` lacks, then drop all else from it. Failures are tried anew."""
        (folder / _MANIFEST).unlink(missing_ok=True)
        wanted = Results(folder, {name: task.fingerprint for name, task in self.tasks.items()})
        missing = {
            name: partial(_store, task.compute, wanted.path(name))
            for name, task in self.tasks.items()
            if not wanted.path(name).exists()
        }
        failures = run_all(missing, self.execution, self.title, self.n_cells)
        if failures and self.required:
            raise InputError(f"{self.title}: " + "\n".join(dict.fromkeys(failures.values())))

        done = {name: mark for name, mark in wanted.fingerprints.items() if name not in failures}
        for stale in set(folder.glob("*")) - {wanted.path(name) for name in done}:
            stale.unlink(missing_ok=True)
        with replacing(folder / _MANIFEST) as scratch:
            scratch.write_text(json.dumps({"fingerprints": done, "failures": failures}))
        return Results(folder, done, failures)


@dataclass(frozen=True, eq=False)
class Results(Mapping[str, Any]):
    """The finished tasks' results by name, as plain containers, each read when it is asked for."""

    folder: Path
    fingerprints: dict[str, str]
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Results":
        return cls(folder, **json.loads((folder / _MANIFEST).read_text()))

    @staticmethod
    def exist(folder: Path) -> bool:
        return (folder / _MANIFEST).exists()

    def path(self, name: str) -> Path:
        return self.folder / f"{self.fingerprints[name]}.npz"

    @property
    def paths(self) -> dict[str, Path]:
        return {name: self.path(name) for name in self}

    def meta(self, name: str) -> Any:
        """A result's JSON values, without reading its arrays."""
        return storage.load(self.path(name), with_arrays=False)

    def load(self, name: str, kind: Any) -> Any:
        """A result as the type that was computed."""
        return storage.load(self.path(name), kind)

    def __getitem__(self, name: str) -> Any:
        return storage.load(self.path(name))

    def __contains__(self, name: object) -> bool:
        return name in self.fingerprints

    def __iter__(self) -> Iterator[str]:
        return iter(self.fingerprints)

    def __len__(self) -> int:
        return len(self.fingerprints)


def _store(compute: Callable[[], Any], path: Path) -> None:
    storage.save(compute(), path)
