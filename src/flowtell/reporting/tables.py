"""A study's results and predictions as tables, for files and for people."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from flowtell.models.scores import all_right
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.screening import unconverged

SPLIT_WORDS = {
    "shuffled": "shuffled folds",
    "grouped": "groups kept apart",
    "leave_one_group_out": "one group left out",
    "transfer": "another study's model",
}


def results_table(
    study: Study, evaluations: Sequence[Evaluation], baselines: Mapping[str, Any]
) -> pd.DataFrame:
    """A row of scores for each experiment, beside the baselines and the counts of bad cases."""
    shared = {
        "baseline_accuracy": baselines["most_frequent"]["accuracy"],
        "metadata_accuracy": baselines["metadata"]["accuracy"],
        "n_unconverged": len(unconverged(study.survey)),
        "n_left_out": len(study.left_out),
    }
    shared["plain_accuracy"] = baselines["plain"]["accuracy"]
    for suffix, name in {"baseline": "most_frequent", "plain": "plain"}.items():
        own = baselines[name]
        shared |= {f"{k}.{suffix}": own[k] for k in own if k.endswith((".mae", ".accuracy"))}
    table = pd.DataFrame({"experiment": e.experiment, **e.scores, **shared} for e in evaluations)
    return table.astype({name: int for name in table if name.rpartition(".")[2] == "n_samples"})


def predictions_table(study: Study, evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """A row for each held-out prediction, with the truth as `<target>.true`."""
    tables = []
    for evaluation in evaluations:
        answers = evaluation.predictions()
        keys = {
            "experiment": evaluation.experiment,
            "case": answers.index,
            "split": answers.pop(".split"),
            "fold": answers.pop(".fold"),
        }
        if any(target.discrete for target in study.targets):
            keys["all_right"] = all_right(answers, study.labels, study.targets)
        truth = study.labels.reindex(answers.index).add_suffix(".true")
        tables.append(pd.concat([pd.DataFrame(keys), truth, answers], axis=1))
    return pd.concat(tables, ignore_index=True)


def headline(results: pd.DataFrame, targets: Sequence[str], detailed: bool) -> pd.DataFrame:
    """The results as text, by experiment, ending with the baselines'."""
    rows = {row["experiment"]: _cells(row, targets, detailed) for row in results.to_dict("records")}
    first = results.iloc[0]
    columns = list(next(iter(rows.values())))
    for title, suffix in {"plain forest": "plain", "most frequent": "baseline"}.items():
        rows[title] = {"accuracy": percent(first[f"{suffix}_accuracy"])}
        for name in targets:
            rows[title][f"{name} right"] = percent(first.get(f"{name}.accuracy.{suffix}"))
            rows[title][f"{name} MAE"] = f"{first.get(f'{name}.mae.{suffix}', 0):.3g}"
    table = pd.DataFrame.from_dict(rows, orient="index")
    joint = {"accuracy": "all right"} if _several(first, targets) else {}
    return table[columns].rename(columns=joint).fillna("").rename_axis("experiment")


def percent(share: float | None) -> str:
    """A share to one decimal, which is 100% only if nothing is missing from it."""
    return (
        ""
        if share is None or pd.isna(share)
        else f"{min(share, 0.999) if share < 1 else share:.1%}"
    )


def _cells(row: Mapping[Any, Any], targets: Sequence[str], detailed: bool) -> dict[str, str]:
    cells = {}
    if pd.notna(row["accuracy"]):
        cells = {"accuracy": percent(row["accuracy"]), "95% interval": _interval(row, "")}
    for split, words in SPLIT_WORDS.items():
        if pd.notna(row.get(f"{split}.accuracy_low")):
            interval = f" ({_interval(row, f'{split}.')})" if detailed else ""
            cells[words] = percent(row[f"{split}.accuracy"]) + interval
    if "modal_score" in row:
        cells["modal score"] = f"{row['modal_score']:.0f} of {row['n_samples']}"
    for name in targets:
        if f"{name}.accuracy" in row and _several(row, targets):
            cells[f"{name} right"] = percent(row[f"{name}.accuracy"])
        if f"{name}.mae" in row:
            spread = f" ± {row[f'{name}.deviation']:.2g}" if detailed else ""
            cells[f"{name} MAE"] = f"{row[f'{name}.mae']:.3g}{spread}"
            if f"{name}.accuracy" not in row:
                cells[f"{name} R²"] = f"{row[f'{name}.r2']:.3f}"
        elif f"{name}.auc" in row:
            cells[f"{name} balanced"] = percent(row[f"{name}.balanced_accuracy"])
            cells[f"{name} AUC"] = f"{row[f'{name}.auc']:.2f}"
    return cells


def _several(row: Any, targets: Sequence[str]) -> bool:
    """Whether the accuracy is joint, so that one bad target would hide a good one."""
    return sum(f"{name}.accuracy" in row for name in targets) > 1


def _interval(row: Mapping[Any, Any], prefix: str) -> str:
    return f"{100 * row[f'{prefix}accuracy_low']:.1f} to {row[f'{prefix}accuracy_high']:.1%}"
