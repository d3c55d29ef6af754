"""What happens around a Kedro run: locking the data, clearing up, and the closing words."""

import logging
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines
from kedro.pipeline import Pipeline

from flowtell.base.errors import InputError, listed
from flowtell.execution import scratch
from flowtell.execution.atomic import PARTIAL_GLOB
from flowtell.project import tracking
from flowtell.project.closing import close_run
from flowtell.project.configuration import ProjectContext, refuse
from flowtell.project.first_result import FirstResult
from flowtell.project.freshness import refresh
from flowtell.project.parameters import Project
from flowtell.study.settings import StudySettings
from flowtell.study.stored.dropped import mark_dropped

logger = logging.getLogger(__name__)


class ProjectHooks:
    """Guards the data folder for the length of a run."""

    _project: Project
    _data: Path
    _lock: FileLock
    _first: FirstResult | None = None

    @hook_impl
    def after_context_created(self, context: ProjectContext) -> None:
        self._project, self._data = context.project, context.data

    @hook_impl
    def before_pipeline_run(self, run_params: Any, pipeline: Pipeline, catalog: Any) -> None:
        # Another runner may be training `auto` at that very moment.
        is_in_turn = run_params["runner"] == "SequentialRunner"
        self._first = FirstResult(pipeline, catalog) if is_in_turn else None
        self._data.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._data / ".lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            logger.warning("Another run is using %s. Waiting for it to end.", self._data)
            self._lock.acquire()
        try:
            self._clear_scratch()
            whole = pipelines["__default__"]
            _require_own_places(whole, catalog)
            for study in self._project.studies.values():
                tracking.follow_move(catalog[f"{study.name}.mlflow_runs"].path)
                if any(name.startswith(f"{study.name}.") for name in pipeline.all_outputs()):
                    _mark_dropped_experiments(study, catalog)
            # Kedro would take any output that exists for a current one.
            skips = run_params["only_missing_outputs"]
            refresh(pipeline.datasets() if skips else pipeline.inputs(), pipeline, whole, catalog)
        except Exception as error:
            self.on_pipeline_error(error)
            raise

    @hook_impl
    def before_dataset_saved(self, dataset_name: str, data: Any) -> None:
        if self._first:
            self._first.before_saving(dataset_name, data)

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: Any) -> None:
        try:
            close_run(self._project.studies, pipeline, catalog, self._data)
        finally:
            self._finish()

    @hook_impl(trylast=True)
    def on_pipeline_error(self, error: Exception) -> None:
        self._finish()
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, InputError | OSError):
                refuse(cause)
            cause = cause.__cause__

    def _finish(self) -> None:
        self._clear_scratch()
        self._lock.release()

    def _clear_scratch(self) -> None:
        """Remove the cache of flows, and what an interrupted run left half written."""
        for partial in self._data.glob(f"0[2-9]_*/**/{PARTIAL_GLOB}"):
            partial.unlink(missing_ok=True)
        if cache := self._project.execution.scratch:
            scratch.clear(cache)


def _require_own_places(whole: Pipeline, catalog: Any) -> None:
    """Refuse a catalog in which one result would overwrite another. MLflow's store is shared."""
    names: dict[Any, str] = {}
    for name in sorted(name for name in whole.all_outputs() if not name.endswith(".mlflow_runs")):
        if (path := _place(catalog, name)) and names.setdefault(path, name) != name:
            raise InputError(f"The catalog keeps {names[path]} and {name} in {path}. Part them.")


def _mark_dropped_experiments(study: StudySettings, catalog: Any) -> None:
    """What other experiments left stays, with a note that no run keeps it current."""
    dropped = set()
    for kind in ("features", "model"):
        current = [_place(catalog, f"{study.name}.{name}.{kind}") for name in study.experiments]
        beside = {found.stem for found in current[0].parent.glob("*")} if current[0] else set()
        for name in {*study.declared, *(name for name in beside if "." not in name)}:
            path = _place(catalog, f"{study.name}.{name}.{kind}")
            if path and path not in current and mark_dropped(path):
                dropped.add(name)
    if dropped:
        logger.info("%s: kept, but no longer updated: %s.", study.name, listed(sorted(dropped)))


def _place(catalog: Any, name: str) -> Path | None:
    return getattr(catalog.get(name), "path", None)
