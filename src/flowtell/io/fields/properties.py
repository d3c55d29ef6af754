"""The fluid's density and viscosity. An option wins over the settings, and those over arrays."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow import fields
from flowtell.flow.fields import Dimensions, unit
from flowtell.io.fields.checks import scalar_values
from flowtell.io.fields.names import Found, is_dynamic
from flowtell.io.fields.roles import field_kind
from flowtell.io.options import ReadOptions
from flowtell.io.solution import Array, Scales, Solution

_CONSTANT = 1e-6  # A property's range over its mean; less is rounding.
_AGREEING = 0.05
DIMENSIONS: dict[str, Dimensions] = {
    "U": fields.SPEED,
    "momentum": (1, -2, -1, 0),
    "p": fields.PRESSURE,
    "energy": fields.PRESSURE,
    "k": fields.SPEED_SQUARED,
    "rho": fields.DENSITY,
    **dict.fromkeys(("nu", "nut"), fields.DIFFUSIVITY),
    **dict.fromkeys(("mu", "mut"), fields.DYNAMIC_VISCOSITY),
}


@dataclass(frozen=True)
class Property:
    """A density or a kinematic viscosity: its mean, if known, and its values, if it varies."""

    mean: float | None
    values: Floats | None = None


def density(solution: Solution, found: dict[str, Found], options: ReadOptions) -> Property:
    given = options.rho or solution.stated.rho
    if "rho" not in found:
        return Property(given)
    values = scalar_values(found["rho"], solution.load)
    if values.min() <= 0.0:
        raise InputError(
            f"{found['rho'].name} is not positive everywhere: it diverged. Solve it again."
        )
    return Property(given) if given else _property(solution, values, options)


def viscosity(
    solution: Solution, found: dict[str, Found], options: ReadOptions, rho: Property
) -> Property:
    stated, quantity = solution.stated, "nu" if "nu" in found else "mu"
    if (nu := options.nu or stated.nu) is not None:
        return _positive(Property(nu))
    if stated.mu is not None:
        own = Property(stated.mu)
    elif quantity in found:
        own = _property(solution, scalar_values(found[quantity], solution.load), options)
        if not is_dynamic(found[quantity], quantity):
            return _positive(own)
    else:
        return Property(None)
    if rho.mean is None:
        raise lacking_density("the viscosity")
    mu = own.mean or 0.0
    local = None if own.values is None else own.values / rho.mean
    if rho.values is not None:
        local = (mu if own.values is None else own.values) / rho.values
    return _positive(Property(mu / rho.mean, local))


def lacking_density(needy: str) -> InputError:
    return InputError(
        f"it does not state the density that {needy} must be divided by: give rho= (--rho), "
        "or 1 if it is divided already."
    )


def in_one_system(solution: Solution, found: dict[str, Found], options: ReadOptions) -> Solution:
    """A dimensionless solution times its scales. Without them, options must be in its units."""
    scales = solution.stated.scales
    if options.equation == "paper":  # It keeps to the arrays' own system.
        unstated = replace(solution.stated, nu=None, mu=None, rho=None)
        return replace(solution, stated=unstated) if scales else solution
    if scales is None or scales.speed is None or scales.density is None:
        _refuse_mixed_units(solution, found, options)
        return solution
    known = {name: DIMENSIONS[key] for key, own in found.items() for name in own.arrays}

    def scaled(name: str, array: Array) -> Array:
        dimensions = known.get(name) or field_kind(name, array).dimensions
        return replace(array, load=partial(_scaled, array, _size(dimensions, scales)))

    patches = {
        key: replace(patch, arrays={n: scaled(n, a) for n, a in patch.arrays.items()})
        for key, patch in solution.patches.items()
    }
    arrays = {name: scaled(name, array) for name, array in solution.arrays.items()}
    return replace(solution, arrays=arrays, patches=patches)


def _size(dimensions: Dimensions | None, scales: Scales) -> float:
    sizes = (scales.speed, scales.density, scales.temperature)
    return unit(dimensions, 1.0, *(size or 1.0 for size in sizes))


def _scaled(array: Array, factor: float) -> Floats:
    values = array.load()
    return values if values is None else values * factor


def _refuse_mixed_units(solution: Solution, found: dict[str, Found], options: ReadOptions) -> None:
    """A file is taken for dimensionless if it says so, or if its density is exactly 1."""
    if options.nu is None and options.rho is None:
        return
    unaided = ReadOptions()
    rho = density(solution, found, unaided)
    is_marked = solution.stated.scales is not None
    if not is_marked and ("rho" not in found or solution.stated.rho or rho.mean != 1.0):
        return
    own = {"rho": rho.mean or 1.0}
    own["nu"] = viscosity(solution, found, unaided, Property(own["rho"])).mean or options.nu or 1.0
    for name, value in own.items():
        given = getattr(options, name)
        if given is not None and abs(given / value - 1.0) > _AGREEING:
            raise InputError(
                f"its values {'are' if is_marked else 'seem'} dimensionless, with {name} = "
                f"{value:.4g}, and {name}={given:g} (--{name}) is in other units. Leave that "
                "option out, or keep the solver's settings beside the file to have it in SI units."
            )


def _property(solution: Solution, values: Floats, options: ReadOptions) -> Property:
    mean = float(values[0] + np.average(values - values[0], weights=solution.mesh.volumes))
    varies = options.equation != "paper" and np.ptp(values) > _CONSTANT * abs(mean)
    return Property(mean, values if varies else None)


def _positive(nu: Property) -> Property:
    """A viscosity of zero is an inviscid solver's, whose flow has no viscous term."""
    if (nu.mean or 0.0) < 0.0 or not np.isfinite(nu.mean or 0.0):
        raise InputError(f"its viscosity is {nu.mean:g}. Give a positive one with nu= (--nu).")
    return nu if nu.mean else Property(0.0)
