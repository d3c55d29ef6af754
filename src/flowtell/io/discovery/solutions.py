"""The solution in a run folder, and the files that reading it opens."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flowtell.base.errors import InputError, listed
from flowtell.io.discovery.foreign import foreign_among, unreadable
from flowtell.io.discovery.groups import Group, group_of, series_indexes
from flowtell.io.formats import (
    OPENFOAM_MARKERS,
    TABLE,
    companions,
    files_ending,
    fluent_case,
    format_of,
    patch_files,
    preference,
    stem_of,
    suffix_of,
)
from flowtell.io.openfoam import case as openfoam
from flowtell.io.openfoam import layout
from flowtell.io.refusals import naming
from flowtell.io.solution import choose_time
from flowtell.io.solvers import su2

Time = float | str | None  # A time, "latest", "mean", or None for a case's default.

NOT_THE_VOLUME = re.compile(
    r"surf|boundary|\.vtp$"
    r"|(?<![a-z])(walls?|inlet|outlet|slice|restart|mesh|geometry|facets?|tags)(?![a-z])",
    re.IGNORECASE,
)
_DEEPEST = 4  # Workbench keeps a solution in dp0/FFF/Fluent.


@dataclass(frozen=True)
class Found:
    """A solution: an OpenFOAM case, or the files in `group`, of which `path` is the last step's."""

    path: Path
    format: str
    group: Group


def locate(path: str | Path, time: Time = None) -> Found:
    """The OpenFOAM case or the volume solution that is at `path`, or inside it."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        return _solution_inside(path, time)
    if suffix_of(path) in OPENFOAM_MARKERS:
        return Found(path.parent, "OpenFOAM", Group({}))
    if not (kind := format_of(path)):
        raise unreadable(path)
    if suffix_of(path) != ".cas.h5":
        return Found(path, kind, Group({None: [path]}))
    data = [file for file in files_ending(path.parent, ".dat.h5") if fluent_case(file) == path]
    if not data:
        raise InputError(f"{path} is a mesh without its solution. Put its .dat.h5 beside it.")
    namesake = [file for file in data if stem_of(file) == stem_of(path)]
    if namesake and not isinstance(time, float | int):
        return _only_solution(path, namesake)
    return _only_solution(path, [file for file in data if file not in namesake] or data)


def source_files(path: str | Path, time: Time = None) -> list[Path]:
    """Every existing file that reading `path` depends on, found without reading any large one."""
    found = locate(path, time)
    with naming(found.path):
        if found.path.is_dir():
            files = openfoam.source_files(found.path, time)
        else:
            steps = found.group.steps
            numbers = [step for step in steps if step is not None]
            if numbers and found.group.is_certain and time not in (None, "mean"):
                chosen = choose_time(numbers, None if isinstance(time, str) else time)
                steps = {chosen: steps[chosen]}
            files = [file for step in steps.values() for file in step]
            files += [part for f in next(iter(steps.values())) for part in su2.settings_files(f)]
            files += [part for f in files for part in (*companions(f), *patch_files(f).values())]
            files += series_indexes(found.path.parent)
            if case := enclosing_case(found.path):
                files += openfoam.settings_files(case)
    return sorted({file for file in files if file.is_file()})


def enclosing_case(file: Path) -> Path | None:
    """The OpenFOAM case in whose VTK or EnSight folder the file lies."""
    for folder in file.absolute().parents[:2]:
        if folder.name in ("VTK", "EnSight") and (folder.parent / "constant").is_dir():
            return folder.parent
    return None


def candidates(folder: Path) -> list[Path]:
    """The solutions that lie least deep in the folder; surfaces or tables only if that is all."""
    level = [folder] if folder.is_dir() else []
    lesser: list[Path] = []
    for _ in range(_DEEPEST):
        entries = [e for f in level for e in sorted(f.iterdir()) if not e.name.startswith(".")]
        kinds = {e: "OpenFOAM" * layout.is_case(e) if e.is_dir() else format_of(e) for e in entries}
        found = without_companions([entry for entry, kind in kinds.items() if kind])
        # A run's own name may hold such a word, and be repeated in its files' names.
        named = [
            e
            for e in found
            if not NOT_THE_VOLUME.search(e.name.replace(folder.absolute().name, ""))
        ]
        if volumes := [e for e in named if kinds[e] != TABLE and suffix_of(e) != ".cas.h5"]:
            return _in_best_format(volumes)
        lesser = lesser or named or [e for e in found if kinds[e] != TABLE]
        level = [e for e in entries if e.is_dir() and e.name != "postProcessing"]
    return _in_best_format(lesser)


def without_companions(paths: list[Path]) -> list[Path]:
    """Pieces, and the folders that hold them, belong to the file that lists them."""
    pieces = set()
    for path in paths:
        if path not in pieces:
            with suppress(InputError, OSError):  # A broken case is refused when it is read.
                pieces.update(companions(path))
    taken = pieces | {piece.parent for piece in pieces} - {path.parent for path in paths}
    return [path for path in paths if path not in taken]


def _in_best_format(paths: list[Path]) -> list[Path]:
    best: dict[Path, Path] = {}
    for path in sorted(paths, key=preference):
        best.setdefault(path.parent / stem_of(path) if path.is_file() else path / "*", path)
    return sorted(best.values())


def _solution_inside(folder: Path, time: Time) -> Found:
    is_case = layout.is_case(folder)
    if is_case and layout.is_solved(folder, time):
        return Found(folder, "OpenFOAM", Group({}))
    if inside := candidates(folder / "VTK" if is_case else folder):
        if len(inside) == 1 and (inside[0].is_dir() or suffix_of(inside[0]) == ".cas.h5"):
            return locate(inside[0], time)
        return _only_solution(folder, inside)
    if is_case:
        return Found(folder, "OpenFOAM", Group({}))
    raise foreign_among([folder, *sorted(folder.iterdir())]) or InputError(
        f"{folder} holds no OpenFOAM case and no solution file that flowtell reads. "
        "Check that the run finished, or export its volume solution as .vtu."
    )


def _only_solution(place: Path, files: list[Path]) -> Found:
    with naming(place):
        group = group_of(files)
    if group is None:
        raise InputError(
            f"{place} holds {len(files)} solutions ({listed([f.name for f in files], most=5)}). "
            f"Name the one that you mean, as in '{files[0]}'. If they are the zones of one flow, "
            "list them in a .vtm file, or put SU2's .cfg file beside them."
        )
    last = group.last[0]
    return Found(last, str(format_of(last)), group)
