"""Where an OpenFOAM case keeps its times, processors, regions and meshes."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.openfoam.dictionary import stored

_TIME = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
_PROCESSORS = re.compile(r"processor(\d+)|processors(\d+)(?:_(\d+)-(\d+))?")
_VELOCITY = re.compile(r"U(rel|Mean\w*|\.\w+)?(\.gz)?")


@dataclass(frozen=True)
class Store:
    """A folder of times: the case's own, one processor's, or that of several when collated.

    Attributes:
        ranks: The processors whose shares it holds; none if it is the case's own.
        n_ranks: How many processors there are in all, if the folder's name tells.
    """

    folder: Path
    ranks: range = range(0)
    n_ranks: int = 0

    @cached_property
    def times(self) -> dict[float, Path]:
        """The time folders, in rising order."""
        folders = (f for f in self.folder.iterdir() if _TIME.fullmatch(f.name) and f.is_dir())
        return dict(sorted((float(folder.name), folder) for folder in folders))


@dataclass(frozen=True)
class Part:
    """What one store holds of a region at a time. The region of a plain case is ""."""

    store: Store
    time: float
    region: str = ""

    @property
    def folder(self) -> Path:
        return self.store.times[self.time] / self.region

    def mesh_file(self, name: str) -> Path | None:
        """The newest version of a file of the mesh, which may have been rewritten at some time."""
        files = (stored(folder / name) for folder in self._mesh_folders)
        return next(filter(None, files), None)

    @property
    def mesh_time(self) -> float:
        """The time from which the mesh has had its present points."""
        points = self.mesh_file("points")
        folder = points.parents[1 + bool(self.region)].name if points else "constant"
        return -math.inf if folder == "constant" else float(folder)

    def field_files(self) -> dict[str, Path]:
        """The files by name. As in OpenFOAM, a plain file wins over its gzipped twin."""
        files = sorted((f for f in self.folder.iterdir() if f.is_file()), reverse=True)
        return {file.name.removesuffix(".gz"): file for file in files}

    @cached_property
    def _mesh_folders(self) -> list[Path]:
        earlier = [folder for time, folder in self.store.times.items() if time <= self.time]
        folders = [self.store.folder / "constant", *earlier][::-1]
        return [mesh for f in folders if (mesh := f / self.region / "polyMesh").is_dir()]


class Layout:
    """A case's folders, listed once."""

    def __init__(self, case: Path) -> None:
        self.whole = Store(case)
        self._decompositions: dict[int, list[Store]] = {}
        for folder in case.glob("processor*"):
            if (found := _PROCESSORS.fullmatch(folder.name)) and folder.is_dir():
                rank, count, first, last = found.groups()
                ranks = range(int(rank or first or 0), int(rank or last or int(count) - 1) + 1)
                store = Store(folder, ranks, int(count or 0))
                self._decompositions.setdefault(store.n_ranks, []).append(store)
        for stores in self._decompositions.values():
            stores.sort(key=lambda store: store.ranks.start)

    @cached_property
    def times(self) -> list[float]:
        """The times of the case, whole or decomposed, in rising order."""
        stores = [self.whole, *(s for stores in self._decompositions.values() for s in stores)]
        return sorted({time for store in stores for time in store.times})

    def copies(self, time: float) -> list[list[Store]]:
        """The ways in which a time is stored: whole first, then in each decomposition."""
        ways = [[self.whole], *(stores for _, stores in sorted(self._decompositions.items()))]
        return [stores for stores in ways if any(time in store.times for store in stores)]


def is_case(folder: Path) -> bool:
    """Whether the folder is laid out as an OpenFOAM case, solved or not."""
    marks = ("constant/polyMesh", "system/controlDict", "processor0/constant")
    return any((folder / mark).exists() for mark in marks)


def is_solved(folder: Path, time: float | str | None) -> bool:
    """Whether the folder has a mesh, and times after the initial one or else is asked for that."""
    meshes = (f"{a}constant/{b}polyMesh" for a in ("", "processor*/") for b in ("", "*/"))
    has_mesh = any(next(folder.glob(pattern), None) for pattern in meshes)
    return has_mesh and (time == 0 or any(Layout(folder).times))


def velocity_files(stores: list[Store], time: float) -> dict[str, Path]:
    """A file of the velocity in each region that has one, from the first store with that time."""
    folder = next(store.times[time] for store in stores if time in store.times)
    files = sorted(f for f in folder.glob("U*") if _VELOCITY.fullmatch(f.name))
    if files:  # Any other region is then a film or a baffle.
        return {"": files[0]}
    files = sorted((f for f in folder.glob("*/U*") if _VELOCITY.fullmatch(f.name)), reverse=True)
    return dict(sorted({file.parent.name: file for file in files}.items()))


def parts(stores: list[Store], time: float, region: str) -> list[Part]:
    """Each store's part, once it is clear that none is missing."""
    rank = 0
    for store in stores:
        if store.ranks.start != rank:
            raise missing_processor(rank)
        if time not in store.times:
            raise InputError(
                f"{store.folder.name} lacks the time {time:g} that other processors have. "
                "Copy it again, or choose a time that all have with time= (--time)."
            )
        rank = store.ranks.stop
    return [Part(store, time, region) for store in stores]


def missing_processor(rank: int) -> InputError:
    """The refusal of a decomposed case with a hole in it."""
    return InputError(
        f"the folder processor{rank} is missing. Copy it again, or use a reconstructed case."
    )
