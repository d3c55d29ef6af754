"""Laying a case on a reference by its boundary alone, and telling which opening is which."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.flow import Flow
from flowtell.morphing.landmarks.parts import OPENINGS, Parts
from flowtell.morphing.landmarks.sketch import Sketch
from flowtell.morphing.pose import Pose, best_rotation

CASE_SAMPLES = 2000
# More openings than this are taken together, by kind.
_MOST_OPENINGS, _MOST_PAIRINGS = 16, 12
# The length of a unit normal, beside positions in units of their spread.
_FACING = 0.5
# Anchors that spread less than this across their main direction leave the roll about it open.
_IN_LINE = 0.03
_ROLLS, _ROUNDS = 12, 4
# A case that is turned less than this stays so, unless another way fits better by this misfit.
_UPRIGHT, _CLEARLY = np.radians(10), 0.02
# Anchors that fit worse than this are helped by the walls, which then count as so many of them.
_EXACT, _WALLS_WEIGHT = 0.02, 20.0
_APART = 1e3


class Placement(NamedTuple):
    """A pose, and the case's opening for each of the reference's if they can be paired."""

    pose: Pose
    pairing: Ints | None


class Anchors(NamedTuple):
    """The few points and directions that fix a pose. The points are about `origin`, over `size`."""

    points: Floats
    directions: Floats
    labels: np.ndarray
    origin: Floats
    size: float

    @classmethod
    def of(cls, sketch: Sketch, other: Sketch) -> Anchors:
        """The openings, one by one or else kind by kind; or the bodies and their heading."""
        if not (sketch.span and other.span):
            heading, center = np.array([sketch.heading]), np.array(sketch.center)
            return cls(0 * heading, heading, np.array([""]), center, sketch.size)
        (points, normals), labels = sketch.openings.arrays, np.array(sketch.openings.kinds)
        if _can_pair(sketch, other):
            own, others = (
                sketch.openings.labels(other.openings),
                other.openings.labels(sketch.openings),
            )
            labels = own if sorted(own) == sorted(others) else labels
        else:
            means = np.array([(labels == kind) / (labels == kind).sum() for kind in OPENINGS])
            points, normals, labels = means @ points, means @ normals, np.array(OPENINGS)
        origin = points.mean(axis=0)
        return cls((points - origin) / sketch.span, normals, labels, origin, sketch.span)

    @property
    def vectors(self) -> Floats:
        """(n, 2, dim)."""
        return np.stack([self.points, _FACING * self.directions], axis=1)


def pose_onto(flow: Flow, reference: Sketch, scale: float | None = None) -> Pose:
    """What lays a flow on the reference, at this scale or else at the reference's size."""
    if reference.by_chord:
        return place(Sketch.of_chord(flow), reference, scale).pose
    return place(Sketch.of_parts(flow.mesh, Parts.of(flow), CASE_SAMPLES), reference, scale).pose


def place(case: Sketch, reference: Sketch, scale: float | None = None) -> Placement:
    """Of all the ways to lay the anchors on the reference's, that in which the walls fit best.

    A symmetric domain fits in several ways. If one of them leaves the case as it stands, that is
    taken, so that a rib on the ceiling is not turned into one on the floor.
    """
    ours, theirs = Anchors.of(case, reference), Anchors.of(reference, case)
    pairings = _pairings(ours, theirs)
    if case.samples.rows and reference.samples.rows:
        overlay = _Overlay(case, reference, ours, theirs)
        ways = [way for pairing in pairings for way in overlay.ways(pairing)]
        least = min(way.domain_misfit for way in ways)
        upright = [
            way
            for way in ways
            if _angle(way.rotation) < _UPRIGHT and way.domain_misfit < least + _CLEARLY
        ]
        rotation, pairing, *_ = min(upright or ways, key=lambda w: w.domain_misfit + w.body_misfit)
    else:
        rotation, pairing = (
            best_rotation(_fit(theirs.vectors, ours.vectors[pairings[0]])),
            pairings[0],
        )
    scale = scale or theirs.size / ours.size
    pose = Pose(rotation, theirs.origin - scale * rotation @ ours.origin, scale)
    return Placement(pose, np.array(pairing) if _can_pair(case, reference) else None)


def _fit(targets: Floats, vectors: Floats) -> Floats:
    return np.einsum("nki,nkj->ij", targets, vectors)


def _can_pair(case: Sketch, reference: Sketch) -> bool:
    kinds = case.openings.kinds
    return 0 < len(kinds) <= _MOST_OPENINGS and Counter(kinds) == Counter(reference.openings.kinds)


def _pairings(ours: Anchors, theirs: Anchors) -> list[list[int]]:
    """Three anchors are paired in every way, and the rest by the pose that those give."""
    unlike = theirs.labels[:, None] != ours.labels
    base = [int(unlike.sum(axis=1).argmax())]
    while len(base) < min(3, len(unlike)):
        gaps = cdist(theirs.points, theirs.points[base]).min(axis=1)
        gaps[base] = -1
        base.append(int(gaps.argmax()))
    misfits, rows = {}, np.arange(len(unlike))
    for picks in map(list, product(*(np.flatnonzero(~unlike[i]) for i in base))):
        if len(set(picks)) == len(base):
            turned = ours.vectors @ best_rotation(_fit(theirs.vectors[base], ours.vectors[picks])).T
            costs = ((theirs.vectors[:, None] - turned) ** 2).sum(axis=(2, 3)) + _APART * unlike
            costs[base, picks] -= _APART
            pairing = linear_sum_assignment(costs)[1]
            misfits[tuple(pairing.tolist())] = costs[rows, pairing].sum()
    return [list(pairing) for pairing in sorted(misfits, key=misfits.__getitem__)[:_MOST_PAIRINGS]]


def _is_in_line(fit: Floats) -> bool:
    spreads = np.linalg.svd(fit, compute_uv=False)
    return len(fit) == 3 and bool(spreads[1] < _IN_LINE * spreads[0])


def _angle(rotation: Floats) -> float:
    return float(np.arccos(np.clip((np.trace(rotation) - len(rotation)) / 2 + 1, -1, 1)))


class _Way(NamedTuple):
    rotation: Floats
    pairing: list[int]
    domain_misfit: float
    body_misfit: float


class _Overlay:
    """The reference's samples, to be laid on the case's. Bodies are measured by their own size."""

    def __init__(self, case: Sketch, reference: Sketch, ours: Anchors, theirs: Anchors) -> None:
        labels = [case.samples.labels(reference.samples), reference.samples.labels(case.samples)]
        numbers = _APART * np.unique(np.concatenate(labels), return_inverse=True)[1]
        self._case, self._reference = _vectors(case, ours), _vectors(reference, theirs)
        own, self._numbers = np.split(numbers, [len(self._case)])
        self._tree = KDTree(np.column_stack([self._case.reshape(len(own), -1), own]))
        self._on_body = np.array(reference.samples.kinds) == "body"
        self._anchors = ours.vectors, theirs.vectors

    def ways(self, pairing: list[int]) -> Iterator[_Way]:
        """Each with the mean gaps that it leaves. Bodies stand for a domain that has no walls."""
        ours, theirs = self._anchors[0][pairing], self._anchors[1]

        def missed(rotation: Floats) -> float:
            return np.linalg.norm(ours @ rotation.T - theirs, axis=(1, 2)).mean()

        fit = _fit(theirs, ours)
        for rotation in self._rolls(fit) if _is_in_line(fit) else [best_rotation(fit)]:
            turn = self._with_walls(rotation, fit) if missed(rotation) > _EXACT else rotation
            gaps = np.minimum(self._nearest(turn)[0], 1.0)
            means = [gaps[own].mean() for own in (~self._on_body, self._on_body) if own.any()]
            yield _Way(turn, pairing, means[0] + missed(turn), means[-1])

    def _with_walls(self, rotation: Floats, fit: Floats) -> Floats:
        outer = ~self._on_body
        for _ in range(_ROUNDS):
            walls = _fit(self._reference[outer], self._case[self._nearest(rotation)[1][outer]])
            rotation = best_rotation(fit + _WALLS_WEIGHT / max(outer.sum(), 1) * walls)
        return rotation

    def _rolls(self, fit: Floats) -> Iterator[Floats]:
        """The rotations that fit anchors which are in line."""
        left, _, right = np.linalg.svd(fit)
        axis, spokes = left[:, 0], (self._case[:, 0], self._reference[:, 0])
        least = Rotation.align_vectors(axis, right[0])[0].as_matrix()
        if _angle(least) < _UPRIGHT:
            yield self._rolled_to_fit(least, axis)
        # The rolls are counted from the case's own samples, so that they turn with it.
        start = _angles_about(spokes[0][:1] @ least.T, spokes[1][:1], axis)[0]
        for roll in np.angle(start) + 2 * np.pi * np.arange(_ROLLS) / _ROLLS:
            yield self._rolled_to_fit(Rotation.from_rotvec(roll * axis).as_matrix() @ least, axis)

    def _rolled_to_fit(self, rotation: Floats, axis: Floats) -> Floats:
        """By the median angle between the walls' normals, which lays flat sides on exactly."""
        for _ in range(_ROUNDS):
            normals = self._case[self._nearest(rotation)[1], 1] @ rotation.T
            rolls = _angles_about(normals, self._reference[:, 1], axis)
            roll = np.quantile(
                np.angle(rolls), 0.5, weights=abs(rolls) + 1e-12, method="inverted_cdf"
            )
            rotation = Rotation.from_rotvec(roll * axis).as_matrix() @ rotation
        return rotation

    def _nearest(self, rotation: Floats) -> tuple[Floats, Ints]:
        turned = (self._reference @ rotation).reshape(len(self._numbers), -1)
        return self._tree.query(np.column_stack([turned, self._numbers]))


def _vectors(sketch: Sketch, anchors: Anchors) -> Floats:
    """(n, 2, dim): each sample's position and normal."""
    samples = sketch.samples
    points, normals = samples.arrays
    on_body = (np.array(samples.kinds) == "body")[:, None]
    places = np.where(
        on_body,
        (points - sketch.center) / (sketch.size / 2),
        (points - anchors.origin) / anchors.size,
    )
    return np.stack([places, _FACING * normals], axis=1)


def _angles_about(vectors: Floats, targets: Floats, axis: Floats) -> np.ndarray:
    """Complex numbers whose arguments are the angles about the axis from vectors to targets."""
    across = np.einsum("ij,ij->i", vectors, targets) - (vectors @ axis) * (targets @ axis)
    return across + 1j * np.cross(vectors, targets) @ axis
