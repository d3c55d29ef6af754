"""What happens around a Kedro run: locking the data, clearing up, and the closing words."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock, Timeout
from kedro.framework.hooks import hook_impl
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from flowtell.base.errors import InputError
from flowtell.execution.atomic import PARTIAL_PREFIX
from flowtell.features.experiments import EXPERIMENTS
from flowtell.project.configuration import ProjectContext, refuse
from flowtell.project.parameters import Project
from flowtell.reporting.summary import print_summary

logger = logging.getLogger(__name__)


class ProjectHooks:
    """Guards the data folder for the length of a run."""

    _project: Project
    _data: Path
    _lock: FileLock

    @hook_impl
    def after_context_created(self, context: ProjectContext) -> None:
        self._project, self._data = context.project, context.data

    @hook_impl
    def before_pipeline_run(self, pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        self._data.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._data / ".lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            logger.warning("Another run is using %s. Waiting for it to end.", self._data)
            self._lock.acquire()
        self._clear_scratch()
        if missing := sorted(name for name in pipeline.inputs() if not catalog.exists(name)):
            self._lock.release()
            needed = f"This part of the pipeline needs {', '.join(missing[:5])}, not yet made."
            refuse(InputError(f"{needed} Do a whole `kedro run` first."))

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        try:
            for study in self._project.studies.values():
                if f"{study.name}.report" in pipeline.outputs():
                    self._drop_other_experiments(study.name, study.experiments)
                    cases = catalog.load(f"{study.name}.good_cases")
                    print_summary(study, cases, catalog.load(f"{study.name}.results"), self._data)
        finally:
            self._finish()

    @hook_impl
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
        if self._project.execution.scratch:
            shutil.rmtree(self._project.execution.scratch, ignore_errors=True)
        for partial in self._data.glob(f"0[2-9]_*/**/{PARTIAL_PREFIX}*"):
            partial.unlink(missing_ok=True)

    def _drop_other_experiments(self, study: str, kept: tuple[str, ...]) -> None:
        """An experiment that left the study would go stale. MLflow keeps its model."""
        for name in EXPERIMENTS.keys() - kept:
            (self._data / "04_feature" / study / f"{name}.parquet").unlink(missing_ok=True)
            for layer in ("06_models", "07_model_output"):
                shutil.rmtree(self._data / layer / study / name, ignore_errors=True)
