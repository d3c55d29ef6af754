"""The operator I of section 4.2.2: P1 interpolation from a deformed mesh to given points."""

from functools import cached_property

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks
from flowtell.flow.lanes import LANES, from_row, into_row
from flowtell.flow.mesh import Mesh
from flowtell.morphing.locating import locate
from flowtell.morphing.nodal import NodalValues


class Projection:
    """Linear interpolation on the simplices that join each cell's centre to its faces.

    The centres are nodes of this basis, so a cell's own value comes back unsmoothed.

    Attributes:
        inside: Whether each point is in the mesh. One that is not takes its nearest cell's value.
    """

    def __init__(
        self,
        mesh: Mesh,
        deformed: Mesh,
        queries: Floats,
        order: Ints,
        fallbacks: tuple[Ints, Ints] | None = None,
    ) -> None:
        """`order` visits the queries; `fallbacks` are some of them, and their cells if outside."""
        self._cells, self.inside = locate(deformed, mesh.cell_faces, queries, order)
        if fallbacks is not None:
            outside = ~self.inside[fallbacks[0]]
            self._cells[fallbacks[0][outside]] = fallbacks[1][outside]
        self._mesh, cells = mesh, unsigned(self._cells)
        self._nodes = nodes = np.zeros((len(queries), mesh.dim), np.uint32)
        self._weights = weights = np.zeros(nodes.shape)
        self._is_wanted = np.zeros(len(mesh.points), bool)
        lists = map(unsigned, (*mesh.cell_faces, mesh.face_offsets, mesh.face_points))
        arrays = deformed.points, deformed.centers, *lists, self._is_wanted
        in_blocks(
            lambda at: _barycentric(
                queries[at], cells[at], self.inside[at], nodes[at], weights[at], *arrays
            ),
            len(queries),
        )

    @cached_property
    def _nodal(self) -> NodalValues:
        """Made on first use, when the deformed mesh no longer takes memory."""
        return NodalValues(self._mesh, self._is_wanted)

    def __call__(self, values: Floats) -> Floats:
        """Cell values (n_cells, ...) at the queries."""
        columns = np.require(values, float, ["C", "W"]).reshape(len(values), values[0].size)
        result, cells = np.empty((len(self._cells), columns.shape[1])), unsigned(self._cells)
        known = columns, self._nodal(columns), self._nodal.rows
        in_blocks(
            lambda at: _combine(*known, cells[at], self._nodes[at], self._weights[at], result[at]),
            len(result),
        )
        return result.reshape(len(result), *values.shape[1:])


@kernel
def _combine(
    values: Floats,
    nodal: Floats,
    rows: Ints,
    cells: Ints,
    nodes: Ints,
    weights: Floats,
    result: Floats,
) -> None:
    for q in range(len(cells)):
        for k in range(0, values.shape[1], LANES):
            total = own = from_row(values, cells[q], k)
            for i in range(nodes.shape[1]):
                total = total + weights[q, i] * (from_row(nodal, rows[nodes[q, i]], k) - own)
            into_row(result, q, k, total)


@kernel
def _barycentric(
    queries: Floats,
    cells: Ints,
    inside: Bools,
    nodes: Ints,
    weights: Floats,
    points: Floats,
    centers: Floats,
    offsets: Ints,
    faces: Ints,
    face_offsets: Ints,
    face_points: Ints,
    is_wanted: Bools,
) -> None:
    """The points of each query's simplex and their weights; the centre has the rest.

    In 2D a unit vector out of the plane stands for the third, and its weight is zero.
    """
    last, solid = queries.shape[1] - 1, queries.shape[1] - 2
    for q in range(len(cells)):
        cell, best = cells[q], -1.0
        x, y, z = centers[cell, 0], centers[cell, 1], centers[cell, last]
        rx, ry, rz = queries[q, 0] - x, queries[q, 1] - y, solid * (queries[q, last] - z)
        for j in range(offsets[cell], offsets[cell + 1]):
            if best >= 0.0 or not inside[q]:
                break
            start, stop = face_offsets[faces[j]], face_offsets[faces[j] + 1]
            a = face_points[start]
            ax, ay, az = points[a, 0] - x, points[a, 1] - y, solid * (points[a, last] - z)
            mx, my, mz = ay * rz - az * ry, az * rx - ax * rz, ax * ry - ay * rx
            for i in range(start + 1, stop - solid):
                b, c = face_points[i], face_points[i + solid]
                bx, by, bz = points[b, 0] - x, points[b, 1] - y, solid * (points[b, last] - z)
                cx, cy, cz = 0.0, 0.0, 1.0
                if solid:
                    cx, cy, cz = points[c, 0] - x, points[c, 1] - y, points[c, 2] - z
                nx, ny, nz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
                inverse = 1.0 / (ax * nx + ay * ny + az * nz)
                u = (rx * nx + ry * ny + rz * nz) * inverse
                v = (cx * mx + cy * my + cz * mz) * inverse
                w = -(bx * mx + by * my + bz * mz) * inverse
                least, other = u if u < v else v, 1.5 - u - v - w
                other = w if w < other else other
                # A flat simplex gives NaN or infinity, and fails one of these.
                if (least > best) & (other > best) & (u + v + w < 3.0):
                    best = least if least < other else other
                    nodes[q, last], weights[q, last] = c, w
                    nodes[q, 0], nodes[q, 1], weights[q, 0], weights[q, 1] = a, b, u, v
        for i in range(last + 1):
            is_wanted[nodes[q, i]] = True
