"""Evenly spaced samples of a boundary, with samples of their own for walls that lie close."""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.kernels import kernel
from flowtell.flow.topology import group_by
from flowtell.morphing.surface import in_space

_MOST_BOXES = 64


def spread_samples(points: Floats, normals: Floats, spacing: float) -> tuple[Ints, Ints]:
    """Points such that every other has one within `spacing` that faces its way.

    Returns:
        The samples' indices, and for each point the number of its nearest sample.
    """
    # Points are sorted into boxes no narrower than the spacing, with empty ones all round.
    points, normals = in_space(points), in_space(normals)
    columns = [column - column.min() for column in points.T]
    lengths = [column.max() for column in columns]
    side = max(spacing, max(lengths) / _MOST_BOXES)
    keys, strides = np.zeros(len(points), np.int32), [1]
    for axis in np.argsort(lengths)[::-1]:
        keys += ((columns[axis] / side).astype(np.int32) + 1) * strides[-1]
        strides.append(strides[-1] * (int(lengths[axis] / side) + 3))
    offsets, order = group_by(keys, strides[-1])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    rows = np.add.outer([-strides[1], 0, strides[1]], [-strides[2], 0, strides[2]]).ravel()
    labels, gaps = np.full(len(points), -1), np.full(len(points), spacing**2)
    samples, lists = np.empty(len(points), int), (rank, keys, rows, offsets)
    count = _spread(points.take(order, 0), normals.take(order, 0), *lists, samples, labels, gaps)
    return samples[:count], labels[rank]


@kernel
def _spread(
    points: Floats,
    normals: Floats,
    visits: Ints,
    keys: Ints,
    rows: Ints,
    offsets: Ints,
    samples: Ints,
    labels: Ints,
    gaps: Floats,
) -> int:
    """Take each point in turn as a sample unless one covers it, and count the samples."""
    count = 0
    for visit in range(len(visits)):
        i = visits[visit]
        if labels[i] < 0:
            for row in range(len(rows)):
                box = keys[visit] + rows[row]
                for j in range(offsets[box - 1], offsets[box + 2]):
                    gap = facing = 0.0
                    for d in range(3):
                        apart = points[i, d] - points[j, d]
                        gap, facing = gap + apart * apart, facing + normals[i, d] * normals[j, d]
                    if gap < gaps[j] and facing > -0.3:
                        gaps[j], labels[j] = gap, count
            samples[count] = visit
            count += 1
    return count
