"""The fluid's density, viscosity and diffusivities, from its transport or thermophysical model.

A property is a number if it is constant, and else a function that computes it in the cells.
The formulas are those of OpenFOAM's classes of the same names.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from flowtell.base.arrays import Floats
from flowtell.flow.physics import Diffusivity
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError, unless_unevaluated
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Array

Property = float | Callable[[], Floats] | None  # None if flowtell does not know the model
Law = Callable[[Floats], Floats]  # the kinematic viscosity at each strain rate

_R = 8314.46  # J / (kmol K)
_PREMIXED = ("reactants", "products", "fuel", "oxidant", "burntProducts")
_SLOWEST = 1e-15  # strain rate, which keeps the laws finite at rest
# Each model's inputs, which are fields if they are p or T and else coefficients, and its formula.
_Models = dict[str, tuple[str, Callable[..., Any]]]
_DENSITIES: _Models = {
    "rhoConst": ("rho", lambda rho: rho),
    "perfectGas": ("p T molWeight", lambda p, t, w: p * w / (_R * t)),
    "incompressiblePerfectGas": ("pRef T molWeight", lambda p, t, w: p * w / (_R * t)),
    "perfectFluid": ("p T R rho0", lambda p, t, r, rho0: rho0 + p / (r * t)),
    "Boussinesq": ("T rho0 T0 beta", lambda t, rho0, t0, beta: rho0 * (1 - beta * (t - t0))),
    "adiabaticPerfectFluid": (
        "p rho0 p0 B gamma",
        lambda p, rho0, p0, b, gamma: rho0 * ((p + b) / (p0 + b)) ** (1 / gamma),
    ),
    "icoPolynomial": ("T rhoCoeffs<8>", lambda t, c: polyval(t, c.T, tensor=False)),
    "rPolynomial": (
        "p T C",
        lambda p, t, c: 1 / (c.T[0] + (c.T[1] + c.T[2] * t - c.T[4] * p) * t - c.T[3] * p),
    ),
}
_VISCOSITIES: _Models = {
    "const": ("mu", lambda mu: mu),
    "sutherland": ("T As Ts", lambda t, a, ts: a * np.sqrt(t) / (1 + ts / t)),
    "polynomial": ("T muCoeffs<8>", lambda t, c: polyval(t, c.T, tensor=False)),
}
_LAWS: _Models = {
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


def derived(function: Callable[..., Any], *inputs: Any) -> Any:
    """The function of properties, as a property."""
    if any(value is None for value in inputs):
        return None
    if not any(map(callable, inputs)):
        return function(*inputs)
    return lambda: function(*(value() if callable(value) else value for value in inputs))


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


def fractions(names: list[str], arrays: Mapping[str, Array], prefix: str = "alpha.") -> list[Any]:
    """Each one's share. One that has no field takes the rest; with more of those, none is known."""
    found = {
        name: derived(partial(np.clip, a_min=0.0, a_max=1.0), arrays[prefix + name].load)
        for name in names
        if prefix + name in arrays
    }
    rest = derived(lambda *shares: 1.0 - sum(shares), *found.values())
    return [found.get(name, rest if len(found) == len(names) - 1 else None) for name in names]


def mixed(shares: list[Any], values: list[Any]) -> Any:
    """The sum of properties, weighted by the shares. Components lie along a last axis."""
    total = 0.0
    for share, value in zip(shares, values, strict=True):
        term = derived(lambda a, b: (a[:, None] if np.ndim(b) == 2 else a) * b, share, value)
        total = derived(np.add, total, term)
    return total


def _one_fluid(settings: Settings, arrays: Mapping[str, Array], phase: str) -> Fluid:
    fluid = Fluid()
    try:
        thermo = settings.constant("thermophysicalProperties", phase)
        if "thermoType" in thermo and not is_kinematic(arrays):
            _Thermo(settings, thermo, arrays, phase).describe(fluid)
            return fluid
        shared = settings.constant("transportProperties")
        own = settings.constant("transportProperties", phase) if phase else shared
        transport = own or shared.section(phase) or shared.section("phases", phase)
        if phase:
            fluid.rho = unless_unevaluated(transport.number, "rho")
        _describe_transport(fluid, transport, settings)
        viscosities = (fluid.nu, fluid.mu, fluid.law, fluid.unknown_viscosity)
        if "p" in arrays and transport and all(each is None for each in viscosities):
            raise UnevaluatedError("its viscosity is not stated")
    except UnevaluatedError as error:
        fluid.unevaluated["nu"] = str(error)
    return fluid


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


class _Thermo:
    """A thermophysical model. A mixture's coefficients are its species', weighted by mass."""

    def __init__(
        self, settings: Settings, thermo: Dictionary, arrays: Mapping[str, Array], phase: str
    ) -> None:
        self._thermo = thermo
        self._settings, self._type = settings, thermo.section("thermoType")
        own = {name.removesuffix(f".{phase}"): array for name, array in arrays.items()}
        self._arrays = {**arrays, **{n: a for n, a in own.items() if f"{n}.{phase}" in arrays}}
        self._species = {"": thermo.section("mixture")}
        if self._type.word("mixture") not in (None, "pureMixture"):
            listed = settings.species(thermo)
            every = {
                name: listed.section(name) for name in listed if "specie" in listed.section(name)
            }
            rest = thermo.word("inertSpecie") or thermo.word("defaultSpecie")
            solved = {name: s for name, s in every.items() if name in self._arrays or name == rest}
            self._species = solved or {name: every[name] for name in _PREMIXED if name in every}

    def describe(self, fluid: Fluid) -> None:
        fluid.rho = unless_unevaluated(self._property, _DENSITIES, "equationOfState")
        fluid.conduction = unless_unevaluated(self._conduction)
        fluid.mu = self._property(_VISCOSITIES, "transport")
        if fluid.mu is None:
            fluid.unknown_viscosity = self._type.word("transport") or "of a liquid"
        elif "viscosityModel" in self._settings.laminar_model()[1]:
            fluid.mu, fluid.unknown_viscosity = None, "generalizedNewtonian"

    def _property(self, models: _Models, section: str) -> Property:
        model = self._type.word(section) or ("const" if self._species.get("") else None)
        if model not in models:
            return None
        keys, formula = models[model]
        return derived(formula, *(self._input(section, key) for key in keys.split()))

    def _input(self, section: str, key: str) -> Any:
        if key in ("p", "T"):
            return self._arrays[key].load if key in self._arrays else None
        is_weight = key == "molWeight"
        values = []
        for species in self._species.values():
            numbers = species.section("specie" if is_weight else section).numbers(key)
            if not numbers:
                raise UnevaluatedError(f"{key} is not stated")
            values.append(numbers[0] if len(numbers) == 1 else np.array([numbers]))
        if all(np.array_equal(value, values[0]) for value in values):
            return values[0] if values else None
        shares = self._mass_fractions()
        if is_weight:
            return derived(np.reciprocal, mixed(shares, [1 / value for value in values]))
        return mixed(shares, values)

    def _mass_fractions(self) -> list[Any]:
        """A premixed flame has the unburnt share b, and the fuel's share before burning, ft."""
        mixture = self._type.word("mixture")
        b, ft = (self._arrays[name].load if name in self._arrays else None for name in ("b", "ft"))
        if mixture == "homogeneousMixture":
            return [b, derived(lambda b: 1 - b, b)]
        if mixture != "inhomogeneousMixture":
            return fractions(list(self._species), self._arrays, prefix="")
        ratio = self._thermo.required("stoichiometricAirFuelMassRatio")
        fuel = derived(lambda b, ft: b * ft + (1 - b) * np.maximum(ft - (1 - ft) / ratio, 0), b, ft)
        air = derived(lambda fuel, ft: 1 - ft - (ft - fuel) * ratio, fuel, ft)
        return [fuel, air, derived(lambda fuel, air: 1 - fuel - air, fuel, air)]

    def _conduction(self) -> Diffusivity | None:
        """A temperature's diffusivity, where the Prandtl number is constant."""
        if self._type.word("transport") == "const":
            prandtl = self._input("transport", "Pr")
        elif (self._type.word("transport"), self._type.word("thermo")) == ("sutherland", "hConst"):
            gas = derived(lambda weight: _R / weight, self._input("specie", "molWeight"))
            capacity = self._input("thermodynamics", "Cp")
            prandtl = derived(lambda cp, r: cp / (1.32 * (cp - r) + 1.77 * r), capacity, gas)
        else:
            return None
        turbulent = self._settings.turbulent_prandtl()
        if not isinstance(prandtl, float) or not prandtl or not turbulent:
            return None
        return Diffusivity(molecular=1 / prandtl, turbulent=1 / turbulent)
