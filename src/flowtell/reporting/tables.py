"""A study's results and predictions as tables, for files and for people."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from flowtell.models.scores import all_right, group_accuracy
from flowtell.models.targets import Target
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.words import SPLITS, percent
from flowtell.study.screening import unconverged

_MOST_GROUPS = 30
_SURVEY = {
    "cells": "Cells",
    "cells_kept": "Cells kept by the small-cell filter",
    "volume_kept": "Share of the volume kept",
    "residual": "Momentum residual, from 0 to 1",
    "inverted_cells": "Cells that the morph inverts",
    "outside_share": "Share of the regions' cells outside the morphed mesh",
    "mean_boundary_error": "The morph's mean boundary error, in sizes of the reference",
    "min_volume_ratio": "The morph's smallest cell-size ratio",
    "max_volume_ratio": "The morph's largest cell-size ratio",
}


def results_table(outcome: Outcome) -> pd.DataFrame:
    """A row of scores for each experiment, beside the baselines and the counts of bad cases."""
    study, baselines = outcome.study, outcome.baselines
    shared = {
        "baseline_accuracy": baselines["most_frequent"]["accuracy"],
        "metadata_accuracy": baselines["metadata"]["accuracy"],
        "n_unconverged": len(unconverged(study.survey)),
        "n_left_out": len(study.left_out),
        "plain_accuracy": baselines["plain"]["accuracy"],
    }
    for suffix, name in {"baseline": "most_frequent", "plain": "plain"}.items():
        own = baselines[name]
        shared |= {f"{k}.{suffix}": own[k] for k in own if k.endswith((".mae", ".accuracy"))}
    table = pd.DataFrame(
        {"experiment": name, **evaluation.scores, **shared}
        | {f"{verdict.target.name}.verdict": verdict.word for verdict in outcome.verdicts[name]}
        for name, evaluation in outcome.evaluations.items()
    )
    return table.astype({name: int for name in table if name.rpartition(".")[2] == "n_samples"})


def predictions_table(outcome: Outcome) -> pd.DataFrame:
    """A row for each held-out prediction, with the truth as `<target>.true`."""
    tables, labels, targets = [], outcome.study.labels, outcome.study.targets
    for name, evaluation in outcome.evaluations.items():
        answers = evaluation.predictions()
        keys = {
            "experiment": name,
            "case": answers.index,
            "split": answers.pop(".split"),
            "fold": answers.pop(".fold"),
        }
        if any(target.discrete for target in targets):
            keys["all_right"] = all_right(answers, labels, targets)
        truth = labels.reindex(answers.index).add_suffix(".true")
        tables.append(pd.concat([pd.DataFrame(keys), truth, answers], axis=1))
    return pd.concat(tables, ignore_index=True)


def answer_table(outcome: Outcome) -> pd.DataFrame:
    """A row for each target: the leading experiment's verdict, its score, and the two to beat."""
    rows = {
        v.target.name: [v.word, *map(str, (v.score, v.chance, outcome.plain(v)))]
        for v in outcome.answer
    }
    columns = ["verdict", "on held-out cases", "chance", "plain forest"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("target")


def experiments_table(outcome: Outcome, detailed: bool = False) -> pd.DataFrame:
    """A row for each experiment, no wider for thirty targets than for one."""
    several = sum(target.discrete for target in outcome.study.targets) > 1
    rows = {}
    for name, evaluation in outcome.evaluations.items():
        scores, verdicts, row = evaluation.scores, outcome.verdicts[name], {}
        if pd.notna(scores["accuracy"]):
            row["all right" if several else "right"] = percent(scores["accuracy"])
            row["95% interval"] = _interval(scores, "")
        for split, words in SPLITS.items():
            if f"{split}.accuracy_low" in scores:
                interval = f" ({_interval(scores, f'{split}.')})" * detailed
                row[words] = percent(scores[f"{split}.accuracy"]) + interval
        if "modal_score" in scores:
            row["modal score"] = f"{scores['modal_score']:.0f} of {scores['n_samples']:.0f}"
        if len(verdicts) > 1:
            row["beats chance"] = f"{sum(v.is_sure for v in verdicts)} of {len(verdicts)}"
        gain = pd.Series([v.gain(v.score) for v in verdicts]).clip(lower=0).mean()
        rows[name] = row | {
            "error removed": "" if pd.isna(gain) else percent(gain),
            "what it is": outcome.settings.declared[name].summary,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("experiment")


def scores_table(scores: Mapping[str, float], targets: Sequence[Target]) -> pd.DataFrame:
    """A row for each target, with every score of one experiment."""
    forms: dict[str, tuple[str, Any]] = {
        "n_samples": ("cases", "{:.0f}".format),
        "accuracy": ("right", percent),
        "balanced_accuracy": ("balanced", percent),
        "auc": ("AUC", "{:.2f}".format),
        "mae": ("MAE", "{:.3g}".format),
        "deviation": ("deviation", "{:.2g}".format),
        "r2": ("R²", "{:.3f}".format),
        "coverage": ("covered", percent),
    }
    columns = {
        title: {t.name: form(x) for t in targets if pd.notna(x := scores.get(f"{t.name}.{key}"))}
        for key, (title, form) in forms.items()
    }
    table = pd.DataFrame({title: own for title, own in columns.items() if own})
    return table.fillna("").rename_axis("target")


def groups_table(outcome: Outcome) -> pd.DataFrame | None:
    """Each experiment's accuracy in each of the user's groups, if these are few."""
    study, groups = outcome.study, outcome.study.groups
    if groups is None or not outcome.settings.group or groups.nunique() > _MOST_GROUPS:
        return None
    if not any(target.discrete for target in study.targets):
        return None
    tables = {
        name: group_accuracy(answers, outcome.truth, study.targets, groups)
        for name, answers in outcome.answers.items()
    }
    table = pd.DataFrame({name: own["accuracy"] for name, own in tables.items()}).map(percent)
    table.insert(0, "cases", next(iter(tables.values()))["n_samples"])
    return table.rename_axis(outcome.settings.group)


def cases_table(outcome: Outcome, morphs: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    """The range of the cases' sizes and residuals, and of their morphs' quality."""
    rows = [{**facts, **morphs.get(name, {})} for name, facts in outcome.study.survey.items()]
    table = pd.DataFrame(rows).filter(list(_SURVEY)).rename(columns=_SURVEY)
    spread = table.agg(["min", "median", "max"]).T
    return spread.map(lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:.3g}")


def _interval(scores: Mapping[str, float], prefix: str) -> str:
    low, high = (scores[f"{prefix}accuracy_{end}"] for end in ("low", "high"))
    return f"{100 * low:.1f} to {high:.1%}"
