"""Values at a mesh's points from those of its cells: the nodal values Q of section 4.2.2."""

import numpy as np
from numba import njit
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.mesh import Mesh

# A point on the boundary also draws, this lightly, on its cells' neighbours.
_SECOND_RING = 0.1
# Entries set aside for those, per boundary face: ample even for polyhedra.
_SECOND_RING_ROOM = 64
# How many standard deviations of its stencil an inner and a boundary point may be extrapolated.
_INNER_REACH, _BOUNDARY_REACH = 1.0, 4.0
_TREND_CELLS = 20_000


class NodalValues:
    """The weights nearest to a plain mean that are exact for linear fields (Holmes and Connell).

    On a curved wall whose cells are far thinner than its faces bulge, such weights would fetch a
    value from many layers away. There they fade to the plain mean, and the point's offset from
    its cells is made up with the field's linear trend over the whole mesh.
    """

    def __init__(self, mesh: Mesh, wanted: Ints) -> None:
        """Only the `wanted` points get a value, in that order."""
        marks = np.ones(len(mesh.face_points), np.bool_)
        shape = len(mesh.owner), len(mesh.points)
        point_faces = sparse.csr_array((marks, mesh.face_points, mesh.face_offsets), shape).tocsc()
        *self._rows, offsets = _weights(
            mesh.points,
            mesh.centers,
            wanted,
            point_faces.indptr,
            point_faces.indices,
            mesh.owner,
            mesh.neighbour,
            mesh.cell_faces[0],
            mesh.cell_neighbours,
            _SECOND_RING_ROOM * len(mesh.boundary),
        )
        self._faded = np.flatnonzero(offsets @ np.ones(mesh.dim))
        # The trend is a least-squares fit by volume, to a bounded sample of the cells.
        self._sample = slice(None, None, mesh.n_cells // _TREND_CELLS + 1)
        volumes, centers = mesh.volumes[self._sample], mesh.centers[self._sample]
        spokes = centers - volumes @ centers / volumes.sum()
        self._offsets = offsets[self._faded]
        self._trend = np.linalg.pinv((spokes.T * volumes) @ spokes) @ (spokes.T * volumes)

    def __call__(self, values: Floats) -> Floats:
        """(n_cells, q) to (n_wanted, q)."""
        nodal = _weighted_sums(*self._rows, values)
        nodal[self._faded] += self._offsets @ (self._trend @ values[self._sample])
        return nodal


@njit(cache=True)
def _weighted_sums(weights: Floats, cells: Ints, offsets: Ints, values: Floats) -> Floats:
    """A sparse product; SciPy's takes twice as long on so few columns."""
    sums = np.empty((len(offsets) - 1, values.shape[1]))
    for p in range(len(sums)):
        for k in range(values.shape[1]):
            total = 0.0
            for i in range(np.uint32(offsets[p]), np.uint32(offsets[p + 1])):
                total += weights[i] * values[np.uint32(cells[i]), k]
            sums[p, k] = total
    return sums


@njit(cache=True, error_model="numpy")
def _weights(
    points: Floats,
    centers: Floats,
    wanted: Ints,
    face_offsets: Ints,
    faces: Ints,
    owner: Ints,
    neighbour: Ints,
    cell_offsets: Ints,
    cell_neighbours: Ints,
    spare: int,
) -> tuple[Floats, Ints, Ints, Floats]:
    """Sparse rows (weights, cells, offsets), and how far each point is from its weighted mean."""
    n, dim = len(wanted), points.shape[1]
    room = spare
    for p in wanted:
        room += 2 * (face_offsets[p + 1] - face_offsets[p])
    weights, cells = np.empty(room), np.empty(room, np.int32)
    offsets, left_over = np.zeros(n + 1, np.int32), np.zeros((n, dim))
    seen = np.full(len(centers), -1, np.int32)
    size = 0
    for row, p in enumerate(wanted):
        start, on_boundary = size, False
        for j in range(face_offsets[p], face_offsets[p + 1]):
            for cell in (owner[faces[j]], neighbour[faces[j]]):
                if cell < 0:
                    on_boundary = True
                elif seen[cell] != p:
                    seen[cell], cells[size], weights[size] = p, cell, 1.0
                    size += 1
        ring = size
        for i in range(start, ring if on_boundary else 0):
            for j in range(cell_offsets[cells[i]], cell_offsets[cells[i] + 1]):
                cell = cell_neighbours[j]
                if seen[cell] != p and spare:
                    seen[cell], cells[size], weights[size] = p, cell, _SECOND_RING
                    size, spare = size + 1, spare - 1
        offsets[row + 1] = size
        if size == start:
            continue

        px, py, pz = points[p, 0], points[p, 1], points[p, dim - 1]
        total = ring - start + _SECOND_RING * (size - ring)
        mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
        for i in range(start, size):
            x, y = centers[cells[i], 0] - px, centers[cells[i], 1] - py
            z = centers[cells[i], 2] - pz if dim == 3 else 0.0
            w = weights[i] = weights[i] / total
            mx, my, mz = mx + w * x, my + w * y, mz + w * z
            xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
            yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
        xx, xy, xz = xx - mx * mx, xy - mx * my, xz - mx * mz
        yy, yz, zz = yy - my * my, yz - my * mz, zz - mz * mz if dim == 3 else 1.0
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        det = xx * a + xy * b + xz * c
        lx = ly = lz = exact = 0.0
        if det > 1e-10 * xx * yy * zz:
            e = xy * xz - xx * yz
            lx = (a * mx + b * my + c * mz) / det
            ly = (b * mx + (xx * zz - xz * xz) * my + e * mz) / det
            lz = (c * mx + e * my + (xx * yy - xy * xy) * mz) / det
            reach = _BOUNDARY_REACH if on_boundary else _INNER_REACH
            exact = min(max(2.0 - np.sqrt(abs(lx * mx + ly * my + lz * mz)) / reach, 0.0), 1.0)
        for i in range(start, size):
            x, y = centers[cells[i], 0] - px, centers[cells[i], 1] - py
            z = centers[cells[i], 2] - pz if dim == 3 else 0.0
            weights[i] *= exact * (1.0 - lx * (x - mx) - ly * (y - my) - lz * (z - mz))
            if i < ring:
                weights[i] += (1.0 - exact) / (ring - start)
            for d in range(dim if exact < 1.0 else 0):
                left_over[row, d] += weights[i] * (points[p, d] - centers[cells[i], d])
    return weights[:size], cells[:size], offsets, left_over
