"""Imputing and scaling features, from a training fold alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Bools, Floats
from flowtell.models.inputs.columns import is_condition, quantities_of, region_sets, values_of
from flowtell.models.inputs.prototypes import Prototypes

LINEAR_RANGE = 3.0
"""Values within this many robust deviations of the median are scaled almost linearly."""

ROUNDING = 1e-7
"""A column that varies by less than this share of its size is constant: files are float32."""

FAINTEST = 0.1
"""Directions of less variance than this may be noise, so decorrelating leaves them small."""


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises columns after an arcsinh has drawn in their tails.

    A missing value becomes the column's median. Columns that never vary are left out.
    """

    columns: tuple[str, ...]
    median: Floats
    width: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, table: pd.DataFrame, tails: bool = False) -> Self:
        """The scaler of a training table. If it keeps the `tails`, it only standardises."""
        values = values_of(table, table.columns)
        keep = varying(values)
        values = values[:, keep]
        median = column_quantile(values, 0.5)
        distance = np.abs(values - median)
        # The 80% quantile, not the median, so that a column with two modes keeps both in range.
        spread = column_quantile(distance, 0.8) / 1.28
        largest = column_quantile(distance, 1.0)
        width = LINEAR_RANGE * np.where(spread > ROUNDING * np.abs(median), spread, largest)
        if tails:
            width[:] = largest / ROUNDING  # So wide that the arcsinh is a straight line.
        squashed = np.nan_to_num(np.arcsinh((values - median) / width))
        columns = tuple(table.columns[keep])
        return cls(columns, median, width, squashed.mean(axis=0), squashed.std(axis=0))

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_columns) scaled values."""
        return self.scale(values_of(table, self.columns))

    def scale(self, values: Floats) -> Floats:
        """Scale an array whose last axis runs over `columns`."""
        squashed = np.nan_to_num(np.arcsinh((values - self.median) / self.width))
        return (squashed - self.mean) / self.deviation


@dataclass(frozen=True, eq=False)
class SetScaler:
    """Scales each quantity alike in all regions, so that their order means nothing."""

    quantities: Scaler
    conditions: Scaler
    prototypes: Prototypes | None = None

    @classmethod
    def fit(cls, table: pd.DataFrame, tails: bool = False) -> Self:
        """The scaler of a training table."""
        names = quantities_of(table.columns)
        pooled = region_sets(table, names).reshape(-1, len(names))
        pooled = pooled[~np.isnan(pooled).all(axis=1)]
        conditions = table[[c for c in table.columns if is_condition(c)]]
        quantities = pd.DataFrame(pooled, columns=names)
        return cls(Scaler.fit(quantities, tails), Scaler.fit(conditions, tails))

    def with_prototypes(self, table: pd.DataFrame) -> Self:
        """One that also tells how each region departs from its like in the training table."""
        return replace(self, prototypes=Prototypes.fit(*self._scaled(table)))

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_regions, n_channels) points.

        The channels are 1 for a region that is present, its centroid (three, zero where unused),
        its quantities, the case's conditions, and any departures from its prototype. An absent
        region is all zeros.
        """
        names, (scaled, present) = self.quantities.columns, self._scaled(table)
        centroid = scaled @ (np.array(names, str)[:, None] == [f"centroid_{a}" for a in "xyz"])
        conditions = np.repeat(self.conditions(table)[:, None], scaled.shape[1], axis=1)
        channels = [present[..., None], centroid, scaled, conditions]
        if self.prototypes:
            departures = self.prototypes.departures(scaled, present)
            channels.append(LINEAR_RANGE * np.arcsinh(departures / LINEAR_RANGE))
        return np.where(present[..., None], np.concatenate(channels, axis=2), 0.0)

    def _scaled(self, table: pd.DataFrame) -> tuple[Floats, Bools]:
        values = region_sets(table, self.quantities.columns)
        return self.quantities.scale(values), ~np.isnan(values).all(axis=2)


def decorrelation(x: Floats, faintest: float = FAINTEST) -> Floats:
    """The matrix that turns standardised rows into their principal components, of like sizes."""
    axes, variances = principal_axes(x)
    return axes / np.sqrt(variances + faintest)


def principal_axes(x: Floats) -> tuple[Floats, Floats]:
    """The axes of centred rows, as columns, and the variance along each, the largest first."""
    _, sizes, axes = np.linalg.svd(x, full_matrices=False)
    return axes.T, sizes**2 / len(x)


def varying(values: Floats) -> Bools:
    """Which columns hold two values that differ by more than rounding."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return high - low > ROUNDING * np.maximum(np.abs(low), np.abs(high))


def column_quantile(values: Floats, share: float) -> Floats:
    """Each column's quantile without its NaNs; `np.nanquantile` loops over columns in Python."""
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    ranks = np.stack([np.floor(share * last), np.ceil(share * last)]).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0).mean(axis=0)
