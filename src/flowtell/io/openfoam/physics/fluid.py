"""The fluid's density, viscosity and diffusivities, from its transport or thermophysical model.

The laws of viscosity are those of OpenFOAM's classes of the same names.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.physics import Diffusivity
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError, unless_unevaluated
from flowtell.io.openfoam.physics.properties import Models, Property, derived, fractions, mixed
from flowtell.io.openfoam.physics.thermo import Thermo
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Array

Law = Callable[[Floats], Floats]  # the kinematic viscosity at each strain rate

_SLOWEST = 1e-15  # strain rate, which keeps the laws finite at rest
_LAWS: Models = {
    "BirdCarreau": (
        "nu0 nuInf k n a",
        lambda nu0, inf, k, n, a, s: inf + (nu0 - inf) * (1 + (k * s) ** a) ** ((n - 1) / a),
    ),
    "CrossPowerLaw": (
        "nu0 nuInf m n",
        lambda nu0, inf, m, n, s: inf + (nu0 - inf) / (1 + (m * s) ** n),
    ),
    "powerLaw": (
        "k n nuMin nuMax",
        lambda k, n, low, high, s: np.clip(k * s ** (n - 1), low, high),
    ),
    "HerschelBulkley": (
        "nu0 k n tau0",
        lambda nu0, k, n, tau0, s: np.minimum(nu0, (tau0 + k * s**n) / s),
    ),
    "Casson": (
        "m tau0 nuMin nuMax",
        lambda m, tau0, low, high, s: np.clip((np.sqrt(tau0 / s) + np.sqrt(m)) ** 2, low, high),
    ),
}


@dataclass
class Fluid:
    """A phase or a mixture. At most one of `nu`, `mu` and `law` is set.

    Attributes:
        unknown_viscosity: The model's name, if it is one whose formula is not here.
        unevaluated: Why `nu` or `rho` has to be asked for.
    """

    rho: Property = None
    nu: Property = None
    mu: Property = None
    law: Law | None = None
    unknown_viscosity: str | None = None
    unevaluated: dict[str, str] = field(default_factory=dict)
    conduction: Diffusivity | None = None


def read_fluid(settings: Settings, arrays: Mapping[str, Array]) -> Fluid:
    """The fluid, which may be a mixture of phases."""
    try:
        names = phases(settings, arrays)
        if not names:
            return _one_fluid(settings, arrays, "")
    except UnevaluatedError as error:
        return Fluid(unevaluated={"nu": str(error)})
    parts = [_one_fluid(settings, arrays, name) for name in names]
    shares = fractions(names, arrays)
    mixture = Fluid(rho=mixed(shares, [part.rho for part in parts]))
    for part in parts:
        mixture.unevaluated |= part.unevaluated
        mixture.unknown_viscosity = mixture.unknown_viscosity or part.unknown_viscosity

    def viscosity(rates: Floats | None = None) -> Property:
        each = [part.law(rates) if part.law and rates is not None else part.nu for part in parts]
        each = [
            p.mu if nu is None else derived(np.multiply, nu, p.rho)
            for p, nu in zip(parts, each, strict=True)
        ]
        return mixed(shares, each)

    if not any(part.law for part in parts):
        mixture.mu = viscosity()
    elif viscosity(np.ones(1)) and mixture.rho:
        mixture.law = lambda rates: derived(np.divide, viscosity(rates), mixture.rho)()
    return mixture


def phases(settings: Settings, arrays: Mapping[str, Array]) -> list[str]:
    """The names of the phases; none for a single fluid."""
    if any(name.startswith("alpha") for name in arrays):
        for file in ("phaseProperties", "thermophysicalProperties", "transportProperties"):
            properties = settings.constant(file)
            if names := properties.words("phases") or list(properties.section("phases")):
                return names
    return []


def is_kinematic(arrays: Mapping[str, Array]) -> bool:
    """Whether the solver says that its pressure is divided by the density."""
    dimensions = arrays["p"].dimensions if "p" in arrays else None
    return dimensions is not None and not dimensions[0]


def phase_densities(settings: Settings, arrays: Mapping[str, Array]) -> dict[str, Property]:
    return {name: _one_fluid(settings, arrays, name).rho for name in phases(settings, arrays)}


def _one_fluid(settings: Settings, arrays: Mapping[str, Array], phase: str) -> Fluid:
    fluid = Fluid()

    def take_density(look_up: Callable[[], Property]) -> None:
        try:
            fluid.rho = look_up()
        except UnevaluatedError as error:
            if "rho" not in arrays:
                fluid.unevaluated["rho"] = str(error)

    try:
        thermo = settings.constant("thermophysicalProperties", phase)
        if "thermoType" in thermo and not _is_leftover(settings, arrays):
            model = Thermo(settings, thermo, arrays, phase)
            take_density(model.density)
            fluid.conduction = unless_unevaluated(model.conduction)
            if "viscosityModel" in settings.laminar_model(phase)[1]:
                fluid.unknown_viscosity = "generalizedNewtonian"
            else:
                fluid.mu = model.viscosity()
                fluid.unknown_viscosity = model.transport if fluid.mu is None else None
            return fluid
        shared = settings.constant("transportProperties")
        own = settings.constant("transportProperties", phase) if phase else shared
        transport = own or shared.section(phase) or shared.section("phases", phase)
        if phase:
            take_density(partial(transport.number, "rho"))
        _describe_transport(fluid, transport, settings)
        viscosities = (fluid.nu, fluid.mu, fluid.law, fluid.unknown_viscosity)
        if "p" in arrays and transport and all(each is None for each in viscosities):
            raise UnevaluatedError("its viscosity is not stated")
    except UnevaluatedError as error:
        fluid.unevaluated["nu"] = str(error)
    return fluid


def _is_leftover(settings: Settings, arrays: Mapping[str, Array]) -> bool:
    """Whether the solver had no use for a thermophysical model."""
    has_heat = any(name.partition(".")[0] in ("T", "TMean") for name in arrays)
    return is_kinematic(arrays) or (
        not has_heat and "nu" in settings.constant("transportProperties")
    )


def _describe_transport(fluid: Fluid, transport: Dictionary, settings: Settings) -> None:
    prandtl, turbulent, constant = (
        unless_unevaluated(transport.number, key) for key in ("Pr", "Prt", "DT")
    )
    if prandtl and turbulent:
        fluid.conduction = Diffusivity(molecular=1 / prandtl, turbulent=1 / turbulent)
    elif constant:
        fluid.conduction = Diffusivity(constant)
    key = "transportModel" if "transportModel" in transport else "viscosityModel"
    model = None if settings.solver == "icoFoam" else transport.word(key)
    coefficients, defaults = transport.coefficients(model), {"a": 2.0}
    if model in (None, "Newtonian", "constant"):
        fluid.nu = transport.number("nu")
        fluid.mu = None if fluid.nu is not None else transport.number("mu")
        _, laminar = settings.laminar_model()
        if "viscosityModel" not in laminar or fluid.nu is None:
            return
        model = laminar.word("viscosityModel")
        coefficients = laminar.coefficients(model)
        defaults |= {"nu0": fluid.nu}
        if stress := coefficients.number("tauStar"):
            defaults |= dict.fromkeys(("m", "k"), fluid.nu / stress)
        elif model != "BirdCarreau":
            defaults |= {"k": fluid.nu}
        fluid.nu = None
    if model not in _LAWS:
        fluid.unknown_viscosity = model
        return
    keys, formula = _LAWS[model]
    values = [
        defaults[key] if key in defaults and key not in coefficients else coefficients.required(key)
        for key in keys.split()
    ]
    fluid.law = lambda rates: formula(*values, np.maximum(rates, _SLOWEST))
