"""Tasks that do the same work on each case, or on each reference."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flowtell.execution.bundle import Bundle
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.study.cases import Study


def measuring_version() -> str:
    """Changes with any code that stands between a file and its features."""
    return code_version("flow", "io", "clustering", "morphing", "features", "study")


def task(function: Callable[..., Bundle], *arguments: Any, **not_fingerprinted: Any) -> Task:
    """A measurement that is redone when its arguments or the code change."""
    digest = fingerprint(function.__name__, arguments, measuring_version())
    return Task(digest, partial(function, *arguments, **not_fingerprinted))


def per_case(
    title: str,
    function: Callable[..., Bundle],
    study: Study,
    execution: ExecutionSettings,
    *arguments: Any,
) -> Tasks:
    """`function(source, frame, *arguments, execution=execution)` for each case."""
    tasks = {
        name: task(function, case.source, study.frame, *arguments, execution=execution)
        for name, case in study.cases.items()
    }
    return Tasks(title, tasks, execution, study.largest_cells)


def per_reference(
    title: str,
    function: Callable[..., Bundle],
    references: Results,
    execution: ExecutionSettings,
    *arguments: Any,
) -> Tasks:
    """`function(path, *arguments)` for each stored reference, all of which must succeed."""
    tasks = {name: task(function, path, *arguments) for name, path in references.paths.items()}
    n_cells = max(references.meta(name)["cells"] for name in references)
    return Tasks(title, tasks, execution, n_cells, required=True)
