"""Means of single numbers, in cells or on faces, where there is no vector to take apart."""

from collections.abc import Mapping

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.features.averages import Averages
from flowtell.features.regions import Regions


def plain_means(regions: Regions, values: Mapping[str, Floats]) -> Averages:
    """NaN in an empty region."""
    sums = regions.weights @ np.column_stack([np.empty((regions.n_cells, 0)), *values.values()])
    totals = regions.weights.sum(axis=1)[:, None]
    return Averages.of(regions.names, tuple(values), sums / np.where(totals > 0, totals, np.nan))
