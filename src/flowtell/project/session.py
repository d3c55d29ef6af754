"""`kedro run`'s session, which passes over the nodes whose results are up to date."""

import json
import logging
from contextlib import suppress
from typing import Any

import kedro.runner
from kedro.framework.session import KedroSession
from kedro.pipeline import Node, Pipeline
from kedro.runner import Task

from flowtell.base.plugins import Plugin
from flowtell.execution.atomic import replacing
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.user_code import plugin_version
from flowtell.project.configuration import ProjectContext
from flowtell.project.mlmodel import mlflow_files
from flowtell.study.settings import StudySettings

_RECORD = ".finished.json"


class ProjectSession(KedroSession):
    """Kedro's default runner gives way to the one below. Any other runs every node."""

    def run(self, *arguments: Any, runner: Any = None, **options: Any) -> dict[str, Any]:
        if runner is None or type(runner) is kedro.runner.SequentialRunner:
            is_async = bool(runner and runner._is_async)
            runner = SequentialRunner(is_async=is_async)
        return super().run(*arguments, runner=runner, **options)  # type: ignore[misc]


class SequentialRunner(kedro.runner.SequentialRunner):
    """Skips a node if its code, settings, inputs and outputs are as the last whole run left them.

    A dataset tells its state by `stamp()`. One that has no stamp, as the user's own data has not,
    may have changed, and its nodes are run. Kedro-Viz records only a runner of this very name.
    """

    _logger = logging.getLogger("kedro.runner")

    def _run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> None:
        record = ProjectContext.active_data / _RECORD
        marks: dict[str, str | None] = {}
        with suppress(OSError, ValueError, TypeError):
            marks |= json.loads(record.read_bytes())
        # Taken first, so that an edit during the run counts as a change.
        recipes = {
            name: _recipe(value)
            for name in pipeline.inputs()
            if name.startswith("params:") and isinstance(value := catalog.load(name), StudySettings)
        }

        def mark(node: Node) -> str | None:
            if not node.func.__module__.startswith("flowtell.pipelines."):
                return None
            names = [name for name in node.inputs + node.outputs if name != "params:execution"]
            states = [recipes.get(name) or _stamp(catalog.get(name)) for name in names]
            return fingerprint(names, states) if all(states) else None

        for node in pipeline.nodes:
            if (known := marks.get(node.name)) and known == mark(node):
                self._logger.info("Up to date: %s", node.name)
            else:
                Task(node, catalog, self._is_async, hook_manager, run_id).execute()
        marks |= {node.name: mark(node) for node in pipeline.nodes}
        with replacing(record) as scratch:
            scratch.write_text(json.dumps(marks, sort_keys=True))


def _recipe(study: StudySettings) -> str:
    """A digest of a study's settings, of our code and of the user's."""
    experiments = [study.declared[name] for name in study.experiments]
    plugins = [*study.features.derived.values(), *study.features.methods.values()]
    plugins += [own.model for own in experiments if isinstance(own.model, Plugin)]
    code = [code_version("."), mlflow_files(), *map(plugin_version, plugins)]
    return fingerprint(study, experiments, code)


def _stamp(dataset: Any) -> Any:
    with suppress(OSError):
        return dataset.stamp() if hasattr(dataset, "stamp") else None
    return None
