"""Fitting a model's intervals and flag to a few real measurements whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, quoted
from flowtell.models.calibration.heads import COVERAGE, conformal_bound
from flowtell.models.targets import typed_labels
from flowtell.sensors.predictor import Correction, Readout, SensorPredictor
from flowtell.sensors.tables import Readings

FEWEST = 3
# Readings this many times beyond the flag's limit are in another unit, or of something else.
_HOPELESS = 5
_MARGIN = 1.25
# A line needs so many measurements, and must narrow the interval to this share of a shift's.
_FOR_A_LINE, _CLEARLY = 5, 0.7


def recalibrated(predictor: SensorPredictor, real: Readings) -> SensorPredictor:
    """The predictor with intervals that hold on these measurements, and never narrower ones."""
    if predictor.n_real:
        raise InputError(
            "This model has been calibrated on real measurements already. Start from the one "
            "that the study trained, and give all the measurements in one table."
        )
    labels = real.labels.reset_index(drop=True).reindex(columns=list(predictor.description))
    labels = labels.replace("", None).set_axis(real.labels.index)
    for target in (target for target in predictor.targets if target.classes):
        spelt = {name.casefold(): name for name in target.classes}
        labels[target.name] = [spelt.get(str(c).casefold(), c) for c in labels[target.name]]
    truth = typed_labels(labels, predictor.targets)
    if few := [name for name, count in truth.count().items() if count < FEWEST]:
        raise InputError(
            f"Fewer than {FEWEST} of the measurements have a label for {quoted(few)}. "
            "Give each target a column with the true answers."
        )
    suspect, misfits = predictor.screened(real.values)
    if (wild := (misfits / predictor.limits).max(axis=1) > _HOPELESS).any():
        raise InputError(
            f"The readings of {quoted(truth.index[wild])} are nothing like the simulated ones, and "
            "cannot calibrate the model. Check their units and their columns, or remove them."
        )
    outputs = predictor.outputs(np.where(suspect, np.nan, real.values))
    readouts = (
        _recalibrated(readout, *own, truth[readout.head.target.name])
        for readout, own in zip(predictor.readouts, outputs, strict=True)
    )
    limits = np.maximum(predictor.limits, _MARGIN * misfits.max(axis=0))
    n_real = int(truth.notna().any(axis=1).sum())
    return replace(predictor, readouts=tuple(readouts), limits=limits, n_real=n_real)


def _recalibrated(readout: Readout, outputs: Floats, widening: Floats, truth: pd.Series) -> Readout:
    known, head, correction = truth.notna().to_numpy(), readout.head, Correction()
    outputs, widening, y = outputs[known], widening[known], head.encode(truth[known])
    if head.target.classes:
        losses = head.losses(outputs, y)
        needed = -np.expm1(-(conformal_bound(losses, COVERAGE) or losses.max()))
    else:
        half_width, correction = _best_correction(outputs[:, 0], (y - outputs)[:, 0], widening**-2)
        needed = head.deviation * half_width
    tolerance = max(float(needed), head.tolerance or 0.0)
    return replace(readout, head=replace(head, tolerance=tolerance), correction=correction)


def _best_correction(outputs: Floats, errors: Floats, weights: Floats) -> tuple[float, Correction]:
    """None, a shift or a line, with the half width of its prediction interval at unit weight.

    A conformal bound would need nine measurements, and Student's interval needs only a few.
    """
    n = len(errors)

    def half_width(left: Floats, n_fitted: int) -> float:
        variance = weights @ left**2 / (n - n_fitted) * (1 + bool(n_fitted) / n)
        return float(special.stdtrit(n - n_fitted, (1 + COVERAGE) / 2) * np.sqrt(variance))

    bias, center = (float(np.average(own, weights=weights)) for own in (errors, outputs))
    plain = [
        (half_width(errors, 0), Correction()),
        (half_width(errors - bias, 1), Correction(bias)),
    ]
    best, off = min(plain, key=lambda pair: pair[0]), outputs - center
    if n >= _FOR_A_LINE and (spread := float(weights @ off**2)):
        slope = float(weights @ (off * errors) / spread)
        own = half_width(errors - bias - slope * off, 2)
        # Through true answers that hardly differ, the best line would give one answer for ever.
        if own < _CLEARLY * best[0] and slope > -0.5:
            return own, Correction(bias, slope, center, 1 / spread)
    return best
