"""Which of a file's arrays is which quantity, by the names that solvers give them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.io.solution import Array

FieldMap = Mapping[str, str | Sequence[str]]

# In order of preference, and compared without letter case or punctuation.
KNOWN = {
    "U": ("U", "Velocity", "SV_U", "Vel"),
    "momentum": ("Momentum",),
    "p": ("p", "Pressure", "SV_P", "Static_Pressure", "Pressure_Static", "Absolute_Pressure"),
    "nut": ("nut", "nuSgs", "ViscosityEddyKinematic"),
    "mut": (
        *("mut", "muSgs", "Eddy_Viscosity", "SV_MU_T", "ViscosityEddy"),
        *("Turbulent_Viscosity", "Viscosity_Turb"),
    ),
    "k": (
        *("k", "Turb_Kin_Energy", "SV_K", "TurbulentEnergyKinetic", "TKE"),
        *("Turbulent_Kinetic_Energy", "Turb_Kinetic_Energy", "Turbulence_Kinetic_Energy"),
    ),
    "nu": ("nu", "ViscosityKinematic", "Kinematic_Viscosity"),
    "mu": (
        *("mu", "thermo:mu", "Laminar_Viscosity", "SV_MU_LAM", "ViscosityMolecular"),
        *("Viscosity_Lam", "Dynamic_Viscosity", "Molecular_Viscosity"),
    ),
    "rho": ("rho", "Density", "SV_DENSITY"),
}
# How a time mean is named after its field: by OpenFOAM, DrivAerML, SU2 and Fluent.
_MEANS = ("{}Mean", "{}MeanTrim", "Mean{}")
_COMPONENTS = (("{}x", "{}y", "{}z"), ("x{}", "y{}", "z{}"), ("{}0", "{}1", "{}2"))
_LETTERS = {"u": ("u", "v", "w"), "svu": ("svu", "svv", "svw")}
_LETTERS["svumean"] = ("svumean", "svvmean", "svwmean")


@dataclass(frozen=True)
class Found:
    """A quantity's array, or the arrays of its components."""

    arrays: dict[str, Array]
    is_mean: bool = False

    @property
    def name(self) -> str:
        return ", ".join(self.arrays)

    @property
    def first(self) -> Array:
        return next(iter(self.arrays.values()))

    def load(self) -> Floats:
        """(n_cells, n_components)."""
        values = [array.load() for array in self.arrays.values()]
        return (
            values[0].reshape(len(values[0]), -1) if len(values) == 1 else np.column_stack(values)
        )


def plain(name: str) -> str:
    """A name without its letter case, its punctuation or an SI unit in brackets."""
    return re.sub(
        r"\s*[\[(](?:(?:pa|kg|m|s|j)(?![a-z])|[-\d /^.])+[\])]$|[^a-z0-9]", "", name.lower()
    )


def identify(arrays: Mapping[str, Array], chosen: FieldMap) -> dict[str, Found]:
    """The arrays of each quantity in `KNOWN` that the file has. `chosen` overrides the names."""
    # In OpenFOAM, K is the mean flow's energy, Nu a Nusselt number, and V the cells' volumes.
    impostors = {"K", "Nu"}
    if "U" in arrays and "V" in arrays and arrays["U"].load().ndim > 1:
        impostors.add("V")
    # Of like names the last wins: cell data, then the plainest, so p before P or an editor's p~.
    ranked = sorted(arrays.keys() - impostors, key=lambda n: (not arrays[n].at_points, -len(n), n))
    by_plain_name = {plain(name): name for name in ranked}

    def search(patterns: Sequence[str]) -> dict[str, Found]:
        return {
            quantity: Found({name: arrays[name] for name in names}, is_mean="{}" not in patterns)
            for quantity in KNOWN
            if (names := _first_match(quantity, patterns, by_plain_name))
        }

    found, means = search(["{}"]), search(_MEANS)
    # Means go together: a mean velocity does not balance an instant's pressure.
    if all(quantity in means or quantity not in found for quantity in ("U", "p")):
        found |= means
    for quantity, names in chosen.items():
        quantity, choice = _choice(quantity, names, arrays)
        found.pop({"nut": "mut", "mut": "nut", "nu": "mu", "mu": "nu"}.get(quantity, ""), None)
        found[quantity] = choice
    return found


def is_named(found: Found, names: Sequence[str]) -> bool:
    """Whether the array has one of the names, or is the time mean of one."""
    spellings = {plain(pattern.format(name)) for name in names for pattern in ("{}", *_MEANS)}
    return plain(found.name) in spellings


def listing(arrays: Mapping[str, Array]) -> str:
    """The file's arrays, for a message."""
    return listed(sorted(arrays)) or "none"


def _first_match(quantity: str, patterns: Sequence[str], names: Mapping[str, str]) -> list[str]:
    for key in (plain(pattern.format(name)) for name in KNOWN[quantity] for pattern in patterns):
        # U is a whole vector in OpenFOAM, and the first of three components beside a V.
        spellings: list[Sequence[str]] = [_LETTERS[key]] if key in _LETTERS else []
        spellings.append([key])
        if quantity in ("U", "momentum"):
            spellings += [[axis.format(key) for axis in axes] for axes in _COMPONENTS]
        for components in spellings:
            if all(component in names for component in components[:2]):
                return [names[component] for component in components if component in names]
    return []


def _choice(
    quantity: str, names: str | Sequence[str], arrays: Mapping[str, Array]
) -> tuple[str, Found]:
    if quantity not in KNOWN:
        raise InputError(
            f"fields= (--fields) names the unknown quantity {quantity!r}. Its keys are "
            f"{', '.join(KNOWN)}, and its values are the file's names."
        )
    if isinstance(names, str):
        names = [names] if names in arrays else [name.strip() for name in names.split(",")]
    if not names or not set(names) <= arrays.keys():
        raise InputError(
            f"it has no array {', '.join(names)!r}, which fields= (--fields) gives for {quantity}. "
            f"Choose among those found: {listing(arrays)}."
        )
    found = Found({name: arrays[name] for name in names})
    dynamic = {"nut": "mut", "nu": "mu"}.get(quantity)
    return dynamic if dynamic and is_named(found, KNOWN[dynamic]) else quantity, found
