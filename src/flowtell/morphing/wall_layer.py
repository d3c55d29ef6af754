"""Keeps the reference's points near a wall at their own distance from the case's wall.

Two meshes of one curved wall are different polygons, and a deformation meets its goal only to a
tolerance. Either gap can be hundreds of times a first cell's height.
"""

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import face_corners
from flowtell.flow.mesh import Mesh
from flowtell.morphing.match import Match
from flowtell.morphing.rbf import wendland
from flowtell.morphing.surface import ClosestPoints, Surface

# The layer's depth, as shares of the reference's size and of its hydraulic diameter.
_OF_SIZE, _OF_DIAMETER = 0.1, 0.4
# Undoing a greater stretch would change the order of the points along a normal.
_STRETCHES = 0.05, 4.0
_BLOCK = 1_000_000


class WallLayer:
    """The reference's points, those near a wall being tied to their foot on it.

    Attributes:
        wall_points: The nearest place on the wall to each point of the layer.
    """

    def __init__(self, mesh: Mesh, wall: Surface, size: float, points: Floats) -> None:
        area = np.linalg.norm(mesh.areas_of(mesh.boundary), axis=1).sum()
        depth = min(_OF_SIZE * size, float(_OF_DIAMETER * 4 * mesh.volumes.sum() / area))
        parts = []
        for block in np.array_split(np.arange(len(points)), len(points) // _BLOCK + 1):
            near, wall_points = wall.feet(points[block], depth)
            block = block[near]
            offsets = points[block] - wall_points.of(wall.points)
            fades = wendland(np.linalg.norm(offsets, axis=1) / depth)
            parts.append([part[fades > 0] for part in (block, fades, offsets, *wall_points)])
        self._near, self._fades, self._offsets, *rest = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._points, self.wall_points = points, ClosestPoints(*rest)

    def queries(self, mesh: Mesh, deformed: Mesh, match: Match) -> Floats:
        """Where in the deformed mesh to look for each point."""
        feet = match.wall_points.matrix(len(mesh.points))
        fades = self._fades * (match.wall_points.weights @ np.ones(mesh.dim))
        growths = np.expm1(fades * (feet @ _log_stretches(mesh, deformed, match.pose.scale)))
        gaps = feet @ deformed.points
        gaps += self._offsets
        gaps -= self._points.take(self._near, axis=0)
        queries = self._points.copy()
        for axis, column in enumerate(queries.T):
            column[self._near] += fades * gaps[:, axis] + growths * self._offsets[:, axis]
        return queries

    def feet(self, mesh: Mesh, match: Match) -> sparse.csr_array:
        """(n_points, n_mesh_points): each point's foot on the case's wall, if it has one."""
        corners, weights = match.wall_points
        where = self._near.repeat(mesh.dim), corners.ravel()
        return sparse.csr_array((weights.ravel(), where), (len(self._points), len(mesh.points)))

    def fallbacks(self, mesh: Mesh, match: Match) -> tuple[Ints, Ints]:
        """The points in a passage that the case lacks, and the nearest cell on their side."""
        if not len(match.closed):
            return match.closed, match.closed
        points, faces = face_corners(mesh, mesh.boundary)
        cells = np.zeros(len(mesh.points), np.int32)
        cells[points] = mesh.owner[mesh.boundary[faces]]
        return self._near[match.closed], cells[match.wall_points.corners[match.closed, 0]]


def _log_stretches(mesh: Mesh, deformed: Mesh, scale: float) -> Floats:
    """At each boundary point, the logarithm of how much higher its cells have become."""
    growth = deformed.boundary_heights / (scale * mesh.boundary_heights)
    stretches = np.log(np.clip(np.nan_to_num(growth, nan=1.0), *_STRETCHES))
    points, faces = face_corners(mesh, mesh.boundary)
    shares = stretches[faces] / np.bincount(points)[points]
    return np.asarray(np.bincount(points, shares, len(mesh.points)), float)
