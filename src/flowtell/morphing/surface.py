"""A boundary as triangles (segments in 2D), and the points on it that are nearest to others."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints, unsigned
from flowtell.base.kernels import kernel, step
from flowtell.base.threads import in_blocks, thread_count
from flowtell.flow.topology import group_by


class ClosestPoints(NamedTuple):
    """Places on a boundary, each a weighted mean of `dim` of its points.

    Attributes:
        corners: (n, dim) point indices.
        weights: (n, dim) barycentric coordinates.
    """

    corners: Ints
    weights: Floats

    def of(self, values: Floats) -> Floats:
        """Values given at the points, (n_points, q), at these places."""
        return self.matrix(len(values)) @ values

    def matrix(self, n_points: int) -> sparse.csr_array:
        offsets = np.arange(0, self.corners.size + 1, self.corners.shape[1], dtype=np.int32)
        shape = (len(self.corners), n_points)
        return sparse.csr_array((self.weights.ravel(), self.corners.ravel(), offsets), shape=shape)


@dataclass(frozen=True, eq=False)
class Surface:
    """Points (n, dim) and the simplices (m, dim) between them, all turning the same way."""

    points: Floats
    simplices: Ints

    @cached_property
    def area_vectors(self) -> Floats:
        """(m, 3) the triangles' normals, as long as they are large."""
        a, b, c = (self.points[corner] for corner in self.simplices.T)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def area(self) -> float:
        return float(np.linalg.norm(self.area_vectors, axis=1).sum())

    @cached_property
    def normals(self) -> Floats:
        """(n, 3) unit normals at the points."""
        corners = ClosestPoints(self.simplices, np.ones(self.simplices.shape))
        return unit(corners.matrix(len(self.points)).T @ self.area_vectors)

    @cached_property
    def edges(self) -> sparse.csr_array:
        """(n, n) the length of each edge, stored in both directions."""
        ends = self.simplices.ravel(), np.roll(self.simplices, 1, axis=1).ravel()
        graph = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(self.points),) * 2)
        graph = (graph + graph.T).tocoo()
        graph.data = np.linalg.norm(self.points[graph.row] - self.points[graph.col], axis=1)
        return graph.tocsr()

    def feet(self, queries: Floats, reach: float) -> tuple[Ints, ClosestPoints]:
        """The queries that may lie within reach of the surface, and their nearest places on it."""
        tree = KDTree(self.points, leafsize=32, compact_nodes=False, balanced_tree=False)
        # Several, since across a thin trailing edge the nearest may be on the other side.
        nearby = tree.query(
            queries, 4, distance_upper_bound=reach + self.edges.max(), workers=thread_count()
        )[1]
        near = np.flatnonzero(nearby[:, 0] < tree.n)
        nearby = np.where(nearby < tree.n, nearby, nearby[:, :1])[near]
        return near, self.closest_points(queries[near], nearby)

    def closest_points(self, queries: Floats, nearby: Ints) -> ClosestPoints:
        """The place nearest to each query, among the simplices round its `nearby` (n, k) points."""
        queries, nearby, dim = in_space(queries), unsigned(nearby), self.points.shape[1]
        found, weights = np.zeros(len(queries), np.int32), np.zeros((len(queries), 3))
        arrays = self._as_triangles
        in_blocks(
            lambda at: _closest(queries[at], nearby[at], found[at], weights[at], *arrays),
            len(queries),
        )
        corners = self.simplices.take(found, axis=0)
        return ClosestPoints(corners, np.ascontiguousarray(weights[:, :dim]))

    @cached_property
    def _as_triangles(self) -> tuple[Floats, Ints, Ints, Ints]:
        """The points in space, the triangles, and the lists of those round each point."""
        dim = self.points.shape[1]
        offsets, positions = group_by(self.simplices.ravel(), len(self.points))
        lists = self.simplices[:, [0, 1, dim - 1]], offsets, positions // dim
        return in_space(self.points), unsigned(lists[0]), unsigned(lists[1]), unsigned(lists[2])


class FacingTree:
    """Finds the nearest point that faces the same way, so as never to jump a wall or a gap.

    Facing the other way counts as being `2 * length` away.
    """

    def __init__(self, points: Floats, normals: Floats, length: float) -> None:
        self._length = length
        self._tree = KDTree(np.hstack([points, length * normals]), balanced_tree=False)

    def nearest(self, points: Floats, normals: Floats) -> tuple[Floats, Ints]:
        """The distance to each one's nearest point, the turn included, and that point's index."""
        return self._tree.query(np.hstack([points, self._length * normals]), workers=thread_count())


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length one; zero rows stay."""
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-300)[:, None]


def in_space(points: Floats) -> Floats:
    """Points with three coordinates, so that one kernel serves 2D and 3D."""
    padded = np.zeros((len(points), 3))
    padded[:, : points.shape[1]] = points
    return padded


@kernel
def _closest(
    queries: Floats,
    nearby: Ints,
    found: Ints,
    weights: Floats,
    points: Floats,
    triangles: Ints,
    offsets: Ints,
    around: Ints,
) -> None:
    """The closest triangle and place in it. A segment is a triangle whose last corner repeats."""
    for q in range(len(queries)):
        least = np.inf
        for k in range(nearby.shape[1]):
            for j in range(offsets[nearby[q, k]], offsets[nearby[q, k] + 1]):
                t = around[j]
                uu = uv = vv = ur = vr = rr = 0.0
                for d in range(3):
                    a = points[triangles[t, 0], d]
                    u, v = points[triangles[t, 1], d] - a, points[triangles[t, 2], d] - a
                    r = queries[q, d] - a
                    uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
                    ur, vr, rr = ur + u * r, vr + v * r, rr + r * r
                det = uu * vv - uv * uv
                # The minimum of a quadratic lies on one of the three sides, or inside.
                for side in range(4 if det > 1e-12 * uu * vv else 1):
                    if side == 0:
                        b, c = _share(ur / (uu + 1e-300)), 0.0
                    elif side == 1:
                        b, c = 0.0, _share(vr / vv)
                    elif side == 2:
                        c = _share((vr - ur + uu - uv) / (uu - 2 * uv + vv))
                        b = 1.0 - c
                    else:
                        b, c = (vv * ur - uv * vr) / det, (uu * vr - uv * ur) / det
                        if (b < 0.0) | (c < 0.0) | (b + c > 1.0):
                            continue
                    gap = rr + b * (b * uu - 2 * ur) + c * (c * vv - 2 * vr) + 2 * b * c * uv
                    if gap < least:
                        least, found[q] = gap, t
                        weights[q, 0], weights[q, 1], weights[q, 2] = 1.0 - b - c, b, c


@step
def _share(value: float) -> float:
    value = value if value > 0.0 else 0.0
    return value if value < 1.0 else 1.0
