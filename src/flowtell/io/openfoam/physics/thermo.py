"""Thermophysical models. The formulas are those of OpenFOAM's classes of the same names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from flowtell.flow.physics import Diffusivity
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError
from flowtell.io.openfoam.physics.properties import Models, Property, derived, fractions, mixed
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Array

_R = 8314.46  # J / (kmol K)
_PREMIXED = ("reactants", "products", "fuel", "oxidant", "burntProducts")
_DENSITIES: Models = {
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
_VISCOSITIES: Models = {
    "const": ("mu", lambda mu: mu),
    "sutherland": ("T As Ts", lambda t, a, ts: a * np.sqrt(t) / (1 + ts / t)),
    "polynomial": ("T muCoeffs<8>", lambda t, c: polyval(t, c.T, tensor=False)),
}


class Thermo:
    """A thermophysical model. A mixture's coefficients are its species', weighted by mass."""

    def __init__(
        self, settings: Settings, thermo: Dictionary, arrays: Mapping[str, Array], phase: str
    ) -> None:
        self._thermo = thermo
        self._settings, self._type = settings, thermo.section("thermoType")
        own = {n.removesuffix(f".{phase}"): a for n, a in arrays.items() if n.endswith(f".{phase}")}
        self._arrays = {**arrays, **own}
        self._species = {"": thermo.section("mixture")}
        if self._type.word("mixture") not in (None, "pureMixture"):
            listed = settings.species(thermo)
            every = {
                name: listed.section(name) for name in listed if "specie" in listed.section(name)
            }
            rest = thermo.word("inertSpecie") or thermo.word("defaultSpecie")
            solved = {name: s for name, s in every.items() if name in self._arrays or name == rest}
            self._species = solved or {name: every[name] for name in _PREMIXED if name in every}

    @property
    def transport(self) -> str:
        return self._type.word("transport") or "liquid properties"

    def density(self) -> Property:
        return self._property(_DENSITIES, "equationOfState")

    def viscosity(self) -> Property:
        """The dynamic one."""
        return self._property(_VISCOSITIES, "transport")

    def _property(self, models: Models, section: str) -> Property:
        is_constant = "mu" in self._thermo.section("mixture", section)
        model = self._type.word(section) or ("const" if is_constant else None)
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

    def conduction(self) -> Diffusivity | None:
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
