"""Answers that use no regions. They have the form of predictions, and are scored like them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from flowtell.models.targets import Target, typed_labels
from flowtell.models.validation import Fold

CONFOUNDED_GAIN = 0.25
BLIND_FOREST = {"n_estimators": 25, "min_samples_leaf": 2}
PLAIN_FOREST = {"n_estimators": 100}


def most_frequent_answers(
    labels: pd.DataFrame, targets: Sequence[Target], folds: Sequence[Fold]
) -> pd.DataFrame:
    """For each fold's test cases, its commonest training combination of discrete targets.

    A real target gets its training mean.
    """
    discrete = [target.name for target in targets if target.discrete]
    answers = []
    for train, test in folds:
        truth = typed_labels(labels.loc[train], targets)
        answer = truth.drop(columns=discrete).mean().to_dict()
        if discrete:
            filled = truth[discrete].fillna(truth[discrete].mode().iloc[0])
            commonest = filled.value_counts().sort_index().idxmax()
            answer |= dict(zip(discrete, commonest, strict=True))
        answers.append(pd.DataFrame(answer, index=test))
    return pd.concat(answers)


def forest_answers(
    facts: pd.DataFrame,
    labels: pd.DataFrame,
    targets: Sequence[Target],
    folds: Sequence[Fold],
    seed: int = 0,
    shape: Mapping[str, int] = BLIND_FOREST,
) -> pd.DataFrame:
    """Held-out answers of a forest that sees only `facts`: text or numbers, by case id."""
    facts = facts.infer_objects().dropna(axis=1, how="all")
    facts = facts.loc[:, facts.nunique(dropna=False) > 1]
    if facts.columns.empty:
        return most_frequent_answers(labels, targets, folds)
    x = pd.get_dummies(facts).astype(float)
    answers = []
    for train, test in folds:
        truth = typed_labels(labels.loc[train], targets)
        answer = {}
        for target in targets:
            y = truth[target.name].dropna()
            few_values = target.discrete and y.nunique() <= min(len(y) / 2, 20)
            by_class = target.kind == "class" or few_values
            forest = ExtraTreesClassifier if by_class else ExtraTreesRegressor
            fitted = forest(**shape, random_state=seed).fit(x.loc[y.index], y)
            values = fitted.predict(x.loc[test])
            answer[target.name] = np.rint(values).astype(int) if target.kind == "code" else values
        answers.append(pd.DataFrame(answer, index=test))
    return pd.concat(answers)


def confounded_targets(
    metadata_scores: Mapping[str, float], targets: Sequence[Target]
) -> list[str]:
    """The targets that the metadata alone go a long way to answer, given `score` of its answers.

    That is a quarter of the way from chance to perfect, in balanced accuracy or R2, and by more
    than luck would explain in a study of this size.
    """
    confounded = []
    for target in targets:
        if not (n := metadata_scores[f"{target.name}.n_samples"]):
            continue
        if target.kind == "class":
            chance = 1 / len(target.classes)
            gain = (metadata_scores[f"{target.name}.balanced_accuracy"] - chance) / (1 - chance)
        else:
            gain = metadata_scores[f"{target.name}.r2"]
        if gain > max(CONFOUNDED_GAIN, 2.5 / np.sqrt(n)):
            confounded.append(target.name)
    return confounded
