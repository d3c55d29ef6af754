"""Planning a set of simulations."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from flowtell.datasets.simulations import Simulations
from flowtell.execution.executor import ExecutionSettings
from flowtell.simulation.jobs import Job
from flowtell.simulation.nose.settings import NoseSet


def simulate(settings: Any, execution: ExecutionSettings) -> Simulations:
    """The set's jobs, with their labels and, for noses, their landmarks."""
    if isinstance(settings, NoseSet):
        from flowtell.simulation.nose import plan as noses

        jobs, tables = noses.plan(settings), {"landmarks.csv": noses.landmarks(settings)}
    else:
        from flowtell.simulation.airfoil import plan as airfoils

        jobs, tables = airfoils.plan(settings), {}
    return Simulations(jobs, {"labels.csv": labels_of(jobs), **tables}, execution)


def labels_of(jobs: Iterable[Job]) -> pd.DataFrame:
    """The jobs' labels.csv."""
    return pd.DataFrame([{"case": job.id, **job.row} for job in jobs], dtype=object)
