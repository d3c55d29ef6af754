"""Fluent's common fluids format: a mesh in NAME.cas.h5, and a solution in NAME.dat.h5.

The mesh is faces between cells, as ours is, and the case's settings tell its physics.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError
from flowtell.flow.flow import Turbulence
from flowtell.flow.mesh import Mesh
from flowtell.io.formats import fluent_case
from flowtell.io.grids.planar import check_points, flatten_slab
from flowtell.io.grids.stitching import (
    check_faces,
    only_faces,
    reversed_lists,
    without_spare_points,
)
from flowtell.io.limits import BEST_COMPRESSION, check_cell_count, check_claim
from flowtell.io.refusals import damaged, unsupported_physics
from flowtell.io.solution import Array, Solution, Statements

_CELL_DATA = "results/1/phase-1/cells"
_OTHER_PHYSICS = {
    "rp-axi?": "axisymmetric",
    "sg-mphase?": "multiphase",
    "mrf-motion?": "rotating",
    "porous?": "porous",
}
_MODELS: dict[str, tuple[Turbulence, str]] = {
    "rp-lam?": ("laminar", "none"),
    "rp-les?": ("les", "LES"),
    "rp-des?": ("les", "DES"),
    "rp-sa?": ("rans", "Spalart-Allmaras"),
    "rp-ke?": ("rans", "k-epsilon"),
    "rp-kw?": ("rans", "k-omega"),
}


def read_fluent(data: Path) -> Solution:
    """The cells that have a velocity, which leaves solid zones out."""
    case = fluent_case(data)
    with _opened(case) as file:
        stated, mesh = _statements(file), _read_mesh(file["meshes/1"])
    check_faces(mesh, case)
    check_points(mesh.points)
    n_cells = mesh.n_cells
    with _opened(data) as file:
        names = [name for name, item in file[_CELL_DATA].items() if isinstance(item, h5py.Group)]
        is_fluid = np.zeros(n_cells, bool) if "SV_U" in names else np.ones(n_cells, bool)
        for section in file[_CELL_DATA].get("SV_U", {}).values():
            is_fluid[_span(section)] = True
    mesh = _fluid_mesh(mesh, is_fluid)
    axes: Floats = np.eye(3)[:2]
    if mesh.dim == 3:
        mesh, axes, _ = flatten_slab(mesh)

    def load(name: str) -> Floats:
        with _opened(data) as file:
            return _gathered(file[_CELL_DATA][name], n_cells, np.nan)[is_fluid]

    return Solution(mesh, axes, {name: Array(partial(load, name)) for name in names}, stated)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(path, error) from error


def _statements(file: h5py.File) -> Statements:
    texts = (file.get(f"settings/{name} Variables") for name in ("Rampant", "Thread"))
    settings = b"".join(text[0] for text in texts if text is not None).decode("latin-1")
    switched_on = set(re.findall(r"\(([\w-]+\?) \. #t\)", settings))
    for switch, kind in _OTHER_PHYSICS.items():
        if switch in switched_on:
            raise unsupported_physics(kind, f"its setting {switch} is on")
    for switch, (turbulence, model) in _MODELS.items():
        if switch in switched_on:
            return Statements(turbulence=turbulence, info={"turbulence_model": model})
    return Statements()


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


def _fluid_mesh(mesh: Mesh, is_fluid: Bools) -> Mesh:
    """The fluid's cells, with faces that point out of their owner, whichever way Fluent's do."""
    if mesh.volumes.sum() < 0.0:
        mesh = replace(
            mesh,
            face_points=reversed_lists(
                mesh.face_offsets, mesh.face_points, np.ones(len(mesh.owner), bool)
            ),
        )
    if is_fluid.all():
        return mesh
    ids = np.append(np.where(is_fluid, np.cumsum(is_fluid) - 1, -1), -1).astype(np.int32)
    owner, neighbour = ids[mesh.owner], ids[mesh.neighbour]
    turned = owner < 0
    owner, neighbour = np.where(turned, neighbour, owner), np.where(turned, owner, neighbour)
    mesh = Mesh(
        mesh.points,
        mesh.face_offsets,
        reversed_lists(mesh.face_offsets, mesh.face_points, turned),
        owner,
        neighbour,
    )
    return without_spare_points(only_faces(mesh, owner >= 0))[0]
