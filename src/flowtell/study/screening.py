"""Judging a study's cases against each other, once each has been read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flowtell.base.errors import InputError
from flowtell.flow.imbalance import is_changing, likely_causes, unit_slip
from flowtell.study.source import Source

Survey = Mapping[str, Mapping[str, Any]]

# A residual is far above the others' when it passes the median by both of these.
_RESIDUAL_FACTOR = 1.5
_RESIDUAL_DEVIATIONS = 6.0
# Sound flows stay under 0.4, on very coarse meshes too.
_UNBALANCED = 0.8


def require_distinct(survey: Survey) -> None:
    """Refuse one flow under two names, which would test a model on what it had learnt."""
    names = defaultdict(list)
    for name, facts in survey.items():
        names[facts["digest"]].append(name)
    if copies := [" = ".join(same) for same in names.values() if len(same) > 1]:
        raise InputError(
            f"The same flow appears under several names: {'; '.join(copies)}. Keep one of each."
        )


def require_balanced(survey: Survey, sources: Mapping[str, Source], remedy: str) -> None:
    """Refuse a study in which the terms of most cases do not balance at all."""
    ranked = sorted(survey, key=lambda name: survey[name]["residual"])
    name = ranked[(len(ranked) - 1) // 2] if ranked else None
    if name is None or survey[name]["residual"] < _UNBALANCED:
        return
    flow = sources[name].read()
    # A flow that is changing lacks its time derivative, which may be all that is amiss.
    if not is_changing(flow) or unit_slip(flow):
        raise InputError(
            f"The cases' momentum terms do not balance: {name} has the median residual, "
            f"{survey[name]['residual']:.2f} (0 balances, 1 does not). "
            f"{' '.join(likely_causes(flow))} If a force that the files do not declare is the "
            f"cause, {remedy}."
        )


@dataclass(frozen=True)
class Convergence:
    """What a study's cases show of a converged one. By default, nothing.

    Attributes:
        median, limit: The usual momentum residual, and the largest that is not far above it.
        expected: Whether stopping short of the solver's tolerance is the exception.
    """

    median: float = 0.0
    limit: float = 1.0
    expected: bool = False

    @classmethod
    def of(cls, survey: Survey) -> Convergence:
        stopped = np.mean([facts["converged"] is False for facts in survey.values()])
        # The residual is zero where the balance cannot be checked.
        residuals = np.array([facts["residual"] for facts in survey.values() if facts["residual"]])
        if not len(residuals):
            return cls(expected=bool(stopped < 0.5))
        median = np.median(residuals)
        deviation = 1.4826 * np.median(np.abs(residuals - median))
        limit = max(_RESIDUAL_FACTOR * median, median + _RESIDUAL_DEVIATIONS * deviation)
        return cls(float(median), float(limit), bool(stopped < 0.5))

    def fault(self, facts: Mapping[str, Any]) -> str:
        """Why a case looks unconverged, if it does."""
        if facts["residual"] > self.limit:
            return f"momentum residual {facts['residual']:.2g}; the median is {self.median:.2g}"
        stopped = self.expected and facts["converged"] is False
        return "its solver stopped short of its tolerance" if stopped else ""


def unconverged(survey: Survey) -> dict[str, str]:
    """Why each case that looks unconverged does: its solver says so, or its terms balance badly."""
    usual = replace(Convergence.of(survey), expected=True)
    return {name: fault for name, facts in survey.items() if (fault := usual.fault(facts))}
