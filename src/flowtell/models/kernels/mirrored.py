"""A class that is the same on either side of a mirror, as a lesion in a left or a right passage is.

Each training case then teaches twice, once with its sides swapped. Three views of a case vote,
each by a Gaussian process of directions: its patches, their balances of terms, and its slices.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.columns import (
    is_condition,
    is_field,
    is_paired,
    split_name,
    twin_of,
    values_of,
)
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.directions import Directions
from flowtell.models.kernels.regression import Kernel, KernelModel

FLOOR = 10.0
"""The views are not whitened far: axes of under this many mean variances stay small."""
RELEVANCE, NOISE = 1.0, 0.01

_SLICE = re.compile(r"side[12]_slice")
_BALANCE, _PROFILE = " balance", " profile"


@dataclass(frozen=True, eq=False)
class MirroredModel:
    """The mean of its views' outputs."""

    views: tuple[KernelModel, ...]

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_classes) raw outputs."""
        return _voted(self.views, table)

    def refitted(self, table: pd.DataFrame, y: Floats) -> Self:
        """The model of other training cases, with the same axes."""
        both, y = _with_images(_seen(table)), y.repeat(2, axis=0)
        return replace(self, views=tuple(view.refitted(both, y) for view in self.views))  # type: ignore[misc]

    def unaware_of(self, cases: pd.DataFrame) -> Callable[[pd.DataFrame], Floats]:
        """The model for changed copies of these cases, with no term for each one's own point."""
        seen = _seen(cases)
        return partial(_voted, [view.unaware_of(seen) for view in self.views])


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


def _voted(views: Sequence[Callable[[pd.DataFrame], Floats]], table: pd.DataFrame) -> Floats:
    seen = _seen(table)
    return np.mean([view(seen) for view in views], axis=0)


def _kernel(directions: Directions) -> Kernel:
    return Kernel(False, np.full(directions.axes.shape[1], RELEVANCE), NOISE, directions)


def _scalers(both: pd.DataFrame) -> Iterator[Scaler]:
    """One for each view in which the cases differ. Every view has the conditions."""
    view_of = [next(filter(column.endswith, (_BALANCE, _PROFILE)), "") for column in both]
    for view in dict.fromkeys(view_of):
        own = [c for c, its in zip(both, view_of, strict=True) if its == view or is_condition(c)]
        scaler = Scaler.fit(both[own])
        if any(map(is_paired, scaler.columns)):
            yield scaler


def _seen(table: pd.DataFrame) -> pd.DataFrame:
    """The conditions, and every view's columns."""
    columns = table.columns.tolist()
    patches = [c for c in columns if is_paired(c) and not _SLICE.match(c)]
    terms = [column for column in patches if not is_field(column)]
    speeds = [c for c in columns if c.endswith(".speed") and _SLICE.match(c)]
    profiles = (_profile(table[[c for c in speeds if c.startswith(f"side{i}")]]) for i in "12")
    plain = [*filter(is_condition, columns), *patches]
    return pd.concat([table[plain], _balances(table[terms]), *profiles], axis=1)


def _balances(terms: pd.DataFrame) -> pd.DataFrame:
    """Each term over the size of all its patch's terms, which a faster stream hardly changes."""
    values = values_of(terms, terms.columns)
    patch_of, patches = pd.factorize(
        np.array([split_name(c)[0] for c in terms.columns.tolist()], str)
    )
    sizes = np.sqrt(np.nan_to_num(values) ** 2 @ np.eye(len(patches))[patch_of])[:, patch_of]
    shares = values / np.where(sizes > 0, sizes, np.nan)
    return pd.DataFrame(shares, terms.index, terms.columns).add_suffix(_BALANCE)


def _profile(speeds: pd.DataFrame) -> pd.DataFrame:
    """Each slice's speed over its side's mean, as a logarithm.

    A slice's speed is its side's flow rate over its area. So this tells where a side is narrow,
    however the flow is split between the sides.
    """
    logs = np.log(speeds.astype(float).where(speeds > 0))
    return logs.sub(logs.mean(axis=1), axis=0).add_suffix(_PROFILE)


def _with_images(table: pd.DataFrame) -> pd.DataFrame:
    """Each case, followed by its mirror image."""
    pairs = np.hstack([values_of(table, table), values_of(table, map(twin_of, table))])
    return pd.DataFrame(pairs.reshape(2 * len(table), table.shape[1]), columns=table.columns)
