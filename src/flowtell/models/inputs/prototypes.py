"""The usual regions of cases whose regions have no order, and how a case's depart from them.

One flow's clusters differ from each other far more than from their like in the next flow. A
network that sees only their values spends most of its training on finding that small difference.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Bools, Floats, Ints

_ROUNDS = 3
_LEAST_DEVIATION = 1e-3


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The mean and the deviation, both (k, n_quantities), of the regions that match each one.

    Its methods take (n_cases, n_regions, n_quantities) `values`, and the regions that are present.
    """

    means: Floats
    deviations: Floats

    @classmethod
    def fit(cls, values: Floats, present: Bools) -> Self:
        """By k-means in which a case gives each mean one region, from the most ordinary case."""
        counts = present.sum(axis=1)
        totals = np.where(present[..., None], values, 0).sum(axis=1) / counts.clip(1)[:, None]
        oddness = ((totals - totals.mean(axis=0)) ** 2).sum(axis=1)
        first = np.lexsort([oddness, -counts])[0]
        means, regions = values[first, present[first]], values[present]
        for _ in range(_ROUNDS):
            matches = _matched(values, present, means)[present]
            members = [regions[matches == k] for k in range(len(means))]
            means = np.array([own.mean(axis=0) for own in members])
        return cls(means, np.array([own.std(axis=0) for own in members]) + _LEAST_DEVIATION)

    def departures(self, values: Floats, present: Bools) -> Floats:
        """Each region's from its prototype, in that one's deviations."""
        matches = _matched(values, present, self.means)
        return (values - self.means[matches]) / self.deviations[matches]


def _matched(values: Floats, present: Bools, means: Floats) -> Ints:
    """Each region's prototype: one to one, and the nearest for any that are left over."""
    matches = np.zeros(present.shape, int)
    for case, regions in enumerate(map(np.flatnonzero, present)):
        costs = cdist(values[case, regions], means, "sqeuclidean")
        rows, columns = linear_sum_assignment(costs)
        matches[case, regions] = costs.argmin(axis=1)
        matches[case, regions[rows]] = columns
    return matches
