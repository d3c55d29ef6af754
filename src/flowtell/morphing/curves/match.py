"""The correspondence in 2D: closed curves, by relative arc length between marks (section 5.4)."""

from typing import Any, NamedTuple

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.morphing.curves import marks as marking
from flowtell.morphing.curves.marks import Curve, Pair
from flowtell.morphing.curves.outline import Loop, find_body, find_loops, stations_at
from flowtell.morphing.deformation import Goal
from flowtell.morphing.landmarks.parts import Parts
from flowtell.morphing.landmarks.points import Counterparts, paired_bodies
from flowtell.morphing.match import SAME_AREA, Marks, Match
from flowtell.morphing.pose import Pose, similar_pose
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.surface import ClosestPoints, Surface, unit

_WALL_MARKERS, _FAR_MARKERS = 768, 256
# The least spacing of control points, over the size.
_FINEST = 0.006
# A far field's tolerance, over the setting times its distance from the body.
_FAR_LEEWAY = 8.0
_FAR_STRIDE, _MAX_FAR_STAGES = 0.15, 30


class Pairing(NamedTuple):
    """A case's walls, each with the reference's; its far field; and its pose, if that is known."""

    walls: list[Pair]
    far_field: Loop | None
    pose: Pose | None


class Outline(NamedTuple):
    """A mesh's boundary.

    Attributes:
        walls: The marked curves, by the numbers of the landmarks that lie on them in turn.
        far_field: The outer boundary, if it has no marks.
        chord_line: (2, 2) the leading and trailing edges, if they are the marks.
    """

    walls: dict[tuple[int, ...], Curve]
    far_field: Loop | None
    chord_line: Floats | None


class _ByLandmarks:
    """Pairs curves by the landmarks on them or, where there are none, by one body's two edges."""

    def __init__(self, mesh: Mesh, landmarks: Floats, name: str) -> None:
        self._outline = outline = _outline(mesh, landmarks, name)
        self.walls = [curve.loop for curve in outline.walls.values()]
        self.far_field = outline.far_field
        points = np.vstack([loop.points for loop in self.walls])
        ends = points if outline.chord_line is None else outline.chord_line
        self.size = float(np.linalg.norm(np.ptp(ends, axis=0)))

    def __call__(self, mesh: Mesh, landmarks: Any, name: str) -> Pairing:
        ours, theirs = _outline(mesh, landmarks, name), self._outline
        if ours.walls.keys() != theirs.walls.keys() or (ours.far_field is None) != (
            theirs.far_field is None
        ):
            raise InputError(
                f"The landmarks of {name} do not lie on the same curves, and in the same order "
                "round them, as the reference's. List them in the same order on both."
            )
        pairs = [(ours.walls[key], curve) for key, curve in theirs.walls.items()]
        if ours.chord_line is None or theirs.chord_line is None:
            return Pairing(pairs, ours.far_field, None)
        return Pairing(pairs, ours.far_field, similar_pose(ours.chord_line, theirs.chord_line))


class _ByParts:
    """Pairs a duct by the ends of its openings and by its corners, and bodies by their places."""

    def __init__(self, mesh: Mesh, parts: Parts, name: str) -> None:
        outer, *self._holes = find_loops(mesh, name)
        self._counterparts, self._stream = Counterparts(mesh, parts), parts.stream
        self._ends = marking.ends_of(outer, [part.faces for part in parts.openings])
        is_far = bool(self._holes) and not np.isfinite(self._ends).any()
        self.walls, self.far_field = [outer] * (not is_far) + self._holes, outer if is_far else None
        points = np.vstack([loop.points for loop in self.walls])
        self.size = 2 * float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())

    def __call__(self, mesh: Mesh, parts: Any, name: str) -> Pairing:
        outer, *holes = find_loops(mesh, name)
        pose, openings = self._counterparts.openings(mesh, parts, name)
        order = paired_bodies(pose(_middles(holes)), _middles(self._holes), name)
        pairs = [
            marking.as_bodies(holes[i], theirs, pose, self._stream)
            for i, theirs in zip(order, self._holes, strict=True)
        ]
        if self.far_field:
            return Pairing(pairs, outer, None)
        theirs = self.walls[0]
        if not np.isfinite(self._ends).any():
            return Pairing([marking.by_shape(outer, theirs, pose)], None, pose)
        duct = marking.by_ends(outer, theirs, marking.ends_of(outer, openings), self._ends)
        if not duct[0].is_in_order:
            raise InputError(
                f"The inlets and outlets of {name} come in another order round it than the "
                "reference's. Check their names, or give landmarks."
            )
        duct = marking.with_corners(duct, pose, 2 * theirs.area / theirs.length)
        return Pairing([duct, *pairs], None, pose)


class CurveMatcher:
    """Matches 2D cases with a reference."""

    def __init__(self, mesh: Mesh, marks: Marks, settings: MorphSettings, name: str) -> None:
        self._points, self._settings = mesh.points, settings
        self._pairing = pairing = (
            _ByParts(mesh, marks, name)
            if isinstance(marks, Parts)
            else _ByLandmarks(mesh, marks, name)
        )
        self.size, loops = pairing.size, [*pairing.walls, *filter(None, [pairing.far_field])]
        # The wall's points are the loops' in a row, each loop ending on a copy of its first.
        self._starts = np.cumsum([0] + [len(loop.points) for loop in loops])
        first = np.delete(np.arange(self._starts[-1]), self._starts[1:] - 1)
        points = np.vstack([loop.points for loop in loops])
        self.wall = Surface(points, np.column_stack([first, first + 1]))
        self._arcs = np.concatenate([loop.arcs for loop in loops])[:, None]

    def match(self, mesh: Mesh, marks: Marks, wall_points: ClosestPoints, name: str) -> Match:
        """Match a case, and find its points that correspond to `wall_points` on `wall`."""
        pairs, far_field, pose = self._pairing(mesh, marks, name)
        markers, targets, normals = self._markers(pairs, _WALL_MARKERS)
        pose = pose or similar_pose(markers.of(mesh.points), targets)

        goals, tolerances = [], np.full(len(targets), self._settings.tolerance * self.size)
        if far := _far_fields(far_field, self._pairing.far_field, pose):
            far_markers, far_targets, far_normals = self._markers([far], _FAR_MARKERS)
            distances = np.linalg.norm(far_targets - targets.mean(axis=0), axis=1)
            loose = _FAR_LEEWAY * self._settings.tolerance * distances
            markers, normals = _joined([markers, far_markers]), np.vstack([normals, far_normals])
            targets, tolerances = np.vstack([targets, far_targets]), np.append(tolerances, loose)
            starts, radius = pose(markers.of(mesh.points)), far[1].loop.length / 2
            goals = self._far_goals(starts, far_targets, normals, radius, distances, loose)
            pairs.append(far)
        radius, whole = self._settings.support * self.size, far_field is None
        goals.append(Goal(targets, normals, radius, _FINEST * self.size, tolerances, whole))
        like = self._corresponding(wall_points, pairs)
        return Match(pose, pose.rotation, markers, goals, like, np.empty(0, int))

    def _far_goals(
        self,
        starts: Floats,
        targets: Floats,
        normals: Floats,
        radius: float,
        distances: Floats,
        tolerances: Floats,
    ) -> list[Goal]:
        """Take the far field, the last of the markers, back to its place with the walls held.

        Each stage is short beside its `distances` from the walls, which it would drag otherwise.
        """
        held = len(starts) - len(targets)
        moves = np.vstack([np.zeros((held, 2)), targets - starts[held:]])
        strides = (np.linalg.norm(moves[held:], axis=1) / distances).max() / _FAR_STRIDE
        finest = min(4 * radius / _FAR_MARKERS, self.size / 8)
        tolerances = np.append(np.full(held, min(tolerances.min(), self.size / 50)), tolerances)
        return [
            Goal(starts + share * moves, normals, radius, finest, tolerances)
            for share in np.linspace(0, 1, min(int(strides), _MAX_FAR_STAGES) + 2)[1:]
        ]

    def _markers(self, pairs: list[Pair], count: int) -> tuple[ClosestPoints, Floats, Floats]:
        """Markers, targets and normals, at stations that depend on the reference alone."""
        markers, targets, tangents = [], [], []
        for ours, theirs in pairs:
            stations = theirs.evenly(count)
            markers.append(ours.places(stations))
            targets.append(theirs.places(stations).of(self._points))
            tangents.append(np.roll(targets[-1], -1, axis=0) - np.roll(targets[-1], 1, axis=0))
        return _joined(markers), np.vstack(targets), unit(np.vstack(tangents)[:, ::-1] * [1, -1])

    def _corresponding(self, wall_points: ClosestPoints, pairs: list[Pair]) -> ClosestPoints:
        like = ClosestPoints(np.zeros_like(wall_points.corners), np.zeros_like(wall_points.weights))
        arcs, first = wall_points.of(self._arcs)[:, 0], wall_points.corners[:, 0]
        for (ours, theirs), start, stop in zip(pairs, self._starts, self._starts[1:], strict=False):
            on_it = np.flatnonzero((first >= start) & (first < stop))
            places = ours.places(stations_at(*theirs, arcs[on_it]))
            if len(on_it) == len(arcs):
                return places
            like.corners[on_it], like.weights[on_it] = places
        return like


def _joined(parts: list[ClosestPoints]) -> ClosestPoints:
    return ClosestPoints(*map(np.vstack, zip(*parts, strict=True)))


def _middles(loops: list[Loop]) -> Floats:
    middles = [loop.at(np.arange(64) / 64 * loop.length).mean(axis=0) for loop in loops]
    return np.reshape(middles, (-1, 2))


def _outline(mesh: Mesh, landmarks: Floats, name: str) -> Outline:
    if not len(landmarks):
        body = find_body(mesh, name)
        chord_line = np.array([body.leading_edge, body.trailing_edge])
        return Outline({(): Curve(body.wall, body.edge_arcs)}, body.far_field, chord_line)
    loops = find_loops(mesh, name)
    gaps, arcs = np.array([[loop.nearest(point) for point in landmarks] for loop in loops]).T
    walls = {}
    for index, loop in enumerate(loops):
        numbers = np.flatnonzero(gaps.argmin(axis=1) == index)
        if len(numbers):
            marks = arcs[numbers, index]
            order = np.argsort((marks - marks[0]) % loop.length, kind="stable")
            walls[tuple(numbers[order].tolist())] = Curve(loop, marks[order])
        elif index:
            x, y = loop.points.mean(axis=0)
            raise InputError(
                f"The body near ({x:.4g}, {y:.4g}) in {name} has no landmark. "
                "Give every body at least one."
            )
    return Outline(walls, None if 0 in gaps.argmin(axis=1) else loops[0], None)


def _far_fields(ours: Loop | None, theirs: Loop | None, pose: Pose) -> Pair | None:
    """The two far fields, marked at like corners, if they are one domain.

    One that has another size or shape is not stretched to fit: that would put the flow at other
    distances from the body than it was solved at.
    """
    if ours is None or theirs is None:
        return None
    ratios = ours.area / theirs.area * np.array([1, pose.scale**2])
    corners = {len(marking.corners_of(loop)) for loop in (ours, theirs)}
    is_alike = abs(np.log(ratios)).min() <= np.log(SAME_AREA) and len(corners) == 1
    return marking.by_shape(ours, theirs, pose) if is_alike else None
