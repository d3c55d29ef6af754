"""Points on the reference's walls, followed onto each case's walls with no deformation."""

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.mesh import Mesh
from flowtell.morphing.match import Marks, checked_marks
from flowtell.morphing.morph import matcher_for
from flowtell.morphing.settings import MorphSettings

# How far from the matched walls a point on them may lie, over their size.
_ON_WALL = 0.02


class WallFollower:
    """Gives the places in a case that correspond to some points. It can be pickled."""

    def __init__(
        self, mesh: Mesh, landmarks: Marks | None, points: Floats, settings: MorphSettings
    ) -> None:
        name = "the reference"
        self._matcher = matcher_for(mesh, checked_marks(landmarks, mesh, name), settings, name)
        wall = self._matcher.wall
        self._places = wall.feet(points, np.inf)[1]
        gaps = np.linalg.norm(self._places.of(wall.points) - points, axis=1)
        self._is_off = gaps > _ON_WALL * self._matcher.size

    def __call__(self, mesh: Mesh, landmarks: Marks | None, name: str) -> Floats:
        """(n, dim), NaN where the case lacks the place or it is on no wall that is matched."""
        marks = checked_marks(landmarks, mesh, name)
        places = self._matcher.match(mesh, marks, self._places, name).wall_points
        is_lacking = self._is_off | ~places.weights.any(axis=1)
        return np.where(is_lacking[:, None], np.nan, places.of(mesh.points))
