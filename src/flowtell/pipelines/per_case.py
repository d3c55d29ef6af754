"""Tasks that do the same work on each case."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from flowtell.base.plugins import Plugin
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Task, Tasks
from flowtell.execution.user_code import plugin_version
from flowtell.study.cases import Study


def measuring_version() -> str:
    """Changes with any code that stands between a file and its features."""
    return code_version("flow", "io", "clustering", "morphing", "features", "sensors", "study")


def task(
    function: Callable[..., Any], *arguments: Any, plugins: Mapping[str, Plugin], **unmarked: Any
) -> Task:
    """A measurement that is redone when its arguments change, or our code or the user's."""
    code = [measuring_version(), *map(plugin_version, plugins.values())]
    digest = fingerprint(function.__name__, arguments, code)
    return Task(digest, partial(function, *arguments, **unmarked))


def per_case(
    title: str,
    function: Callable[..., Any],
    study: Study,
    execution: ExecutionSettings,
    *arguments: Any,
) -> Tasks:
    """`function(source, frame, *arguments, execution=execution)` for each case."""
    tasks = {
        name: task(
            function,
            case.source,
            study.frame,
            *arguments,
            plugins=study.frame.derived,
            execution=execution,
        )
        for name, case in study.cases.items()
    }
    return Tasks(title, tasks, execution, study.largest_cells)
