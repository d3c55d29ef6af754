"""A time's fields, in the cells and on the patches. Each is read when it is asked for."""

import glob
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.boundaries import BoundaryKind
from flowtell.io.openfoam.arrays import FoamFile, field_header
from flowtell.io.openfoam.entries import Dictionary, unless_unevaluated
from flowtell.io.openfoam.layout import Part
from flowtell.io.openfoam.mesh import MeshPatch, PolyMesh
from flowtell.io.refusals import damaged
from flowtell.io.solution import Array

_ESSENTIAL = ("U", "p", "nut", "k", "T")  # If they are damaged, they are not passed over.
_VELOCITY = re.compile(r"U(rel|\.\w+(?<!Mean)(?<!_0))?")
_VTK_ORDER = [0, 3, 5, 1, 4, 2]  # of OpenFOAM's xx, xy, xz, yy, yz, zz
_KINDS_BY_TYPE: dict[BoundaryKind, str] = {
    "wall": r".*[wW]all",
    "symmetry": r"symmetry.*",
    "periodic": r".*[cC]yclic.*|overset",
}
# By the velocity's condition. With any other, the flow through the patch decides.
_KINDS_BY_CONDITION: dict[BoundaryKind, str] = {
    "wall": r".*[nN]oSlip|.*Wall.*|partialSlip|fixedShearStress",
    "symmetry": r"slip",
    "far field": r".*[fF]reestream.*",
    "outlet": r"(i|uniformI)nletOutlet|advective|waveTransmissive|outlet.*|.*RateOutletVelocity",
    "inlet": r"(?!.*Outlet).*Inlet.*",
}
_GRAZING = 0.1  # The share of a velocity that crosses a patch, below which it runs along it.
_Conditions = tuple[Dictionary, list[Callable[[], np.ndarray]], int]


class Snapshot:
    """The cell fields of one time. `files` are each part's, by name.

    Attributes:
        is_relative: Whether `U` is the solver's `Urel`, for want of another.
    """

    def __init__(self, parts: list[Part], files: list[dict[str, Path]], mesh: PolyMesh) -> None:
        self.parts, self.mesh, self._files = parts, mesh, files
        self._conditions: dict[str, list[_Conditions]] = {}
        self._opened: dict[str, list[FoamFile]] = {}
        found = _cell_fields(
            {name: file for each in reversed(files) for name, file in each.items()}
        )
        velocities = [name for name in found if _VELOCITY.fullmatch(name)]
        self._velocity = next(iter(velocities), None)
        self.is_relative = velocities == ["Urel"]
        self._file_names = {name: name for name in found}
        if len(velocities) == 1 and self._velocity != "U":
            suffix = velocities[0][1:]
            for name in found:
                plain = re.sub(rf"{re.escape(suffix)}(?=Mean|Prime2Mean|_0|$)", "", name)
                if plain not in found and plain != "alpha":
                    self._file_names[plain] = self._file_names.pop(name)
        self._found = found

    @property
    def arrays(self) -> dict[str, Array]:
        """The fields. Where a single phase has a velocity, its fields lose its suffix.

        They refer to this snapshot, so keeping them here would keep its mesh in memory for long.
        """
        return {
            name: _array(partial(self.load, name), self._found[file_name])
            for name, file_name in self._file_names.items()
        }

    def on_patch(self, patch: MeshPatch) -> dict[str, Array]:
        return {
            name: replace(array, load=partial(self.patch_values, name, patch))  # type: ignore[arg-type]
            for name, array in self.arrays.items()
        }

    def load(self, name: str) -> Floats:
        shares = zip(self._opened.pop(name, []) or self._open(name), self.mesh.sizes, strict=True)
        return _in_our_order(self.mesh.whole([file.internal_field(n) for file, n in shares]))

    def patch_values(self, name: str, patch: MeshPatch) -> Floats | None:
        """A field's values on a patch; None where the file leaves them to the cells."""
        pieces = []
        for piece in patch.pieces:
            conditions, lists, width = self._boundary(name)[piece.share]
            condition = conditions.section(piece.name)
            words = unless_unevaluated(condition.words, "value") or [""]
            if words[0] == "uniform":
                values = np.tile(unless_unevaluated(condition.numbers, "value") or [], piece.size)
            elif found := re.fullmatch(r"nonuniform List<(\d+)>", " ".join(words)):
                values = lists[int(found[1])]()
            elif unless_unevaluated(condition.word, "type") == "noSlip":
                values = np.zeros(piece.size * width)
            else:
                return None
            if len(values) != piece.size * width:
                raise damaged(self.parts[0].folder / name, f"its values do not fit {piece.name}")
            pieces.append(values.reshape(piece.size, width))
        values = np.concatenate(pieces)[patch.rows]
        return values[:, 0] if values.shape[1] == 1 else _in_our_order(values)

    def condition(self, name: str, patch: MeshPatch) -> str:
        """The type of a field's boundary condition on a patch."""
        piece = patch.pieces[0]
        conditions = self._boundary(name)[piece.share][0]
        return unless_unevaluated(conditions.section(piece.name).word, "type") or ""

    def kind(self, patch: MeshPatch) -> BoundaryKind | None:
        """What a patch is, by its type, or else the velocity's condition or values on it."""
        if (kind := kind_of_type(patch.type)) or self._velocity is None:
            return kind
        velocity = "U" if "U" in self.arrays else self._velocity
        if velocity not in self._conditions:  # It is about to be loaded too.
            self._opened[velocity] = self._open(velocity)
        condition = self.condition(velocity, patch)
        for kind, pattern in _KINDS_BY_CONDITION.items():
            if re.fullmatch(pattern, condition):
                return kind
        is_open = condition.startswith(("pressure", "fluxCorrected"))
        if condition != "fixedValue" and re.search("(?i)inlet|outlet", patch.pieces[0].name):
            return None  # The flow may run the other way for a while.
        values = self.patch_values(velocity, patch)
        if values is None or values.shape[1:] != (3,):
            return None
        if condition == "fixedValue" and not values.any():
            return "wall"
        areas = self.mesh.flat.mesh.face_areas[patch.faces] @ self.mesh.flat.axes
        return _kind_by_flux(values, areas) or ("far field" if is_open else None)

    def properties(self, name: str) -> Dictionary:
        """What a model has written of its state at this time."""
        file = next(
            (self.parts[0].folder / "uniform").glob(f"{glob.escape(name)}Properties*"), None
        )
        return FoamFile(file).shares()[0].entries()[0] if file else Dictionary()

    def _boundary(self, name: str) -> list[_Conditions]:
        if name not in self._conditions:
            files = self._opened.get(name) or self._open(name)
            self._conditions[name] = [(*file.boundary_field(), file.width) for file in files]
        return self._conditions[name]

    def _open(self, name: str) -> list[FoamFile]:
        name = self._file_names[name]
        for part, files in zip(self.parts, self._files, strict=True):
            if name not in files:
                raise InputError(f"{part.folder / name} is missing. Copy it again.")
        shares = [share for files in self._files for share in FoamFile(files[name]).shares()]
        if len(shares) != len(self.mesh.sizes):
            raise damaged(shares[0].path, "it lacks some processors' shares")
        return shares


def kind_of_type(patch_type: str | None) -> BoundaryKind | None:
    return next((k for k, p in _KINDS_BY_TYPE.items() if re.fullmatch(p, patch_type or "")), None)


def _kind_by_flux(velocity: Floats, areas: Floats) -> BoundaryKind | None:
    flux = np.einsum("fd,fd->f", velocity, areas)
    leaving, entering = flux[flux > 0].sum(), -flux[flux < 0].sum()
    most = np.linalg.norm(velocity, axis=1) @ np.linalg.norm(areas, axis=1)
    if leaving + entering <= _GRAZING * most:
        return None
    if min(leaving, entering) > max(leaving, entering) / 2:
        return "far field"
    return "outlet" if leaving > entering else "inlet"


def _cell_fields(files: dict[str, Path]) -> dict[str, tuple[float, ...] | None]:
    """The dimensions of each field of the cells, but for copies set aside under another name."""
    found = {}
    for name, file in sorted(files.items()):
        header = field_header(file)
        own_name, powers = header or (None, None)
        if name in _ESSENTIAL or (header and (own_name == name or own_name not in files)):
            found[name] = powers
    return found


def _array(load: Callable[[], Floats], powers: tuple[float, ...] | None) -> Array:
    """Moles and amperes are left out of the dimensions, since nothing scales with them."""
    if powers is None:
        return Array(load)
    return Array(load, dimensions=(powers[0], powers[1], powers[2], powers[3]))


def _in_our_order(values: Floats) -> Floats:
    return values[:, _VTK_ORDER] if values.shape[1:] == (6,) else values
