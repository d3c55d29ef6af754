"""Intervals and sets for a study too small for each model to calibrate itself.

A network holds out a fifth of its cases, and a 90% bound needs nine. But cross-validation holds
out every case once, so a model can borrow the errors that the other folds' models made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.models.calibration.heads import Head
from flowtell.models.predictor import Predictor
from flowtell.models.targets import typed_labels


@dataclass(frozen=True)
class HeldOut:
    """One target in one fold: its model's outputs for the test cases, and their losses."""

    head: Head
    outputs: list[list[float]]
    widening: list[float]
    losses: list[float]

    @classmethod
    def of(cls, predictor: Predictor, table: pd.DataFrame, labels: pd.DataFrame) -> list[Self]:
        """One for each target."""
        truth = typed_labels(labels.reindex(table.index), predictor.targets)
        widening = predictor.novelty(table)[1]
        return [
            cls.judged(readout.head, outputs, widening, truth)
            for readout, outputs in zip(predictor.readouts, predictor.outputs(table), strict=True)
        ]

    @classmethod
    def judged(cls, head: Head, outputs: Floats, widening: Floats, truth: pd.DataFrame) -> Self:
        """A case with a blank label has no loss."""
        own = truth[head.target.name]
        losses = np.where(own.notna(), head.losses(outputs, head.encode(own)), np.nan)
        return cls(head, outputs.tolist(), widening.tolist(), losses.tolist())

    def answers(self, head: Head) -> dict[str, Any]:
        """The test cases' columns under another calibration."""
        return head.answers(np.array(self.outputs), np.array(self.widening))


def pooled(head: Head, folds: Sequence[HeldOut]) -> Head:
    """The head, calibrated on these folds' errors if it had too few of its own."""
    own = [fold for fold in folds if fold.head.target == head.target]
    if head.tolerance is not None or not own:
        return head
    losses = np.concatenate([np.multiply(f.losses, f.head.deviation / head.deviation) for f in own])
    return head.calibrated(losses, np.concatenate([fold.widening for fold in own]))


def pooled_predictor(predictor: Predictor, folds: Sequence[HeldOut]) -> Predictor:
    """The predictor, with each head `pooled`."""
    readouts = (replace(own, head=pooled(own.head, folds)) for own in predictor.readouts)
    return replace(predictor, readouts=tuple(readouts))
