"""What a run prints when it ends."""

import os
import shlex
from pathlib import Path

import pandas as pd

from flowtell.base.terminal import say, show_table
from flowtell.reporting.tables import headline
from flowtell.study.cases import Study
from flowtell.study.conditions import needed_columns
from flowtell.study.settings import StudySettings
from flowtell.study.stored.model import DEFAULT_EXPERIMENT


def print_summary(study: StudySettings, cases: Study, results: pd.DataFrame, data: Path) -> None:
    """The results, where the report is, and the command that applies the model."""
    first = results.iloc[0]
    say(
        f"\n{study.name}: {first['n_samples']} cases scored, {first['n_unconverged']} "
        f"unconverged, {first['n_left_out']} left out",
        "bold",
    )
    if study.group and study.protocol.split != "shuffled" and not study.train_on:
        say(f"Cases that share a value of {study.group} stay on one side of each fold.")
    for sentence in cases.grouping:
        say(sentence)
    if study.note:
        say(study.note.strip())
    show_table(headline(results, list(study.targets), detailed=False))
    say(f"Report:  {_short(data / '08_reporting' / study.name / 'report.html')}")
    best = DEFAULT_EXPERIMENT if DEFAULT_EXPERIMENT in study.experiments else study.experiments[0]
    model = _short(data / "06_models" / study.name / best)
    columns = needed_columns(study, (case.source for case in cases.cases.values()))
    needs = [f"--condition {shlex.quote(f'{column}=VALUE')}" for column in columns]
    needs += ["--landmarks FILE"] if study.landmarks else []
    say(" ".join([f"Predict: flowtell predict {model} CASE", *sorted(needs)]))


def _short(path: Path) -> str:
    return shlex.quote(os.path.relpath(path))
