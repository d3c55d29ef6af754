"""Recognising the two ways in which a 2D mesh is stored in 3D: a flat sheet, a one-cell slab."""

import numpy as np
from numba import njit

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.stitching import without_spare_points
from flowtell.io.refusals import unsupported_physics

_FLAT = 1e-3  # of a slab's thickness
_ROUNDING = 1e-5  # of a coordinate, as ASCII files print it
_LID = 0.95  # the cosine between a slab's or wedge's normal and its two lids'


def check_points(points: Floats) -> None:
    """Refuse points that are nowhere."""
    if not np.isfinite(points).all():
        raise InputError("some points are NaN or infinite. Make the mesh again.")


def sheet_axes(points: Floats) -> Floats:
    """(2, 3) axes of the plane that holds the points."""
    spans = np.array([np.ptp(points[:, axis]) for axis in range(3)])
    normal = np.eye(3)[2 - np.argmin(spans[::-1])]
    if spans.min() > 1e-7 * spans.max():
        normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
        if np.ptp(points @ normal) > _ROUNDING * spans.max():
            raise InputError(
                "the mesh is only a surface, with no volume cells. "
                "Export the volume solution (in OpenFOAM's terms, the internal mesh)."
            )
    return _axes_across(normal)


def flatten_slab(mesh: Mesh) -> tuple[Mesh, Floats, Ints]:
    """The 2D mesh of a slab; any other 3D mesh as it is.

    Returns:
        The mesh, its (dim, 3) axes in the former coordinates, and its points' former indices.
    """
    check_points(mesh.points)
    if len(mesh.boundary) >= 2 * mesh.n_cells:
        for normal in np.eye(3)[::-1]:
            if flat := _flattened(mesh, normal):
                return flat
        oblique = _lid_normal(mesh)
        if oblique is not None:
            if flat := _flattened(mesh, oblique):
                return flat
            raise unsupported_physics("axisymmetric", "its mesh is a wedge, one cell thick")
    return mesh, np.eye(3), np.arange(len(mesh.points))


def _axes_across(normal: Floats) -> Floats:
    """The two coordinate axes that lie nearest to the plane, in their order, turned into it."""
    first, second = np.delete(np.eye(3) - np.outer(normal, normal), np.argmax(np.abs(normal)), 0)
    first = first / np.linalg.norm(first)
    second = second - (second @ first) * first
    return np.array([first, second / np.linalg.norm(second)])


def _lid_normal(mesh: Mesh) -> Floats | None:
    """The direction along which every cell has two boundary faces, if there is one."""
    areas = mesh.face_areas[mesh.boundary]
    normals = areas / np.maximum(np.linalg.norm(areas, axis=1, keepdims=True), 1e-300)
    cosines = normals @ np.linalg.eigh(normals.T @ normals)[1][:, -1]
    lids = np.abs(cosines) > _LID
    if (np.bincount(mesh.owner[mesh.boundary[lids]], minlength=mesh.n_cells) != 2).any():
        return None
    total = np.sign(cosines[lids]) @ areas[lids]
    return total / np.linalg.norm(total)


def _flattened(mesh: Mesh, normal: Floats) -> tuple[Mesh, Floats, Ints] | None:
    axes = _axes_across(normal)
    upward = np.cross(*axes)
    heights = mesh.points @ upward
    bottom, top = heights.min(), heights.max()
    rounding = _ROUNDING * (np.abs(mesh.points) @ np.abs(upward)).max()
    tolerance = min(_FLAT * (top - bottom) + rounding, 0.2 * (top - bottom))
    is_low = heights <= bottom + tolerance
    if not (is_low | (heights >= top - tolerance)).all():
        return None
    edges, faces, lids = _bottom_edges(mesh.face_offsets, mesh.face_points, is_low)
    if (np.bincount(mesh.owner[lids], minlength=mesh.n_cells) != 2).any():
        return None
    offsets = np.arange(0, len(edges) + 1, 2, dtype=np.int32)
    flat, kept = without_spare_points(
        Mesh(mesh.points, offsets, edges, mesh.owner[faces], mesh.neighbour[faces])
    )
    return flat.moved(flat.points @ axes.T), axes, kept


@njit(cache=True)
def _bottom_edges(offsets: Ints, face_points: Ints, is_low: Bools) -> tuple[Ints, Ints, Bools]:
    """The low edges of the upright faces, the face of each, and which faces lie flat.

    A face turns anticlockwise seen from outside, so its low edge has the owner on its left.
    """
    edges, faces = np.empty(2 * len(face_points), np.int32), np.empty(len(face_points), np.int32)
    lids = np.zeros(len(offsets) - 1, np.bool_)
    size = 0
    for f in range(len(offsets) - 1):
        start, stop = offsets[f], offsets[f + 1]
        n_low = 0
        for i in range(start, stop):
            n_low += is_low[face_points[i]]
        lids[f] = n_low == 0 or n_low == stop - start
        if not lids[f]:
            for i in range(start, stop):
                a, b = face_points[i], face_points[i + 1 if i + 1 < stop else start]
                if is_low[a] and is_low[b]:
                    edges[2 * size], edges[2 * size + 1], faces[size] = a, b, f
                    size += 1
    return edges[: 2 * size], faces[:size], lids
