"""Whether more simulations would help a target, and of which kind."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.findings.verdicts import NOT_LEARNED, Verdict, errors_of, surely_positive

_SOLVED, _FALLING = 0.02, 0.1  # A share of chance's error, and of the error at half the cases.
_FEWEST_CASES, _FEW_VALUES, _MOST_NEEDS = 4, 5, 2
_WORSE = 1.5


@dataclass(frozen=True)
class Learning:
    """One target's learning curve.

    Attributes:
        errors: The mean held-out error, by the number of training cases.
        advice: Whether more simulations would help.
        needs: The labels or conditions at which it errs clearly more than elsewhere.
    """

    verdict: Verdict
    errors: dict[int, float]
    advice: str
    needs: list[str]


def learning(outcome: Outcome) -> list[Learning]:
    """For each target that beats chance, if the leading experiment has a curve."""
    if len(curve := outcome.leading.learning_curve()) < 2:
        return []
    found, parts = [], dict(_parts(outcome))
    for verdict in (
        verdict for verdict in outcome.answer if len(verdict.errors) and verdict.word != NOT_LEARNED
    ):
        target, truth = verdict.target, outcome.truth[verdict.target.name]
        errors = {
            size: errors_of(target, answers[target.name], truth).groupby(level=0).mean()
            for size, answers in curve.items()
        }
        means = {size: float(own.mean()) for size, own in errors.items()}
        needs = _needs(errors[max(errors)], parts) if verdict.is_sure else []
        found.append(Learning(verdict, means, _advice(verdict, errors, outcome.groups), needs))
    return found


def _advice(verdict: Verdict, errors: dict[int, pd.Series], groups: pd.Series) -> str:
    (fewer, before), (most, after) = list(errors.items())[-2:]
    if verdict.is_sure and after.mean() <= _SOLVED * verdict.chance.error:
        return "No need: almost no error is left."
    fall = 1 - after.mean() / before.mean() if before.mean() else 0
    step = f"going from {fewer} to {most} cases"
    if surely_positive((before - after).dropna(), groups):
        return f"Yes: {step} cut the error by {fall:.0%}."
    if fall > _FALLING:
        return f"Perhaps: {step} cut the error by {fall:.0%}, which may be luck."
    return f"No sign of it: {step} did little."


def _parts(outcome: Outcome) -> Iterator[tuple[str, pd.Index]]:
    """The cases of each class or value, or in each third, of each learned target and condition."""
    conditions = pd.DataFrame({n: case.conditions for n, case in outcome.study.cases.items()}).T
    learned = outcome.truth[[v.target.name for v in outcome.answer if v.is_sure]]
    for name, column in [*learned.items(), *conditions.items()]:
        values = column.dropna()
        if not pd.api.types.is_numeric_dtype(values):
            yield from ((f"{name} is {v}", own.index) for v, own in values.groupby(values))
            continue
        keys = values if values.nunique() <= _FEW_VALUES else values.rank(pct=True) // 0.334
        for _, own in values.groupby(keys):
            ends = dict.fromkeys(f"{end:.3g}" for end in (own.min(), own.max()))
            yield f"{name} is {' to '.join(ends)}", own.index


def _needs(errors: pd.Series, parts: dict[str, pd.Index]) -> list[str]:
    """By the t-test, at 5% for all the parts together."""
    values, found = errors.to_numpy(), {}
    limit = special.stdtrit(max(len(values) - 2, 1), 1 - 0.05 / max(len(parts), 1))
    for words, cases in parts.items():
        inside = errors.index.isin(cases)
        own, rest = values[inside], values[~inside]
        if min(len(own), len(rest)) < _FEWEST_CASES or own.mean() <= _WORSE * rest.mean():
            continue
        spread = (len(own) * own.var() + len(rest) * rest.var()) / (len(values) - 2)
        excess = own.mean() - rest.mean()
        if excess > limit * np.sqrt(spread * (1 / len(own) + 1 / len(rest))):
            share = own.sum() / values.sum()
            found[f"{words} ({len(own)} of {len(values)} cases, {share:.0%} of the error)"] = excess
    return sorted(found, key=lambda words: -found[words])[:_MOST_NEEDS]
