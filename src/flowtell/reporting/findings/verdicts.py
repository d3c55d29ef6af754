"""Whether a target was learned: its held-out errors against those of the best constant answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from flowtell.models.scores import accuracy_interval
from flowtell.models.targets import Target
from flowtell.reporting.words import percent

VERDICTS = "learned", "partly learned", "unproven", "not learned"
LEARNED, PARTLY, UNPROVEN, NOT_LEARNED = VERDICTS
_MOSTLY, _SOME = 0.5, 0.1


@dataclass(frozen=True)
class Score:
    """The share of wrong classes or the mean error of a number; and the share of right answers.

    Attributes:
        told: The forms in which it is put: a code that is mostly wrong needs both.
    """

    error: float
    right: float
    told: tuple[str, ...] = ()

    def __str__(self) -> str:
        forms = {"right": f"{percent(self.right)} right", "error": f"off by {self.error:.3g}"}
        return ", ".join(forms[name] for name in self.told)


@dataclass(frozen=True, eq=False)
class Verdict:
    """How one experiment did on one target.

    Attributes:
        errors: Of each held-out answer that has a label, by case id; see `errors_of`.
        chance: The best that one answer for every case can do: the commonest, or the median.
        is_sure: Whether it errs less than chance by more than luck would explain.
        interval: The 95% interval of its share of right answers, if it is a class or a code.
    """

    target: Target
    errors: pd.Series
    score: Score
    chance: Score
    is_sure: bool
    interval: str = ""

    @classmethod
    def of(cls, target: Target, answers: pd.Series, truth: pd.Series, groups: pd.Series) -> Self:
        """`answers` may hold a case several times; `truth` and `groups` hold each once."""
        errors = errors_of(target, answers, truth)
        truth = truth.reindex(errors.index)
        if truth.empty:
            return cls(target, errors, Score(np.nan, np.nan), Score(np.nan, np.nan), False)
        counts = truth.value_counts(normalize=True).sort_index()
        constant = counts.idxmax() if target.kind == "class" else truth.median()
        blind = _errors(target, constant, truth.to_numpy())
        right = float((errors == 0).mean())
        needs_error = target.kind == "real" or (target.kind == "code" and right < _MOSTLY)
        told = ("right",) * target.discrete + ("error",) * needs_error
        score, chance = Score(errors.mean(), right, told), Score(blind.mean(), counts.max(), told)
        # Case by case; or on the whole, with the scatter that chance's own errors have.
        gains = blind - errors, pd.Series(blind - errors.mean(), errors.index)
        is_sure, ends = any(surely_positive(g, groups) for g in gains), ""
        if target.discrete:
            low, high = accuracy_interval(errors == 0, groups)
            ends = f"{100 * low:.0f} to {high:.0%}"
        return cls(target, errors, score, chance, is_sure, ends)

    def gain(self, score: Score) -> float:
        """The share of chance's error that a score removes: 0 at chance, and 1 if perfect."""
        return 1 - score.error / self.chance.error if self.chance.error > 0 else np.nan

    @property
    def word(self) -> str:
        gain = self.gain(self.score)
        if self.is_sure:
            return LEARNED if gain >= _MOSTLY else PARTLY
        return NOT_LEARNED if gain < _SOME else UNPROVEN


def errors_of(target: Target, answers: pd.Series, truth: pd.Series) -> pd.Series:
    """For each answer that has a label: 1 for a wrong class, or how far off a number is."""
    truth = truth.reindex(answers.index)
    known = truth.notna().to_numpy()
    errors = _errors(target, answers.to_numpy()[known], truth.to_numpy()[known])
    return pd.Series(errors, answers.index[known])


def surely_positive(values: pd.Series, groups: pd.Series) -> bool:
    """Student's test that the mean is above zero, one-sided at 2.5%, for cases that err together.

    Its variance is the larger of that between groups and that between cases.
    """
    excess, variances, counts = (values - values.mean()).to_numpy(), [], []
    for units in (values.index, groups.reindex(values.index)):
        sums = np.bincount(pd.factorize(units, use_na_sentinel=False)[0], excess)
        if len(sums) < 2:
            return False
        variances.append(len(sums) / (len(sums) - 1) * (sums**2).sum() / len(values) ** 2)
        counts.append(len(sums))
    return bool(values.mean() > special.stdtrit(min(counts) - 1, 0.975) * np.sqrt(max(variances)))


def _errors(target: Target, answers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    if target.kind == "class":
        return (answers != truth).astype(float)
    return np.abs(np.asarray(answers, float) - truth.astype(float))
