"""The operator I of section 4.2.2: P1 interpolation from a deformed mesh to given points."""

from functools import cached_property

import numpy as np
from numba import njit

from flowtell.base.arrays import Bools, Floats, Ints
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
        nodes, self._weights = _barycentric(
            queries,
            self._cells,
            self.inside,
            deformed.points,
            deformed.centers,
            *mesh.cell_faces,
            mesh.face_offsets,
            mesh.face_points,
        )
        wanted = np.zeros(len(mesh.points), np.bool_)
        wanted[nodes] = True
        self._nodes = (wanted.cumsum(dtype=np.int32) - 1).take(nodes)
        self._mesh, self._wanted = mesh, np.flatnonzero(wanted)

    @cached_property
    def _nodal(self) -> NodalValues:
        """Made on first use, when the deformed mesh no longer takes memory."""
        return NodalValues(self._mesh, self._wanted)

    def __call__(self, values: Floats) -> Floats:
        """Cell values (n_cells, ...) at the queries."""
        columns = np.ascontiguousarray(values, np.float64).reshape(len(values), values[0].size)
        result = _combine(columns, self._nodal(columns), self._cells, self._nodes, self._weights)
        return result.reshape(len(result), *values.shape[1:])


@njit(cache=True)
def _combine(values: Floats, nodal: Floats, cells: Ints, nodes: Ints, weights: Floats) -> Floats:
    result = np.empty((len(cells), values.shape[1]))
    for q in range(len(cells)):
        cell, a, b, c = cells[q], nodes[q, 0], nodes[q, 1], nodes[q, 2]
        u, v, w = weights[q, 0], weights[q, 1], weights[q, 2]
        for k in range(values.shape[1]):
            own = values[cell, k]
            result[q, k] = (
                own + u * (nodal[a, k] - own) + v * (nodal[b, k] - own) + w * (nodal[c, k] - own)
            )
    return result


@njit(cache=True, error_model="numpy")
def _barycentric(
    queries: Floats,
    cells: Ints,
    inside: Bools,
    points: Floats,
    centers: Floats,
    offsets: Ints,
    faces: Ints,
    face_offsets: Ints,
    face_points: Ints,
) -> tuple[Ints, Floats]:
    """The three points of each query's simplex and their weights; the centre has the rest.

    In 2D the third is a unit vector out of the plane, whose weight is zero.
    """
    nodes, weights = np.zeros((len(cells), 3), np.int32), np.zeros((len(cells), 3))
    solid = queries.shape[1] == 3
    for q in range(len(cells)):
        cell, best = cells[q], -1.0
        x, y, z = centers[cell, 0], centers[cell, 1], centers[cell, -1]
        rx, ry, rz = queries[q, 0] - x, queries[q, 1] - y, solid * (queries[q, -1] - z)
        for j in range(offsets[cell], offsets[cell + 1] if inside[q] else 0):
            start, stop = face_offsets[faces[j]], face_offsets[faces[j] + 1]
            a = face_points[start]
            ax, ay, az = points[a, 0] - x, points[a, 1] - y, solid * (points[a, -1] - z)
            for i in range(start + 1, stop - solid):
                b, c = face_points[i], face_points[i + solid]
                bx, by, bz = points[b, 0] - x, points[b, 1] - y, solid * (points[b, -1] - z)
                cx, cy, cz = 0.0, 0.0, 1.0
                if solid:
                    cx, cy, cz = points[c, 0] - x, points[c, 1] - y, points[c, 2] - z
                nx, ny, nz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
                mx, my, mz = ay * rz - az * ry, az * rx - ax * rz, ax * ry - ay * rx
                inverse = 1.0 / (ax * nx + ay * ny + az * nz)
                u = (rx * nx + ry * ny + rz * nz) * inverse
                v = (cx * mx + cy * my + cz * mz) * inverse
                w = -(bx * mx + by * my + bz * mz) * inverse
                least = min(u, v, w, 1.5 - u - v - w)
                if least > best and np.isfinite(inverse):
                    best, nodes[q, 0], nodes[q, 1], nodes[q, 2] = least, a, b, c
                    weights[q, 0], weights[q, 1], weights[q, 2] = u, v, w
            if best >= 0.0:
                break
    return nodes, weights
