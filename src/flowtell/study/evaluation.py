"""An experiment's held-out predictions and their scores."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from flowtell.models.baselines import confounded_targets, metadata_answers, most_frequent_answers
from flowtell.models.scores import modal_score, score
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import FINAL, TRANSFER, plan_trainings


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

    @property
    def importance(self) -> pd.DataFrame:
        """(regions, targets): each region's share in the final model's answers."""
        return pd.DataFrame(**self.final["importance"])


def evaluate(
    experiment: str, fingerprint: str, trainings: Mapping[str, dict[str, Any]], study: Study
) -> Evaluation:
    """Score the trainings, fold by fold and pooled over each split."""
    labels, targets, groups = study.labels, study.targets, study.groups
    folds = [
        meta | {"scores": score(_predictions([meta]), labels, targets, groups)}
        for name, meta in trainings.items()
        if name != FINAL
    ]
    scores: dict[str, float] = {}
    for split in dict.fromkeys(fold["split"] for fold in folds):
        own = [fold for fold in folds if fold["split"] == split]
        prefix = f"{split}." if scores else ""
        pooled = score(_predictions(own), labels, targets, groups)
        if split == TRANSFER and any(target.discrete for target in targets):
            pooled["modal_score"] = modal_score([_predictions([f]) for f in own], labels, targets)
        scores |= {prefix + name: value for name, value in pooled.items()}
    final = {key: value for key, value in trainings[FINAL].items() if key != "predictor"}
    return Evaluation(experiment, fingerprint, scores, folds, final)


def baselines(study: Study, settings: StudySettings, trained_on: Study) -> dict[str, Any]:
    """On the main folds, the scores of the commonest answer and of a model that sees no flow."""
    trainings = plan_trainings(study, settings, trained_on)
    same = [training for training in trainings if training.split == trainings[0].split]
    # Two studies may share ids, so those of the training side are marked.
    folds = [([f"/{name}" for name in training.train], training.test) for training in same]
    labels = pd.concat([trained_on.labels.rename("/{}".format), study.labels])
    metadata = pd.concat([_metadata(trained_on).rename("/{}".format), _metadata(study)])
    commonest = most_frequent_answers(labels, study.targets, folds)
    blind = metadata_answers(metadata, labels, study.targets, folds, settings.seed)
    scores = score(blind, labels, study.targets, study.groups)
    return {
        "most_frequent": score(commonest, labels, study.targets, study.groups),
        "metadata": scores,
        "confounded": confounded_targets(scores, study.targets),
    }


def _metadata(study: Study) -> pd.DataFrame:
    rows = {
        name: {key: study.survey[name][key] for key in ("solver", "turbulence_model", "cells")}
        | {f"condition.{key}": value for key, value in case.conditions.items()}
        for name, case in study.cases.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _predictions(folds: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(**fold["predictions"]).assign(
            **{".split": fold["split"], ".fold": fold["fold"]}
        )
        for fold in folds
    )
