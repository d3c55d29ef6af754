"""A tree of nested balls around labelled points, built by k-means.

A node's children fill a page. They are its last axis, so that one pass of vector instructions
measures a point's distance to them all.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.topology import counting_sort

WIDTH = 32
LAST = np.int32(2**31 - 1)
_SAMPLE = 8 * WIDTH
_GOLDEN = (5.0**0.5 - 1.0) / 2.0
kernel = njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})


class Tree(NamedTuple):
    """Pages of balls, the root first. A slot that is not in use lies at infinity.

    Attributes:
        centers: (n_pages, n_columns, WIDTH) the mean of each ball's points.
        radii: (n_pages, WIDTH) their greatest distance from it, and `spreads` their mean squared.
        labels: (n_pages, WIDTH) the label of one of them, and `pure` whether all have it.
        children: (n_pages, WIDTH) the page that divides them, if the ball has a radius.
    """

    centers: Floats
    radii: Floats
    spreads: Floats
    labels: Ints
    pure: Bools
    children: Ints


def build_tree(points: Floats, labels: Ints) -> Tree:
    """Divide float32 points until each ball holds one. They and their labels are reordered."""
    starts, stops, levels = np.zeros(1, np.int32), np.array([len(points)], np.int32), []
    while len(starts):
        levels.append(bounds := _divide(points, labels, starts, stops))
        divided = np.diff(bounds) > 1
        starts, stops = bounds[:, :-1][divided], bounds[:, 1:][divided]
    bounds = np.concatenate(levels)
    levels.clear()
    children = (np.diff(bounds) > 1).cumsum(dtype=np.int32).reshape(-1, WIDTH)
    return Tree._make([*_describe(points, labels, bounds), children])


@njit(inline="always")
def ranked(distance: np.float32, slot: int) -> np.int32:
    """A key that orders slots by distance, and whose remainder by WIDTH is the slot.

    Floats that are not negative are ordered as their bits are, and the least integer is found
    with vector instructions where the position of the least float is not.
    """
    return np.int32(np.float32(distance).view(np.int32) & np.int32(-WIDTH) | np.int32(slot))


@kernel
def _divide(points: Floats, labels: Ints, starts: Ints, stops: Ints) -> Ints:
    """Reorder each run of points into compact groups, and give their (n_runs, WIDTH + 1) bounds."""
    bounds = np.empty((len(starts), WIDTH + 1), np.int32)
    for run in range(len(starts)):
        start, n = starts[run], stops[run] - starts[run]
        for i in range(WIDTH + 1):
            bounds[run, i] = start + (min(i, n) if n <= WIDTH else i * n // WIDTH)
        if n <= WIDTH:
            continue
        own, own_labels = points[start : start + n].copy(), labels[start : start + n].copy()
        # No more groups than leave each of them two thirds of a page.
        groups = _k_means(own, min(WIDTH, 1 + 3 * n // (2 * WIDTH)))
        offsets, members = np.zeros(WIDTH + 2, np.int32), np.empty(n, np.int32)
        counting_sort(groups, groups[:0], offsets, members)
        largest = 0
        for i in range(WIDTH):
            largest = max(largest, offsets[i + 1] - offsets[i])
        if largest == n:
            continue
        for i in range(WIDTH + 1):
            bounds[run, i] = start + offsets[i]
        for j in range(n):
            labels[start + j] = own_labels[members[j]]
            for c in range(own.shape[1]):
                points[start + j, c] = own[members[j], c]
    return bounds


@kernel
def _k_means(points: Floats, k: int) -> Ints:
    """Each point's group, after k-means++ and one of Lloyd's steps on an evenly spaced sample."""
    n, n_columns = points.shape
    sample = points[:: 1 + n // _SAMPLE].copy()
    centers = np.full((n_columns, WIDTH), np.inf, np.float32)
    gaps, chosen = np.full(len(sample), np.inf), len(sample) // 2
    for i in range(k):
        total = 0.0
        for c in range(n_columns):
            centers[c, i] = sample[chosen, c]
        for j in range(len(sample)):
            gap = np.float32(0.0)
            for c in range(n_columns):
                gap += (sample[j, c] - sample[chosen, c]) ** 2
            gaps[j] = min(gaps[j], gap)
            total += gaps[j]
        mark, chosen = total * ((i + 1) * _GOLDEN % 1.0), 0
        while chosen < len(sample) - 1 and mark > gaps[chosen]:
            mark, chosen = mark - gaps[chosen], chosen + 1

    sums, counts = np.zeros((n_columns, WIDTH)), np.zeros(WIDTH)
    for j, group in enumerate(_nearest(sample, centers)):
        counts[group] += 1.0
        for c in range(n_columns):
            sums[c, group] += sample[j, c]
    for c in range(n_columns):
        for i in range(k):
            centers[c, i] = sums[c, i] / counts[i] if counts[i] else np.inf
    return _nearest(points, centers)


@kernel
def _nearest(points: Floats, centers: Floats) -> Ints:
    groups, distances = np.empty(len(points), np.int32), np.empty(WIDTH, np.float32)
    for j in range(len(points)):
        distances.fill(0.0)
        for c in range(len(centers)):
            coordinate = points[j, c]
            for i in range(centers.shape[1]):
                distances[i] += (centers[c, i] - coordinate) * (centers[c, i] - coordinate)
        least = LAST
        for i in range(centers.shape[1]):
            least = min(least, ranked(distances[i], i))
        groups[j] = least % WIDTH
    return groups


@kernel
def _describe(
    points: Floats, labels: Ints, bounds: Ints
) -> tuple[Floats, Floats, Floats, Ints, Bools]:
    """The centres, radii, spreads, labels and purity of the groups between the bounds."""
    n_pages, n_columns = len(bounds), points.shape[1]
    centers = np.full((n_pages, n_columns, WIDTH), np.inf, np.float32)
    radii, spreads = np.zeros((n_pages, WIDTH), np.float32), np.zeros((n_pages, WIDTH), np.float32)
    first, pure = np.zeros((n_pages, WIDTH), np.int32), np.ones((n_pages, WIDTH), np.bool_)
    mean = np.empty(n_columns)
    for page in range(n_pages):
        for i in range(WIDTH):
            start, stop = bounds[page, i], bounds[page, i + 1]
            if start == stop:
                continue
            mean.fill(0.0)
            for j in range(start, stop):
                for c in range(n_columns):
                    mean[c] += points[j, c]
            for c in range(n_columns):
                centers[page, c, i] = mean[c] = np.float32(mean[c] / (stop - start))
            farthest, total, first[page, i] = 0.0, 0.0, labels[start]
            for j in range(start, stop):
                distance = 0.0
                for c in range(n_columns):
                    distance += (points[j, c] - mean[c]) ** 2
                farthest, total = max(farthest, distance), total + distance
                pure[page, i] &= labels[j] == labels[start]
            radii[page, i], spreads[page, i] = np.sqrt(farthest), total / (stop - start)
    return centers, radii, spreads, first, pure
