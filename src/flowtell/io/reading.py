"""The one way in: any supported file, case folder or PyVista mesh to a `Flow`."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.flow.flow import Flow
from flowtell.flow.imbalance import fits_pressure
from flowtell.io import readers, sample
from flowtell.io.discovery import locate
from flowtell.io.fields import checks, names
from flowtell.io.fields.names import FieldMap
from flowtell.io.fields.time_means import time_mean
from flowtell.io.fields.turbulence import refuse_hidden_turbulence
from flowtell.io.fields.units import AS_FOR_AIR, to_flow
from flowtell.io.formats import suffix_of
from flowtell.io.options import ReadOptions
from flowtell.io.refusals import naming
from flowtell.io.solution import Solution

if TYPE_CHECKING:
    import pyvista

_IN_MEMORY = "a mesh in memory"


def read(
    path: str | Path | pyvista.DataObject,
    nu: float | None = None,
    rho: float | None = None,
    fields: FieldMap | None = None,
    time: float | str | None = None,
    turbulence: str | None = None,
    region: str | None = None,
    equation: str | None = None,
) -> Flow:
    """Read a solved flow. Nothing is written, and an option wins over what the case says.

    Args:
        path: A solution file, an OpenFOAM case, a run folder that holds one, or a PyVista mesh.
        nu: The kinematic viscosity.
        rho: The density, for pressure in Pa and dynamic viscosities.
        fields: The file's names for quantities, such as `{"U": "vel", "p": "press"}`.
        time: One time to read, `"latest"` or `"mean"`. By default a steady case gives its last,
            and an unsteady one its mean after the start-up.
        turbulence: `"rans"`, `"les"` or `"laminar"`.
        region: The fluid region, in an OpenFOAM case that has several.
        equation: `"paper"` takes constant properties and no declared physics, as the models of
            flowtell 0.1 did.

    Raises:
        InputError: With the path, the cause and the remedy, if the case is not fit to use.
    """
    is_path = isinstance(path, str | os.PathLike)
    source = str(path) if is_path else _IN_MEMORY
    with naming(source):
        options = _options(nu, rho, fields, time, turbulence, region=region, equation=equation)
        if not is_path:
            flow = _interpreted(readers.read_dataset(path), source, options, is_case=False)
            return replace(flow, info={"format": "PyVista", **flow.info})
        found = locate(source, options.time)
        if found.path.is_file() and suffix_of(found.path) == sample.SUFFIX:
            return _read_sample(found.path, options)
        solution = readers.read_solution(found, options.time, options.region)
        flow = _interpreted(solution, source, options, is_case=found.path.is_dir())
    return replace(flow, info={"format": found.format, **flow.info})


def _interpreted(solution: Solution, source: str, options: ReadOptions, *, is_case: bool) -> Flow:
    if not (is_flat := solution.is_sheet or solution.mesh.is_surface):
        checks.check_volumes(solution.mesh)
    series, is_full = solution.series, options.equation != "paper"
    is_numbered = isinstance(options.time, float)
    means = names.MEANS
    if is_full:
        in_series = bool(series) or is_numbered
        means = names.mean_patterns(solution.arrays, options.fields or {}, in_series=in_series)
    flow = to_flow(solution, source, options, means)
    # A cut through a mesh has slivers, which do no harm where there are no derivatives.
    if is_flat and flow.physics.extent == "volume":
        checks.check_volumes(solution.mesh)
    checks.check_solved(flow, is_start=is_case and not is_numbered and flow.info.get("time") == 0)
    if AS_FOR_AIR in flow.info["fields"].get("p", "") and not fits_pressure(flow):
        # Some other gas: its energy gives no pressure.
        unused = flow.info["fields"]["p"].split(" (")[0]
        arrays = {name: array for name, array in solution.arrays.items() if name != unused}
        return _interpreted(replace(solution, arrays=arrays), source, options, is_case=is_case)
    if is_full and not (options.turbulence or solution.stated.turbulence):
        refuse_hidden_turbulence(flow)
    if not series or len(series.times) < 2 or options.time not in (None, "mean"):
        return flow
    if flow.info["time_kind"] == "mean":
        return flow
    return time_mean(flow, series.times, lambda time: to_flow(series.at(time), source, options, ()))


def _read_sample(file: Path, options: ReadOptions) -> Flow:
    """A sample's names and units were settled when it was stored."""
    flow = sample.load_sample(file)
    for name in flow.fields:
        if flow.kind(name).role == "flow":
            checks.check_values(name, flow.fields[name], is_speed=name == "U")
    if flow.physics.extent == "volume":
        checks.check_volumes(flow.mesh)
    if options.nu not in (None, flow.nu):
        variable = tuple(name for name in flow.physics.variable if name != "nu")
        physics = replace(flow.physics, variable=variable)
        flow = replace(flow, nu=options.nu, physics=physics, terms=None)
    if options.turbulence and options.turbulence != flow.turbulence:
        if options.turbulence == "laminar":
            flow.fields["nut"] = 0.0 * flow.fields["nut"]
        flow = replace(flow, turbulence=options.turbulence, terms=None)
    return flow


def _options(nu: Any, rho: Any, fields: Any, time: Any, kind: Any, **rest: Any) -> ReadOptions:
    if kind is not None and str(kind).lower() not in ("rans", "les", "laminar"):
        raise InputError(f"turbulence= (--turbulence) must be rans, les or laminar, not {kind!r}.")
    if not isinstance(fields, Mapping | None):
        raise InputError('fields= must map quantities to names, as {"U": "velocity"} does.')
    values: dict[str, Any] = {
        "nu": _positive("nu", nu),
        "rho": _positive("rho", rho),
        "fields": fields,
    }
    values["time"] = time if time in (None, "latest", "mean") else _number("time", time)
    values |= {"turbulence": kind and str(kind).lower(), **rest}
    return validated(ReadOptions, values, "the options")


def _number(option: str, value: Any) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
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
