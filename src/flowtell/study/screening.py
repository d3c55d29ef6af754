"""Judging a study's cases against each other, once each has been read."""

from collections import defaultdict
from collections.abc import Mapping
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


def unconverged(survey: Survey) -> dict[str, str]:
    """Why each case that looks unconverged does: its solver says so, or its terms balance badly."""
    residuals = np.array([facts["residual"] for facts in survey.values()])
    median = np.median(residuals)
    deviation = 1.4826 * np.median(np.abs(residuals - median))
    limit = max(_RESIDUAL_FACTOR * median, median + _RESIDUAL_DEVIATIONS * deviation)
    causes = {}
    for name, facts in survey.items():
        if facts["residual"] > limit:
            causes[name] = f"momentum residual {facts['residual']:.2g}; the median is {median:.2g}"
        elif facts["converged"] is False:
            causes[name] = "its solver stopped short of its tolerance"
    return causes
