"""Judging a study's cases against each other, once each has been read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flowtell.base.errors import InputError

Survey = Mapping[str, Mapping[str, Any]]

# A residual is far above the others' when it passes the median by both of these.
_RESIDUAL_FACTOR = 1.5
_RESIDUAL_DEVIATIONS = 6.0


def require_distinct(survey: Survey) -> None:
    """Refuse one flow under two names, which would test a model on what it had learnt."""
    names = defaultdict(list)
    for name, facts in survey.items():
        names[facts["digest"]].append(name)
    if copies := [" = ".join(same) for same in names.values() if len(same) > 1]:
        raise InputError(
            f"The same flow appears under several names: {'; '.join(copies)}. Keep one of each."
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
    def of(cls, survey: Survey) -> "Convergence":
        residuals = np.array([facts["residual"] for facts in survey.values()])
        median = np.median(residuals)
        deviation = 1.4826 * np.median(np.abs(residuals - median))
        limit = max(_RESIDUAL_FACTOR * median, median + _RESIDUAL_DEVIATIONS * deviation)
        stopped = np.mean([facts["converged"] is False for facts in survey.values()])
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
