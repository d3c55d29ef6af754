"""The places on the reference among which sensors may be put."""

from fnmatch import fnmatchcase

import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError, quoted
from flowtell.features.preparation import PreparedFlow
from flowtell.flow.boundaries import Boundary
from flowtell.sensors.settings import Box, Placement

# Enough to thin evenly from, and few enough to do that quickly.
_SURPLUS = 20


def candidate_places(reference: PreparedFlow, placement: Placement) -> tuple[Floats, Bools]:
    """Points in the coordinates of the reference's file, and whether each is on a wall.

    They are the centres of the allowed boundaries' faces, and of the cells in the boxes.
    """
    flow, length = reference.flow, reference.frame.length
    parts = _boundaries(flow.boundaries, placement)
    on_walls = [part.centers for part in parts if part.kind == "wall"]
    cells = [flow.mesh.owner[part.faces] for part in parts if part.kind != "wall"]
    for box in placement.boxes:
        cells.append(np.flatnonzero(_within(box, flow.centers * length)))
        if not len(cells[-1]):
            raise InputError(
                f"The box for sensors from {box.low} to {box.high} holds no cell of the reference. "
                "Give its corners in the mesh's own coordinates and unit of length."
            )
    in_stream = flow.centers[np.unique(np.concatenate([np.empty(0, int), *cells]))]
    points = length * np.vstack([*on_walls, in_stream])
    is_on_wall = np.arange(len(points)) < len(points) - len(in_stream)
    for box in placement.keep_out:
        allowed = ~_within(box, points)
        points, is_on_wall = points[allowed], is_on_wall[allowed]
    if len(points) < placement.count:
        raise InputError(
            f"{flow.source} has {len(points)} places for {placement.count} sensors. "
            "Allow more boundaries or larger boxes."
        )
    kept = _spread(points, placement.candidates)
    return points[kept], is_on_wall[kept]


def _boundaries(boundaries: dict[str, Boundary], placement: Placement) -> list[Boundary]:
    if not (placement.boundaries or placement.boxes):
        return [part for part in boundaries.values() if part.kind == "wall"]
    chosen: dict[str, Boundary] = {}
    for pattern in placement.boundaries:
        fitting = [n for n in boundaries if n == pattern or fnmatchcase(n.lower(), pattern.lower())]
        if not fitting:
            raise InputError(
                f"The reference has no boundary {pattern!r} to place sensors on. "
                f"It has {quoted(boundaries, 30) or 'none'}."
            )
        chosen |= {name: boundaries[name] for name in fitting}
    return list(chosen.values())


def _within(box: Box, points: Floats) -> Bools:
    dim = points.shape[1]
    if min(len(box.low), len(box.high)) < dim:
        raise InputError("The cases are 3D, but a box for sensors has no z. Give its corners' z.")
    low, high = np.sort([box.low[:dim], box.high[:dim]], axis=0)
    return ((low <= points) & (points <= high)).all(axis=1)


def _spread(points: Floats, count: int) -> np.ndarray:
    """The rows of at most so many points: each is the farthest from those before it."""
    if len(points) <= count:
        return np.arange(len(points))
    rows = np.random.default_rng(0).permutation(len(points))[: _SURPLUS * count]
    axes, kept, gaps = points[rows].T.copy(), [], np.full(len(rows), np.inf)
    for _ in range(count):
        kept.append(int(gaps.argmax()))
        np.minimum(gaps, ((axes - axes[:, kept[-1:]]) ** 2).sum(axis=0), out=gaps)
    return np.sort(rows[kept])
