"""A folder of simulated cases with their tables, solved as it is saved."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.datasets.files import LocalDataset
from flowtell.execution.executor import ExecutionSettings, run_all
from flowtell.io.tables.files import write_csv
from flowtell.simulation.jobs import Job, is_solved, run_job


@dataclass(frozen=True)
class Simulations:
    """The cases to solve, and the tables that describe them, by file name."""

    jobs: list[Job]
    tables: dict[str, pd.DataFrame]
    execution: ExecutionSettings


class SimulationsDataset(LocalDataset):
    """Saving solves each case that the folder lacks. Loading gives the folder."""

    def load(self) -> Path:
        return self.path

    def save(self, data: Simulations) -> None:
        for name, table in data.tables.items():
            write_csv(table, self.path / name)
        folder = self.path / "cases"
        work = {
            job.id: partial(run_job, job, folder)
            for job in data.jobs
            if not is_solved(job, folder / f"{job.id}.flow")
        }
        if failures := run_all(work, data.execution, f"{self.path.name}: solving"):
            causes = "".join(f"\n  {name}: {cause}" for name, cause in failures.items())
            raise InputError(f"{self.path}: {len(failures)} cases could not be solved.{causes}")
