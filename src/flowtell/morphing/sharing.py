"""Noticing that a case has the reference's own mesh, in any pose, and so needs no morph."""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.mesh import Mesh
from flowtell.morphing.pose import Pose, similar_pose

# How far a face or a cell may lie from the reference's, over the height or the size of that cell.
_ROUNDING = 0.02
_MOST_CELLS = 20_000


class MeshPrint:
    """Where a mesh's boundary faces lie, and some of its cells."""

    def __init__(self, mesh: Mesh, landmarks: Floats) -> None:
        self._counts, self._landmarks = _counts(mesh), landmarks
        self._faces, self._cells = mesh.centers_of(mesh.boundary), mesh.centers[_some(mesh)]
        sizes = abs(mesh.volumes[_some(mesh)]) ** (1 / mesh.dim)
        self._leeways = _ROUNDING * abs(mesh.boundary_heights), _ROUNDING * sizes

    def pose_of(self, mesh: Mesh, landmarks: Floats) -> Pose | None:
        """What lays this very mesh on the reference's, unless landmarks say otherwise."""
        if _counts(mesh) != self._counts:
            return None
        faces = mesh.centers_of(mesh.boundary)
        pose = similar_pose(faces, self._faces)
        checks = (
            (faces, self._faces, self._leeways[0]),
            (mesh.centers[_some(mesh)], self._cells, self._leeways[1]),
            (landmarks, self._landmarks, self._leeways[0].mean()),
        )
        near = ((np.linalg.norm(pose(a) - b, axis=1) <= leeway).all() for a, b, leeway in checks)
        return pose if all(near) else None


def _counts(mesh: Mesh) -> tuple[int, int, int]:
    return mesh.n_cells, len(mesh.owner), len(mesh.boundary)


def _some(mesh: Mesh) -> Ints:
    return np.arange(0, mesh.n_cells, mesh.n_cells // _MOST_CELLS + 1)
