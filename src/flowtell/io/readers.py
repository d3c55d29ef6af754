"""Which reader takes a solution. Each is imported when it is needed, since VTK is slow to load."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import isclose
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from flowtell.base.errors import InputError, listed
from flowtell.io.discovery import Found, enclosing_case
from flowtell.io.discovery.groups import Group
from flowtell.io.discovery.solutions import Time
from flowtell.io.ensight.gold import ensight_steps
from flowtell.io.formats import TABLE, format_of, patch_files
from flowtell.io.grids.blocks import Block, Steps, split_blocks
from flowtell.io.grids.unstructured import Grid, signature
from flowtell.io.openfoam import case as openfoam
from flowtell.io.refusals import damaged
from flowtell.io.solution import Series, Solution, choose_time
from flowtell.io.solvers import su2_physics
from flowtell.io.solvers.point_table import table_steps
from flowtell.io.solvers.su2_markers import with_markers
from flowtell.io.solvers.tecplot import tecplot_steps
from flowtell.io.vtk.integrity import check_complete


def read_solution(found: Found, time: Time = None, region: str | None = None) -> Solution:
    """The solution at a time or at its last, with its series unless one time is asked for."""
    moment = None if isinstance(time, str) else time
    if found.path.is_dir():
        return openfoam.read_case(found.path, moment, region)
    group = found.group
    if found.format == "Fluent CFF":
        from flowtell.io.solvers.fluent import FluentRun

        run: _GridRun | FluentRun = FluentRun(group.steps)
    else:
        run = _GridRun(found)
    if not group.is_certain and time is None and not _states_its_times(group):
        raise _steps_or_cases(group, "its steps in time or separate cases")
    times = sorted(step for step in run.steps if step is not None)
    chosen = choose_time(times, moment) if times else None
    solution = run.at(chosen)
    if not group.is_certain and not run.has_mesh_of(times[chosen == times[0]]):
        raise _steps_or_cases(
            group, "the zones of one flow or separate cases, as their meshes differ"
        )
    unsteady = next((u for u in (solution.stated.unsteady, group.unsteady) if u is not None), None)
    is_series = unsteady is not False
    if found.path.parent.name in ("VTK", "EnSight"):
        # OpenFOAM exports its initial conditions too, and counts iterations in whole numbers.
        times = [step for step in times if step]
        is_series = any(step % 1 for step in times) if unsteady is None else unsteady
    solution = replace(solution, stated=replace(solution.stated, unsteady=unsteady))
    if len(times) < 2 or not (is_series or time == "mean"):
        return solution
    if time in (None, "mean") and not run.has_mesh_of(times[-2]):
        return replace(solution, stated=replace(solution.stated, unsteady=True))
    return replace(solution, series=Series(times, run.at))


def read_dataset(data: Any) -> Solution:
    """A PyVista or VTK mesh. It is copied, so that neither it nor the flow changes the other."""
    from flowtell.io.vtk.datasets import blocks_of

    if not (hasattr(data, "IsA") and data.IsA("vtkDataObject")):
        raise InputError(f"a path or a PyVista mesh is needed, not {type(data).__name__}.")
    copy = data.NewInstance()
    copy.DeepCopy(data)
    volume, sides = split_blocks(blocks_of(copy, Path("the mesh")))
    return su2_physics.by_arrays(Grid(volume, sides).solution(volume, sides))


class _GridRun:
    """Files of cells and their arrays. The mesh is made once, of the first time that is read."""

    def __init__(self, found: Found) -> None:
        self._file, groups = found.path, found.group.steps
        self.steps = _together(groups[None]) if None in groups else _listed(groups)
        self._grid: Grid | None = None
        self._signature: list[int] = []

    def at(self, time: float | None) -> Solution:
        volume, sides = split_blocks(self.steps[time]())
        marks = signature(volume, sides) if len(self.steps) > 1 else []
        if self._grid is None:
            self._grid, self._signature = Grid(volume, sides), marks
        elif marks != self._signature:
            raise InputError(
                f"its mesh at {time:g} is not that of its last time, so it has no mean. "
                "Give one time with time= (--time), such as latest."
            )
        solution = self._grid.solution(volume, sides)
        if time is not None:
            solution = replace(solution, stated=replace(solution.stated, info={"time": time}))
        if case := enclosing_case(self._file):
            return openfoam.with_settings(solution, case)
        return su2_physics.with_settings(solution, self._file)

    def has_mesh_of(self, time: float) -> bool:
        return signature(*split_blocks(self.steps[time]())) == self._signature


def _file_steps(file: Path) -> Steps:
    kind = format_of(file) if file.is_file() else None
    if kind == "VTK collection":
        return _listed(_collection(file))
    check_complete(file)
    if kind == "EnSight":
        return ensight_steps(file)
    if kind == TABLE:
        return table_steps(file)
    steps = tecplot_steps(file) if kind == "Tecplot ASCII" else _vtk_steps(file)

    def with_sides(read: Callable[[], list[Block]]) -> list[Block]:
        blocks = with_markers(file, read())
        for name, side in patch_files(file).items():
            check_complete(side)
            blocks += _last(_vtk_steps(side, name))
        return blocks

    return {time: partial(with_sides, read) for time, read in steps.items()}


def _vtk_steps(file: Path, name: str = "") -> Steps:
    from flowtell.io.vtk.readers import vtk_steps

    return vtk_steps(file, name)


def _together(files: Sequence[Path]) -> Steps:
    """Files that each hold some zones or fields, at the times that they all have."""
    parts = [_file_steps(file) for file in files]
    timed = [set(part) for part in parts if None not in part]
    times = set.intersection(*timed) if timed else {None}
    if not times:
        raise InputError(
            f"{listed([file.name for file in files])} have no time in common. "
            "Have the solver write its fields at the same times."
        )
    return {t: partial(_all, [part.get(t) or part[None] for part in parts]) for t in times}


def _listed(steps: Mapping[float | None, list[Path]]) -> Steps:
    """Files whose times are given from outside. None is opened until its time is read."""

    def read(files: list[Path]) -> list[Block]:
        return [block for file in files for block in _last(_file_steps(file))]

    return {time: partial(read, files) for time, files in steps.items()}


def _last(steps: Steps) -> list[Block]:
    return steps[max(steps, key=lambda time: time or 0.0)]()


def _all(readers: list[Callable[[], list[Block]]]) -> list[Block]:
    return [block for read in readers for block in read()]


def _collection(file: Path) -> dict[float | None, list[Path]]:
    """The files of each time in a .pvd."""
    steps: dict[float | None, dict[Path, None]] = {}
    try:
        for entry in ElementTree.parse(file).iter("DataSet"):
            part = file.parent / entry.attrib["file"]
            if part.is_file() and format_of(part) in (None, "VTK collection"):
                raise ValueError(f"it lists {part.name}")
            steps.setdefault(float(entry.get("timestep") or 0.0), {})[part] = None
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise damaged(file, error) from error
    if not steps:
        raise damaged(file, "it lists no files")
    return {time if any(steps) else None: list(parts) for time, parts in steps.items()}


def _states_its_times(group: Group) -> bool:
    """Whether numbered files each state one time, in proportion to their numbers."""
    ratios: list[float] = []
    for number, files in group.steps.items():
        times: list[float | None] = [None]
        if format_of(files[0]) != "Fluent CFF":
            with suppress(InputError):
                times = list(_file_steps(files[0]))
        if number:
            ratios.append((times[0] or 0.0) / number)
            if len(times) > 1 or not ratios[0] or not isclose(ratios[-1], ratios[0], rel_tol=1e-4):
                return False
    return len(ratios) > 1


def _steps_or_cases(group: Group, readings: str) -> InputError:
    files = [file for step in group.steps.values() for file in step]
    return InputError(
        f"it holds {len(files)} solutions ({listed([file.name for file in files], most=5)}), which "
        f"may be {readings}. For one case, name its file, as in '{files[-1]}'. For steps, give "
        "time= (--time) a number, latest or mean. For zones, list them in a .vtm file, or put "
        "SU2's .cfg file beside them."
    )
