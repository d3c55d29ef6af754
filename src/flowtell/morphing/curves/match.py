"""The correspondence in 2D: closed curves, by relative arc length between marks (section 5.4)."""

from typing import NamedTuple

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.morphing.curves.outline import Loop, arcs_at, find_body, find_loops, stations_at
from flowtell.morphing.deformation import Goal
from flowtell.morphing.match import Match
from flowtell.morphing.pose import Pose, similar_pose
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.surface import ClosestPoints, Surface, unit

_WALL_MARKERS, _FAR_MARKERS = 768, 256
# The least spacing of control points, over the size.
_FINEST = 0.006
_CORNER = np.radians(30)
_SAME_AREA = 1.2
# A far field's tolerance, over the setting times its distance from the body.
_FAR_LEEWAY = 8.0
_FAR_STRIDE, _MAX_FAR_STAGES = 0.15, 30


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


class CurveMatcher:
    """Matches 2D cases with a reference: by a body's two edges, or else by landmarks."""

    def __init__(self, mesh: Mesh, landmarks: Floats, settings: MorphSettings, name: str) -> None:
        self._points, self._settings = mesh.points, settings
        self._outline = outline = _outline(mesh, landmarks, name)
        self._loops = [curve.loop for curve in outline.walls.values()]
        walls = np.vstack([loop.points for loop in self._loops])
        ends = walls if outline.chord_line is None else outline.chord_line
        self.size = float(np.linalg.norm(np.ptp(ends, axis=0)))
        if outline.far_field:
            self._loops.append(outline.far_field)
        # The wall's points are the loops' in a row, each loop ending on a copy of its first.
        self._starts = np.cumsum([0] + [len(loop.points) for loop in self._loops])
        first = np.delete(np.arange(self._starts[-1]), self._starts[1:] - 1)
        points = np.vstack([loop.points for loop in self._loops])
        self.wall = Surface(points, np.column_stack([first, first + 1]))
        self._arcs = np.concatenate([loop.arcs for loop in self._loops])[:, None]

    def match(self, mesh: Mesh, landmarks: Floats, wall_points: ClosestPoints, name: str) -> Match:
        """Match a case, and find its points that correspond to `wall_points` on `wall`."""
        ours, theirs = _outline(mesh, landmarks, name), self._outline
        if ours.walls.keys() != theirs.walls.keys() or (ours.far_field is None) != (
            theirs.far_field is None
        ):
            raise InputError(
                f"The landmarks of {name} do not lie on the same curves, and in the same order "
                "round them, as the reference's. List them in the same order on both."
            )
        pairs = [(ours.walls[key], curve) for key, curve in theirs.walls.items()]
        markers, targets, normals = self._markers(pairs, _WALL_MARKERS)
        if ours.chord_line is None or theirs.chord_line is None:
            pose = similar_pose(markers.of(mesh.points), targets)
        else:
            pose = similar_pose(ours.chord_line, theirs.chord_line)

        goals, tolerances = [], np.full(len(targets), self._settings.tolerance * self.size)
        if far := _far_fields(ours.far_field, theirs.far_field, pose):
            far_markers, far_targets, far_normals = self._markers([far], _FAR_MARKERS)
            distances = np.linalg.norm(far_targets - targets.mean(axis=0), axis=1)
            loose = _FAR_LEEWAY * self._settings.tolerance * distances
            markers, normals = _joined([markers, far_markers]), np.vstack([normals, far_normals])
            targets, tolerances = np.vstack([targets, far_targets]), np.append(tolerances, loose)
            starts, radius = pose(markers.of(mesh.points)), far[1].loop.length / 2
            goals = self._far_goals(starts, far_targets, normals, radius, distances, loose)
            pairs.append(far)
        radius, whole = self._settings.support * self.size, theirs.far_field is None
        goals.append(Goal(targets, normals, radius, _FINEST * self.size, tolerances, whole))
        return Match(
            pose, markers, goals, self._corresponding(wall_points, pairs), np.empty(0, int)
        )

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

    def _markers(
        self, pairs: list[tuple[Curve, Curve]], count: int
    ) -> tuple[ClosestPoints, Floats, Floats]:
        """Markers, targets and normals, at stations that depend on the reference alone."""
        markers, targets, tangents = [], [], []
        for ours, theirs in pairs:
            stations = theirs.evenly(count)
            markers.append(ours.places(stations))
            targets.append(theirs.places(stations).of(self._points))
            tangents.append(np.roll(targets[-1], -1, axis=0) - np.roll(targets[-1], 1, axis=0))
        return _joined(markers), np.vstack(targets), unit(np.vstack(tangents)[:, ::-1] * [1, -1])

    def _corresponding(
        self, wall_points: ClosestPoints, pairs: list[tuple[Curve, Curve]]
    ) -> ClosestPoints:
        like = ClosestPoints(np.zeros_like(wall_points.corners), np.zeros_like(wall_points.weights))
        arcs, first = wall_points.of(self._arcs)[:, 0], wall_points.corners[:, 0]
        for (ours, theirs), start, stop in zip(pairs, self._starts, self._starts[1:], strict=False):
            on_it = np.flatnonzero((first >= start) & (first < stop))
            like.corners[on_it], like.weights[on_it] = ours.places(
                stations_at(*theirs, arcs[on_it])
            )
        return like


def _joined(parts: list[ClosestPoints]) -> ClosestPoints:
    return ClosestPoints(*map(np.vstack, zip(*parts, strict=True)))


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


def _far_fields(ours: Loop | None, theirs: Loop | None, pose: Pose) -> tuple[Curve, Curve] | None:
    """The two far fields, marked at like corners, if they are one domain.

    One that has another size or shape is not stretched to fit: that would put the flow at other
    distances from the body than it was solved at.
    """
    if ours is None or theirs is None:
        return None
    ratios = ours.area / theirs.area * np.array([1, pose.scale**2])
    our_corners, their_corners = (
        loop.arcs[:-1][abs(loop.turns) > _CORNER] for loop in (ours, theirs)
    )
    if abs(np.log(ratios)).min() > np.log(_SAME_AREA) or len(our_corners) != len(their_corners):
        return None
    round_ = not len(our_corners)
    if round_:
        our_corners, their_corners = (np.arange(64) / 64 * loop.length for loop in (ours, theirs))
    a, b = pose(ours.at(our_corners)) @ [1, 1j], theirs.at(their_corners) @ [1, 1j]
    a, b = a - a.mean(), b - b.mean()
    if round_:
        start = np.angle(np.vdot(a, b)) / (2 * np.pi) * ours.length
        return Curve(ours, np.array([start])), Curve(theirs, np.zeros(1))
    shift = max(range(len(a)), key=lambda shift: np.vdot(np.roll(a, shift), b).real)
    return Curve(ours, np.roll(our_corners, shift)), Curve(theirs, their_corners)
