"""Whether several files in a folder are one run's steps, zones or fields, or separate cases."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from flowtell.io.formats import array_names, files_ending, fluent_case, stem_of, suffix_of
from flowtell.io.solvers import su2

_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Group:
    """Files that are read as one solution.

    Attributes:
        steps: The files of each step, by its time or else its number. At None if unnumbered.
        unsteady: Whether the steps are times rather than iterations, if their names tell.
        is_certain: False if nothing but their numbers says that they are steps.
    """

    steps: dict[float | None, list[Path]]
    unsteady: bool | None = None
    is_certain: bool = True

    @property
    def last(self) -> list[Path]:
        """The files of the last step."""
        return self.steps[max(self.steps, key=lambda step: step or 0.0)]


def group_of(files: list[Path]) -> Group | None:
    """The files as one solution; None if they cannot be one. No numbers are read."""
    if any(file.is_dir() for file in files) or len({file.parent for file in files}) > 1:
        return None
    if steps := su2.steps_of(files):
        return Group(steps)
    if len({suffix_of(file) for file in files}) > 1:
        return None
    by_name: dict[str, dict[float | None, Path]] = defaultdict(dict)
    for file in files:
        match = _NUMBERED.fullmatch(stem_of(file))
        by_name[match[1] if match else stem_of(file)][float(match[2]) if match else None] = file
    first, *others = by_name.values()
    if len(files) != len(first) * len(by_name) or any(o.keys() != first.keys() for o in others):
        return Group({None: files}) if _are_fields(files) else None
    if others and not _are_fields([series[next(iter(first))] for series in by_name.values()]):
        return None
    if len(first) == 1:
        return Group({None: files})
    if None in first:
        return None
    steps = {number: [series[number] for series in by_name.values()] for number in first}
    return _steps(steps)


def series_indexes(folder: Path) -> list[Path]:
    """The files in which foamToVTK and ParaView give each step its time."""
    return files_ending(folder, ".series")


def _are_fields(files: list[Path]) -> bool:
    """Whether each file has fields, and none that another has."""
    seen: set[bytes] = set()
    for file in files:
        names = array_names(file)
        if not names or names & seen:
            return False
        seen |= names
    return True


def _steps(steps: dict[float | None, list[Path]]) -> Group:
    """Numbers alone make no steps: naca_0012 and naca_2412 are two cases."""
    files = [each[0] for each in steps.values()]
    text = "".join(index.read_text(errors="replace") for index in series_indexes(files[0].parent))
    times = dict(re.findall(r'"name"\s*:\s*"(.+?)",\s*"time"\s*:\s*([-+.\deE]+)', text))
    by_openfoam = files[0].parent.name == "VTK"
    if all(file.name in times for file in files):
        return Group({float(times[each[0].name]): each for each in steps.values()})
    if by_openfoam:
        return Group(steps)
    if suffix_of(files[0]) == ".dat.h5":
        from flowtell.io.solvers.fluent import is_autosaved

        shared = len({fluent_case(file) for file in files}) == 1
        return Group(
            steps, is_certain=shared or all(is_autosaved(f[0], n) for n, f in steps.items())
        )
    # SU2 gives a time step five digits, and a steady run's iteration six.
    for digits, unsteady in ((5, True), (6, False)):
        if all(re.fullmatch(rf"(flow|vol_solution)_\d{{{digits}}}", stem_of(f)) for f in files):
            return Group(steps, unsteady)
    return Group(steps, is_certain=False)
