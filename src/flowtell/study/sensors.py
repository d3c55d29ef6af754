"""Training and scoring an experiment of sensors. Each fold places its own, from its own cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Ints
from flowtell.base.errors import InputError
from flowtell.execution import storage
from flowtell.execution.tasks import Results
from flowtell.features.extractor import Extractor
from flowtell.features.sensors.method import Sensors
from flowtell.io.tables.layout import CASE
from flowtell.models.calibration.pooling import HeldOut, pooled
from flowtell.models.scores import score
from flowtell.models.targets import Target, typed_labels
from flowtell.models.training_set import TrainingSet
from flowtell.sensors.components import Cases
from flowtell.sensors.fitting import Task, fit_sensors, trial_answers
from flowtell.sensors.noise import Errors
from flowtell.sensors.placement import place
from flowtell.sensors.predictor import SensorPredictor, feature_columns
from flowtell.sensors.settings import Placement, Sensor
from flowtell.study.cases import Study
from flowtell.study.conditions import condition_features
from flowtell.study.evaluation import Evaluation
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import FINAL, TRANSFER, Training, final_and_folds, held_out_in

NOISE_FACTORS = (0.25, 0.5, 1, 2, 4, 8)
_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
# A curve's point averages over so many noisy rows in each fold, if the fold has fewer cases.
_CURVE_ROWS, _MOST_DRAWS = 100, 8


@dataclass(frozen=True)
class Instruments:
    """The sensors, with the candidates for placement; and each condition's feature by its name."""

    sensors: tuple[Sensor, ...]
    conditions: dict[str, str]
    placement: Placement | None

    @classmethod
    def of(cls, laid: Extractor, settings: StudySettings) -> Self:
        features = condition_features(dict.fromkeys(settings.conditions, 0.0))
        conditions = dict(zip(settings.conditions, features, strict=True))
        return cls(_method(laid).sensors, conditions, settings.features.placement)


def reading_only(laid: Extractor, sensors: tuple[Sensor, ...]) -> Extractor:
    """An extractor of these sensors, without the candidates that they were chosen from."""
    return replace(laid, methods=(replace(_method(laid), sensors=sensors),))


def require_own_names(sensors: Sequence[Sensor], settings: StudySettings) -> None:
    """A table of readings has a column for each sensor, beside the study's own."""
    taken = {name.casefold() for name in ("condition", *settings.targets, *settings.conditions)}
    for name in (sensor.name for sensor in sensors):
        if name.casefold().partition(".")[0] in taken or CASE.fullmatch(name):
            raise InputError(
                f"The sensor {name!r} is named like the cases' column, a target or a condition. "
                "Rename it."
            )


def train_sensors(
    instruments: Instruments,
    trainings: Sequence[Training],
    known: pd.DataFrame,
    unknown: pd.DataFrame,
    labels: pd.DataFrame,
    groups: pd.Series | None,
    targets: Sequence[Target],
) -> dict[str, dict[str, Any]]:
    """What `train` gives. A held-out case is read once, with the stated noise."""
    columns = feature_columns(instruments.sensors, instruments.conditions)
    errors, parts = Errors.of(instruments.sensors, len(instruments.conditions)), {}
    for training in trainings:
        table = known.loc[training.reference].loc[training.train, columns]
        own_groups = groups if training.grouped else None
        data = TrainingSet.of(table, labels, targets, own_groups, training.seed)
        layouts, clean = _layouts(data, instruments), data.table.to_numpy()
        chosen = layouts[max(layouts)]
        sensors = [instruments.sensors[i] for i in chosen if i < len(instruments.sensors)]
        predictor, shapes = fit_sensors(
            data, clean[:, chosen], _renamed(sensors, instruments), instruments.conditions
        )
        meta = training.record(predictor.description, history={})
        parts[training.name] = meta
        if training.split == FINAL:
            importance = pd.DataFrame(columns=list(predictor.description)).to_dict("split")
            chosen_sensors = [sensor.model_dump() for sensor in predictor.sensors]
            meta |= {"predictor": predictor, "importance": importance, "sensors": chosen_sensors}
            continue

        asked = unknown.loc[training.reference].loc[training.test, columns]
        random = np.random.default_rng([training.seed, 2])
        noisy = errors.on(chosen).read(asked.to_numpy()[:, chosen], random)
        answers = predictor.answers(noisy).set_axis(asked.index).loc[:, :"unlike_training"]
        meta |= {"predictions": answers.to_dict("split"), "held_out": [], "sensor_curves": []}
        if instruments.placement and training.split != TRANSFER:
            meta["held_out"] = _held_out(predictor, noisy, labels.reindex(asked.index))

        asked = asked.loc[asked.index.repeat(np.clip(_CURVE_ROWS // len(asked), 1, _MOST_DRAWS))]
        points = [("noise", factor, chosen, factor) for factor in NOISE_FACTORS]
        points += [("count", n, own, 1) for n, own in layouts.items() if instruments.placement]
        tasks = Task.all_of(data)
        for varied, value, own, factor in points:
            scaled, random = (
                errors.on(own).scaled(factor),
                np.random.default_rng([training.seed, 3]),
            )
            cases = Cases.of(clean[:, own], scaled, training.seed)
            noisy = scaled.read(asked.to_numpy()[:, own], random)
            answers = trial_answers(tasks, shapes, cases, noisy).set_axis(asked.index)
            meta["sensor_curves"].append((varied, value, answers.to_dict("split")))
    return parts


def final_predictor(trainings: Results) -> SensorPredictor:
    """The model of all the cases. If its sensors were placed, the folds' errors calibrate it."""
    final, folds = final_and_folds(trainings)
    held_out = held_out_in(folds)
    predictor, readouts = storage.rebuilt(SensorPredictor, final["predictor"]), []
    for readout in predictor.readouts:
        tolerance = pooled(replace(readout.head, tolerance=None), held_out).tolerance
        head = replace(readout.head, tolerance=tolerance or readout.head.tolerance)
        readouts.append(replace(readout, head=head))
    return replace(predictor, readouts=tuple(readouts))


def curves_table(evaluation: Evaluation, study: Study) -> pd.DataFrame:
    """The main split's scores against a factor on the noise, and against the number of places."""
    folds = [fold for fold in evaluation.folds if fold["split"] == evaluation.main_split]
    rows = []
    for point in zip(*(fold["sensor_curves"] for fold in folds), strict=True):
        answers = pd.concat(pd.DataFrame(**own) for _, _, own in point)
        scores = score(answers, study.labels, study.targets, study.groups)
        rows.append({"varied": point[0][0], "value": point[0][1], **scores})
    return pd.DataFrame(rows)


def _layouts(data: TrainingSet, instruments: Instruments) -> dict[int, Ints]:
    """By the number of new places, the columns that are read: given, placed, and conditions."""
    sensors, placement = instruments.sensors, instruments.placement
    given = np.flatnonzero([not sensor.placed for sensor in sensors])
    conditions = len(sensors) + np.arange(len(instruments.conditions))
    layouts: dict[int, Ints] = {0: given[:0]} if len(given) else {}
    if placement:
        counts = [*(n for n in _COUNTS if n < placement.count), placement.count]
        layouts |= place(data, sensors, counts, placement.spacing)
    return {n: np.concatenate([given, placed, conditions]) for n, placed in layouts.items()}


def _renamed(sensors: Sequence[Sensor], instruments: Instruments) -> list[Sensor]:
    """Placed sensors are named by their quantity and the number of their place."""
    taken = {name.casefold() for name in (*(s.name for s in sensors), *instruments.conditions)}
    quantities = {sensor.quantity.casefold() for sensor in sensors if sensor.placed}
    free: Iterator[int] = (n for n in count(1) if taken.isdisjoint(f"{q}_{n}" for q in quantities))
    numbers = dict(zip(dict.fromkeys(s.point for s in sensors if s.placed), free, strict=False))
    return [
        s.model_copy(update={"name": f"{s.quantity}_{numbers[s.point]}"}) if s.placed else s
        for s in sensors
    ]


def _held_out(predictor: SensorPredictor, noisy: np.ndarray, labels: pd.DataFrame) -> list[HeldOut]:
    """Records that make each fold borrow the others' errors.

    A fold's own inner errors are too small, since those cases have also placed its sensors.
    """
    truth = typed_labels(labels, predictor.targets)
    outputs = predictor.outputs(np.where(predictor.screened(noisy)[0], np.nan, noisy))
    return [
        HeldOut.judged(replace(readout.head, tolerance=None), *own, truth)
        for readout, own in zip(predictor.readouts, outputs, strict=True)
    ]


def _method(laid: Extractor) -> Sensors:
    return next(method for method in laid.methods if isinstance(method, Sensors))
