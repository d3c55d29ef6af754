"""The closed curves that bound a 2D mesh, and the edges of the body among them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.morphing.surface import ClosestPoints

# A wall bends like a trailing edge where its radius is under this share of the chord.
_EDGE_RADIUS = 0.04
# Ratios of a body's principal variances.
_ROUND, _SLENDER = 1.1, 6.0


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed curve of boundary faces, anticlockwise. An arc is a length along it, of any lap.

    Attributes:
        faces: (n,) mesh faces.
        nodes: (n + 1,) mesh points; face i joins nodes i and i + 1, and the last is the first.
        points: (n + 1, 2) their positions.
    """

    faces: Ints
    nodes: Ints
    points: Floats

    @cached_property
    def arcs(self) -> Floats:
        """(n + 1,) the arc of each node."""
        return np.append(0.0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum())

    @property
    def length(self) -> float:
        return float(self.arcs[-1])

    @cached_property
    def area(self) -> float:
        x, y = (self.points - self.points[0]).T
        return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2

    @cached_property
    def turns(self) -> Floats:
        """(n,) the angle by which the curve turns left at each node."""
        steps = np.diff(self.points @ [1, 1j])
        return np.angle(steps / np.roll(steps, 1))

    def in_first_lap(self, arcs: Floats) -> Floats:
        """As `arcs % length`, which takes several times as long."""
        return arcs - self.length * np.floor(arcs / self.length)

    def at(self, arcs: Floats) -> Floats:
        """The positions at some arcs."""
        arcs = self.in_first_lap(arcs)
        return np.stack([np.interp(arcs, self.arcs, column) for column in self.points.T], axis=-1)

    def places(self, arcs: Floats) -> ClosestPoints:
        """Some arcs, as places between the mesh's points."""
        index = np.interp(self.in_first_lap(arcs), self.arcs, np.arange(len(self.arcs)))
        face = np.minimum(index.astype(np.int32), len(self.faces) - 1)
        corners = np.column_stack([self.nodes[:-1], self.nodes[1:]]).take(face, axis=0)
        index -= face
        return ClosestPoints(corners, np.column_stack([1 - index, index]))

    def nearest(self, point: Floats) -> tuple[float, float]:
        """A point's distance from the curve, and the arc at which it is least."""
        ends = (self.points - point) @ [1, 1j]
        steps = np.diff(ends)
        shares = np.clip(-(ends[:-1] / steps).real, 0, 1)
        gaps = abs(ends[:-1] + shares * steps)
        face = gaps.argmin()
        return gaps[face], self.arcs[face] + shares[face] * abs(steps[face])


@dataclass(frozen=True, eq=False)
class Body:
    """A body in a far field.

    Attributes:
        faces: The wall's mesh faces, in the order of their stations.
        stations: The position of each face's centre: 0 at the trailing edge, then by relative arc
            length along the upper side to 0.5 at the leading edge, and back along the lower to 1.
            The upper side is on top when the leading edge is on the left.
        leading_edge: (2,) the point of the wall farthest from the trailing edge.
        trailing_edge: (2,) the sharp end, or the middle of a blunt one.
        wall: The body's outline.
        edge_arcs: The arcs of the trailing and the leading edge on it.
        far_field: The mesh's outer boundary.
    """

    faces: Ints
    stations: Floats
    leading_edge: Floats
    trailing_edge: Floats
    wall: Loop
    edge_arcs: Floats
    far_field: Loop

    @property
    def chord(self) -> float:
        return float(np.linalg.norm(self.trailing_edge - self.leading_edge))


def find_body(mesh: Mesh, name: str = "the mesh") -> Body:
    """The one body inside a 2D mesh, from the geometry alone."""
    if mesh.dim != 2:
        raise InputError(f"{name} is 3D, and only a 2D body has edges to find. Give landmarks.")
    far_field, *holes = find_loops(mesh, name)
    if len(holes) != 1:
        raise InputError(
            f"{name} has {len(holes) or 'no'} bodies inside its outer boundary, and the leading "
            "and trailing edges are found on exactly one. Give landmarks to match other shapes."
        )
    wall = holes[0]
    arcs, (trailing_edge, leading_edge) = edge_arcs(wall, np.array([1.0, 0.0]))
    stations = stations_at(wall, arcs, (wall.arcs[:-1] + wall.arcs[1:]) / 2)
    order = np.argsort(stations)
    return Body(
        wall.faces[order], stations[order], leading_edge, trailing_edge, wall, arcs, far_field
    )


def has_chord(mesh: Mesh) -> bool:
    """Whether the mesh is 2D round one body, whose shape tells its tail from its nose."""
    with suppress(InputError):
        holes = find_loops(mesh)[1:] if mesh.dim == 2 else []
        return len(holes) == 1 and _long_axis(holes[0]).is_to_tail
    return False


def is_slender(wall: Loop) -> bool:
    return _long_axis(wall).elongation > _SLENDER


def edge_arcs(wall: Loop, stream: Floats) -> tuple[Floats, Floats]:
    """The arcs of a body's trailing and leading edge, and their positions.

    Where its shape cannot say which end is which, the stream's direction does.
    """
    axis, elongation, is_to_tail = _long_axis(wall)
    if not is_to_tail:
        axis = stream if elongation < _ROUND else axis * np.copysign(1, axis @ stream)
    trailing = _trailing_arc(wall, axis)
    trailing_edge = wall.at(np.array(trailing))
    leading, leading_edge = _farthest(wall, trailing_edge)
    return np.array([trailing, leading]), np.array([trailing_edge, leading_edge])


def stations_at(loop: Loop, marks: Floats, arcs: Floats) -> Floats:
    """Arcs as stations from 0 to 1, which give each stretch between two marks an equal share."""
    knots = _knots(loop, marks)
    return np.interp(loop.in_first_lap(arcs - marks[0]), knots, np.linspace(0, 1, len(knots)))


def arcs_at(loop: Loop, marks: Floats, stations: Floats) -> Floats:
    """The inverse of `stations_at`."""
    knots = _knots(loop, marks)
    return marks[0] + np.interp(stations, np.linspace(0, 1, len(knots)), knots)


def _knots(loop: Loop, marks: Floats) -> Floats:
    return np.append((marks - marks[0]) % loop.length, loop.length)


def find_loops(mesh: Mesh, name: str = "the mesh") -> list[Loop]:
    """The outer boundary, then the holes from the largest down.

    Faces that lie back to back, as along the unjoined wake cut of a C-grid, bound nothing.
    """
    ends = mesh.face_points.reshape(-1, 2)[mesh.boundary]
    _, places = np.unique(mesh.points[ends.ravel()] @ [1, 1j], return_inverse=True)
    start, stop = places.reshape(-1, 2).T
    kept = ~np.isin(start * len(places) + stop, stop * len(places) + start)
    faces, ends = mesh.boundary[kept], ends[kept]
    following = np.empty(len(faces), int)
    following[np.argsort(stop[kept], kind="stable")] = np.argsort(start[kept], kind="stable")

    outer, holes = [], []
    for cycle in _cycles(following.tolist()):
        nodes = ends[[*cycle, cycle[0]], 0]
        loop = Loop(faces[cycle], nodes, mesh.points[nodes])
        if loop.area > 1e-7 * loop.length**2:
            outer.append(loop)
        elif loop.area < -1e-7 * loop.length**2:
            holes.append(Loop(loop.faces[::-1], nodes[::-1], loop.points[::-1]))
    if len(outer) != 1:
        raise InputError(
            f"{name} is in {len(outer)} separate pieces, and only a connected mesh can be morphed. "
            "Merge its blocks, or export the fluid's zone alone."
        )
    return outer + sorted(holes, key=lambda hole: -hole.area)


def _cycles(following: list[int]) -> list[list[int]]:
    """The cycles of a permutation, which is used up."""
    cycles = []
    for item in range(len(following)):
        cycle = []
        while following[item] >= 0:
            cycle.append(item)
            following[item], item = -1, following[item]
        if cycle:
            cycles.append(cycle)
    return cycles


def _trailing_arc(wall: Loop, downstream: Floats) -> float:
    """Midway between where the tail's sharp turning starts and ends.

    That is the tip of a sharp edge, and the middle of a blunt, cut or rounded one.
    """
    along = (wall.points[:-1] - wall.points[0]) @ downstream
    chord, tip = np.ptp(along), wall.arcs[along.argmax()]
    lengths = np.diff(wall.arcs)
    excess = wall.turns - (lengths + np.roll(lengths, 1)) / (2 * _EDGE_RADIUS * chord)
    sharp = np.flatnonzero((excess > 0) & (along > along.max() - chord / 4))
    if not len(sharp):
        return float(tip)
    from_tip = (wall.arcs[sharp] - tip + wall.length / 2) % wall.length - wall.length / 2
    order = np.argsort(from_tip)
    turned = excess[sharp[order]].cumsum()
    first_and_last = order[np.searchsorted(turned, turned[-1] * np.array([0.1, 0.9]))]
    return float(tip + from_tip[first_and_last].mean())


class _Axis(NamedTuple):
    direction: Floats
    elongation: float
    is_to_tail: bool


def _long_axis(wall: Loop) -> _Axis:
    """Towards the body's thinner end, if it has one; and the ratio of its principal variances."""
    points = wall.at(np.linspace(0, wall.length, 512, endpoint=False))
    points -= points.mean(axis=0)
    spreads, axes = np.linalg.eigh(points.T @ points)
    axis, elongation = axes[:, 1], spreads[1] / spreads[0]
    along, across = points @ axis, points @ [-axis[1], axis[0]]
    end = 0.15 * np.ptp(along)
    front, rear = (
        abs(np.trapezoid(np.append(across, across[0]), np.append(clipped, clipped[0])))
        for clipped in (np.minimum(along, along.min() + end), np.maximum(along, along.max() - end))
    )
    is_to_tail = elongation >= _ROUND and max(front, rear) > 1.05 * min(front, rear)
    return _Axis(-axis if rear > front else axis, elongation, bool(is_to_tail))


def _farthest(wall: Loop, origin: Floats) -> tuple[float, Floats]:
    """The arc and position farthest from a point, on the parabola through the three best nodes.

    Taking the best node would make the chord line jump as the shape changes.
    """
    distances = np.linalg.norm(wall.points[:-1] - origin, axis=1)
    best = int(distances.argmax())
    three = np.arange(best - 1, best + 2) % len(distances)
    before, after = np.diff(wall.arcs)[three[:2]]
    powers = np.vander([-before, 0.0, after])
    parabolas = np.linalg.solve(powers, np.column_stack([distances[three], wall.points[three]]))
    peak = -parabolas[1, 0] / (2 * parabolas[0, 0]) if wall.turns[best] < 1 else 0.0
    return float(wall.arcs[best] + peak), np.array([peak**2, peak, 1.0]) @ parabolas[:, 1:]
