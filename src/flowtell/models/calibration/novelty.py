"""How unlike the training set a case is: its flag, and how much its intervals widen.

Two measures complement each other. The Mahalanobis distance sees features that are each usual but
do not go together. The excess over the training range sees a few features that barely varied,
such as the far field's velocity, take new values. Each has a limit from held-out training cases.

Cases from one mesher agree far better than two meshers do. So for a model that can answer on any
mesh the limits have floors, and the terms and the eddy viscosity, which a mesh changes most, count
by their overall size alone.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.models.calibration.heads import conformal_bound
from flowtell.models.inputs.columns import (
    is_condition,
    quantities_of,
    region_sets,
    split_name,
    values_of,
)
from flowtell.models.inputs.scaling import Scaler, column_quantile

SPARED = 0.98
DISTANCE_MARGIN = 1.25
LEAST_DISTANCE_LIMIT = 0.25
"""The root mean square over the features, in their deviations."""
MESH_ERROR = 0.02
"""The share by which another mesh may move a field's mean."""
EXCESS_MARGIN = 2.0
LEAST_EXCESS_LIMIT = 0.5
CONDITION_LIMIT = 0.1
MISSING_MARGIN = 0.2
MAX_CASES = 600
MAX_AXES = 40
RIDGE = 0.01
NEAREST_SHARE = 0.1
WIDENING_POWER = 3
"""Intervals grow as this power of the distance, beyond that of the nearest held-out cases."""

_SIZE = "size of all."
_MESH_BOUND = re.compile(r"^nut$|advection|gradient|diffusion|stress")


@dataclass(frozen=True, eq=False)
class Spread:
    """The training features as a Gaussian: a few principal axes, and one variance for the rest."""

    scaler: Scaler
    axes: Floats
    variances: Floats

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        """The spread of an evenly spaced sample of a training table."""
        table = table.iloc[:: -(-len(table) // MAX_CASES)]
        scaler = Scaler.fit(table)
        x = scaler(table)
        squares, vectors = np.linalg.eigh(x @ x.T)
        top = np.flatnonzero(squares > 1e-9 * len(x))[-MAX_AXES:]
        return cls(scaler, x.T @ vectors[:, top] / np.sqrt(squares[top]), squares[top] / len(x))

    def distance(self, table: pd.DataFrame) -> Floats:
        """Each case's Mahalanobis distance, up to a factor."""
        x = self.scaler(table)
        explained = (x @ self.axes) ** 2 @ (self.variances / (self.variances + RIDGE))
        return np.sqrt(np.maximum((x**2).sum(axis=1) - explained, 0))


@dataclass(frozen=True, eq=False)
class Extent:
    """The lowest and highest training value of each column that most cases have."""

    columns: tuple[str, ...]
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, table: pd.DataFrame, mesh_error: float = 0.0) -> Self:
        """The extent of a training table, with room for a mesh's error in the fields."""
        values = values_of(table, table.columns)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        exact = [is_condition(column) or column.startswith(_SIZE) for column in table]
        room = np.maximum(np.abs(low), np.abs(high)) * np.where(exact, 0, mesh_error)
        seen = np.isnan(values).mean(axis=0) <= 0.5
        return cls(tuple(table.columns[seen]), (low - room)[seen], (high + room)[seen])

    def excess(self, table: pd.DataFrame, rank: int) -> Floats:
        """Each case's `rank`-th largest step outside a column's range, in widths of that range."""
        values = values_of(table, self.columns)
        width = np.maximum(self.high - self.low, 1e-5 * np.abs(self.high)) + 1e-30
        steps = np.fmax(np.maximum(self.low - values, values - self.high) / width, 0)
        return np.sort(np.pad(steps, ((0, 0), (rank, 0))))[:, -rank]

    def missing(self, table: pd.DataFrame) -> Floats:
        """The share of the columns that each case lacks."""
        return np.isnan(values_of(table, self.columns)).sum(axis=1) / max(len(self.columns), 1)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Measures how unlike the training cases a case is; above 1, it is flagged.

    Attributes:
        quantities: If the regions are an unordered set, the quantities that summarise it.
        spread, extent: Of the training features.
        conditions: The extent of the operating conditions.
        limits: On the distance, the excess and the share of missing features.
        near: The distance within which no interval widens. None in a model of format 1.
    """

    quantities: tuple[str, ...]
    spread: Spread
    extent: Extent
    conditions: Extent
    limits: Floats
    near: float | None = None

    @classmethod
    def fit(
        cls, table: pd.DataFrame, fold_of: Ints, unordered: bool, any_mesh: bool
    ) -> tuple[Self, Floats]:
        """Fit to a table, holding out each inner fold for the limits and its cases' widening."""
        quantities = tuple(quantities_of(table.columns)) if unordered else ()
        features = _summary(table, quantities)
        if any_mesh:
            features = features[
                [c for c in features if c.startswith(_SIZE) or not _is_mesh_bound(c)]
            ]
        error = any_mesh * MESH_ERROR
        # Quartiles jump as a case's own clusters split and merge, where means do not.
        smooth = [c for c in features if not (unordered and c.startswith("quartile"))]
        smooth = [c for c in smooth if not c.startswith(_SIZE)] or smooth
        held_out = np.empty((3, len(table)))
        for fold in np.unique(fold_of):
            rest, held = features[fold_of != fold], fold_of == fold
            held_out[:, held] = _measures(
                Spread.fit(rest[smooth]), Extent.fit(rest, error), features[held]
            )
        distance, excess, missing = (conformal_bound(m, SPARED) or m.max() for m in held_out)
        spread, extent = Spread.fit(features[smooth]), Extent.fit(features, error)
        least = any_mesh * LEAST_DISTANCE_LIMIT * np.sqrt(len(spread.scaler.columns))
        limits = [
            max(DISTANCE_MARGIN * distance, least) or 1.0,
            max(EXCESS_MARGIN * excess, LEAST_EXCESS_LIMIT),
            missing + MISSING_MARGIN,
        ]
        conditions = Extent.fit(table[list(filter(is_condition, table.columns))])
        near = float(np.quantile(held_out[0], NEAREST_SHARE)) or None
        novelty = cls(quantities, spread, extent, conditions, np.array(limits), near)
        return novelty, novelty._widening(held_out[0])

    def __call__(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each case's largest ratio of a measure to its limit, and the factor on its intervals."""
        measures = _measures(self.spread, self.extent, _summary(table, self.quantities))
        conditions = self.conditions.excess(table, rank=1) / CONDITION_LIMIT
        ratios = np.maximum((measures.T / self.limits).max(axis=1), conditions)
        return ratios, self._widening(measures[0])

    def _widening(self, distance: Floats) -> Floats:
        return np.maximum(distance / (self.near or np.inf), 1) ** WIDENING_POWER


def _measures(spread: Spread, extent: Extent, features: pd.DataFrame) -> Floats:
    # The second largest excess, since one feature of a thousand may well be wild.
    excess = extent.excess(features, rank=2)
    return np.stack([spread.distance(features), excess, extent.missing(features)])


def _summary(table: pd.DataFrame, quantities: tuple[str, ...]) -> pd.DataFrame:
    """The table with its terms' sizes; for unordered regions, quartiles and means instead."""
    if not quantities:
        return pd.concat([table, _sizes(table)], axis=1)
    sets = region_sets(table, quantities).swapaxes(0, 1)
    summaries = {f"quartile{i}": column_quantile(sets, i / 4) for i in range(5)}
    volumes = sets[..., [quantities.index("volume")]] if "volume" in quantities else 1
    weights = np.nan_to_num(volumes * ~np.isnan(sets))
    with np.errstate(invalid="ignore"):
        summaries["mean"] = np.nansum(weights * sets, axis=0) / weights.sum(axis=0)
    columns = [f"{name}.{quantity}" for name in summaries for quantity in quantities]
    summary = pd.DataFrame(np.hstack([*summaries.values()]), table.index, columns)
    return pd.concat([summary, _sizes(table)], axis=1)


def _sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Each term's median logarithm over the regions: a unit moves it, and a mesher hardly does."""
    bound = [column for column in table if _is_mesh_bound(column)]
    values, names = np.abs(values_of(table, bound)), np.array([split_name(c)[1] for c in bound])
    logs = np.log(np.where(values > 0, values, np.nan))
    sizes = {_SIZE + name: column_quantile(logs[:, names == name].T, 0.5) for name in set(names)}
    return pd.DataFrame(sizes, table.index, sorted(sizes))


def _is_mesh_bound(column: str) -> bool:
    """Whether the column is of a derivative or the eddy viscosity, which change with the mesh."""
    return not is_condition(column) and bool(_MESH_BOUND.search(split_name(column)[1]))
