"""Fields that are made from a file's arrays when they are asked for, in cells or on boundaries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.fields import PRESSURE, STANDARD, FieldKind, LazyFields, magnitudes, turned
from flowtell.flow.flow import Flow
from flowtell.flow.physics import Physics
from flowtell.io.fields import properties, roles
from flowtell.io.fields.names import Found, Loader
from flowtell.io.refusals import naming
from flowtell.io.solution import Patch, Solution

# Where each of a symmetric tensor's nine components stands among VTK's six.
_SYMMETRIC = [0, 3, 5, 3, 1, 4, 5, 4, 2]


@dataclass(frozen=True)
class Recipe:
    """How a field is made from the file's arrays, in the cells or on a boundary."""

    make: Callable[[Loader], Floats]
    array: str
    note: str = ""


class _NoValuesError(LookupError):
    """A boundary has no values of its own for an array."""


def in_plane(solution: Solution, values: Floats) -> Floats:
    """A vector or tensor in the mesh's axes; anything else as it is."""
    shape = values.shape[1:]
    if shape in ((6,), (9,)):
        values = (values[:, _SYMMETRIC] if shape == (6,) else values).reshape(-1, 3, 3)
    if solution.mesh.dim == 2:
        values = turned(values, solution.axes)
    return np.ascontiguousarray(values[:, 0] if shape == (1,) else values, dtype=np.float64)


def other_fields(
    solution: Solution, found: dict[str, Found], physics: Physics, taken: set[str]
) -> tuple[dict[str, Recipe], dict[str, FieldKind]]:
    """Every array that has not become a standard field, by its own name."""
    used = {name: key for key, own in found.items() for name in own.arrays}
    kinds = {}
    for name, array in solution.arrays.items():
        # The terms would take any field with one of these names for the standard one.
        is_reserved = name in taken or (name in STANDARD and name not in ("rho", "nu"))
        if is_reserved or used.get(name) in ("U", "p", "nut", "mut", "k"):
            continue
        kinds[name] = roles.field_kind(name, array, on_surface=physics.extent == "surface")
        if "p" not in taken and roles.suggests_pressure(name):
            kinds[name] = FieldKind(PRESSURE)
        if name in used:
            kinds[name] = FieldKind(
                array.dimensions or properties.DIMENSIONS[used[name]], "derived"
            )
    return {name: _copy(solution, name) for name in kinds}, kinds


def add_means(
    solution: Solution,
    found: dict[str, Found],
    recipes: dict[str, Recipe],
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


def _copy(solution: Solution, name: str, change: Callable[[Floats], Floats] = np.asarray) -> Recipe:
    return Recipe(lambda loader: change(in_plane(solution, loader(name))), name)


def fluctuation_size(squares: Floats, unit: float = 1.0) -> Floats:
    """The root of a variance, or of a covariance's trace."""
    total = np.einsum("cii->c", squares) if squares.ndim == 3 else magnitudes(squares)
    return np.sqrt(np.maximum(total, 0.0)) / unit


def named_faces(patch: Patch, flow: Flow, recipes: Mapping[str, Recipe]) -> NamedFaces:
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
