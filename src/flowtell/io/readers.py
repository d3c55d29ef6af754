"""Which reader takes a solution. Each is imported when it is needed, since VTK is slow to load."""

from pathlib import Path

from flowtell.io.discovery import enclosing_case
from flowtell.io.ensight.gold import read_ensight
from flowtell.io.formats import FORMATS, suffix_of
from flowtell.io.openfoam.case import read_case, with_settings
from flowtell.io.solution import Solution
from flowtell.io.vtk.integrity import check_complete


def read_solution(path: Path, time: float | None, *, region: str | None = None) -> Solution:
    """What `discovery.find_solution` found, at a time or at its last."""
    if path.is_dir():
        return read_case(path, time, region)
    check_complete(path)
    if suffix_of(path) == ".dat.h5":
        from flowtell.io.fluent import read_fluent

        return read_fluent(path)
    case = enclosing_case(path)
    if FORMATS[suffix_of(path)] == "EnSight":
        solution = read_ensight(path, time)
    else:
        from flowtell.io.vtk.readers import read_grid

        solution = read_grid(path, time)
    return with_settings(solution, case) if case else solution
