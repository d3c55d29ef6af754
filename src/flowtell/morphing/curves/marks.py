"""Corresponding places on two closed curves, where no landmarks are given."""

from typing import NamedTuple

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.curves.outline import Loop, arcs_at, edge_arcs, is_slender, stations_at
from flowtell.morphing.pose import Pose
from flowtell.morphing.surface import ClosestPoints

_CORNER, _SAME_WAY = np.radians(30), np.radians(50)
_FARTHER = 3.0


class Curve(NamedTuple):
    """A loop, and the arcs on it that have their likes on another, in order round it."""

    loop: Loop
    marks: Floats

    def places(self, stations: Floats) -> ClosestPoints:
        return self.loop.places(arcs_at(self.loop, self.marks, stations))

    def evenly(self, count: int) -> Floats:
        """The stations of evenly spaced points."""
        arcs = self.marks[0] + np.linspace(0, self.loop.length, count, endpoint=False)
        return stations_at(self.loop, self.marks, arcs)

    @property
    def is_in_order(self) -> bool:
        return bool((np.diff((self.marks - self.marks[0]) % self.loop.length) > 0).all())


Pair = tuple[Curve, Curve]


def corners_of(loop: Loop) -> Ints:
    return np.flatnonzero(abs(loop.turns) > _CORNER)


def by_shape(ours: Loop, theirs: Loop, pose: Pose) -> Pair:
    """Marked at their corners if they have as many, or else where they best lie on each other."""
    our_corners, their_corners = (loop.arcs[corners_of(loop)] for loop in (ours, theirs))
    round_ = not len(our_corners) or len(our_corners) != len(their_corners)
    if round_:
        our_corners, their_corners = (np.arange(64) / 64 * loop.length for loop in (ours, theirs))
    a, b = pose(ours.at(our_corners)) @ [1, 1j], theirs.at(their_corners) @ [1, 1j]
    a, b = a - a.mean(), b - b.mean()
    if round_:
        start = np.angle(np.vdot(a, b)) / (2 * np.pi) * ours.length
        return Curve(ours, np.array([start])), Curve(theirs, np.zeros(1))
    shift = max(range(len(a)), key=lambda shift: np.vdot(np.roll(a, shift), b).real)
    return Curve(ours, np.roll(our_corners, shift)), Curve(theirs, their_corners)


def as_bodies(ours: Loop, theirs: Loop, pose: Pose, stream: Floats) -> Pair:
    """Slender bodies are marked at their edges, and others by their shape."""
    if not is_slender(theirs):
        return by_shape(ours, theirs, pose)
    marks = edge_arcs(ours, stream @ pose.rotation)[0], edge_arcs(theirs, stream)[0]
    return Curve(ours, marks[0]), Curve(theirs, marks[1])


def ends_of(loop: Loop, stretches: list[Ints]) -> Floats:
    """(n, 2) the arcs at which each stretch of faces begins and ends; NaN if it is elsewhere."""
    ends = np.full((len(stretches), 2), np.nan)
    for row, faces in zip(ends, stretches, strict=True):
        inside = np.isin(loop.faces, faces)
        if inside.any():
            before = np.roll(inside, 1)
            row[:] = loop.arcs[[(inside & ~before).argmax(), (before & ~inside).argmax()]]
    return ends


def by_ends(ours: Loop, theirs: Loop, our_ends: Floats, their_ends: Floats) -> Pair:
    """Marked at corresponding arcs, of which two may be one, as where an inlet meets an outlet."""
    _, kept = np.unique(their_ends, return_index=True)
    kept = kept[np.isfinite(their_ends.ravel()[kept])]
    return Curve(ours, our_ends.ravel()[kept]), Curve(theirs, their_ends.ravel()[kept])


def with_corners(pair: Pair, pose: Pose, reach: float) -> Pair:
    """Marked also at the corners that both have: alike, within reach, and in the same order."""
    found = []
    for curve, turn in zip(pair, (complex(*pose.rotation[:, 0]), 1 + 0j), strict=True):
        loop, nodes = curve.loop, corners_of(curve.loop)
        steps = np.diff(loop.points @ [1, 1j]) * turn
        stations = stations_at(*curve, loop.arcs[nodes])
        places = stations * len(curve.marks)
        free = abs(places - places.round()) > 1e-9
        found.append((stations[free], np.column_stack([steps[nodes - 1], steps[nodes]])[free]))
    (ours, our_steps), (theirs, their_steps) = found
    if not (len(ours) and len(theirs)):
        return pair
    count = len(pair[0].marks)
    gaps = abs(arcs_at(*pair[1], ours) - arcs_at(*pair[1], theirs)[:, None])
    gaps[(abs(np.angle(our_steps / their_steps[:, None])) > _SAME_WAY).any(axis=2)] = np.inf
    our_stretch, their_stretch = (ours * count).astype(int), (theirs * count).astype(int)
    gaps[our_stretch != their_stretch[:, None]] = np.inf
    # Where a stretch has as many corners on both, there is less doubt that they correspond.
    as_many = np.bincount(our_stretch, None, count) == np.bincount(their_stretch, None, count)
    gaps[as_many[their_stretch]] /= _FARTHER
    stations = np.tile(np.arange(count) / count, (2, 1))
    for i in np.argsort(gaps.min(axis=1), kind="stable"):
        new = np.array([[ours[gaps[i].argmin()]], [theirs[i]]])
        sides = np.sign(stations - new)
        if gaps[i].min() < reach and (sides[0] * sides[1] > 0).all():
            stations = np.hstack([stations, new])
    first, second = (
        Curve(c.loop, arcs_at(*c, np.sort(own))) for c, own in zip(pair, stations, strict=True)
    )
    return first, second
