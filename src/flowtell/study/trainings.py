"""The models that an experiment trains: one for each fold, and one on all the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from flowtell.execution import storage
from flowtell.execution.tasks import Results
from flowtell.models.calibration.pooling import HeldOut, pooled_predictor
from flowtell.models.curves import smaller_models
from flowtell.models.predictor import Predictor
from flowtell.models.settings import ModelSettings
from flowtell.models.targets import Target
from flowtell.models.training import fit_many
from flowtell.models.training_set import TrainingSet
from flowtell.models.validation import make_folds
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings

FINAL = "final"
TRANSFER = "transfer"


@dataclass(frozen=True)
class Training:
    """One model to train.

    Attributes:
        split: The protocol's split, TRANSFER for a model of another study, or FINAL.
        reference: The reference whose features it sees; never one of a held-out group.
        grouped: Whether its inner validation keeps groups apart too.
    """

    split: str
    fold: int
    reference: str
    train: list[str]
    test: list[str]
    grouped: bool
    seed: int

    @property
    def name(self) -> str:
        return self.split if self.split == FINAL else f"{self.split} {self.fold}"

    def record(self, description: dict[str, str], history: dict[str, Any]) -> dict[str, Any]:
        """What is kept of every training, whatever its model."""
        return {
            "split": self.split,
            "fold": self.fold,
            "grouped": self.grouped,
            "reference": self.reference,
            "n_train": len(self.train),
            "description": description,
            "history": history,
        }


def plan_trainings(study: Study, settings: StudySettings, trained_on: Study) -> list[Training]:
    """The trainings of each protocol, then the final one. `trained_on` may be the study itself."""
    everything, first = list(trained_on.labels.index), study.references[0]
    protocols = trained_on.protocols(settings)
    grouped = any(protocol.split != "shuffled" for protocol in protocols)
    final = Training(FINAL, 0, first, everything, [], grouped, settings.seed)
    if settings.train_on:
        test = list(study.scored.index)
        return [
            *(
                Training(TRANSFER, i, first, everything, test, grouped, settings.seed + i)
                for i in range(1, settings.protocol.trainings + 1)
            ),
            final,
        ]

    trainings, groups = [], {name: case.group for name, case in study.cases.items()}
    for protocol in protocols:
        grouped = protocol.split != "shuffled"
        folds = make_folds(
            study.scored, study.targets, protocol, study.groups, settings.seed,
            study.reference_groups,
        )  # fmt: skip
        for i, (_, test) in enumerate(folds, 1):
            held_out = {groups[name] for name in test} if grouped else set()
            reference = next(name for name in study.references if groups[name] not in held_out)
            train = sorted({name for name in everything if groups[name] not in held_out} - {*test})
            seed = settings.seed + i
            trainings.append(Training(protocol.split, i, reference, train, test, grouped, seed))
    return [*trainings, final]


def train(
    kind: Any,
    trainings: Sequence[Training],
    known: pd.DataFrame,
    unknown: pd.DataFrame,
    labels: pd.DataFrame,
    groups: pd.Series | None,
    targets: Sequence[Target],
    settings: ModelSettings,
    validation_share: float,
) -> dict[str, dict[str, Any]]:
    """Train a batch of models: each one's held-out predictions and curves, or the final model.

    `known` and `unknown` are the features to train on and to test on, by reference and case.
    """
    tables = [known.loc[training.reference].loc[training.train] for training in trainings]
    groups = groups if trainings[0].grouped else None
    seeds = [training.seed for training in trainings]
    predictors = fit_many(kind, tables, labels, targets, groups, settings, seeds, validation_share)
    parts: dict[str, dict[str, Any]] = {}
    for training, predictor, learnt in zip(trainings, predictors, tables, strict=True):
        meta = training.record(predictor.description, predictor.history.to_dict("list"))
        if training.split == FINAL:
            importance = predictor.region_importance().to_dict("split")
            parts[FINAL] = meta | {"predictor": predictor, "importance": importance}
        else:
            table = unknown.loc[training.reference].loc[training.test]
            # Another study's cases calibrate nothing.
            held_out = HeldOut.of(
                predictor, table, labels[:0] if training.split == TRANSFER else labels
            )
            answers = predictor.predict(table).to_dict("split")
            data = TrainingSet.of(learnt, labels, targets, groups, training.seed)
            meta["curve"] = [
                (size, _answers(smaller, table).to_dict("split"))
                for size, smaller in smaller_models(predictor, data, settings.kernel_cases)
            ]
            parts[training.name] = meta | {"predictions": answers, "held_out": held_out}
    return parts


def _answers(predictor: Predictor, table: pd.DataFrame) -> pd.DataFrame:
    """The answers alone: a smaller model's intervals and flags are not calibrated."""
    names = [target.name + end for target in predictor.targets for end in ("", ".value")]
    return predictor.predict(table).filter(names)


def held_out_in(folds: Iterable[Mapping[str, Any]]) -> list[HeldOut]:
    """Every target's record in these stored trainings."""
    return storage.rebuilt(list[HeldOut], [own for fold in folds for own in fold["held_out"]])


def final_and_folds(trainings: Results) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The final training, with its predictor; and the folds that treat groups as it does."""
    metas = {batch: trainings.meta(batch) for batch in trainings}
    final = trainings[next(batch for batch in metas if FINAL in metas[batch])][FINAL]
    folds = (meta for batch in metas.values() for name, meta in batch.items() if name != FINAL)
    return final, [fold for fold in folds if fold["grouped"] == final["grouped"]]


def final_state(trainings: Results) -> tuple[dict[str, Any], storage.Arrays]:
    """The final predictor's `to_state`, with the folds' errors if it had too few of its own."""
    final, folds = final_and_folds(trainings)
    held_out = held_out_in(fold for fold in folds if fold["split"] == folds[0]["split"])
    return pooled_predictor(storage.rebuilt(Predictor, final["predictor"]), held_out).to_state()


def batches(trainings: list[Training], kind: Any) -> list[list[Training]]:
    """Networks train fastest several at a time; the split never depends on the machine."""
    if kind in ("auto", "sensors"):
        return [[training] for training in trainings]
    alike = [list(same) for _, same in groupby(trainings, lambda training: training.grouped)]
    if len(alike) > 1:
        return alike
    half = len(trainings) // 2
    return [trainings[:half], trainings[half:]]
