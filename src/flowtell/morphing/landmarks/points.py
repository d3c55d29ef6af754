"""Landmarks in 3D, at the middles and rims of a flow's openings and round its bodies."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError, counted
from flowtell.flow.mesh import Mesh
from flowtell.morphing.landmarks.bodies import moments
from flowtell.morphing.landmarks.parts import OPENINGS, Parts
from flowtell.morphing.landmarks.posing import CASE_SAMPLES, place
from flowtell.morphing.landmarks.sketch import Sketch
from flowtell.morphing.pose import Pose

# Standard deviations from the middle of a part to its rim, about.
_REACH = 1.75


class Counterparts:
    """Finds, in any case, the openings and bodies that stand for the reference's."""

    def __init__(self, mesh: Mesh, parts: Parts) -> None:
        self.sketch = Sketch.of_parts(mesh, parts)

    def openings(self, mesh: Mesh, parts: Parts, name: str) -> tuple[Pose, list[Ints]]:
        """The case's pose, and the faces of its openings in the order of the reference's."""
        own = Sketch.of_parts(mesh, parts, CASE_SAMPLES)
        pose, pairing = place(own, self.sketch)
        if pairing is None and self.sketch.span:
            ours, theirs = (
                " and ".join(counted(each.openings.kinds.count(kind), kind) for kind in OPENINGS)
                for each in (own, self.sketch)
            )
            raise InputError(
                f"{name} has {ours} and the reference has {theirs}, which cannot be paired. "
                "Give landmarks, or set `features.morph` to false."
            )
        return pose, [parts.openings[i].faces for i in ([] if pairing is None else pairing)]


def paired_bodies(ours: Floats, theirs: Floats, name: str) -> Ints:
    """The case's body for each of the reference's, by their centres in one frame."""
    if len(ours) != len(theirs):
        raise InputError(
            f"{name} has {counted(len(ours), 'body', 'bodies')} and the reference has "
            f"{len(theirs)}, and a morph can add or remove none. Set `features.morph` to false."
        )
    return (
        linear_sum_assignment(cdist(theirs, ours, "sqeuclidean"))[1]
        if len(ours)
        else np.empty(0, int)
    )


class FoundLandmarks(Counterparts):
    """Corresponding points on any case and the reference.

    Attributes:
        points: The reference's.
    """

    def __init__(self, mesh: Mesh, parts: Parts, name: str, *, with_openings: bool) -> None:
        super().__init__(mesh, parts)
        self._bodies = [moments(mesh, faces) for faces in parts.bodies]
        self._ends = [moments(mesh, part.faces) for part in parts.openings if with_openings]
        if not (self._ends or self._bodies):
            raise InputError(f"{name} has no outlet or body to find landmarks on. Give some.")
        self.points = np.vstack(
            [center + _spokes(spread) for center, spread in self._ends + self._bodies]
        )

    def of(self, mesh: Mesh, parts: Parts, name: str) -> Floats:
        pose, ends = self.openings(mesh, parts, name)
        bodies = [moments(mesh, faces) for faces in parts.bodies] if self._bodies else []
        ours, theirs = (np.reshape([c for c, _ in own], (-1, 3)) for own in (bodies, self._bodies))
        order, points = paired_bodies(pose(ours), theirs, name), []
        for i, (_, spread) in enumerate(self._ends):
            # An opening may face another way than the reference's, at the end of a bend.
            normal = pose.rotation @ mesh.areas_of(ends[i]).sum(axis=0)
            bend = Rotation.align_vectors(self.sketch.openings.rows[i][3:], normal)[0].as_matrix()
            points.append(_stretched(spread, *moments(mesh, ends[i]), bend @ pose.rotation))
        for (_, spread), i in zip(self._bodies, order, strict=True):
            center, own = bodies[i]
            points.append(_stretched(spread, center, own, pose.rotation))
        return np.vstack(points)


def _spokes(spread: Floats) -> Floats:
    """From a part's middle to both ends of each of its principal axes."""
    variances, axes = np.linalg.eigh(spread)
    spokes = _REACH * (axes * np.sqrt(abs(variances))).T
    return np.vstack([spokes, -spokes])


def _stretched(spread: Floats, center: Floats, own: Floats, rotation: Floats) -> Floats:
    """The reference's spokes, by the least stretch that gives its part the spread of the case's."""
    before, after = (
        c + 1e-3 * np.trace(c) * np.eye(3) for c in (spread, rotation @ own @ rotation.T)
    )
    root = _root(before)
    inverse = np.linalg.inv(root)
    return center + _spokes(spread) @ inverse @ _root(root @ after @ root) @ inverse @ rotation


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values) @ vectors.T
