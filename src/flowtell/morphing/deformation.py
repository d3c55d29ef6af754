"""The operator T of section 4.2.1: move a mesh's points so that its boundary meets another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.kernels import kernel
from flowtell.flow.topology import group_by
from flowtell.morphing import rbf
from flowtell.morphing.sampling import spread_samples

# A level's support radius, over its controls' spacing and (at most) over the next level's radius.
_CONTROLS_PER_RADIUS, _SHRINKAGE = 4.0, 3.0
# Keeps two controls on walls that nearly touch from pulling space apart between them.
_SMOOTHING = 0.02
_MAX_SLOPE, _MAX_STEPS = 0.5, 6


@dataclass(frozen=True, eq=False)
class Goal:
    """Where markers on a boundary are to go.

    Attributes:
        targets: (n, dim) their destinations.
        normals: (n, dim) the boundary's unit normals there.
        radius: The largest support radius.
        finest: The least spacing of control points.
        tolerances: (n,) the distance from its target at which each marker is left alone.
        polynomial: Whether the whole mesh may move, by the polynomial of equation 3.
    """

    targets: Floats
    normals: Floats
    radius: float
    finest: float
    tolerances: Floats
    polynomial: bool = False


Level = list[rbf.Displacement]


def plan_levels(markers: Floats, goals: list[Goal]) -> list[Level]:
    """The displacements that take markers to their goals, by level of refinement.

    The paper interpolates once, from every boundary node. Here each level interpolates what the
    last one left, with a smaller support and closer control points, and only where that is above
    the tolerance. So a point meets a few dozen controls however fine the boundary is.
    """
    tracked, order, levels = markers.copy(), _neighbourly_order(markers, markers), []
    for goal in goals:
        smallest = min(_CONTROLS_PER_RADIUS * goal.finest, goal.radius)
        count = 1 + int(np.ceil(np.log(goal.radius / smallest) / np.log(_SHRINKAGE)))
        for level, radius in enumerate(np.geomspace(goal.radius, smallest, count)):
            polynomial = goal.polynomial and level == 0
            levels.append(list(_steps(tracked, order, goal, radius, polynomial)))
    return [level for level in levels if level]


def deform(points: Floats, levels: list[Level]) -> Floats:
    """The points after each displacement in turn."""
    if not levels:
        return points
    order = _neighbourly_order(points, np.vstack([level[0].controls for level in levels]))
    return rbf.moved(points, list(chain.from_iterable(levels)), order)


def _steps(
    tracked: Floats, order: Ints, goal: Goal, radius: float, polynomial: bool
) -> Iterator[rbf.Displacement]:
    """One level's displacements, moving `tracked` along.

    A displacement whose slope is under one cannot fold space, so steeper ones go in steps.
    """
    _, patches = spread_samples(goal.targets, goal.normals, radius / _CONTROLS_PER_RADIUS)
    sizes = np.bincount(patches)

    def means(rows: Floats) -> Floats:
        return np.column_stack([np.bincount(patches, row) / sizes for row in rows])

    targets, tolerances = means(goal.targets.T), means(goal.tolerances[None])[:, 0]
    for _ in range(_MAX_STEPS):
        controls = means(tracked.T)
        misses = targets - controls
        # Small misses fade out, where a threshold would make the result jump with the shape.
        misses *= np.clip(2 * np.linalg.norm(misses, axis=1) / tolerances - 1, 0, 1)[:, None]
        active = np.linalg.norm(misses, axis=1) > 0
        if not active.any():
            return
        i, j, distances = rbf.close_pairs(controls, radius)
        kept = active | polynomial
        kept[i[active[j]]] = kept[j[active[i]]] = True
        both, renamed = kept[i] & kept[j], kept.cumsum() - 1
        i, j, distances = pairs = renamed[i[both]], renamed[j[both]], distances[both]
        fit = partial(rbf.fit, controls[kept], misses[kept], radius, pairs, smoothing=_SMOOTHING)
        displacement = fit(polynomial=polynomial)
        # A few controls near one plane leave the polynomial free to turn the mesh inside out.
        if polynomial and np.linalg.norm(displacement.beta[1:], 2) > 1:
            displacement = fit(polynomial=False)
        moves = misses[kept] - _SMOOTHING * displacement.alpha
        changes = moves[i] - moves[j]
        between = np.sqrt(np.einsum("ij,ij->i", changes, changes)) / (distances + 1e-9 * radius)
        # The slope by which a displacement dies away, with room for its overshoot.
        outward = 3 * np.linalg.norm(moves, axis=1).max() / radius
        share = _MAX_SLOPE / max(between.max(initial=outward), _MAX_SLOPE)
        displacement = displacement.scaled(share)
        tracked[:] = rbf.moved(tracked, [displacement], order)
        yield displacement
        if share == 1:
            return


def _neighbourly_order(points: Floats, controls: Floats) -> Ints:
    """The points by the box of a grid that holds them, the boxes being smallest at the controls."""
    dim = points.shape[1]
    side = max(round((len(points) / 32) ** (1 / dim)), 1)
    low, middle, high = np.percentile(controls, [10, 50, 90], axis=0)
    boxes = np.empty(len(points), np.int32)
    _boxes(np.ascontiguousarray(points), middle, (high - low).max() + 1e-300, side, boxes)
    return group_by(boxes, side**dim)[1]


@kernel
def _boxes(points: Floats, middle: Floats, size: float, side: int, boxes: Ints) -> None:
    for p in range(len(points)):
        box = np.int64(0)
        for d in range(points.shape[1]):
            along = points[p, d] - middle[d]
            box = box * side + np.int64(0.4999 * side * (1 + along / (size + abs(along))))
        boxes[p] = box
