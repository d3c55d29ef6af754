"""Evenly spaced samples of a boundary, with samples of their own for walls that lie close."""

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.surface import in_space


def spread_samples(points: Floats, normals: Floats, spacing: float) -> tuple[Ints, Ints]:
    """Points such that every other has one within `spacing` that faces its way.

    Returns:
        The samples' indices, and for each point the number of its nearest sample.
    """
    along = points[:, np.ptp(points, axis=0).argmax()]
    order = np.argsort(along)
    along = along[order]
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    samples, labels = _spread(
        in_space(points[order]),
        in_space(normals[order]),
        rank,
        np.searchsorted(along, along - spacing),
        np.searchsorted(along, along + spacing, side="right"),
        spacing,
    )
    return order[samples], labels[rank]


@njit(cache=True)
def _spread(
    points: Floats, normals: Floats, visits: Ints, starts: Ints, stops: Ints, spacing: float
) -> tuple[Ints, Ints]:
    """Take each point in turn as a sample unless one covers it; `starts:stops` are its range."""
    labels, gaps = np.full(len(points), -1), np.full(len(points), spacing**2)
    samples, count = np.empty(len(points), np.int64), 0
    for i in visits:
        if labels[i] < 0:
            for j in range(starts[i], stops[i]):
                gap = facing = 0.0
                for d in range(3):
                    gap += (points[i, d] - points[j, d]) ** 2
                    facing += normals[i, d] * normals[j, d]
                if gap < gaps[j] and facing > -0.3:
                    gaps[j], labels[j] = gap, count
            samples[count] = i
            count += 1
    return samples[:count], labels
