"""The one executor: it maps work over cases, on this machine's cores or on a Dask cluster."""

import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache, lru_cache
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import joblib
import psutil
from pydantic import Field
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from threadpoolctl import ThreadpoolController

from flowtell.base.errors import InputError
from flowtell.base.options import Options

Work = Callable[[], object]

_BYTES_PER_WORKER = 400e6
_BYTES_PER_CELL = 1300
_CRASH = (
    "its process died: the file may be corrupt, or too large for the memory. "
    "Export it again, or set execution.workers to 1."
)


class ExecutionSettings(Options):
    """Where per-case work runs. No result depends on these.

    Attributes:
        workers: Processes on this machine; by default, as many as the cores and memory allow.
        memory_gb: The memory that they may use; by default, what is free.
        dask: `local`, or a scheduler's address, to send the work to Dask.
        cache_gb: Disk space for flows that are slow to read, freed when the run ends.
        scratch: The folder to keep them under; by default, the data folder.
    """

    workers: int | None = Field(None, ge=1)
    memory_gb: float | None = Field(None, gt=0)
    dask: str | None = None
    cache_gb: float = Field(10.0, ge=0)
    scratch: Path | None = None

    def workers_for(self, n_cells: float) -> int:
        """How many cases of this size to work on at once."""
        if self.workers:
            return self.workers
        memory = self.memory_gb * 1e9 if self.memory_gb else psutil.virtual_memory().available
        fitting = int(memory // (_BYTES_PER_WORKER + _BYTES_PER_CELL * n_cells))
        return max(1, min(joblib.cpu_count(), fitting))


def run_all(
    work: Mapping[str, Work], settings: ExecutionSettings, title: str, n_cells: float = 0
) -> dict[str, str]:
    """Call each piece of work in a worker process, and return the cause of each failure by name.

    The work stores its own result. A piece that raises, or that takes its process down, costs
    that piece alone; a fault of the machine, such as a full disk, stops everything.
    """
    pending, failures = dict(work), {}
    if not pending:
        return {}
    workers = settings.workers_for(n_cells)
    with _progress() as progress:
        bar = progress.add_task(title, total=len(pending))

        def finish(name: str, failure: str | None) -> None:
            del pending[name]
            progress.advance(bar)
            if failure:
                failures[name] = failure

        def survives(names: list[str], at_once: int) -> bool:
            try:
                with _map({name: pending[name] for name in names}, at_once, settings) as outcomes:
                    for outcome in outcomes:
                        finish(*outcome)
            except _worker_deaths():
                return False
            return True

        while pending and not survives(list(pending), workers):
            # Work is handed out in order, so the culprit is among the first unfinished pieces.
            for name in list(pending)[: 2 * workers]:
                if not survives([name], 1):
                    finish(name, _CRASH)
    return dict(sorted(failures.items()))


@contextmanager
def _map(
    work: dict[str, Work], workers: int, settings: ExecutionSettings
) -> Iterator[Iterator[tuple[str, str | None]]]:
    """The outcomes as they come. Leaving early ends the workers and the programs that they run."""
    if settings.dask:
        client = _dask_client(settings.dask, settings.workers_for(0))
        backend = joblib.parallel_config("dask", client=client, n_jobs=-1)
        ahead: int | str = "2*n_jobs"
    else:
        # With one job joblib would work in this process, which a crashing reader would end.
        backend = joblib.parallel_config("loky", inner_max_num_threads=1, n_jobs=max(workers, 2))
        ahead = 2 * workers if workers > 1 else 1
    with backend, warnings.catch_warnings(), ExitStack() as started:
        # joblib replaces a worker that has grown, as one does by importing torch. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
        parallel = joblib.Parallel(
            return_as="generator_unordered", batch_size=1, pre_dispatch=ahead, max_nbytes=None
        )
        with _ctrl_c_held():
            outcomes = parallel(joblib.delayed(_attempt)(*item) for item in work.items())
            started.enter_context(closing(outcomes))
        yield outcomes


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Put off Ctrl-C. Processes and threads started meanwhile inherit that, and never get it.

    A terminal signals the workers too, which would print a traceback or pass for crashed.
    """
    if sys.platform == "win32":
        yield
        return
    # Starting this tracker, as the first worker would, lets the signal through again.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _attempt(name: str, work: Work) -> tuple[str, str | None]:
    try:
        # Dask's workers, unlike joblib's own, start with a thread for each core.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            work()
    except InputError as error:
        return name, str(error)
    except OSError:
        raise
    except Exception as error:
        return name, f"{type(error).__name__}: {error}"
    return name, None


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


def _worker_deaths() -> tuple[type[BaseException], ...]:
    dask = sys.modules.get("distributed")
    return (BrokenExecutor, dask.KilledWorker) if dask else (BrokenExecutor,)


@cache
def _dask_client(address: str, workers: int) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "execution.dask needs Dask: install flowtell's `cluster` extra."
        ) from error
    if address == "local":
        return Client(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
    try:
        return Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"execution.dask: no scheduler answers at {address}: {error}") from error


def _progress() -> Progress:
    return Progress(
        TextColumn("{task.description:<38}", markup=False),
        BarColumn(bar_width=16),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        refresh_per_second=2,
    )
