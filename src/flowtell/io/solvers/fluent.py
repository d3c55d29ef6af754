"""Fluent's common fluids format: a mesh in NAME.cas.h5, and a solution in NAME.dat.h5.

The mesh is faces between cells, as ours is, and the case's settings tell its physics. VTK's reader
gives neither the boundaries nor the settings, takes twice the time and memory, and is silent on a
data file that is cut short (docs/formats.md).
"""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.boundaries import BoundaryKind
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.formats import fluent_case
from flowtell.io.grids.planar import Flattened, check_points, flatten
from flowtell.io.grids.stitching import check_faces, only_cells, reversed_lists
from flowtell.io.hdf5 import opened
from flowtell.io.limits import BEST_COMPRESSION, check_cell_count, check_claim
from flowtell.io.solution import Array, Patch, Solution
from flowtell.io.solvers.fluent_settings import Settings, statements
from flowtell.io.vtk.integrity import check_complete

_CELL_DATA, _FACE_DATA = "results/1/phase-1/cells", "results/1/phase-1/faces"
# By the type of a zone of faces. A mass flow may go either way, so its kind is left to the flow.
_KINDS: dict[int, BoundaryKind] = {3: "wall", 4: "inlet", 10: "inlet", 5: "outlet", 36: "outlet"}
_KINDS |= {7: "symmetry", 37: "symmetry", 8: "periodic", 12: "periodic", 9: "far field"}


class FluentRun:
    """The data files of one case. Its mesh is read once, and has only the cells with a velocity."""

    def __init__(self, steps: Mapping[float | None, list[Path]]) -> None:
        self.steps = {time: files[0] for time, files in steps.items()}
        self._case: Path | None = None

    def at(self, time: float | None) -> Solution:
        data = self.steps[time]
        check_complete(data)
        if self._case is None:
            self._read_case(data)
        with opened(data) as file:
            names = [
                name for name, item in file[_CELL_DATA].items() if isinstance(item, h5py.Group)
            ]
        mesh = self._flat.mesh
        arrays = {name: Array(partial(self._at_cells, data, name)) for name in names}
        stated = statements(
            self._settings,
            lambda: (
                float(np.average(arrays["SV_DENSITY"].load(), weights=mesh.volumes))
                if "SV_DENSITY" in arrays
                else 0.0
            ),
        )
        for name, (_, span) in self._cell_zones.items():
            if name in stated.physics.fields:
                arrays[name] = Array(partial(self._marker, span), role="geometry")
        patches = {}
        for zone, (kind, span) in self._face_zones.items():
            inside = (self._former >= span.start) & (self._former < span.stop)
            rows = self._former[inside]
            if len(rows):
                values = {name: Array(partial(self._at_faces, data, name, rows)) for name in names}
                patches[zone] = Patch(mesh.boundary[inside], _KINDS.get(kind), values)
        stated = replace(stated, info=stated.info | ({} if time is None else {"time": time}))
        return Solution(mesh, self._flat.axes, arrays, stated, patches=patches)

    def has_mesh_of(self, time: float) -> bool:
        case = fluent_case(self.steps[time])
        if case == self._case:
            return not self._settings.moves
        with opened(case) as file:
            return _checksum(file) == self._checksum

    def _read_case(self, data: Path) -> None:
        self._case = fluent_case(data)
        with opened(self._case) as file:
            self._settings, mesh = (
                Settings.of(file, "Rampant", "Thread"),
                _read_mesh(file["meshes/1"]),
            )
            self._cell_zones, self._face_zones = (
                _zones(file[f"meshes/1/{p}"]) for p in ("cells", "faces")
            )
            self._checksum = _checksum(file) if len(self.steps) > 1 else []
        check_faces(mesh, self._case)
        check_points(mesh.points)
        with opened(data) as file:
            self._is_fluid = np.full(mesh.n_cells, "SV_U" not in file[_CELL_DATA])
            for section in file[_CELL_DATA].get("SV_U", {}).values():
                self._is_fluid[_span(section)] = True
        self._n_faces = len(mesh.owner)
        mesh, faces = _fluid_mesh(mesh, self._is_fluid)
        flat = flatten(mesh) if mesh.dim == 3 else Flattened(mesh, np.eye(3)[:2], faces[:0])
        outer = flat.mesh.boundary
        self._flat, self._former = flat, faces[outer if flat.faces is None else flat.faces[outer]]

    def _at_cells(self, data: Path, name: str) -> Floats:
        with opened(data) as file:
            return _gathered(file[_CELL_DATA][name], len(self._is_fluid), np.nan)[self._is_fluid]

    def _at_faces(self, data: Path, name: str, rows: Ints) -> Any:
        """The values, or None if the file lacks some."""
        with opened(data) as file:
            values = _gathered(file.get(f"{_FACE_DATA}/{name}", {}), self._n_faces, np.nan)[rows]
        return values if np.isfinite(values).all() else None

    def _marker(self, span: slice) -> Floats:
        marker = np.zeros(len(self._is_fluid))
        marker[span] = 1.0
        return marker[self._is_fluid]


def is_autosaved(data: Path, number: float | None) -> bool:
    """Whether the number in a data file's name is its time step, time or last iteration."""
    with opened(data) as file:
        iterations = file.get("results/residuals/phase-1/continuity/iterations", [])
        own = [*map(Settings.of(file, "Data").number, ("time-step", "flow-time")), *iterations[-1:]]
    return any(each is not None and round(float(each), 6) == number for each in own)


def _checksum(file: h5py.File) -> list[int]:
    return [zlib.crc32(points[()]) for points in file["meshes/1/nodes/coords"].values()]


def _zones(group: h5py.Group) -> dict[str, tuple[int, slice]]:
    """Each zone's type and rows, by its name."""
    table = group.get("zoneTopology", {})
    if not {"name", "zoneType"} <= set(table):
        return {}
    names = table["name"][0].decode("latin-1").split(";")
    columns = (table[name][()].tolist() for name in ("zoneType", "minId", "maxId"))
    return {
        name: (kind, slice(first - 1, last))
        for name, kind, first, last in zip(names, *columns, strict=False)
    }


def _read_mesh(group: h5py.Group) -> Mesh:
    n_cells, n_faces, n_points = (
        int(np.ravel(group.attrs[f"{name}Count"])[0]) for name in ("cell", "face", "node")
    )
    check_cell_count(n_cells)
    path = Path(group.file.filename)
    check_claim(path, max(n_faces, n_points), BEST_COMPRESSION * path.stat().st_size)
    sections = sorted(group["faces/nodes"].values(), key=lambda section: _span(section).start)
    sizes, face_points = (
        np.concatenate([section[name][()] for section in sections]).astype(np.int32)
        for name in ("nnodes", "nodes")
    )
    # Fluent counts from one, and has cell zero outside.
    owner, neighbour = (
        _gathered(group[f"faces/{side}"], n_faces, np.int32(0)) - 1 for side in ("c0", "c1")
    )
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    points = _gathered(group["nodes/coords"], n_points, np.nan)
    return Mesh(points, offsets, face_points - 1, owner, neighbour)


def _span(section: h5py.HLObject) -> slice:
    first, last = (int(np.ravel(section.attrs[name])[0]) for name in ("minId", "maxId"))
    return slice(first - 1, last)


def _gathered(group: h5py.Group, size: int, elsewhere: float | np.int32) -> np.ndarray:
    """One array of the group's sections, each of which covers a span of rows."""
    sections = list(group.values())
    values = np.full((size, *(sections[0].shape[1:] if sections else ())), elsewhere)
    for section in sections:
        if len(values[_span(section)]) != len(section):
            raise ValueError(f"{group.name} does not fit the mesh")
        values[_span(section)] = section[()]
    return values


def _fluid_mesh(mesh: Mesh, is_fluid: Bools) -> tuple[Mesh, Ints]:
    """The fluid's cells, with faces that point out of their owner, and each one's former index."""
    some = np.flatnonzero((mesh.owner == 0) | (mesh.neighbour == 0))
    sides = (np.minimum(side[some], 1) for side in (mesh.owner, mesh.neighbour))
    if (
        Mesh(mesh.points, *take_lists(mesh.face_offsets, mesh.face_points, some), *sides).volumes[0]
        < 0
    ):
        everyone = np.ones(len(mesh.owner), bool)
        mesh = replace(
            mesh, face_points=reversed_lists(mesh.face_offsets, mesh.face_points, everyone)
        )
    if is_fluid.all():
        return mesh, np.arange(len(mesh.owner))
    return only_cells(mesh, is_fluid)
