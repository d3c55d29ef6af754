"""From a solver's arrays to flowtell's kinematic fields, viscosity and kind of turbulence."""

import re
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.flow import Flow, Turbulence
from flowtell.io import names
from flowtell.io.checks import check_values
from flowtell.io.names import FieldMap, Found
from flowtell.io.refusals import unsupported_physics
from flowtell.io.solution import Solution

_MOST_DENSITY_SPREAD = 0.2
_MOST_MACH = 0.6
_MOST_VISCOSITY_SPREAD = 0.5
_MOST_CROSS_FLOW = 0.1
_OTHER_PHYSICS = {
    "multiphase": r"alpha\.\w+|alpha1|SV_VOF|.*volume.?fraction.*",
    "rotating": r"Urel|RotatingVelocity[XYZ]?",
}
_TURBULENCE_VARIABLES = {"nutilda", "nutilde", "omega", "epsilon"}
_SOLVERS = {"SV_P": "Fluent", "Pressure_Coefficient": "SU2"}


def to_flow(
    solution: Solution,
    source: str,
    nu: float | None,
    rho: float | None,
    fields: FieldMap,
    turbulence: Turbulence | None,
) -> Flow:
    """The flow. An option wins over the case's settings, and those over its arrays."""
    found = names.identify(solution.arrays, fields)
    _check_quantities(solution, found)
    stated = solution.stated
    turbulence = _turbulence(solution, found, turbulence or stated.turbulence)
    eddy = None if turbulence == "laminar" else "nut" if "nut" in found else "mut"

    densities = _scalar(found["rho"]) if "rho" in found else None
    if densities is not None:
        _check_density(found["rho"], densities)
    rho = rho or stated.rho or (None if densities is None else _mean(solution, densities))
    pressure_is_dynamic = found["p"].first.dynamic
    if pressure_is_dynamic is None:
        pressure_is_dynamic = rho is not None or names.is_named(found["p"], names.KNOWN["p"][1:])
    nu, mu = _viscosity(solution, found, nu)

    lacking = []
    if nu is None and mu is None:
        lacking.append("the kinematic viscosity: give nu= (--nu), such as 1.5e-5 for air in m2/s")
    if rho is None and (pressure_is_dynamic or eddy == "mut" or mu is not None):
        needy = found["p" if pressure_is_dynamic else "mut"].name if mu is None else "the viscosity"
        lacking.append(
            f"the density that {needy} must be divided by: give rho= (--rho), "
            "or 1 if it is divided already"
        )
    if lacking:
        raise InputError(f"it does not state {'. Nor does it state '.join(lacking)}.")

    values = {"U": _velocity(solution, found, densities), "nut": np.zeros(solution.mesh.n_cells)}
    notes = {"U": _note(found["U"]) if "U" in found else _note(found["momentum"], "the density")}
    notes["nut"] = "zero, as the flow is laminar"
    wanted = [("p", "p", pressure_is_dynamic), ("nut", eddy, eddy == "mut"), ("k", "k", False)]
    for field, quantity, is_dynamic in wanted:
        if quantity in found:
            # One density for all cells: an absolute pressure over the local one is a temperature.
            values[field] = _scalar(found[quantity]) / (rho if is_dynamic and rho else 1.0)
            notes[field] = _note(found[quantity], f"the density {rho:.6g}" if is_dynamic else "")
    order = [field for field in ("U", "p", "nut", "k") if field in values]
    solvers = [solver for name, solver in _SOLVERS.items() if name in solution.arrays]
    info: dict[str, Any] = {"solver": solvers[0]} if solvers else {}
    info |= {**stated.info, "fields": {field: notes[field] for field in order}}
    nu = nu if nu is not None else float(np.divide(mu or 0.0, rho or 1.0))
    if not 0.0 < nu < np.inf:
        raise InputError(f"its viscosity is {nu:g}. Give a positive one with nu= (--nu).")
    return Flow(solution.mesh, {f: values[f] for f in order}, nu, turbulence, source, info)


def _check_quantities(solution: Solution, found: dict[str, Found]) -> None:
    for kind, pattern in _OTHER_PHYSICS.items():
        for name in solution.arrays:
            if re.fullmatch(pattern, name, re.IGNORECASE):
                raise unsupported_physics(kind, f"it has the field {name}")
    if "Mach" in solution.arrays:
        mach = np.percentile(solution.arrays["Mach"].load(), 99)
        if mach > _MOST_MACH:
            raise unsupported_physics("compressible", f"its Mach number reaches {mach:.2g}")
    missing = {}
    if "U" not in found and not {"momentum", "rho"} <= found.keys():
        missing["U"] = "velocity (U)"
    if "p" not in found:
        missing["p"] = "pressure (p)"
    if missing:
        raise _missing(solution, missing)


def _missing(solution: Solution, quantities: dict[str, str], otherwise: str = "") -> InputError:
    example = ", ".join(f'"{quantity}": NAME' for quantity in quantities)
    time = solution.stated.info.get("time")
    return InputError(
        f"it has no {' and no '.join(quantities.values())}"
        f"{'' if time is None else f' at time {time:g}'}. "
        f"The fields found are: {names.listing(solution.arrays)}. Have the solver write what is "
        f"missing, or name its array with fields={{{example}}} (--fields){otherwise}."
    )


def _turbulence(solution: Solution, found: dict[str, Found], kind: Turbulence | None) -> Turbulence:
    eddy = found.get("nut") or found.get("mut")
    if eddy is not None:
        return kind or ("les" if eddy.is_mean or "sgs" in eddy.name.lower() else "rans")
    hints = "k" in found or _TURBULENCE_VARIABLES & {names.plain(n) for n in solution.arrays}
    if kind == "laminar" or (kind is None and not hints):
        return "laminar"
    raise _missing(
        solution,
        {"nut": "eddy viscosity (nut), which a turbulent flow needs"},
        ', or give turbulence="laminar" (--turbulence) to leave the turbulent terms out',
    )


def _viscosity(
    solution: Solution, found: dict[str, Found], nu: float | None
) -> tuple[float | None, float | None]:
    """The kinematic viscosity, or else the dynamic one."""
    nu = solution.stated.nu if nu is None else nu
    if nu is not None or solution.stated.mu is not None:
        return nu, solution.stated.mu if nu is None else None
    array = found.get("nu") or found.get("mu")
    if array is None:
        return None, None
    values = _scalar(array)
    if _spread(values) > _MOST_VISCOSITY_SPREAD:
        raise InputError(
            f"its viscosity {array.name} varies by {_spread(values):.0%}, and flowtell's equations "
            "have a constant one. Give nu= (--nu) to use one value all the same."
        )
    return (_mean(solution, values), None) if "nu" in found else (None, _mean(solution, values))


def _check_density(array: Found, densities: Floats) -> None:
    if densities.min() <= 0.0:
        raise InputError(f"{array.name} is not positive everywhere: it diverged. Solve it again.")
    if _spread(densities) > _MOST_DENSITY_SPREAD:
        raise unsupported_physics(
            "compressible", f"{array.name} varies by {_spread(densities):.0%}"
        )


def _velocity(solution: Solution, found: dict[str, Found], densities: Floats | None) -> Floats:
    array = found.get("U") or found["momentum"]
    values = array.load()
    check_values(array.name, values, is_speed=True)
    if "U" not in found and densities is not None:
        values = values / densities[:, None]
    dim, width = solution.mesh.dim, values.shape[1]
    if width not in (dim, 3):
        raise InputError(
            f"the velocity {array.name} has {width} component(s) on a {dim}D mesh. "
            'Name a vector, or every component, with fields={"U": "NAME_X,NAME_Y,..."} (--fields).'
        )
    if width == dim:
        return np.ascontiguousarray(values)
    if solution.is_sheet:
        across = np.linalg.norm(values @ np.cross(*solution.axes))
        if across > _MOST_CROSS_FLOW * np.linalg.norm(values):
            raise InputError(
                "the mesh is only a flat surface that the flow passes through, such as a slice "
                "or an inlet. Export the volume solution."
            )
    return values @ solution.axes.T


def _scalar(array: Found) -> Floats:
    values = array.load()
    if values.shape[1] != 1:
        raise InputError(
            f"{array.name} has {values.shape[1]} components where one is due. "
            "Name the right array with fields= (--fields)."
        )
    check_values(array.name, values)
    return values[:, 0]


def _mean(solution: Solution, values: Floats) -> float:
    return float(values[0] + np.average(values - values[0], weights=solution.mesh.volumes))


def _spread(values: Floats) -> float:
    """The range of all but the extreme cells, over the median."""
    low, middle, high = np.percentile(values, [1, 50, 99])
    return float((high - low) / middle) if middle > 0.0 else 0.0


def _note(array: Found, divisor: str = "") -> str:
    place = "point data, interpolated to cells" if array.first.at_points else "cell data"
    return f"{array.name} ({place})" + (f", divided by {divisor}" if divisor else "")
