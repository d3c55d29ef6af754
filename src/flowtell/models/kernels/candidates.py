"""A kernel model as a candidate for one target, judged by nested cross-validation.

A kernel with a thousand length scales can fit its own tuning cases suspiciously well. So a
candidate is judged, and its conformal range set, only on cases that took no part in its tuning,
each predicted without its own group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.models.calibration.heads import Head
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.regression import (
    Kernel,
    KernelModel,
    LinearModel,
    coefficients_without,
    held_out,
)
from flowtell.models.kernels.tuning import tune_directions, tune_linear, tune_matern
from flowtell.models.settings import ModelSettings
from flowtell.models.training_set import TrainingSet

INNER_FOLDS = 3
STRICT_FOLDS = 8


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """The splits of a training set on which all candidates are tuned and judged.

    Attributes:
        group_of: Each case's group.
        splits: (cases to tune on, cases to judge on). With cases to spare, there is one.
        tuning_cases: The most cases that tune a kernel.
        block_of: A case is predicted without the others of its block.
    """

    group_of: Ints
    splits: Sequence[tuple[Ints, Bools]]
    tuning_cases: int
    block_of: Ints

    @classmethod
    def of(cls, data: TrainingSet, settings: ModelSettings, *, strict: bool = False) -> Self:
        """The splits of as many of the first cases as a kernel model keeps.

        If `strict`, a judged case is predicted from the tuning cases alone. A kernel that treats
        its tuning groups unlike others needs that, or it learns from others what new groups look
        like, which the final model cannot. With cases to spare, the final model has others too.
        """
        n, limit = min(len(data.table), settings.kernel_cases), settings.tuning_cases
        ample = n >= 2 * limit
        folds = STRICT_FOLDS if strict else INNER_FOLDS
        group_of = data.group_of[:n]
        part_of = data.split([limit, n - limit] if ample else [1] * folds)[:n]
        judged = [part_of == part for part in ([1] if ample else np.unique(part_of))]
        splits = [(np.flatnonzero(~j)[:limit], j) for j in judged]
        return cls(group_of, splits, limit, part_of if strict and not ample else group_of)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A scaled feature set: `x` to train on, and `asked` when a case is held out."""

    name: str
    scaler: Scaler
    x: Floats
    asked: Floats

    @classmethod
    def of(cls, name: str, table: pd.DataFrame, asked: pd.DataFrame | None = None) -> Self:
        """Scale a table. `asked` differs from it where a chain's earlier answers are wrong."""
        scaler = Scaler.fit(table)
        x = scaler(table)
        return cls(name, scaler, x, x if asked is None else scaler(asked))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A kind of kernel model, from some inputs to a target's `y`."""

    kind: str
    inputs: Inputs
    head: Head
    y: Floats
    inner: InnerFolds
    _judged: list[tuple[Kernel, Floats]] = field(default_factory=list, init=False)

    @property
    def outputs(self) -> Floats:
        """Held-out outputs for the cases that are judged, and NaN for the others."""
        return self._after(len(self.inner.splits))

    def early_losses(self, splits: int) -> Floats:
        """The losses of the cases that the first splits judge, which spares tuning on the rest."""
        outputs = self._after(splits)
        return self.head.sharpened(outputs, self.y).losses(outputs, self.y)

    @cached_property
    def calibrated(self) -> Head:
        """The head, with its probabilities fitted to the held-out outputs."""
        return self.head.sharpened(self.outputs, self.y)

    @property
    def losses(self) -> Floats:
        """Each judged case's loss."""
        return self.calibrated.losses(self.outputs, self.y)

    @property
    def loss(self) -> float:
        """What candidates are ranked by."""
        return float(np.nanmean(self.losses))

    @property
    def accuracy(self) -> float:
        """The share of the judged cases that are right; 0 for a real target."""
        return self.calibrated.accuracy(self.outputs, self.y)

    @cached_property
    def model(self) -> KernelModel | LinearModel:
        """The model fitted to all the cases."""
        everyone = np.arange(len(self.y))[: self.inner.tuning_cases]
        kernel = self._judged[0][0] if len(self.inner.splits) == 1 else self._tuned(everyone)
        return kernel.model(self.inputs.scaler, self.inputs.x, self.y)

    def _after(self, splits: int) -> Floats:
        x, asked, block_of = self.inputs.x, self.inputs.asked, self.inner.block_of
        for tuning, judged in self.inner.splits[len(self._judged) : splits]:
            kernel = self._tuned(tuning)
            precision = kernel.precision(x)
            outputs = np.where(judged[:, None], held_out(precision, self.y, block_of), np.nan)
            coefficients = precision @ self.y
            misled = np.flatnonzero(judged & (asked != x).any(axis=1))
            for case, covariance in zip(misled, kernel(asked[misled], x), strict=True):
                block = np.flatnonzero(block_of == block_of[case])
                outputs[case] = covariance @ coefficients_without(precision, coefficients, block)
            self._judged.append((kernel, outputs))
        return np.fmax.reduce([outputs for _, outputs in self._judged[:splits]])

    def _tuned(self, rows: Ints) -> Kernel:
        x, y = self.inputs.x[rows], self.y[rows]
        if self.kind == "linear":
            return tune_linear(x, y, self.inner.group_of[rows])
        if self.kind == "directions":
            return tune_directions(x, self.inner.group_of[rows])
        return tune_matern(x, y, self.inputs.scaler.columns)
