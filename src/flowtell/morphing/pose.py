"""The rotation, shift and scale that best lay one set of points on another."""

from typing import NamedTuple

import numpy as np

from flowtell.base.arrays import Floats


class Pose(NamedTuple):
    """The map `x -> scale * rotation @ x + shift`."""

    rotation: Floats
    shift: Floats
    scale: float

    def __call__(self, points: Floats) -> Floats:
        moved = points @ np.ascontiguousarray(self.scale * self.rotation.T)
        # By columns, since NumPy adds rows of two or three numbers slowly.
        for axis, shift in enumerate(self.shift):
            moved[..., axis] += shift
        return moved


def best_rotation(fit: Floats) -> Floats:
    """Kabsch's solution, given `targets.T @ vectors`. It never reflects, so left stays left."""
    left, _, right = np.linalg.svd(fit)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def rigid_pose(points: Floats, target_points: Floats) -> tuple[Floats, Floats]:
    """The (rotation, shift) that bring `points @ rotation.T + shift` nearest to the targets."""
    points, target_points = np.asarray(points, float), np.asarray(target_points, float)
    center, target_center = points.mean(axis=0), target_points.mean(axis=0)
    rotation = best_rotation((target_points - target_center).T @ (points - center))
    return rotation, target_center - rotation @ center


def similar_pose(points: Floats, target_points: Floats) -> Pose:
    """The rigid pose, with the scale that gives both sets the same spread."""
    rotation, _ = rigid_pose(points, target_points)
    scale = float(np.sqrt(target_points.var(axis=0).sum() / points.var(axis=0).sum()))
    shift = target_points.mean(axis=0) - scale * rotation @ points.mean(axis=0)
    return Pose(rotation, shift, scale)
