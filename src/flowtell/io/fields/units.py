"""From a solver's arrays at one time to a `Flow`, with kinematic pressure and viscosities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.fields import STANDARD, FieldKind, LazyFields, magnitudes, turned
from flowtell.flow.flow import Flow, Turbulence
from flowtell.flow.forces import strain_rate
from flowtell.flow.physics import Physics
from flowtell.io.fields import names, properties, roles
from flowtell.io.fields.checks import check_values, scalar_values
from flowtell.io.fields.names import Found, Loader
from flowtell.io.fields.properties import Property
from flowtell.io.options import ReadOptions
from flowtell.io.refusals import naming
from flowtell.io.solution import Patch, Solution

_MOST_CROSS_FLOW = 0.1  # More makes a flat sheet a slice.
_ROUNDING = 1e-6
_AIR = 1.4  # Its ratio of heat capacities.
AS_FOR_AIR = f", as for a perfect gas with gamma {_AIR}"
_TURBULENCE_VARIABLES = {"nutilda", "nutilde", "omega", "epsilon"}
_SOLVERS = {"SV_P": "Fluent", "Pressure_Coefficient": "SU2"}
# Where each of a symmetric tensor's nine components stands among VTK's six.
_SYMMETRIC = [0, 3, 5, 3, 1, 4, 5, 4, 2]


@dataclass(frozen=True)
class _Recipe:
    """How a field is made from the file's arrays, in the cells or on a boundary."""

    make: Callable[[Loader], Floats]
    array: str
    note: str = ""


class _NoValuesError(LookupError):
    """A boundary has no values of its own for an array."""


def to_flow(solution: Solution, source: str, options: ReadOptions, means: Sequence[str]) -> Flow:
    """The flow, from the file's time means if it has some that are named as in `means`."""
    is_full = options.equation != "paper"
    found = names.identify(solution.arrays, options.fields or {}, means, further=is_full)
    for option, reason in solution.stated.unevaluated.items():
        if getattr(options, option) is None:
            raise InputError(f"{reason}: give {option}= (--{option}).")
    solution = properties.in_one_system(solution, found, options)
    stated, mesh = solution.stated, solution.mesh
    cells: Loader = lambda name: solution.arrays[name].load()  # noqa: E731
    physics = stated.physics if is_full else Physics()
    if mesh.is_surface:
        physics = Physics(extent="surface")
    _require_velocity(solution, found, physics)
    rho = properties.density(solution, found, options)
    nu = properties.viscosity(solution, found, options, rho)

    values: dict[str, Any] = {}
    recipes: dict[str, _Recipe] = {}
    if velocity := _velocity(solution, found):
        values, physics = _split_velocity(solution, velocity.make(cells), physics)
        recipes["U"] = replace(velocity, make=lambda at: _in_plane(solution, velocity.make(at)))
    if nu.mean is None and stated.viscosity_law and values:
        local = stated.viscosity_law(strain_rate(mesh, values["U"]))
        nu = Property(float(np.average(local, weights=mesh.volumes)), local)
    if pressure := _pressure(solution, found, rho):
        recipes["p"] = pressure
    turbulence, physics = _turbulence(solution, found, options, physics, nu.mean and pressure)
    if turbulence != "laminar" and (eddy := _eddy_viscosity(found, rho)):
        recipes["nut"] = eddy
    if "k" in found:
        recipes["k"] = _divided(found["k"], None)
    values |= {name: recipe.make(cells) for name, recipe in recipes.items() if name != "U"}
    values.setdefault("nut", np.zeros(mesh.n_cells))
    variable = {
        name: own.values for name, own in (("rho", rho), ("nu", nu)) if own.values is not None
    }
    values = {name: own for name in STANDARD if (own := (values | variable).get(name)) is not None}
    notes = {"nut": "zero, as the flow is laminar" if turbulence == "laminar" else "not written"}
    notes = {
        name: recipes[name].note if name in recipes else notes.get(name, "") for name in values
    }

    others, kinds = _other_fields(solution, found, physics, taken=set(values))
    if is_full:
        _add_means(solution, found, others, kinds, _pressure_unit(found, rho) or 1.0)
    recipes |= others

    def read_later(recipe: _Recipe) -> Floats:
        with naming(source):
            return recipe.make(cells)

    fields = LazyFields(values | {name: partial(read_later, own) for name, own in others.items()})
    physics = replace(
        physics.transformed(solution.axes, np.zeros(mesh.dim)),
        density=rho.mean or 1.0,
        variable=tuple(variable),  # type: ignore[arg-type]
    )
    if missing := [name for name in physics.fields if name not in fields]:
        raise InputError(f"its forces depend on {listed(missing)}, which the solver did not write.")
    info = _info(solution, found, notes, is_full)
    flow = Flow(mesh, fields, nu.mean, turbulence, source, info, kinds=kinds, physics=physics)
    if stated.relative_velocity:
        fields["U"] = fields["U"] + physics.frame_velocity(fields, mesh.centers)
        del recipes["U"]
    named = {key: _boundary(patch, flow, recipes) for key, patch in solution.patches.items()}
    return replace(flow, named_boundaries={k: own for k, own in named.items() if len(own.faces)})


def _require_velocity(solution: Solution, found: dict[str, Found], physics: Physics) -> None:
    if not ("U" in found or {"momentum", "rho"} <= found.keys() or physics.extent == "surface"):
        raise _missing(solution, "U", "velocity (U)")


def _missing(solution: Solution, quantity: str, words: str, otherwise: str = "") -> InputError:
    time = solution.stated.info.get("time")
    return InputError(
        f"it has no {words}{'' if time is None else f' at time {time:g}'}. "
        f"The fields found are: {names.listing(solution.arrays)}. Have the solver write what is "
        f'missing, or name its array with fields={{"{quantity}": NAME}} (--fields){otherwise}.'
    )


def _velocity(solution: Solution, found: dict[str, Found]) -> _Recipe | None:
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


def _split_velocity(
    solution: Solution, velocity: Floats, physics: Physics
) -> tuple[dict[str, Floats], Physics]:
    """`U`, and `U_normal` where the flow swirls about an axis or crosses a 2D mesh's plane."""
    values = {"U": _in_plane(solution, velocity)}
    if velocity.shape[1] == solution.mesh.dim:
        return values, physics
    across, size = velocity @ np.cross(*solution.axes), np.linalg.norm(velocity)
    crosses = np.linalg.norm(across) > _MOST_CROSS_FLOW * size
    if crosses and solution.is_sheet and not physics.axis:
        physics = replace(physics, extent="slice")
    if (
        crosses
        or physics.extent == "slice"
        or (physics.axis and np.linalg.norm(across) > _ROUNDING * size)
    ):
        values["U_normal"] = across
    return values, physics


def _in_plane(solution: Solution, values: Floats) -> Floats:
    """A vector or tensor in the mesh's axes; anything else as it is."""
    shape = values.shape[1:]
    if shape in ((6,), (9,)):
        values = (values[:, _SYMMETRIC] if shape == (6,) else values).reshape(-1, 3, 3)
    if solution.mesh.dim == 2:
        values = turned(values, solution.axes)
    return np.ascontiguousarray(values[:, 0] if shape == (1,) else values, dtype=np.float64)


def _pressure(solution: Solution, found: dict[str, Found], rho: Property) -> _Recipe | None:
    """One density divides all cells: an absolute pressure over the local one is a temperature."""
    if "p" in found:
        return _divided(found["p"], _pressure_unit(found, rho))
    if any(map(roles.suggests_pressure, solution.arrays)):
        raise _missing(solution, "p", "pressure (p) under a name and unit that flowtell knows")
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


def _eddy_viscosity(found: dict[str, Found], rho: Property) -> _Recipe | None:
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


def _turbulence(
    solution: Solution,
    found: dict[str, Found],
    options: ReadOptions,
    physics: Physics,
    is_complete: object,
) -> tuple[Turbulence, Physics]:
    """Without its eddy viscosity, a turbulent flow is refused if that is all that it lacks."""
    kind = options.turbulence or solution.stated.turbulence
    if eddy := found.get("nut") or found.get("mut"):
        return kind or ("les" if eddy.mean or "sgs" in eddy.name.lower() else "rans"), physics
    is_full = options.equation != "paper"
    likely = [name for name in solution.arrays if is_full and roles.suggests_eddy_viscosity(name)]
    hints = "k" in found or _TURBULENCE_VARIABLES & {names.plain(n) for n in solution.arrays}
    if kind == "laminar" or not (kind or hints or likely):
        return "laminar", physics
    if physics.extent != "volume":
        return kind or "rans", physics
    for name in likely:
        if "ratio" not in name.lower():
            raise unnamed_eddy_viscosity(name)
    if is_complete and not physics.other_forces:
        raise _missing(
            solution,
            "nut",
            "eddy viscosity (nut), which a turbulent flow needs",
            ', or give turbulence="laminar" (--turbulence) to leave the turbulent terms out',
        )
    forces = (*physics.other_forces, "turbulent stress, with no eddy viscosity written")
    return kind or "rans", replace(physics, other_forces=forces)


def unnamed_eddy_viscosity(name: str) -> InputError:
    return InputError(
        f"it has no eddy viscosity under a known name, but {name} seems to be one. Give "
        f'fields={{"nut": "{name}"}} (--fields) if it is kinematic, {{"mut": "{name}"}} if it is '
        'dynamic, or turbulence="laminar" (--turbulence) if it is neither.'
    )


def _other_fields(
    solution: Solution, found: dict[str, Found], physics: Physics, taken: set[str]
) -> tuple[dict[str, _Recipe], dict[str, FieldKind]]:
    """Every array that has not become a standard field, by its own name."""
    used = {name: key for key, own in found.items() for name in own.arrays}
    kinds = {}
    for name, array in solution.arrays.items():
        # The terms would take any field with one of these names for the standard one.
        is_reserved = name in taken or (name in STANDARD and name not in ("rho", "nu"))
        if is_reserved or used.get(name) in ("U", "p", "nut", "mut", "k"):
            continue
        kinds[name] = roles.field_kind(name, array, on_surface=physics.extent == "surface")
        if name in used:
            kinds[name] = FieldKind(
                array.dimensions or properties.DIMENSIONS[used[name]], "derived"
            )
    return {name: _copy(solution, name) for name in kinds}, kinds


def _add_means(
    solution: Solution,
    found: dict[str, Found],
    recipes: dict[str, _Recipe],
    kinds: dict[str, FieldKind],
    pressure_unit: float,
) -> None:
    """Beside the solver's mean velocity, take its other means and its fluctuations too."""
    if "U" not in found or not (mean := found["U"].mean):
        return
    quantities = [name for name, kind in kinds.items() if kind.role == "quantity"]
    for name in quantities:
        if mean.format(name) in solution.arrays:
            recipes[name] = _copy(solution, mean.format(name))
    for name in ("U", "p", *quantities):
        squares = mean.replace("Mean", "Prime2Mean").format(name)
        if squares in solution.arrays:
            size = partial(fluctuation_size, unit=pressure_unit if name == "p" else 1.0)
            recipes[f"{name}_rms"] = _copy(solution, squares, size)
            kinds[f"{name}_rms"] = FieldKind((kinds | STANDARD)[name].dimensions)
            if name == "U":
                recipes["U_covariance"] = _copy(solution, squares)


def _copy(
    solution: Solution, name: str, change: Callable[[Floats], Floats] = np.asarray
) -> _Recipe:
    return _Recipe(lambda loader: change(_in_plane(solution, loader(name))), name)


def fluctuation_size(squares: Floats, unit: float = 1.0) -> Floats:
    """The root of a variance, or of a covariance's trace."""
    total = np.einsum("cii->c", squares) if squares.ndim == 3 else magnitudes(squares)
    return np.sqrt(np.maximum(total, 0.0)) / unit


def _boundary(patch: Patch, flow: Flow, recipes: Mapping[str, _Recipe]) -> NamedFaces:
    def loader(name: str) -> Floats:
        values = patch.arrays[name].load() if name in patch.arrays else None
        if values is None:
            raise _NoValuesError(name)
        return values

    def make(name: str) -> Floats:
        try:
            with naming(flow.source):
                return recipes[name].make(loader)
        except _NoValuesError:
            return flow.fields[name][flow.mesh.owner[patch.faces]]

    own = [name for name, recipe in recipes.items() if recipe.array in patch.arrays]
    return NamedFaces(patch.faces, patch.kind, LazyFields({n: partial(make, n) for n in own}))


def _divided(array: Found, density: float | None) -> _Recipe:
    note = f", divided by the density {density:.6g}" if density else ""
    return _recipe(lambda loader: scalar_values(array, loader) / (density or 1.0), array, note)


def _recipe(make: Callable[[Loader], Floats], array: Found, conversion: str) -> _Recipe:
    place = "point data, interpolated to cells" if array.first.at_points else "cell data"
    return _Recipe(make, next(iter(array.arrays)), f"{array.name} ({place}){conversion}")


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
