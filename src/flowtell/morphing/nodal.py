"""Values at a mesh's points from those of its cells: the nodal values Q of section 4.2.2."""

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks
from flowtell.flow.boundaries import face_corners
from flowtell.flow.lanes import LANES, from_row, into_row
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import cell_points

# A point on the boundary also draws, this lightly, on its cells' neighbours.
_SECOND_RING = 0.1
# How many standard deviations of its stencil an inner and a boundary point may be extrapolated.
_INNER_REACH, _BOUNDARY_REACH = 1.0, 4.0
_TREND_CELLS = 20_000


class NodalValues:
    """The weights nearest to a plain mean that are exact for linear fields (Holmes and Connell).

    On a curved wall whose cells are far thinner than its faces bulge, such weights would fetch a
    value from many layers away. There they fade to the plain mean, and the point's offset from
    its cells is made up with the field's linear trend over the whole mesh.

    Attributes:
        rows: For each of the mesh's points, the row of its value, if it gets one.
    """

    def __init__(self, mesh: Mesh, is_wanted: Bools) -> None:
        is_outer = np.zeros_like(is_wanted)
        is_outer[face_corners(mesh, mesh.boundary)[0]] = True
        inner, outer = np.flatnonzero(is_wanted & ~is_outer), np.flatnonzero(is_wanted & is_outer)
        self.rows = np.zeros(len(is_wanted), np.uint32)
        self.rows[inner] = np.arange(len(inner), dtype=np.uint32)
        self.rows[outer] = len(inner) + np.arange(len(outer))

        corners = cell_points(*mesh.cell_faces, mesh.face_offsets, mesh.face_points, len(is_wanted))
        around = _pattern(*corners, len(is_wanted)).T.tocsr()
        first = around[outer]
        second = first @ _pattern(mesh.cell_faces[0], mesh.cell_neighbours, mesh.n_cells)
        self._parts = [
            _Weights(mesh, inner, around[inner], _INNER_REACH),
            _Weights(mesh, outer, (_SECOND_RING * second).maximum(first), _BOUNDARY_REACH),
        ]
        # The trend is a least-squares fit by volume, to a bounded sample of the cells.
        self._sample = slice(None, None, mesh.n_cells // _TREND_CELLS + 1)
        volumes, centers = mesh.volumes[self._sample], mesh.centers[self._sample]
        spokes = centers - volumes @ centers / volumes.sum()
        self._trend = np.linalg.pinv((spokes.T * volumes) @ spokes) @ (spokes.T * volumes)

    def __call__(self, values: Floats) -> Floats:
        """(n_cells, q), contiguous, to (n_wanted, q)."""
        counts, slopes = [part.count for part in self._parts], self._trend @ values[self._sample]
        nodal = np.empty((sum(counts), values.shape[1]))
        for part, own in zip(self._parts, np.split(nodal, counts[:1]), strict=True):
            part.apply(values, slopes, own)
        return nodal


class _Weights:
    """Those of some points, from rows that say how much each cell counts, which is 1 at most."""

    def __init__(self, mesh: Mesh, nodes: Ints, rows: sparse.csr_array, reach: float) -> None:
        self.count, points = len(nodes), mesh.points.take(nodes, axis=0)
        weights, is_faded = rows.data.astype(float, copy=False), np.zeros(len(nodes), bool)
        self._offsets, self._entries = unsigned(rows.indptr), (unsigned(rows.indices), weights)
        in_blocks(
            lambda at: _fit(
                points[at],
                self._offsets[at.start :],
                *self._entries,
                mesh.centers,
                reach,
                is_faded[at],
            ),
            self.count,
        )
        self._faded = np.flatnonzero(is_faded)
        faded = sparse.csr_array((weights, rows.indices, rows.indptr), rows.shape)[self._faded]
        self._gaps = points[self._faded] - faded @ mesh.centers

    def apply(self, values: Floats, slopes: Floats, nodal: Floats) -> None:
        in_blocks(
            lambda at: _weighted_sums(self._offsets[at.start :], *self._entries, values, nodal[at]),
            self.count,
        )
        nodal[self._faded] += self._gaps @ slopes


def _pattern(offsets: Ints, items: Ints, n_items: int) -> sparse.csr_array:
    shape = len(offsets) - 1, n_items
    return sparse.csr_array((np.ones(len(items), bool), items, offsets), shape)


@kernel
def _weighted_sums(
    offsets: Ints, cells: Ints, weights: Floats, values: Floats, sums: Floats
) -> None:
    """A sparse product; SciPy's takes several times as long on so few columns."""
    for p in range(len(sums)):
        for k in range(0, values.shape[1], LANES):
            total = 0.0
            for i in range(offsets[p], offsets[p + 1]):
                total = total + weights[i] * from_row(values, cells[i], k)
            into_row(sums, p, k, total)


@kernel
def _fit(
    points: Floats,
    offsets: Ints,
    cells: Ints,
    weights: Floats,
    centers: Floats,
    reach: float,
    is_faded: Bools,
) -> None:
    """Turns how much each cell counts into its weight. In 2D, z repeats y and is made zero."""
    last, solid = points.shape[1] - 1, points.shape[1] - 2.0
    for p in range(len(points)):
        px, py, pz = points[p, 0], points[p, 1], points[p, last]
        total = ring = mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
        for i in range(offsets[p], offsets[p + 1]):
            cell, w = cells[i], weights[i]
            x, y, z = centers[cell, 0] - px, centers[cell, 1] - py, centers[cell, last] - pz
            z, total, ring = solid * z, total + w, ring + (w if w == 1.0 else 0.0)
            mx, my, mz = mx + w * x, my + w * y, mz + w * z
            xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
            yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
        share = 1.0 / total
        mx, my, mz = mx * share, my * share, mz * share
        xx, xy, xz = xx * share - mx * mx, xy * share - mx * my, xz * share - mx * mz
        yy, yz, zz = yy * share - my * my, yz * share - my * mz, zz * share - mz * mz + (1 - solid)
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        det = xx * a + xy * b + xz * c
        lx = ly = lz = exact = 0.0
        if det > 1e-10 * xx * yy * zz:
            e, inverse = xy * xz - xx * yz, 1.0 / det
            lx = (a * mx + b * my + c * mz) * inverse
            ly = (b * mx + (xx * zz - xz * xz) * my + e * mz) * inverse
            lz = (c * mx + e * my + (xx * yy - xy * xy) * mz) * inverse
            exact, distance = 1.0, lx * mx + ly * my + lz * mz
            if distance > reach * reach:
                exact = 2.0 - np.sqrt(distance) / reach if distance < 4.0 * reach * reach else 0.0
        is_faded[p], plain = exact < 1.0, (1.0 - exact) / ring
        for i in range(offsets[p], offsets[p + 1]):
            cell, w = cells[i], weights[i]
            x, y, z = centers[cell, 0] - px, centers[cell, 1] - py, centers[cell, last] - pz
            linear = w * share * (1.0 - lx * (x - mx) - ly * (y - my) - lz * (z - mz))
            weights[i] = exact * linear + (plain if w == 1.0 else 0.0)
