"""Scores of held-out predictions (section 5.6).

`predictions` are rows of `Predictor.predict`, indexed by case id. A case may appear once per
training. `labels` and `groups` are indexed by case id, and may hold other cases too. A case
with a blank label counts in no score of that target.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special
from sklearn import metrics

from flowtell.models.calibration.heads import SET_SEPARATOR
from flowtell.models.targets import Target, typed_labels


def score(
    predictions: pd.DataFrame,
    labels: pd.DataFrame,
    targets: Sequence[Target],
    groups: pd.Series | None = None,
) -> dict[str, float]:
    """Every score that the predictions' columns allow, by name; see docs/models.md."""
    scores: dict[str, float] = {"n_samples": predictions.index.nunique(), "accuracy": np.nan}
    labels = _truth(predictions, labels, targets)
    hits = _hits(predictions, labels, targets)
    if len(right := _all_of(hits).dropna().astype(bool)):
        low, high = accuracy_interval(right, groups)
        scores |= {"accuracy": float(right.mean()), "accuracy_low": low, "accuracy_high": high}
    for target in targets:
        known = labels[target.name].notna().to_numpy()
        answers, truth = predictions[known], labels[target.name][known]
        own: dict[str, float] = {"n_samples": answers.index.nunique()}
        if len(answers):
            measure = _class_scores if target.kind == "class" else _number_scores
            own |= measure(answers, truth, target)
            if target.discrete:
                own["accuracy"] = hits[target.name].mean()
        scores |= {f"{target.name}.{name}": float(value) for name, value in own.items()}
    if "unlike_training" in predictions:
        scores["flagged"] = float(predictions["unlike_training"].mean())
    return scores


def all_right(
    predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target]
) -> pd.Series:
    """Whether each prediction has every discrete target right; NA if its case has none labelled."""
    discrete = [target for target in targets if target.discrete]
    return _all_of(_hits(predictions, _truth(predictions, labels, discrete), discrete))


def _hits(
    predictions: pd.DataFrame, truth: pd.DataFrame, targets: Sequence[Target]
) -> pd.DataFrame:
    """For each discrete target 1 if its answer is right, 0 if wrong, NaN if it has no label."""
    answers = typed_labels(predictions, [target for target in targets if target.discrete])
    hits = {
        name: np.where(truth[name].isna(), np.nan, own.to_numpy() == truth[name].to_numpy())
        for name, own in answers.items()
    }
    return pd.DataFrame(hits, predictions.index)


def _all_of(hits: pd.DataFrame) -> pd.Series:
    least = np.fmin.reduce(hits.to_numpy(float), axis=1, initial=np.nan)
    return pd.Series(pd.arrays.BooleanArray(least == 1, np.isnan(least)), hits.index)


def labelled(
    predictions: pd.DataFrame, labels: pd.DataFrame, target: Target
) -> tuple[pd.DataFrame, pd.Series]:
    """The predictions for the cases that have a label for the target, and those labels."""
    predictions = predictions[_truth(predictions, labels, [target])[target.name].notna()]
    return predictions, _truth(predictions, labels, [target])[target.name]


def accuracy_interval(right: pd.Series, groups: pd.Series | None = None) -> tuple[float, float]:
    """Wilson's 95% interval for the share of `right`, allowing for cases that err together.

    The number of cases is replaced by the number of independent ones that would give the
    variance seen between groups, and the normal quantile by Student's for that many groups.
    """
    units = right.index if groups is None else groups.reindex(right.index)
    by_group = right.groupby(units.to_numpy(), dropna=False).agg(["sum", "size"])
    share, n_groups, n = right.mean(), len(by_group), right.index.nunique()
    if n_groups < 2:
        return 0.0, 1.0
    z = special.ndtri(0.975)
    if n_groups < len(right):
        excess = by_group["sum"] - share * by_group["size"]
        variance = n_groups / (n_groups - 1) * (excess**2).sum() / len(right) ** 2
        n = min(n, share * (1 - share) / variance) if variance > 0 else n
        z = special.stdtrit(n_groups - 1, 0.975)
    middle = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return float(np.clip(middle - half, 0, share)), float(np.clip(middle + half, share, 1))


def group_accuracy(
    predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target], groups: pd.Series
) -> pd.DataFrame:
    """`n_samples` and `accuracy` for each group."""
    right = all_right(predictions, labels, targets).dropna().astype(bool)
    by_group = right.groupby(groups.reindex(right.index).to_numpy())
    table = by_group.agg(n_samples=lambda cases: cases.index.nunique(), accuracy="mean")
    return table.rename_axis("group")


def confusion(predictions: pd.DataFrame, labels: pd.DataFrame, target: Target) -> pd.DataFrame:
    """Counts of a discrete target's true values (rows) against its answers (columns)."""
    predictions, truth = labelled(predictions, labels, target)
    answers = typed_labels(predictions, [target])[target.name]
    values = list(target.classes) or sorted({*truth, *answers})
    counts = pd.crosstab(truth.to_numpy(), answers.to_numpy())
    counts = counts.reindex(index=values, columns=values, fill_value=0)
    return counts.rename_axis(index="true", columns="predicted")


def modal_score(
    trainings: Sequence[pd.DataFrame], labels: pd.DataFrame, targets: Sequence[Target]
) -> int:
    """The number of right cases that the trainings reach most often; the lowest, if tied."""
    counts = [all_right(predictions, labels, targets).sum() for predictions in trainings]
    return int(np.bincount(counts).argmax())


def _truth(
    predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target]
) -> pd.DataFrame:
    return typed_labels(labels.reindex(predictions.index), targets)


def _number_scores(predictions: pd.DataFrame, truth: pd.Series, target: Target) -> dict[str, float]:
    name, y = target.name, truth.to_numpy(float)
    error = np.abs(predictions.get(f"{name}.value", predictions[name]).to_numpy(float) - y)
    r2 = 1 - (error**2).mean() / y.var() if y.var() else np.nan
    scores = {"mae": error.mean(), "deviation": error.std(), "r2": r2}
    if f"{name}.low" in predictions:
        low, high = (predictions[f"{name}.{end}"].to_numpy(float) for end in ("low", "high"))
        covered = ((low <= y) & (y <= high)).mean()
        scores["coverage"] = covered if np.isfinite(high - low).all() else np.nan
    return scores


def _class_scores(predictions: pd.DataFrame, truth: pd.Series, target: Target) -> dict[str, float]:
    name, y = target.name, truth.to_numpy(str)
    answers, present = predictions[name].to_numpy(str), np.unique(y)
    scores = {"balanced_accuracy": np.mean([(answers[y == c] == c).mean() for c in present])}
    if f"{name}.set" in predictions:
        areas = [
            metrics.roc_auc_score(y == c, predictions[f"{name}.p.{c}"])
            for c in present
            if len(present) > 1
        ]
        scores["auc"] = np.mean(areas) if areas else np.nan
        s, sets = SET_SEPARATOR, predictions[f"{name}.set"]
        covered = [f"{s}{c}{s}" in f"{s}{members}{s}" for c, members in zip(y, sets, strict=True)]
        telling = (sets != s.join(target.classes)).any()
        scores["coverage"] = np.mean(covered) if telling else np.nan
    return scores
