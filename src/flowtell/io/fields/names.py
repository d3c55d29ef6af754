"""Which of a file's arrays is which quantity, by the names that solvers give them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.io.solution import Array, Solution

FieldMap = Mapping[str, str | Sequence[str]]
# Gives an array's values by its name, in the cells or on a boundary.
Loader = Callable[[str], Floats]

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
    "energy": ("Energy", "rhoE", "EnergyStagnationDensity", "Density_Energy"),
}
# Names that `equation="paper"` passes over, since the models that ask for it never saw them.
_FURTHER = {
    "U": ("Velocities", "Fluid_Velocity", "physVelocity", "Vitesse", "Vx"),
    "momentum": ("rhoU",),
    "p": ("physPressure", "Fluid_Pressure", "Pression"),
    "nut": ("Turbulent_Kinematic_Viscosity", "Kinematic_Eddy_Viscosity", "nu_turb", "nu_eddy"),
    "mut": ("TurbVisc", "Turbulent_Dynamic_Viscosity", "Dynamic_Eddy_Viscosity", "mu_turb"),
    "k": ("TurbEner",),
    "mu": ("LamVisc",),
}
# How a time mean is named after its field: by OpenFOAM, DrivAerML, SU2 and Fluent.
MEANS: tuple[str, ...] = ("{}Mean", "{}MeanTrim", "Mean{}")
_WINDOW = re.compile(r"UMean(_[A-Za-z]\w+)")
_COMPONENTS = (("{}x", "{}y", "{}z"), ("x{}", "y{}", "z{}"), ("{}0", "{}1", "{}2"))
_LETTERS = {"u": ("u", "v", "w"), "svu": ("svu", "svv", "svw"), "vx": ("vx", "vy", "vz")}
_LETTERS["svumean"] = ("svumean", "svvmean", "svwmean")


@dataclass(frozen=True)
class Found:
    """A quantity's array, or the arrays of its components.

    Attributes:
        mean: If it is a time mean, how that is named after its field, such as `{}Mean`.
    """

    arrays: dict[str, Array]
    mean: str | None = None

    @property
    def name(self) -> str:
        return ", ".join(self.arrays)

    @property
    def first(self) -> Array:
        return next(iter(self.arrays.values()))

    def load(self, loader: Loader) -> Floats:
        """(n, n_components)."""
        values = [loader(name) for name in self.arrays]
        return (
            values[0].reshape(len(values[0]), -1) if len(values) == 1 else np.column_stack(values)
        )


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without its letter case, its punctuation or an SI unit in brackets."""
    return re.sub(
        r"\s*[\[(](?:(?:pa|kg|m|s|j)(?![a-z])|[-\d /^.])+[\])]$| m/s$|[^a-z0-9]", "", name.lower()
    )


def mean_patterns(
    arrays: Mapping[str, Array], chosen: FieldMap, *, in_series: bool
) -> tuple[str, ...]:
    """How the file may name its time means, with the window of OpenFOAM's `fieldAverage`.

    SU2 keeps a running mean unasked and from the first step, which a series has no use for.
    """
    usual = MEANS[:2] if in_series else MEANS
    windows = [found[1] for name in arrays if (found := _WINDOW.fullmatch(name))]
    if window := _WINDOW.fullmatch(str(chosen.get("U"))):
        return (f"{{}}Mean{window[1]}",)
    if "UMean" in arrays or "U" in chosen:
        return usual
    if len(windows) > 1:
        first = f'{{"U": "UMean{windows[0]}"}}'
        raise InputError(
            f"it has means over several windows: {listed([f'UMean{w}' for w in windows])}. "
            f"Choose one, as in fields={first} (--fields)."
        )
    return (*usual, *(f"{{}}Mean{window}" for window in windows))


def identify(
    arrays: Mapping[str, Array],
    chosen: FieldMap,
    means: Sequence[str] = MEANS,
    *,
    further: bool = True,
) -> dict[str, Found]:
    """The arrays of each quantity in `KNOWN` that the file has. `chosen` overrides the names."""
    # In OpenFOAM, K is the mean flow's energy, Nu a Nusselt number, and V the cells' volumes.
    impostors = {"K", "Nu"}
    if "U" in arrays and "V" in arrays and arrays["U"].load().ndim > 1:
        impostors.add("V")
    # Of like names the last wins: cell data, then the plainest, so p before P or an editor's p~.
    ranked = sorted(arrays.keys() - impostors, key=lambda n: (not arrays[n].at_points, -len(n), n))
    by_plain_name = {plain(name): name for name in ranked}

    def search(patterns: Sequence[str]) -> dict[str, Found]:
        found: dict[str, Found] = {}
        for quantity, known in KNOWN.items():
            for name, pattern in product(known + _FURTHER.get(quantity, ()) * further, patterns):
                if names := _match(plain(pattern.format(name)), quantity, by_plain_name):
                    mean = None if pattern == "{}" else pattern
                    found.setdefault(quantity, Found({n: arrays[n] for n in names}, mean))
        return found

    found, averaged = search(["{}"]), search(means)
    # Means go together: a mean velocity does not balance an instant's pressure.
    if all(quantity in averaged or quantity not in found for quantity in ("U", "p")):
        found |= averaged
    for quantity, names in chosen.items():
        quantity, choice = _choice(quantity, names, arrays)
        found.pop({"nut": "mut", "mut": "nut", "nu": "mu", "mu": "nu"}.get(quantity, ""), None)
        if not (quantity == "U" and "U" in found and found["U"].name == choice.name):
            found[quantity] = choice
    return found


def has_velocity(names: Iterable[str]) -> bool:
    """Whether arrays of these names hold a velocity or a momentum."""
    known = {plain(name): name for name in names}
    return any(
        _match(plain(pattern.format(name)), quantity, known)
        for quantity in ("U", "momentum")
        for name, pattern in product(KNOWN[quantity] + _FURTHER[quantity], ("{}", *MEANS))
    )


def is_dynamic(found: Found, quantity: str) -> bool | None:
    """Whether its unit holds a density, by its dimensions or its name; None for a plain `p`."""
    array = found.first
    if array.dimensions is not None:
        return array.dimensions[0] != 0
    if quantity != "p":
        return quantity in ("mu", "mut")
    return _is_named(found, KNOWN["p"][1:] + _FURTHER["p"]) or None


def _is_named(found: Found, names: Sequence[str]) -> bool:
    """Whether the array has one of the names, or is the time mean of one."""
    spellings = {plain(pattern.format(name)) for name in names for pattern in ("{}", *MEANS)}
    return plain(found.name) in spellings


def missing(solution: Solution, quantity: str, words: str, otherwise: str = "") -> InputError:
    """The refusal of a file that lacks a quantity."""
    time = solution.stated.info.get("time")
    return InputError(
        f"it has no {words}{'' if time is None else f' at time {time:g}'}. "
        f"The fields found are: {_listing(solution.arrays)}. Have the solver write what is "
        f'missing, or name its array with fields={{"{quantity}": NAME}} (--fields){otherwise}.'
    )


def _listing(arrays: Mapping[str, Array]) -> str:
    return listed(sorted(arrays)) or "none"


def _match(key: str, quantity: str, names: Mapping[str, str]) -> list[str]:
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
            f"Choose among those found: {_listing(arrays)}."
        )
    found = Found({name: arrays[name] for name in names})
    dynamic = {"nut": "mut", "nu": "mu"}.get(quantity)
    return dynamic if dynamic and _is_named(
        found, KNOWN[dynamic] + _FURTHER[dynamic]
    ) else quantity, found
