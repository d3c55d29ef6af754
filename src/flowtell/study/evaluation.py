"""An experiment's held-out predictions and their scores."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pandas as pd

from flowtell.models.baselines import (
    BLIND_FOREST,
    PLAIN_FOREST,
    confounded_targets,
    forest_answers,
    most_frequent_answers,
)
from flowtell.models.calibration.pooling import pooled
from flowtell.models.scores import modal_score, score
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import FINAL, TRANSFER, held_out_in, plan_trainings


@dataclass(frozen=True)
class Evaluation:
    """How an experiment did.

    Attributes:
        fingerprint: Of all its trainings.
        scores: Of the main split by name; of another as `<split>.<name>`.
        folds: For each scored training, its split, fold, history, predictions and scores.
        final: The same for the model of all the data, with each region's importance.
    """

    experiment: str
    fingerprint: str
    scores: dict[str, float]
    folds: list[dict[str, Any]]
    final: dict[str, Any]

    @property
    def main_split(self) -> str:
        return self.folds[0]["split"]

    def predictions(self, split: str | None = None) -> pd.DataFrame:
        """The held-out predictions of one split or of all, by case id."""
        return _predictions(fold for fold in self.folds if split in (None, fold["split"]))

    def learning_curve(self) -> dict[int, pd.DataFrame]:
        """The main split's held-out answers by the mean number of training cases, rising.

        It is empty for a model that cannot be refitted cheaply, such as a network.
        """
        folds = [fold for fold in self.folds if fold["split"] == self.main_split]
        if not all(fold.get("curve") for fold in folds):
            return {}
        curves = ([*fold["curve"], (fold["n_train"], fold["predictions"])] for fold in folds)
        return {
            round(fmean(size for size, _ in point)): pd.concat(
                pd.DataFrame(**answers) for _, answers in point
            )
            for point in zip(*curves, strict=True)
        }

    @property
    def importance(self) -> pd.DataFrame:
        """(regions, targets): each region's share in the final model's answers."""
        return pd.DataFrame(**self.final["importance"])


def evaluate(
    experiment: str, fingerprint: str, trainings: Mapping[str, dict[str, Any]], study: Study
) -> Evaluation:
    """Score the trainings, fold by fold and pooled over each split."""
    labels, targets, groups = study.labels, study.targets, study.groups
    tested = [meta for name, meta in trainings.items() if name != FINAL]
    scores: dict[str, float] = {}
    folds = []
    for split in dict.fromkeys(fold["split"] for fold in tested):
        own, unbounded = _calibrated([fold for fold in tested if fold["split"] == split])
        folds += [f | {"scores": score(_predictions([f]), labels, targets, groups)} for f in own]
        prefix = f"{split}." if scores else ""
        together = score(_predictions(own), labels, targets, groups)
        together |= {f"{name}.coverage": math.nan for name in unbounded}
        if split == TRANSFER and any(target.discrete for target in targets):
            together["modal_score"] = modal_score([_predictions([f]) for f in own], labels, targets)
        scores |= {prefix + name: value for name, value in together.items()}
    final = {key: value for key, value in trainings[FINAL].items() if key != "predictor"}
    return Evaluation(experiment, fingerprint, scores, folds, final)


def _calibrated(folds: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], set[str]]:
    """The folds, each with the others' errors if it needs them; and the targets left unbounded."""
    records = [held_out_in([fold]) for fold in folds]
    calibrated, unbounded = [], set()
    for fold, own in zip(folds, records, strict=True):
        others = [record for other in records if other is not own for record in other]
        answers = pd.DataFrame(**fold["predictions"])
        for record in own:
            head = pooled(record.head, others)
            answers = answers.assign(**record.answers(head))
            unbounded |= {head.target.name} if head.tolerance is None else set()
        rest = {key: value for key, value in fold.items() if key != "held_out"}
        calibrated.append(rest | {"predictions": answers.to_dict("split")})
    return calibrated, unbounded


def baselines(study: Study, settings: StudySettings, trained_on: Study) -> dict[str, Any]:
    """On the main folds, the scores of the commonest answer, and of forests on a few facts."""
    trainings = plan_trainings(study, settings, trained_on)
    same = [training for training in trainings if training.split == trainings[0].split]
    # Two studies may share ids, so those of the training side are marked.
    folds = [([f"/{name}" for name in training.train], training.test) for training in same]
    labels = pd.concat([trained_on.labels.rename("/{}".format), study.labels])
    blind = {}
    for name, facts in {"metadata": _metadata, "conditions": _conditions, "plain": _plain}.items():
        table = pd.concat([facts(trained_on).rename("/{}".format), facts(study)])
        forest = PLAIN_FOREST if facts is _plain else BLIND_FOREST
        blind[name] = forest_answers(table, labels, study.targets, folds, settings.seed, forest)
    blind["most_frequent"] = most_frequent_answers(labels, study.targets, folds)
    scores = {name: score(own, labels, study.targets, study.groups) for name, own in blind.items()}
    # A target may well depend on a condition, as a pressure drop does on the speed.
    return scores | {
        "confounded": confounded_targets(scores["metadata"], study.targets),
        "conditioned": confounded_targets(scores["conditions"], study.targets),
    }


def _metadata(study: Study) -> pd.DataFrame:
    survey = pd.DataFrame.from_dict(study.survey, orient="index")
    return survey[["solver", "turbulence_model", "cells"]]


def _conditions(study: Study) -> pd.DataFrame:
    return pd.DataFrame([case.conditions for case in study.cases.values()], list(study.cases))


def _plain(study: Study) -> pd.DataFrame:
    rows = {name: facts["statistics"] for name, facts in study.survey.items()}
    return _conditions(study).add_prefix("condition ").join(pd.DataFrame.from_dict(rows, "index"))


def _predictions(folds: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(**fold["predictions"]).assign(
            **{".split": fold["split"], ".fold": fold["fold"]}
        )
        for fold in folds
    )
