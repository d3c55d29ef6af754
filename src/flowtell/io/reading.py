"""The one way in: any supported file or case folder to a `Flow`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from flowtell.base.errors import InputError
from flowtell.flow.flow import Flow, Turbulence
from flowtell.io import checks, sample
from flowtell.io.discovery import enclosing_case, find_solution
from flowtell.io.ensight.gold import read_ensight
from flowtell.io.formats import FORMATS, suffix_of
from flowtell.io.names import FieldMap
from flowtell.io.openfoam.case import read_case
from flowtell.io.openfoam.physics import Settings
from flowtell.io.refusals import naming
from flowtell.io.solution import Solution
from flowtell.io.units import to_flow
from flowtell.io.vtk.integrity import check_complete


def read(
    path: str | Path,
    nu: float | None = None,
    rho: float | None = None,
    fields: FieldMap | None = None,
    time: float | str | None = None,
    turbulence: str | None = None,
    equation: str | None = None,
) -> Flow:
    """Read a solved flow. Nothing is written, and an option wins over what the case says.

    Args:
        path: A solution file, an OpenFOAM case, or a run folder that holds one of them.
        nu: The kinematic viscosity.
        rho: The density, for pressure in Pa and dynamic viscosities.
        fields: The file's names for quantities, such as `{"U": "vel", "p": "press"}`.
        time: The time to read; the last by default.
        turbulence: `"rans"`, `"les"` or `"laminar"`.

    Raises:
        InputError: With the path, the cause and the remedy, if the case is not fit to use.
    """
    with naming(path):
        nu, rho = _positive("nu", nu), _positive("rho", rho)
        time = None if time in (None, "latest") else _number("time", time)
        kind = _turbulence(turbulence)
        if not isinstance(fields, Mapping | None):
            raise InputError('fields= must map quantities to names, as {"U": "velocity"} does.')
        found = find_solution(path, time)
        if found.is_file() and suffix_of(found) == sample.SUFFIX:
            return _read_sample(found, nu, kind)
        solution = _read_solution(found, time, nu_is_given=nu is not None)
        checks.check_volumes(solution.mesh)
        flow = to_flow(solution, str(path), nu, rho, fields or {}, kind)
        checks.check_solved(
            flow, is_start=found.is_dir() and time is None and flow.info["time"] == 0
        )
    kind_of_file = "OpenFOAM" if found.is_dir() else FORMATS[suffix_of(found)]
    return replace(flow, info={"format": kind_of_file, **flow.info})


def _read_solution(path: Path, time: float | None, *, nu_is_given: bool) -> Solution:
    if path.is_dir():
        return read_case(path, time, nu_is_given=nu_is_given)
    check_complete(path)
    if suffix_of(path) == ".dat.h5":
        from flowtell.io.fluent import read_fluent

        return read_fluent(path)
    case = enclosing_case(path)
    stated = Settings(case).statements(nu_is_given=nu_is_given) if case else None
    if FORMATS[suffix_of(path)] == "EnSight":
        solution = read_ensight(path, time)
    else:
        from flowtell.io.vtk.readers import read_grid

        solution = read_grid(path, time)
    if stated is None:
        return solution
    return replace(solution, stated=replace(stated, info=stated.info | solution.stated.info))


def _read_sample(file: Path, nu: float | None, turbulence: Turbulence | None) -> Flow:
    """A sample's names and units were settled when it was stored."""
    flow = sample.load_sample(file)
    for name, values in flow.fields.items():
        checks.check_values(name, values, is_speed=name == "U")
    checks.check_volumes(flow.mesh)
    if nu not in (None, flow.nu) or turbulence not in (None, flow.turbulence):
        fields = flow.fields | (
            {"nut": 0.0 * flow.fields["nut"]} if turbulence == "laminar" else {}
        )
        turbulence = turbulence or flow.turbulence
        flow = replace(flow, fields=fields, nu=nu or flow.nu, turbulence=turbulence, terms=None)
    return flow


def _number(option: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{option}= (--{option}) must be a number, not {value!r}.")
    return number


def _positive(option: str, value: Any) -> float | None:
    if value is None:
        return None
    if _number(option, value) <= 0.0:
        raise InputError(f"{option}= (--{option}) must be above zero, not {value}.")
    return float(value)


def _turbulence(name: str | None) -> Turbulence | None:
    if name is None:
        return None
    for kind in get_args(Turbulence):
        if str(name).lower() == kind:
            return kind
    raise InputError(f"turbulence= (--turbulence) must be rans, les or laminar, not {name!r}.")
