"""A study's results, gathered once for its tables, its page and its closing words."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from flowtell.models.targets import Target, typed_labels
from flowtell.reporting.findings.verdicts import VERDICTS, Score, Verdict
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.screening import unconverged
from flowtell.study.settings import StudySettings
from flowtell.study.stored.files import DEFAULT_EXPERIMENT

_MOST_MISTAKES = 3


@dataclass(frozen=True, eq=False)
class Outcome:
    settings: StudySettings
    study: Study
    evaluations: Mapping[str, Evaluation]
    baselines: Mapping[str, Any]

    @property
    def leading(self) -> Evaluation:
        return self.evaluations[leading_experiment(self.settings)]

    @property
    def counts(self) -> str:
        scored, doubtful = self.leading.scores["n_samples"], len(unconverged(self.study.survey))
        left_out = len(self.study.left_out)
        return f"{scored:.0f} cases scored, {doubtful} unconverged, {left_out} left out"

    @cached_property
    def truth(self) -> pd.DataFrame:
        return typed_labels(self.study.labels, self.study.targets)

    @cached_property
    def groups(self) -> pd.Series:
        return self.study.groups_or_ids

    @cached_property
    def answers(self) -> dict[str, pd.DataFrame]:
        """Each experiment's held-out answers in the main split."""
        return {name: own.predictions(own.main_split) for name, own in self.evaluations.items()}

    @cached_property
    def verdicts(self) -> dict[str, list[Verdict]]:
        """By experiment, one for each target."""
        return {
            name: [
                Verdict.of(target, answers[target.name], self.truth[target.name], self.groups)
                for target in self.study.targets
            ]
            for name, answers in self.answers.items()
        }

    @property
    def answer(self) -> list[Verdict]:
        return self.verdicts[self.leading.experiment]

    @property
    def headline(self) -> str:
        """The verdicts in a sentence."""
        words = pd.Series([verdict.word for verdict in self.answer]).value_counts()
        if len(self.answer) == 1:
            return f"The target is {words.index[0]}."
        counts = (f"{words[word]} {word}" for word in VERDICTS if word in words)
        return f"{len(self.answer)} targets: {', '.join(counts)}."

    def plain(self, verdict: Verdict) -> Score:
        """The plain forest's score on the same target."""
        target = verdict.target
        right, error = (
            self.baselines["plain"].get(f"{target.name}.{name}", np.nan)
            for name in ("accuracy", "mae")
        )
        return Score(1 - right if target.kind == "class" else error, right, verdict.score.told)

    def worst_cases(self, count: int) -> dict[str, list[str]]:
        """The cases that the leading experiment errs most on, each with its largest mistakes.

        Errors count in units of chance's, and only those of learned targets if there are any.
        A right answer's doubt counts a little too, so that close calls come next.
        """
        answers = self.answers[self.leading.experiment]
        truth = self.truth.reindex(answers.index)
        judged = [v for v in self.answer if v.is_sure] or self.answer
        sizes = np.nan_to_num(
            [_misses(v.target, answers, truth) / (v.chance.error or 1) for v in judged]
        )
        order = np.argsort(-sizes.sum(axis=0), kind="stable")
        return {
            answers.index[row]: [
                _mistake(judged[i].target, answers.iloc[row], truth.iloc[row])
                for i in np.argsort(-sizes[:, row])[:_MOST_MISTAKES]
                if sizes[i, row] > 0.25 * sizes[:, row].max()
            ]
            for row in order[~answers.index[order].duplicated()][:count]
        }


def leading_experiment(settings: StudySettings) -> str:
    """The one that answers for a study: `auto`, or else the first. No score chooses it."""
    names = settings.experiments
    return DEFAULT_EXPERIMENT if DEFAULT_EXPERIMENT in names else names[0]


def _misses(target: Target, answers: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    name, true = target.name, truth[target.name]
    wrong = answers[name].to_numpy() != true.to_numpy()
    if target.kind != "class":
        misses = np.abs(answers[f"{name}.value"].to_numpy(float) - true.to_numpy(float))
        return misses * np.where(wrong, 1, 0.05)
    given = sum(
        (true == c).to_numpy() * answers[f"{name}.p.{c}"].to_numpy() for c in target.classes
    )
    return np.where(true.isna(), np.nan, (4 * wrong + 1 - given) / 5)


def _mistake(target: Target, answers: pd.Series, truth: pd.Series) -> str:
    name, answer, true = target.name, answers[target.name], truth[target.name]
    if target.kind != "class":
        rounded = ", which rounds right" * bool(target.discrete and answer == true)
        return f"{name} is {true:.4g}, answered {answers[f'{name}.value']:z.3g}{rounded}"
    chance = f"p = {answers[f'{name}.p.{answer}']:.2f}"
    return f"{name} is {true}, answered {'rightly' if answer == true else answer} with {chance}"
