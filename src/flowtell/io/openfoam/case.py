"""OpenFOAM cases, whole or decomposed.

A polyMesh already is faces between owners and neighbours, so it is read directly: at full
precision, with no marker file written into the case, and with every fault in view.
"""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.planar import flatten_slab
from flowtell.io.grids.stitching import check_faces, joined, stitch
from flowtell.io.limits import check_cell_count
from flowtell.io.openfoam import layout
from flowtell.io.openfoam.arrays import FoamFile, has_mass_unit
from flowtell.io.openfoam.dictionary import contents, number, parse, word
from flowtell.io.openfoam.layout import MESH_FILES, Part
from flowtell.io.openfoam.physics import Settings
from flowtell.io.refusals import damaged, unsupported_physics
from flowtell.io.solution import Array, Solution

_UNIT_DECIDES = ("p", "pMean")


def read_case(case: Path, time: float | None, *, nu_is_given: bool) -> Solution:
    """The case at a time, or at its last."""
    settings = Settings(case)
    stated = settings.statements(nu_is_given=nu_is_given)
    parts = layout.parts(case, time)
    meshes, seams = zip(*(_read_mesh(part, len(parts)) for part in parts), strict=True)
    sizes = [mesh.n_cells for mesh in meshes]
    check_cell_count(sum(sizes))
    mesh, order = meshes[0], None
    if len(parts) > 1:
        cell_ids = _undecomposed_ids(parts, sizes)
        mesh, _ = stitch(joined(meshes, cell_ids), np.concatenate(seams))
        order = np.argsort(cell_ids)
    del meshes
    mesh, axes, _ = flatten_slab(mesh)

    files = [part.field_files() for part in parts]

    @cache
    def load(name: str) -> Floats:
        shares = []
        for part, found, size in zip(parts, files, sizes, strict=True):
            if name not in found:
                raise InputError(f"{part.time / name} is missing. Copy it again.")
            shares.append(FoamFile(found[name]).internal_field(size))
        return shares[0] if order is None else np.concatenate(shares)[order]

    arrays = {
        name: Array(
            partial(load, name), dynamic=has_mass_unit(file) if name in _UNIT_DECIDES else None
        )
        for found in files
        for name, file in found.items()
    }
    gas_constant = settings.gas_constant()
    if gas_constant and "rho" not in arrays and {"p", "T"} <= arrays.keys():
        arrays["rho"] = Array(lambda: load("p") / (gas_constant * load("T")))
    info = {**stated.info, "time": float(parts[0].time.name)}
    if info["time"] != max(layout.all_times(case)):
        info.pop("converged", None)
    return Solution(mesh, axes, arrays, replace(stated, info=info))


def _read_mesh(part: Part, n_parts: int) -> tuple[Mesh, np.ndarray]:
    """The part's mesh, and which of its faces lie against another processor."""
    files = {}
    for name in MESH_FILES:
        file = part.mesh_file(name)
        if file is None:
            raise InputError(
                f"the mesh file {part.folder / 'constant/polyMesh' / name} is missing. "
                "Copy it again, or run the mesher."
            )
        files[name] = file
    owner = FoamFile(files["owner"]).labels()
    inner = FoamFile(files["neighbour"]).labels()[: len(owner)]
    neighbour = np.full(len(owner), -1, np.int32)
    neighbour[: len(inner)] = inner
    seams = _seams(files["boundary"], neighbour, n_parts)
    offsets, face_points = FoamFile(files["faces"]).faces()
    points = FoamFile(files["points"]).vectors()
    mesh = Mesh(points, offsets.astype(np.int32, copy=False), face_points, owner, neighbour)
    check_faces(mesh, files["faces"].parent)
    return mesh, seams


def _seams(file: Path, neighbour: Ints, n_parts: int) -> np.ndarray:
    seams, covered = np.zeros(len(neighbour), bool), 0
    for name, patch in parse(contents(file)).items():
        start, size = (
            int(number({name: patch}, name, key) or 0) for key in ("startFace", "nFaces")
        )
        covered += size
        if size and word(patch, "type") == "wedge":
            raise unsupported_physics("axisymmetric", f"its patch {name} is a wedge")
        if size and word(patch, "type") == "processor":
            other = int(number(patch, "neighbProcNo") or 0)
            if other >= n_parts:
                raise layout.missing_processor(other)
            seams[start : start + size] = True
    if covered != np.count_nonzero(neighbour < 0):
        raise damaged(file, "its patches do not cover the mesh's boundary")
    return seams


def _undecomposed_ids(parts: list[Part], sizes: list[int]) -> Ints:
    """Each cell's place before decomposition; processor order if the mesh was never whole."""
    in_turn = np.arange(sum(sizes), dtype=np.int32)
    files = [part.mesh_file("cellProcAddressing") for part in parts]
    ids = np.concatenate([in_turn[:0], *(FoamFile(file).labels() for file in files if file)])
    return ids if np.array_equal(np.sort(ids), in_turn) else in_turn
