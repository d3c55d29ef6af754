"""Recognising the ways in which a 2D mesh is stored in 3D: a sheet, a one-cell slab or wedge."""

from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.errors import InputError
from flowtell.base.kernels import kernel
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Axis
from flowtell.io.grids.stitching import without_spare_points

_FLAT = 1e-3  # of a slab's thickness
_ROUNDING = 1e-5  # of a coordinate, as ASCII files print it
_ON_AXIS = 0.01  # of the next points' distance from it
_FARTHEST = 1e30
_LID = 0.95  # the cosine between a slab's or wedge's normal and its two lids'


@dataclass(frozen=True)
class Flattened:
    """A mesh in as few dimensions as it has.

    Attributes:
        axes: (dim, 3), its axes in the former coordinates.
        points: The former index of each point.
        faces: The former index of each face, or -1 on a wedge's axis; None if nothing changed.
        axis: A wedge's, in the former coordinates.
    """

    mesh: Mesh
    axes: Floats
    points: Ints
    faces: Ints | None = None
    axis: Axis | None = None

    def placed(self, points: Floats) -> Floats:
        """Points moved to the mesh's coordinates. They keep their distance from an axis."""
        if self.axis is None:
            return points @ self.axes.T
        along, origin = np.array(self.axis.direction), np.array(self.axis.origin)
        feet = origin + np.outer((points - origin) @ along, along)
        radial = (points - feet) @ self.axes.T
        shortened = np.maximum(np.linalg.norm(radial, axis=1), 1e-300)
        return (
            feet @ self.axes.T
            + radial * (np.linalg.norm(points - feet, axis=1) / shortened)[:, None]
        )


def check_points(points: Floats) -> None:
    """Refuse points that are nowhere."""
    if not max(points.max(), -points.min()) < _FARTHEST:
        raise InputError("some points are NaN, infinite or absurdly far. Make the mesh again.")


def sheet_axes(points: Floats) -> Floats:
    """(2, 3) axes of the plane that holds the points; all three axes if no plane does."""
    spans = np.array([np.ptp(points[:, axis]) for axis in range(3)])
    normal = np.eye(3)[2 - np.argmin(spans[::-1])]
    if spans.min() > 1e-7 * spans.max():
        normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
        if np.ptp(points @ normal) > _ROUNDING * spans.max():
            return np.eye(3)
    return _axes_across(normal)


def flatten(mesh: Mesh) -> Flattened:
    """The 2D mesh of a slab, or of a wedge's middle plane; any other 3D mesh as it is."""
    check_points(mesh.points)
    if len(mesh.boundary) >= 2 * mesh.n_cells:
        for normal in np.eye(3)[::-1]:
            if flat := _slab(mesh, normal):
                return flat
        if lids := _lids(mesh):
            low, high = (mesh.face_areas[faces].sum(axis=0) for faces in lids)
            if flat := _slab(mesh, _unit(high - low)) or _wedge(mesh, *lids):
                return flat
    return Flattened(mesh, np.eye(3), np.arange(len(mesh.points)))


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


def _axes_across(normal: Floats) -> Floats:
    """The two coordinate axes that lie nearest to the plane, in their order, turned into it."""
    first, second = np.delete(np.eye(3) - np.outer(normal, normal), np.argmax(np.abs(normal)), 0)
    first = _unit(first)
    return np.array([first, _unit(second - (second @ first) * first)])


def _lids(mesh: Mesh) -> tuple[Ints, Ints] | None:
    """The boundary faces on either side, if every cell has one on each."""
    areas = mesh.face_areas[mesh.boundary]
    normals = areas / np.maximum(np.linalg.norm(areas, axis=1, keepdims=True), 1e-300)
    cosines = normals @ np.linalg.eigh(normals.T @ normals)[1][:, -1]
    lids = mesh.boundary[cosines < -_LID], mesh.boundary[cosines > _LID]
    counts = (np.bincount(mesh.owner[faces], minlength=mesh.n_cells) for faces in lids)
    return lids if all((count == 1).all() for count in counts) else None


def _slab(mesh: Mesh, normal: Floats) -> Flattened | None:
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
    flat, kept = _edge_mesh(mesh, edges, faces)
    return Flattened(flat.moved(flat.points @ axes.T), axes, kept, faces)


def _wedge(mesh: Mesh, *lids: Ints) -> Flattened | None:
    """The lids' planes meet in the axis. Each point keeps its distance from it."""
    normals = np.array([_unit(mesh.face_areas[faces].sum(axis=0)) for faces in lids])
    along = np.cross(*normals)
    if np.linalg.norm(along) < _FLAT:
        return None
    along = _unit(along * np.sign(along[np.argmax(np.abs(along))]))
    levels = [
        mesh.face_centers[faces].mean(axis=0) @ n for faces, n in zip(lids, normals, strict=True)
    ]
    origin = np.linalg.solve([*normals, along], [*levels, 0.0])
    axes = _axes_across(_unit(normals[1] - normals[0]))
    outward, upward = -_unit(normals.sum(axis=0)), np.cross(*axes)
    x, y, z = np.array([along, outward, upward]) @ (mesh.points - origin).T
    slope, radii = abs(normals[0] @ outward / (normals[0] @ upward)), np.hypot(y, z)
    if (
        np.abs(np.abs(z) - slope * y).max()
        > _FLAT * slope * radii.max() + _ROUNDING * np.abs(mesh.points).max()
    ):
        return None
    # The axis may have its points twice, once for each lid. The upper lid then gives its edges.
    on_axis = np.flatnonzero(radii < _ON_AXIS * _largest_nearby(mesh, radii))
    _, first, copies = np.unique(x[on_axis].astype(np.float32), True, True)
    renamed, is_low = np.arange(len(x), dtype=np.int32), z < 0.0
    renamed[on_axis], is_low[on_axis], radii[on_axis] = on_axis[first][copies], True, 0.0
    edges, faces, _ = _bottom_edges(mesh.face_offsets, renamed[mesh.face_points], is_low)
    flat, kept = _edge_mesh(mesh, edges, faces)
    points = origin + np.outer(x[kept], along) + np.outer(radii[kept], outward)
    faces = np.where(np.isin(faces, np.concatenate(lids)), -1, faces)
    axis = Axis(tuple(along.tolist()), tuple(origin.tolist()))
    return Flattened(flat.moved(points @ axes.T), axes, kept, faces, axis)


def _largest_nearby(mesh: Mesh, values: Floats) -> Floats:
    """For each point, the largest value at the points of its faces."""
    by_face = np.maximum.reduceat(values[mesh.face_points], mesh.face_offsets[:-1])
    largest = np.zeros(len(values))
    np.maximum.at(largest, mesh.face_points, np.repeat(by_face, np.diff(mesh.face_offsets)))
    return largest


def _edge_mesh(mesh: Mesh, edges: Ints, faces: Ints) -> tuple[Mesh, Ints]:
    offsets = np.arange(0, len(edges) + 1, 2, dtype=np.int32)
    return without_spare_points(
        Mesh(mesh.points, offsets, edges, mesh.owner[faces], mesh.neighbour[faces])
    )


def _bottom_edges(offsets: Ints, face_points: Ints, is_low: Bools) -> tuple[Ints, Ints, Bools]:
    """The low edges of the upright faces, the face of each, and which faces lie flat.

    A face turns anticlockwise seen from outside, so its low edge has the owner on its left.
    """
    edges, faces = np.empty(2 * len(face_points), np.int32), np.empty(len(face_points), np.int32)
    lids = np.zeros(len(offsets) - 1, np.bool_)
    size = _list_low_edges(offsets, face_points, is_low, edges, faces, lids)
    return edges[: 2 * size], faces[:size], lids


@kernel
def _list_low_edges(
    offsets: Ints, face_points: Ints, is_low: Bools, edges: Ints, faces: Ints, lids: Bools
) -> int:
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
                if is_low[a] and is_low[b] and a != b:
                    edges[2 * size], edges[2 * size + 1], faces[size] = a, b, f
                    size += 1
    return size
