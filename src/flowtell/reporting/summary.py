"""What a run prints when it ends."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from flowtell.base.terminal import say, show_table
from flowtell.reporting.findings.checks import checks
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.tables import answer_table, experiments_table
from flowtell.study.conditions import needed_columns


def print_study(outcome: Outcome) -> None:
    """How a study was scored, how its experiments compare, and the checks that failed."""
    settings, study = outcome.settings, outcome.study
    say(f"\n{settings.name}: {outcome.counts}", "bold")
    if settings.group and settings.protocol.split != "shuffled" and not settings.train_on:
        say(f"Cases that share a value of {settings.group} stay on one side of each fold.")
    for sentence in filter(None, [*study.grouping, settings.note.strip()]):
        say(sentence)
    show_table(experiments_table(outcome))
    for check in checks(outcome):
        if check.findings:
            say(f"{check.headline}. The report says more.", "yellow")


def print_answers(outcomes: Sequence[Outcome], page: Path, model: Path) -> None:
    """A line for each target, the page to open, and the command that applies the first's model."""
    names = dict.fromkeys(outcome.leading.experiment for outcome in outcomes)
    say(f"\nWhat {' or '.join(names)} learned", "bold")
    tables = {outcome.settings.name: answer_table(outcome) for outcome in outcomes}
    table = pd.concat(tables, names=["study"])
    show_table(table if len(tables) > 1 else table.droplevel("study"))
    say(f"\nReport:  {_short(page)}")
    settings, cases = outcomes[0].settings, outcomes[0].study.cases.values()
    columns = needed_columns(settings, (case.source for case in cases))
    needs = [f"--condition {shlex.quote(f'{column}=VALUE')}" for column in columns]
    needs += ["--landmarks FILE"] if settings.landmarks else []
    say(" ".join([f"Predict: flowtell predict {_short(model)} CASE", *sorted(needs)]))
    for own in (outcome.settings for outcome in outcomes):
        if own.sensor_experiment:
            folder = _short(model.parents[1] / own.name / own.sensor_experiment)
            say(f"         flowtell predict {folder} --readings FILE")


def _short(path: Path) -> str:
    return shlex.quote(os.path.relpath(path))
