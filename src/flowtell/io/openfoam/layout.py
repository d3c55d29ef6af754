"""Where an OpenFOAM case keeps its times, meshes and settings."""

import re
from dataclasses import dataclass
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.openfoam.dictionary import stored
from flowtell.io.solution import choose_time

MESH_FILES = ("points", "faces", "owner", "neighbour", "boundary")
_TIME = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Part:
    """The whole case at one time, or one processor's share of it."""

    folder: Path
    time: Path

    def mesh_file(self, name: str) -> Path | None:
        """The newest version of a file of the mesh, which may have been rewritten at some time."""
        now = float(self.time.name)
        earlier = [f for t, f in sorted(times(self.folder).items(), reverse=True) if t <= now]
        files = (stored(f / "polyMesh" / name) for f in [*earlier, self.folder / "constant"])
        return next(filter(None, files), None)

    def field_files(self) -> dict[str, Path]:
        """The fields' files by name. As in OpenFOAM, a plain file wins over its gzipped twin."""
        files = sorted((f for f in self.time.iterdir() if f.is_file()), reverse=True)
        return {file.name.removesuffix(".gz"): file for file in files}


def is_case(folder: Path) -> bool:
    """Whether the folder is laid out as an OpenFOAM case, solved or not."""
    marks = ("constant/polyMesh", "system/controlDict", "processor0/constant")
    return any((folder / mark).exists() for mark in marks)


def times(folder: Path) -> dict[float, Path]:
    """The time folders, by their time."""
    return {float(f.name): f for f in folder.iterdir() if _TIME.fullmatch(f.name) and f.is_dir()}


def processors(case: Path) -> dict[int, Path]:
    """The processor folders, by their number."""
    folders = (f for f in case.glob("processor*") if re.fullmatch(r"processor\d+", f.name))
    return dict(sorted((int(f.name.removeprefix("processor")), f) for f in folders))


def all_times(case: Path) -> set[float]:
    """The times of the case, whole or decomposed."""
    return {time for folder in (case, *processors(case).values()) for time in times(folder)}


def parts(case: Path, time: float | None) -> list[Part]:
    """The parts that hold a time, or the last time. A reconstructed copy wins over processors."""
    known = all_times(case)
    for collated in case.glob("processors[0-9]*"):
        if any(
            t not in known and time in (None, t) and t > max(known, default=-1.0)
            for t in times(collated)
        ):
            raise InputError(
                f"{collated.name} is in the collated format. Run reconstructPar first."
            )
    if not known:
        raise InputError("the case has no time folder, so no solution. Run the solver first.")
    chosen = choose_time(known, time)
    shares, whole = processors(case), times(case).get(chosen)
    if whole and (stored(whole / "U") or not any(chosen in times(f) for f in shares.values())):
        return [Part(case, whole)]
    found = []
    for rank in range(max(shares) + 1):
        if rank not in shares:
            raise missing_processor(rank)
        folder = times(shares[rank]).get(chosen)
        if folder is None:
            raise InputError(
                f"processor{rank} lacks the time {chosen:g} that other processors have. "
                "Copy it again, or choose a time that all have with time= (--time)."
            )
        found.append(Part(shares[rank], folder))
    return found


def missing_processor(rank: int) -> InputError:
    """The refusal of a decomposed case with a hole in it."""
    return InputError(
        f"the folder processor{rank} is missing. Copy it again, or use a reconstructed case."
    )
