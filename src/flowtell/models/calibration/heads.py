"""From a target to a model's outputs, and from outputs to an answer with its conformal range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.models.targets import Target

COVERAGE = 0.9
SET_SEPARATOR = " | "
MOST_EMPHASIS = 25.0
SHARPNESS_RANGE = (0.05, 100.0)
CASES_AN_OFFSET = 8
MARGIN = 0.25
"""An answer this share of the labels' range outside it is flagged."""
NARROWEST = 0.5
"""No interval is narrower than this share of one that takes no account of distance."""
WIDEST = 1.5
"""Distance widens each side of an interval to at most this many times the labels' range."""


@dataclass(frozen=True)
class Head:
    """One target's outputs: a standardised number, or a score for each class.

    Attributes:
        target: What is predicted.
        mean, deviation, lowest, highest: Of a number, over the training cases.
        sharpness, offsets: The factor and the terms that turn class scores into logits.
        tolerance: The conformal bound on a number's error, or on one minus a class's
            probability, near the training cases. None if too few were held out to give one.
        margin: How far outside its labels a number may lie unflagged. None for a class, and in a
            model of format 1, whose codes are always clipped and whose intervals are symmetric.
        least_widening: Errors shrink less than `widening` does, so the nearest cases get this.
    """

    target: Target
    mean: float = 0.0
    deviation: float = 1.0
    lowest: float = 0.0
    highest: float = 0.0
    sharpness: float = 1.0
    tolerance: float | None = None
    offsets: tuple[float, ...] = (0.0,)
    margin: float | None = None
    least_widening: float = 1.0

    @classmethod
    def fit(cls, target: Target, truth: pd.Series) -> Self:
        """The head for these training labels, not yet calibrated."""
        if target.kind == "class":
            return cls(target)
        y = truth.to_numpy(float)
        margin = max(MARGIN * float(np.ptp(y)), 0.5 * target.discrete) or 1.0
        extent = float(y.min()), float(y.max())
        return cls(target, float(y.mean()), float(y.std()) or 1.0, *extent, margin=margin)

    @property
    def width(self) -> int:
        """The number of outputs."""
        return len(self.target.classes) or 1

    def encode(self, truth: pd.Series) -> Floats:
        """(n_cases, width) outputs that would be exactly right."""
        if self.target.kind == "class":
            return (truth.to_numpy(str)[:, None] == np.array(self.target.classes)).astype(float)
        return (truth.to_numpy(float)[:, None] - self.mean) / self.deviation

    def estimate(self, outputs: Floats) -> Floats:
        """(n_cases, width) class probabilities, or the unrounded number."""
        if self.target.kind == "class":
            return np.exp(self._log_probabilities(outputs))
        return self.mean + self.deviation * outputs

    def losses(self, outputs: Floats, y: Floats) -> Floats:
        """Each case's absolute error or cross-entropy.

        Here and below, `outputs` are held out, and NaN for the cases that were not.
        """
        if self.target.kind == "class":
            return -(y * self._log_probabilities(outputs)).sum(axis=1)
        return np.abs(outputs - y)[:, 0]

    def accuracy(self, outputs: Floats, y: Floats) -> float:
        """The share of right answers; 0 for a real target."""
        if self.target.kind == "class":
            right = self.estimate(outputs).argmax(axis=1) == y.argmax(axis=1)
        else:
            answers, truth = (self.rounded(self.estimate(o)[:, 0]) for o in (outputs, y))
            right = (answers == truth) & self.target.discrete
        return float(right[~np.isnan(outputs[:, 0])].mean())

    def sharpened(self, outputs: Floats, y: Floats) -> Self:
        """Fit `sharpness` and `offsets` by Platt's scaling, against smoothed labels.

        A case of a new group is far from all that the model has seen, so its scores drift towards
        one class. The offsets take that drift out. With a few cases to a class they would only
        learn which were held out, so they stay zero.
        """
        if self.target.kind != "class":
            return self
        from scipy import optimize  # Slow to import, and no prediction needs it.

        smoothed = (len(y) * y + 4 / self.width) / (len(y) + 4)
        judged = ~np.isnan(outputs[:, 0])
        outputs, smoothed = outputs[judged], smoothed[judged]

        def objective(theta: Floats) -> tuple[float, Floats]:
            head = self._scaled(theta)
            misses = head.estimate(outputs) - smoothed
            slopes = np.append((misses * outputs).sum(), misses.sum(axis=0))
            return float(head.losses(outputs, smoothed).sum()), slopes

        start = np.append(1.0, np.zeros(self.width))
        free = len(outputs) >= CASES_AN_OFFSET * self.width
        bounds = [SHARPNESS_RANGE] + [(None, None) if free else (0, 0)] * self.width
        return self._scaled(optimize.minimize(objective, start, jac=True, bounds=bounds).x)

    def calibrated(self, losses: Floats, widening: Floats) -> Self:
        """Set `tolerance` by split conformal prediction, from losses over their cases' widening."""
        judged = ~np.isnan(losses)
        errors = self.deviation * losses[judged]
        bound = conformal_bound(errors / widening[judged], COVERAGE)
        if not bound:
            return replace(self, tolerance=bound)
        least = NARROWEST * (conformal_bound(errors, COVERAGE) or 0) / bound
        tolerance = -math.expm1(-bound) if self.target.kind == "class" else bound
        return replace(self, tolerance=tolerance, least_widening=least)

    def excess(self, outputs: Floats) -> Floats:
        """How far each answer lies outside the training labels, in margins."""
        if self.margin is None:
            return np.zeros(len(outputs))
        value = self.estimate(outputs)[:, 0]
        return np.abs(value - value.clip(self.lowest, self.highest)) / self.margin

    def answers(self, outputs: Floats, widening: Floats) -> dict[str, Any]:
        """The target's columns in a table of predictions."""
        name, estimate = self.target.name, self.estimate(outputs)
        widening = np.maximum(widening, self.least_widening)
        tolerance = math.inf if self.tolerance is None else self.tolerance
        if self.target.kind == "class":
            classes = np.array(self.target.classes)
            likeliest = estimate == estimate.max(axis=1, keepdims=True)
            sets = likeliest | (1 - estimate ** (1 / widening[:, None]) <= tolerance)
            return {
                name: classes[estimate.argmax(axis=1)],
                **{f"{name}.p.{c}": p for c, p in zip(classes, estimate.T, strict=True)},
                f"{name}.set": [SET_SEPARATOR.join(classes[members]) for members in sets],
            }
        value = estimate[:, 0]
        code, low, high = self.rounded(value), value - tolerance, value + tolerance
        if self.margin is not None:
            # A model draws its answers towards the mean, so one near an end may fall short.
            outward = 1 + np.clip(np.outer([-1, 1], outputs) - 0.5, 0, 1)
            widest = max(WIDEST * (self.highest - self.lowest), tolerance)
            below, above = np.minimum(tolerance * widening * outward, widest)
            low, high = value - below, value + above
            near = (
                (np.abs(code - np.rint(value)) <= 1)
                & (np.rint(low) <= code)
                & (code <= np.rint(high))
            )
            code = np.where(near, code, np.rint(value))
        return {
            name: code.astype(np.int64) if self.target.discrete else value,
            f"{name}.value": value,
            f"{name}.low": low,
            f"{name}.high": high,
        }

    def rounded(self, value: Floats) -> Floats:
        """The nearest code within the range of the training cases."""
        return np.rint(value).clip(self.lowest, self.highest)

    def _scaled(self, theta: Floats) -> Self:
        return replace(self, sharpness=float(theta[0]), offsets=tuple(theta[1:].tolist()))

    def _log_probabilities(self, outputs: Floats) -> Floats:
        logits = self.sharpness * outputs + self.offsets
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def conformal_bound(scores: Floats, coverage: float) -> float | None:
    """What a new score stays within, with probability `coverage`; None for too few scores."""
    rank = math.ceil(round((len(scores) + 1) * coverage, 9))
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None


def emphases(heads: Sequence[Head]) -> Floats:
    """The weight of each output's squared error when one model serves them all; 0 for a class.

    Codes are scored after rounding, so an error of one counts alike in each, as in the paper's loss
    on the digits. Only so far, though: a code of thousands must not drown one of three values.
    """
    codes = [head.deviation**2 for head in heads if head.target.kind == "code"]
    most = MOST_EMPHASIS * min(codes, default=1)
    mean = np.minimum(codes or 1, most).mean()
    weights = [
        {"class": 0, "real": 1, "code": min(head.deviation**2, most) / mean}[head.target.kind]
        for head in heads
    ]
    return np.repeat(np.array(weights, float), [head.width for head in heads])


def output_slices(heads: Sequence[Head]) -> list[slice]:
    """Where each head's outputs lie when one model serves them all."""
    return [slice(*ends) for ends in pairwise(accumulate((h.width for h in heads), initial=0))]
