"""Intervals and sets for a study too small for each model to calibrate itself.

A network holds out a fifth of its cases, and a 90% bound needs nine. But cross-validation holds
out every case once, so a model can borrow the errors that the other folds' models made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.models.calibration.heads import Head
from flowtell.models.predictor import Predictor
from flowtell.models.targets import typed_labels


@dataclass(frozen=True)
class HeldOut:
    """One target in one fold: its model's outputs for the test cases, and their nonconformity."""

    head: Head
    outputs: list[list[float]]
    widening: list[float]
    nonconformity: list[float]

    @classmethod
    def of(cls, predictor: Predictor, table: pd.DataFrame, labels: pd.DataFrame) -> list[Self]:
        """One for each target."""
        truth = typed_labels(labels.reindex(table.index), predictor.targets)
        widening, found = predictor.novelty(table)[1], []
        for readout, outputs in zip(predictor.readouts, predictor.outputs(table), strict=True):
            head, own = readout.head, truth[readout.head.target.name]
            rows = own.notna().to_numpy()
            errors = head.nonconformity(outputs[rows], head.encode(own[rows]), widening[rows])
            found.append(cls(head, outputs.tolist(), widening.tolist(), errors.tolist()))
        return found

    def answers(self, head: Head) -> dict[str, Any]:
        """The test cases' columns under another calibration."""
        return head.answers(np.array(self.outputs), np.array(self.widening))


def pooled(head: Head, folds: Sequence[HeldOut]) -> Head:
    """The head, calibrated on these folds' errors if it had too few of its own."""
    errors = [e for fold in folds if fold.head.target == head.target for e in fold.nonconformity]
    return head.calibrated(np.array(errors)) if head.tolerance is None else head


def pooled_predictor(predictor: Predictor, folds: Sequence[HeldOut]) -> Predictor:
    """The predictor, with each head `pooled`."""
    readouts = (replace(own, head=pooled(own.head, folds)) for own in predictor.readouts)
    return replace(predictor, readouts=tuple(readouts))
