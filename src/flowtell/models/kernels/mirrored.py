"""A class that is the same on either side of a mirror, as a lesion in a left or a right passage is.

Each training case then teaches twice, once with its sides swapped. Two views of a case vote, each
by a Gaussian process of directions: its patches, and the speeds through its slices.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.columns import is_condition, is_paired, twin_of, values_of
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.directions import Directions
from flowtell.models.kernels.regression import Kernel, KernelModel

FLOOR = 10.0
"""The views are not whitened far: axes of under this many mean variances stay small."""
RELEVANCE, NOISE = 1.0, 0.01

_SLICE = re.compile(r"side[12]_slice\d+\.(.+)")


@dataclass(frozen=True, eq=False)
class MirroredModel:
    """The mean of its views' outputs."""

    views: tuple[KernelModel, ...]

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_classes) raw outputs."""
        seen = _seen(table)
        return np.mean([view(seen) for view in self.views], axis=0)

    def refitted(self, table: pd.DataFrame, y: Floats) -> Self:
        """The model of other training cases, with the same axes."""
        both, y = _with_images(_seen(table)), y.repeat(2, axis=0)
        return replace(self, views=tuple(view.refitted(both, y) for view in self.views))  # type: ignore[misc]

    def unaware_of(self, cases: pd.DataFrame) -> Callable[[pd.DataFrame], Floats]:
        """The model for changed copies of these cases, with no term for each one's own point."""
        views = [view.unaware_of(_seen(cases)) for view in self.views]
        return lambda copies: np.mean([view(_seen(copies)) for view in views], axis=0)


def fit_mirrored(
    table: pd.DataFrame, y: Floats, group_of: Ints, fold_of: Ints, tuning_cases: int
) -> tuple[MirroredModel, Floats] | None:
    """The model of all the cases, and each one's outputs without its fold; None without sides."""
    both, y, fold_of = _with_images(_seen(table)), y.repeat(2, axis=0), fold_of.repeat(2)
    # A group's mirror image is another group.
    group_of = np.column_stack([2 * group_of, 2 * group_of + 1]).ravel()
    views, outputs = [], np.zeros_like(y)
    for scaler in _scalers(both):
        x = scaler(both)
        tuning = np.arange(len(x)) < 2 * tuning_cases
        basis = np.linalg.qr(x[tuning].T)[0]
        z = x @ basis
        for fold in np.unique(fold_of):
            rest = fold_of != fold
            kernel = _kernel(Directions.fit(z[rest & tuning], group_of[rest & tuning], FLOOR))
            outputs[~rest] += kernel(z[~rest], z[rest]) @ (kernel.precision(z[rest]) @ y[rest])
        found = Directions.fit(z[tuning], group_of[tuning], FLOOR)
        kernel = _kernel(Directions(basis @ found.center, basis @ found.axes))
        views.append(kernel.model(scaler, x, y))
    return (MirroredModel(tuple(views)), outputs[::2] / len(views)) if views else None  # type: ignore[arg-type]


def _kernel(directions: Directions) -> Kernel:
    return Kernel(False, np.full(directions.axes.shape[1], RELEVANCE), NOISE, directions)


def _scalers(both: pd.DataFrame) -> Iterator[Scaler]:
    """One for each view in which the cases differ. Both views have the conditions."""
    for sliced in (False, True):
        own = [c for c in both if is_condition(c) or bool(_SLICE.match(c)) == sliced]
        scaler = Scaler.fit(both[own])
        if any(map(is_paired, scaler.columns)):
            yield scaler


def _seen(table: pd.DataFrame) -> pd.DataFrame:
    """The paired patches, the conditions, and each slice's speed over its side's mean.

    A slice's speed is its side's flow rate over its area. So that ratio tells where a side is
    narrow, however the flow is split between the sides.
    """
    parts = [table[[c for c in table if is_condition(c) or (is_paired(c) and not _SLICE.match(c))]]]
    for side in "12":
        speeds = table.filter(regex=rf"^side{side}_slice\d+\.speed$")
        logs = np.log(speeds.where(speeds > 0).astype(float))
        parts.append(logs.sub(logs.mean(axis=1), axis=0))
    return pd.concat(parts, axis=1)


def _with_images(table: pd.DataFrame) -> pd.DataFrame:
    """Each case, followed by its mirror image."""
    pairs = np.hstack([values_of(table, table), values_of(table, map(twin_of, table))])
    return pd.DataFrame(pairs.reshape(2 * len(table), table.shape[1]), columns=table.columns)
