"""What a correspondence between two boundaries hands to the deformation, in 2D or 3D."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.fields import magnitudes
from flowtell.flow.mesh import Mesh
from flowtell.morphing.deformation import Goal
from flowtell.morphing.landmarks.parts import Parts
from flowtell.morphing.pose import Pose
from flowtell.morphing.surface import ClosestPoints, Surface

# What tells corresponding places: given points, of which there may be none, or a flow's parts.
Marks = Floats | Parts
# Two far fields are one domain if their areas, or in 2D those within them, agree to this ratio.
SAME_AREA = 1.2


@dataclass(frozen=True, eq=False)
class Match:
    """A case's boundary, matched with the reference's.

    Attributes:
        pose: The similarity that takes the case into the reference's frame.
        rotation: What turns its vectors: that of its walls, even if the pose is its far field's.
        markers: Places on the case's boundary, between its mesh's points.
        goals: Where they are to go. The last goal is the reference's boundary.
        wall_points: The points of the case's boundary that correspond to those asked for; weights
            are zero where there is none.
        closed: The wall points in a passage which the case lacks. Their first corner is
            the nearest point that it has, by the way along the wall.
    """

    pose: Pose
    rotation: Floats
    markers: ClosestPoints
    goals: list[Goal]
    wall_points: ClosestPoints
    closed: Ints


class Matcher(Protocol):
    """Matches any number of cases with one reference.

    Attributes:
        wall: The reference's boundary.
        size: Its characteristic length.
    """

    wall: Surface
    size: float

    def match(self, mesh: Mesh, marks: Marks, wall_points: ClosestPoints, name: str) -> Match:
        """Match a case, and find its places that correspond to the `wall_points` on `wall`."""


def checked_marks(landmarks: Marks | None, mesh: Mesh, name: str) -> Marks:
    """Landmarks as an array, if they can fix a pose and belong to this mesh; empty for none."""
    if landmarks is None or isinstance(landmarks, Parts):
        return landmarks or np.empty((0, mesh.dim))
    try:
        points = np.array(landmarks, dtype=np.float64)
    except TypeError, ValueError:
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != mesh.dim or not np.isfinite(points).all():
        raise InputError(
            f"The landmarks of {name} are not rows of {mesh.dim} finite numbers. "
            "Give every coordinate of every landmark."
        )
    if (
        len(points) < mesh.dim
        or np.linalg.matrix_rank(points - points[0], rtol=1e-2) < mesh.dim - 1
    ):
        raise InputError(
            f"The landmarks of {name} lie at one point or along one line, which fixes no pose. "
            "Spread them over the walls."
        )
    walls = mesh.centers_of(mesh.boundary)
    sizes = magnitudes(mesh.areas_of(mesh.boundary)) ** (1 / (mesh.dim - 1))
    spread = np.linalg.norm(points - points.mean(axis=0), axis=1).max()
    leeways = sizes + 0.2 * min(spread, max(map(np.ptp, walls.T)))
    for number, point in enumerate(points, 1):
        gaps = cdist([point], walls)[0]
        if (gaps > leeways).all():
            raise InputError(
                f"Landmark {number} of {name} is {gaps.min():.3g} from the nearest wall. "
                "Give landmarks on the walls, in the mesh's own units and frame."
            )
    return points
