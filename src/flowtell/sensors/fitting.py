"""Training a model of sensors: choosing its mixtures, and calibrating it on noisy readings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, counted
from flowtell.models.calibration.heads import Head, conformal_bound
from flowtell.models.training_set import TrainingSet
from flowtell.models.validation import MIN_LABELLED_CASES
from flowtell.sensors.components import Cases, Shape
from flowtell.sensors.mixture import Mixture, Subspace
from flowtell.sensors.noise import Errors
from flowtell.sensors.predictor import Readout, SensorPredictor
from flowtell.sensors.settings import Sensor

SHAPES = (Shape(np.inf, 0.02), Shape(4, 0.3), Shape(4, 0.03), Shape(1.5, 0.01))
CLASS_SHAPES = (Shape(np.inf, 1), Shape(np.inf, 0.2), *SHAPES)
INNER_FOLDS = 5
_NOISY_ROWS, _MOST_COPIES = 600, 8
# A quantity is ignored for a target if the loss without it is below this share of that with it.
_CLEARLY = 0.9
_SPARED, _MARGIN = 0.98, 1.2
_LEAST_LIMITS = (1.1, 1.1, 4.5)


@dataclass(frozen=True, eq=False)
class Task:
    """What one mixture answers: a class, or all the numbers that label the same cases.

    Attributes:
        y: (n_cases, width) the outputs that would be right; NaN where a case has no label.
    """

    heads: tuple[Head, ...]
    y: Floats

    @classmethod
    def all_of(cls, data: TrainingSet) -> list[Self]:
        shared = defaultdict(list)
        for head in data.heads:
            known = data.truth[head.target.name].notna().to_numpy()
            if known.sum() < MIN_LABELLED_CASES:
                raise InputError(
                    f"{known.sum()} training cases have a label for {head.target.name!r}. "
                    "Label more."
                )
            y = np.where(known[:, None], data.encoded(head), np.nan)
            shared[head.target if head.target.classes else known.tobytes()].append((head, y))
        return [
            cls(tuple(head for head, _ in own), np.hstack([y for _, y in own]))
            for own in shared.values()
        ]

    @property
    def is_class(self) -> bool:
        return any(head.target.classes for head in self.heads)

    @property
    def readouts(self) -> list[Readout]:
        return [Readout(head, 0, i, "") for i, head in enumerate(self.heads)]


def fit_sensors(
    data: TrainingSet, clean: Floats, sensors: Sequence[Sensor], conditions: dict[str, str]
) -> tuple[SensorPredictor, list[Shape]]:
    """A predictor, and the shape that it chose for each `Task`.

    Args:
        clean: (n_cases, n_sensors + n_conditions) what is read in the training cases.
    """
    errors = Errors.of(sensors, len(conditions))
    inner, cases = InnerFolds(data, clean, errors), Cases.of(clean, errors, data.seed)
    mixtures, readouts, shapes = [], [], []
    for i, task in enumerate(Task.all_of(data)):
        shapes.append(inner.best_shape(task))
        mixtures.append(cases.mixture(task.y, task.is_class, shapes[-1]))
        words = (
            f"{counted(len(mixtures[-1].shares), 'Gaussian')} of {len(sensors)} sensors' readings"
        )
        words += f", without {' and '.join(shapes[-1].ignored)}" * bool(shapes[-1].ignored)
        readouts += [
            replace(r, mixture=i, description=words) for r in inner.tried(task, shapes[-1])[1]
        ]

    none = Task((), clean[:, :0])
    # The median, since a few stalled flows would otherwise choose a mixture that allows anything.
    shape = min(SHAPES, key=lambda s: np.median(inner.held_out(none, s, Mixture.deviance)))
    bounds = [
        conformal_bound(own, _SPARED) or own.max()
        for own in inner.held_out(none, shape, _misfits).T
    ]
    limits = np.maximum(_MARGIN * np.array(bounds), _LEAST_LIMITS)
    parts = (cases.space, tuple(mixtures), tuple(readouts), cases.mixture(none.y, False, shape))
    return SensorPredictor(tuple(sensors), conditions, *parts, limits), shapes


def trial_answers(
    tasks: Sequence[Task], shapes: Sequence[Shape], cases: Cases, readings: Floats
) -> pd.DataFrame:
    """The answers of mixtures whose shapes are known, without intervals: a point of a curve."""
    columns: dict[str, Any] = {}
    for task, shape in zip(tasks, shapes, strict=True):
        posterior = cases.mixture(task.y, task.is_class, shape).posterior(cases.space, readings)
        for readout in task.readouts:
            name, answers = (
                readout.head.target.name,
                readout.head.answers(*readout.outputs(*posterior)),
            )
            columns |= {key: answers[key] for key in (name, f"{name}.value") if key in answers}
    return pd.DataFrame(columns)


class InnerFolds:
    """Noisy copies of the training cases, each judged by a mixture that has not seen its case."""

    def __init__(self, data: TrainingSet, clean: Floats, errors: Errors) -> None:
        fold_of = data.split([1.0] * INNER_FOLDS)
        self.rows = np.arange(len(clean)).repeat(
            np.clip(_NOISY_ROWS // len(clean), 1, _MOST_COPIES)
        )
        self._noisy = errors.read(clean[self.rows], np.random.default_rng([data.seed, 1]))
        self._quantities = sorted(set(errors.quantities.tolist()) - {""})
        self._folds = [
            (fold_of != fold, Cases.of(clean[fold_of != fold], errors, data.seed))
            for fold in np.unique(fold_of)
        ]

    def held_out(
        self, task: Task, shape: Shape, ask: Callable[[Mixture, Subspace, Floats], Floats]
    ) -> Floats:
        """What `ask` gives for each noisy copy; NaN if its fold holds all the task's labels."""
        parts = {}
        for fold, (kept, cases) in enumerate(self._folds):
            if not np.isnan(task.y[kept]).any(axis=1).all():
                mixture = cases.mixture(task.y[kept], task.is_class, shape)
                parts[fold] = ask(mixture, cases.space, self._noisy[~kept[self.rows]])
        found = np.full((len(self.rows), *next(iter(parts.values())).shape[1:]), np.nan)
        for fold, part in parts.items():
            found[~self._folds[fold][0][self.rows]] = part
        return found

    def tried(self, task: Task, shape: Shape) -> tuple[float, list[Readout]]:
        """A shape's held-out loss, and its readouts with their intervals or sets."""
        found = self.held_out(task, shape, lambda m, *given: np.hstack(m.posterior(*given)))
        judged = ~np.isnan(np.hstack([found, task.y[self.rows]])).any(axis=1)
        total, readouts = 0.0, []
        for readout in task.readouts:
            mean, deviation = np.hsplit(found[judged], 2)
            outputs, widening = readout.outputs(mean, deviation)
            y = task.y[self.rows[judged], readout.first : readout.first + readout.head.width]
            head = readout.head.sharpened(outputs, y) if len(y) else readout.head
            losses = head.losses(outputs, y)
            total += float(losses.sum())
            # A floor under the posterior's width would hide what a blank sensor costs.
            head = replace(head.calibrated(losses, widening), least_widening=0.0)
            readouts.append(
                replace(readout, head=head, usual=float(widening.sum() / max(len(y), 1)))
            )
        return total, readouts

    def best_shape(self, task: Task) -> Shape:
        """With few cases, a quantity that tells nothing does harm, so each is tried without."""

        def best(ignored: tuple[str, ...]) -> tuple[float, Shape]:
            shapes = (
                s._replace(ignored=ignored) for s in (CLASS_SHAPES if task.is_class else SHAPES)
            )
            return min((self.tried(task, shape)[0], shape) for shape in shapes)

        loss, shape = best(())
        for quantity in self._quantities:
            if len(shape.ignored) + 1 < len(self._quantities):
                without = best((*shape.ignored, quantity))
                loss, shape = without if without[0] < _CLEARLY * loss else (loss, shape)
        return shape


def _misfits(mixture: Mixture, space: Subspace, readings: Floats) -> Floats:
    distances, surprises = mixture.misfits(space, readings)
    return np.column_stack([distances, surprises.max(axis=1)])
