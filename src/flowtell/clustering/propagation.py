"""C-PROP (section 4.1.4): each cell takes the cluster of its nearest row in the reference.

The paper uses a k-d tree, which slows a hundredfold on rows unlike the reference's. Here a tree of
balls is descended level by level, until all the balls that may hold the nearest row have one
label. A ball is opened if a share of its radius, the reach, would bring it within the best distance
so far; the reach shrinks where that would open too many. A small flow is searched exactly. A large
one gets the least effort at which a probe of its rows shows 99.5% of the labels to be exact.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.scaling import own_order
from flowtell.clustering.tree import LAST, WIDTH, Tree, build_tree, kernel, ranked

# The reach, and the most pages that a level may open, which bounds the time that any row can take.
Effort = tuple[float, int]
EFFORTS = (
    *((0.25, 12), (0.35, 12), (0.45, 16), (0.55, 24), (0.7, 32)),
    *((0.8, pages) for pages in (48, 64, 96, 128, 192, 256, 512)),
)
EXACT = (1.0, 2048)
# The probe is one row in 200, within these limits.
PROBE_ROWS = (2000, 8000)
MISS_RATE = 0.005
BLOCK = 65_536
_BITS = (1 << np.arange(WIDTH)).astype(np.uint32)


class Propagator:
    """Carries the clusters of a reference, given as its rows and their labels, to other flows."""

    def __init__(self, rows: Floats, labels: Ints) -> None:
        # Rounded first, so that rows stored as float32 rebuild the very same tree.
        rows = rows.astype(np.float32, copy=False)
        order = own_order(rows)
        self.n_clusters = int(labels.max()) + 1
        rows = rows[order]
        self._tree = build_tree(rows, labels[order].astype(np.int32))

    def labels(self, rows: Floats) -> Ints:
        """The label of the nearest reference row to each row; -1 outside the window."""
        n_columns = self._tree.centers.shape[1]
        if rows.shape[1] != n_columns:
            raise ValueError(f"The reference has {n_columns} columns, not {rows.shape[1]}.")
        return self._labels(rows, self._least_effort(rows))

    def _least_effort(self, rows: Floats) -> Effort:
        order = own_order(rows)
        size = int(np.clip(len(order) // 200, *PROBE_ROWS))
        if len(order) > 3 * size:
            probe = rows[order[np.linspace(0, len(order) - 1, size).astype(int)]]
            exact = self._labels(probe, EXACT)
            # Two standard deviations fewer than the rate would give.
            allowed = MISS_RATE * size - 2.0 * np.sqrt(MISS_RATE * size)
            for effort in EFFORTS:
                if np.count_nonzero(self._labels(probe, effort) != exact) <= allowed:
                    return effort
        return EXACT

    def _labels(self, rows: Floats, effort: Effort) -> Ints:
        labels, columns = np.full(len(rows), -1, np.int32), (0,) * rows.shape[1]
        for start in range(0, len(rows), BLOCK):
            points = rows[start : start + BLOCK].astype(np.float32, order="C")
            _search(columns, self._tree, points, *effort, labels[start : start + BLOCK])
        return labels


@kernel
def _search(
    columns: tuple[int, ...], tree: Tree, points: Floats, reach: float, most_pages: int, found: Ints
) -> None:
    """Label the points. The length of `columns` is known when compiling, so their loop unrolls."""
    centers, radii, spreads, labels, pure, children = tree
    width, centers = centers.shape[2], centers.reshape((-1, len(columns), WIDTH))
    pages, opened = np.empty(most_pages, np.uint32), np.empty(most_pages * WIDTH, np.uint32)
    distances = np.empty((most_pages, WIDTH), np.float32)
    needs, share = np.empty(len(opened), np.float32), np.float32(reach)
    for q in range(len(points)):
        if np.isnan(points[q, 0]):
            continue
        pages[0], n_pages = 0, 1
        best, label = np.float32(np.inf), 0
        while n_pages:
            # A ball's mean squared distance, distance + spread, is no less than its nearest row's.
            for p in range(n_pages):
                page, least = pages[p], LAST
                for i in range(width):
                    distance = np.float32(0.0)
                    for c in range(len(columns)):
                        gap = centers[page, c, i] - points[q, c]
                        distance += gap * gap
                    distances[p, i] = distance
                    least = min(least, ranked(distance + spreads[page, i], i))
                i = int(least) & (WIDTH - 1)
                if distances[p, i] + spreads[page, i] <= best:
                    best, label = distances[p, i] + spreads[page, i], labels[page, i]

            bound, count, settled = np.sqrt(best), 0, True
            for p in range(n_pages):
                page, near = pages[p], np.uint32(0)
                for i in range(width):
                    radius, bit = radii[page, i], _BITS[i]
                    limit = bound + share * radius
                    within = (distances[p, i] <= limit * limit) & (radius > np.float32(0.0))
                    near = np.uint32(near | (bit if within else np.uint32(0)))
                while near:
                    i, near = trailing_zeros(near), np.uint32(near & (near - np.uint32(1)))
                    needs[count] = (np.sqrt(distances[p, i]) - bound) / radii[page, i]
                    opened[count], count = children[page, i], count + 1
                    settled &= pure[page, i] & (labels[page, i] == label)
            n_pages = 0 if settled else _shortlist(opened, needs, count, reach, most_pages)
            for p in range(n_pages):
                pages[p] = opened[p]
        found[q] = label


@kernel
def _shortlist(pages: Ints, needs: Floats, count: int, reach: float, most: int) -> int:
    """Keep at the front the pages that need least reach, at most `most`, and count them."""
    while count > most and reach > 0.01:
        reach, kept = 0.88 * reach, 0
        for j in range(count):
            need = needs[j]
            pages[kept], needs[kept] = pages[j], need
            kept += need <= reach
        count = kept
    return min(count, most)
