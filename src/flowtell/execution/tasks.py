"""Results that are computed once for each fingerprint, and kept in a folder."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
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

    def run(self, folder: Path) -> Results:
        """Compute what `folder` lacks, and delete what that replaces. Failures are tried anew."""
        before = _manifest(folder)
        ours = {*before["fingerprints"].values(), *before.get("unfinished", ())}
        wanted = Results(folder, {name: task.fingerprint for name, task in self.tasks.items()})
        missing = {
            name: partial(_store, task.compute, wanted.path(name))
            for name, task in self.tasks.items()
            if not wanted.path(name).exists()
        }
        if missing or not ours <= set(wanted.fingerprints.values()):
            # However this run ends, the next one knows which files in the folder are ours.
            unfinished = sorted(ours.union(wanted.fingerprints.values()))
            _record(folder, fingerprints={}, unfinished=unfinished)
        failures = run_all(missing, self.execution, self.title, self.n_cells)
        if failures and self.required:
            raise InputError(f"{self.title}: " + "\n".join(dict.fromkeys(failures.values())))

        done = {name: mark for name, mark in wanted.fingerprints.items() if name not in failures}
        failed = {name: wanted.fingerprints[name] for name in failures}
        for mark in ours.difference(done.values()):
            (folder / f"{mark}.npz").unlink(missing_ok=True)
        _record(folder, fingerprints=done, failures=failures, failed=failed)
        return Results(folder, done, failures, failed)

    def gave(self, results: Results) -> bool:
        """Whether these very tasks left those results and failures."""
        marks = {name: task.fingerprint for name, task in self.tasks.items()}
        whole = all(path.exists() for path in results.paths.values())
        return whole and marks == results.fingerprints | results.failed


@dataclass(frozen=True, eq=False)
class Results(Mapping[str, Any]):
    """The finished tasks' results by name, as plain containers, each read when it is asked for.

    Attributes:
        failures, failed: The cause and the fingerprint of each task that has no result.
    """

    folder: Path
    fingerprints: dict[str, str]
    failures: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> Results:
        if not cls.exist(folder):
            raise InputError(f"{folder} holds no finished results. Do a `kedro run` first.")
        return cls(folder, **_manifest(folder))

    @staticmethod
    def exist(folder: Path) -> bool:
        return "failures" in _manifest(folder)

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


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / _MANIFEST
    if not path.exists():
        return {"fingerprints": {}}
    with suppress(ValueError, TypeError, KeyError):
        if isinstance((manifest := json.loads(path.read_bytes()))["fingerprints"], dict):
            return manifest
    raise InputError(f"{path} is damaged, or not flowtell's, which needs the name. Move it away.")


def _record(folder: Path, **manifest: Any) -> None:
    with replacing(folder / _MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest))


def _store(compute: Callable[[], Any], path: Path) -> None:
    storage.save(compute(), path)
