"""From a solver's arrays at one time to a `Flow`, with kinematic pressure and viscosities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.flow.fields import STANDARD, LazyFields
from flowtell.flow.flow import Flow
from flowtell.flow.forces import strain_rate
from flowtell.flow.physics import Physics
from flowtell.io.fields import names, properties, roles
from flowtell.io.fields.checks import check_values, scalar_values
from flowtell.io.fields.names import Found, Loader, missing
from flowtell.io.fields.properties import Property
from flowtell.io.fields.recipes import Recipe, add_means, in_plane, named_faces, other_fields
from flowtell.io.fields.turbulence import kind_of_turbulence
from flowtell.io.options import ReadOptions
from flowtell.io.refusals import naming
from flowtell.io.solution import Solution

_MOST_CROSS_FLOW = 0.1  # More makes a flat sheet a slice.
_ROUNDING = 1e-6
_AIR = 1.4  # Its ratio of heat capacities.
AS_FOR_AIR = f", as for a perfect gas with gamma {_AIR}"
_SOLVERS = {"SV_P": "Fluent", "Pressure_Coefficient": "SU2"}


def to_flow(solution: Solution, source: str, options: ReadOptions, means: Sequence[str]) -> Flow:
    """The flow, from the file's time means if it has some that are named as in `means`."""
    is_full = options.equation != "paper"
    found = names.identify(solution.arrays, options.fields or {}, means, further=is_full)
    for option, reason in solution.stated.unevaluated.items():
        if getattr(options, option) is None:
            raise InputError(f"{reason}: give {option}= (--{option}).")
    solution = properties.in_one_system(solution, found, options)
    stated, mesh = solution.stated, solution.mesh
    recipes, values, physics = _motion(solution, found, stated.physics if is_full else Physics())
    rho = properties.density(solution, found, options)
    if physics.extent != "volume" and rho.mean is None:
        # With no equation, values in Pa need no density: they stay under their own names.
        found = {k: f for k, f in found.items() if f.name in STANDARD or not names.is_dynamic(f, k)}
    nu = properties.viscosity(solution, found, options, rho)
    if nu.mean is None and stated.viscosity_law and physics.extent == "volume":
        local = stated.viscosity_law(strain_rate(mesh, values["U"]))
        nu = Property(float(np.average(local, weights=mesh.volumes)), local)
    if pressure := _pressure(solution, found, rho, physics):
        recipes["p"] = pressure
    turbulence, physics = kind_of_turbulence(
        solution, found, options, physics, is_complete=bool(nu.mean and pressure)
    )
    if turbulence != "laminar" and (eddy := _eddy_viscosity(found, rho)):
        recipes["nut"] = eddy
    if "k" in found:
        recipes["k"] = _divided(found["k"], None)
    notes = {"nut": "zero, as the flow is laminar" if turbulence == "laminar" else "not written"}
    notes |= {name: recipe.note for name, recipe in recipes.items()}
    variable = {k: own.values for k, own in (("rho", rho), ("nu", nu)) if own.values is not None}
    values |= {"nut": np.zeros(mesh.n_cells), **variable}
    values |= {name: recipe.make(solution.load) for name, recipe in recipes.items() if name != "U"}

    others, kinds = other_fields(solution, found, physics, taken=set(values))
    if is_full:
        add_means(solution, found, others, kinds, _pressure_unit(found, rho) or 1.0)
    fields = LazyFields({name: values[name] for name in STANDARD if name in values})
    fields |= {name: partial(_read_later, own, solution, source) for name, own in others.items()}
    physics = replace(
        physics.transformed(solution.axes, np.zeros(mesh.dim)),
        density=rho.mean or 1.0,
        variable=tuple(variable),  # type: ignore[arg-type]
    )
    if absent := [name for name in physics.fields if name not in fields]:
        raise InputError(f"its forces depend on {listed(absent)}, which the solver did not write.")
    if stated.relative_velocity:
        fields["U"] = fields["U"] + physics.frame_velocity(fields, mesh.centers)
        del recipes["U"]
    info = _info(solution, found, notes, is_full)
    flow = Flow(mesh, fields, nu.mean, turbulence, source, info, kinds=kinds, physics=physics)
    patches = {name: patch for name, patch in solution.patches.items() if len(patch.faces)}
    named = {name: named_faces(patch, flow, recipes | others) for name, patch in patches.items()}
    return replace(flow, named_boundaries=named)


def _read_later(recipe: Recipe, solution: Solution, source: str) -> Floats:
    with naming(source):
        return recipe.make(solution.load)


def _motion(
    solution: Solution, found: dict[str, Found], physics: Physics
) -> tuple[dict[str, Recipe], dict[str, Floats], Physics]:
    """`U`, `U_normal` if the flow crosses a 2D mesh's plane, and what they say of its extent."""
    surface, recipe = Physics(extent="surface"), _velocity(solution, found)
    if solution.mesh.is_surface:
        physics = surface
    if recipe is None:
        is_flat_wall = solution.is_sheet and any(map(roles.suggests_wall, solution.arrays))
        if not (is_flat_wall or physics.extent == "surface"):
            raise missing(solution, "U", "velocity (U)")
        return {}, {}, surface
    velocity = recipe.make(solution.load)
    values, size = {"U": in_plane(solution, velocity)}, np.linalg.norm(velocity)
    if solution.is_sheet and size == 0.0 and not physics.gravity:
        physics = surface
    elif velocity.shape[1] > solution.mesh.dim:
        across = velocity @ np.cross(*solution.axes)
        least = _ROUNDING if physics.axis else _MOST_CROSS_FLOW
        if np.linalg.norm(across) > least * size or physics.extent == "slice":
            values["U_normal"] = across
            if solution.is_sheet and not physics.axis:
                physics = replace(physics, extent="slice")
    flattened = replace(recipe, make=lambda loader: in_plane(solution, recipe.make(loader)))
    return {"U": flattened}, values, physics


def _velocity(solution: Solution, found: dict[str, Found]) -> Recipe | None:
    """With all the components that the file has."""
    array = found.get("U") or (found.get("momentum") if "rho" in found else None)
    if array is None:
        return None

    def make(loader: Loader) -> Floats:
        values = array.load(loader)
        check_values(array.name, values, is_speed=True)
        if values.shape[1] not in (solution.mesh.dim, 3):
            raise InputError(
                f"the velocity {array.name} has {values.shape[1]} component(s) on a "
                f"{solution.mesh.dim}D mesh. Name a vector, or every component, with "
                'fields={"U": "NAME_X,NAME_Y,..."} (--fields).'
            )
        return values if "U" in found else values / found["rho"].load(loader)

    return _recipe(make, array, "" if "U" in found else ", divided by the density")


def _pressure(
    solution: Solution, found: dict[str, Found], rho: Property, physics: Physics
) -> Recipe | None:
    """One density divides all cells: an absolute pressure over the local one is a temperature."""
    if "p" in found:
        return _divided(found["p"], _pressure_unit(found, rho))
    if physics.extent != "volume":
        return None
    if any(map(roles.suggests_pressure, solution.arrays)):
        raise missing(solution, "p", "pressure (p) under a name and unit that flowtell knows")
    if not {"energy", "momentum", "rho"} <= found.keys():
        return None

    def make(loader: Loader) -> Floats:
        density = scalar_values(found["rho"], loader)
        moving = 0.5 * (found["momentum"].load(loader) ** 2).sum(axis=1) / density
        eddying = density * scalar_values(found["k"], loader) if "k" in found else 0.0
        return (_AIR - 1.0) * (scalar_values(found["energy"], loader) - moving - eddying) / rho.mean

    note = f"{AS_FOR_AIR}, divided by the density {rho.mean:.6g}"
    return _recipe(make, found["energy"], note)


def _pressure_unit(found: dict[str, Found], rho: Property) -> float | None:
    """The density that the file's pressure must be divided by, if any."""
    is_dynamic = "p" in found and names.is_dynamic(found["p"], "p")
    if is_dynamic and rho.mean is None:
        raise properties.lacking_density(found["p"].name)
    return None if is_dynamic is False else rho.mean


def _eddy_viscosity(found: dict[str, Found], rho: Property) -> Recipe | None:
    quantity = "nut" if "nut" in found else "mut"
    if (array := found.get(quantity)) is None:
        return None
    if not names.is_dynamic(array, quantity):
        return _divided(array, None)
    if rho.mean is None:
        raise properties.lacking_density(array.name)
    if rho.values is None:
        return _divided(array, rho.mean)
    return _recipe(
        lambda loader: scalar_values(array, loader) / scalar_values(found["rho"], loader),
        array,
        ", divided by the cell's density",
    )


def _divided(array: Found, density: float | None) -> Recipe:
    note = f", divided by the density {density:.6g}" if density else ""
    return _recipe(lambda loader: scalar_values(array, loader) / (density or 1.0), array, note)


def _recipe(make: Callable[[Loader], Floats], array: Found, conversion: str) -> Recipe:
    place = "point data, interpolated to cells" if array.first.at_points else "cell data"
    return Recipe(make, next(iter(array.arrays)), f"{array.name} ({place}){conversion}")


def _info(
    solution: Solution, found: dict[str, Found], notes: dict[str, str], is_full: bool
) -> dict[str, Any]:
    stated = solution.stated
    solvers = [solver for name, solver in _SOLVERS.items() if name in solution.arrays]
    info: dict[str, Any] = {"solver": solvers[0]} if solvers else {}
    info |= {**stated.info, "fields": notes}
    if "U" in found and found["U"].mean:
        info["time_kind"] = "mean"
    elif stated.unsteady or solution.series:
        info["time_kind"] = "snapshot"
    elif stated.unsteady is not None:
        info["time_kind"] = "steady"
    if scales := stated.scales:
        info["units"] = "dimensionless"
        if is_full and scales.speed and scales.density:
            info["units"] = (
                f"SI, from a dimensionless file whose scales are {scales.speed:g} m/s and "
                f"{scales.density:g} kg/m3"
            )
    return info
