"""One simulation to run, and running it only once."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flowtell.base.errors import InputError
from flowtell.flow.flow import Flow
from flowtell.io.sample import sample_info, save_sample


@dataclass(frozen=True)
class Job:
    """A case of a study that is yet to be solved.

    Attributes:
        id: The case's name, and the stem of its file.
        row: Its columns in labels.csv; the labels of an unlabelled reference are empty.
        spec: JSON values that determine the result, the recipe's version included.
        solve: Makes the flow, given an empty scratch folder. It must be picklable.
        precision: `save_sample`'s `field_bits` and `point_bits`; exact if left out.
    """

    id: str
    row: dict[str, Any]
    spec: dict[str, Any]
    solve: Callable[[Path], Flow]
    precision: dict[str, int] = field(default_factory=dict)


def run_job(job: Job, folder: Path) -> Path:
    """Solve a job into `folder/<id>.flow`, unless that file already holds its result."""
    path = folder / f"{job.id}.flow"
    if not is_solved(job, path):
        with tempfile.TemporaryDirectory(prefix="flowtell-") as scratch:
            flow = job.solve(Path(scratch))
        save_sample(replace(flow, info=flow.info | {"spec": job.spec}), path, **job.precision)
    return path


def is_solved(job: Job, path: Path) -> bool:
    """Whether `path` is a readable sample made from the job's spec."""
    try:
        return sample_info(path).get("spec") == json.loads(json.dumps(job.spec))
    except InputError:
        return False
