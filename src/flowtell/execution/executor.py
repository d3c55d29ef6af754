"""The one executor: it maps work over cases, on this machine's cores or on a Dask cluster."""

import gc
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import psutil
from joblib.externals.loky import process_executor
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

from flowtell.base.errors import InputError
from flowtell.base.garbage import collect_seldom
from flowtell.base.options import Options
from flowtell.base.threads import libraries_on_one_thread, thread_count, thread_limit
from flowtell.execution import user_code
from flowtell.execution.processes import CRASH, ctrl_c_held, end_with

logger = logging.getLogger(__name__)

Work = Callable[[], object]
Outcomes = Iterator[tuple[str, str | None]]

_BYTES_PER_WORKER = 400e6
_BYTES_PER_CELL = 1300
_MOST_GROWTH = 1_000_000_000


class ExecutionSettings(Options):
    """Where per-case work runs. No result depends on these.

    Attributes:
        workers: Processes on this machine; by default, as many as the cores and memory allow.
        memory_gb: The memory that they may use; by default, what is free.
        dask: `local`, or a scheduler's address, to send the work to Dask.
        cache_gb: Disk space for flows that one stage keeps for the next, freed when the run ends.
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

    def threads_for(self, at_once: int) -> int:
        """Each case's share of the cores, or of as many as there are `workers`."""
        cores = self.workers or joblib.cpu_count()
        return max(1, min(cores // at_once, thread_count()))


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
            share = {name: pending[name] for name in names}
            threads = settings.threads_for(min(at_once, len(share)))
            try:
                with (
                    _on_dask(share, settings.dask, settings.workers_for(0))
                    if settings.dask
                    else _on_this_machine(share, at_once, threads)
                ) as outcomes:
                    for outcome in outcomes:
                        finish(*outcome)
            except BrokenExecutor:
                return False
            return True

        while pending and not survives(list(pending), workers):
            # Work is handed out in order, so the culprit is among the first unfinished pieces.
            for name in list(pending)[: 2 * workers]:
                if not survives([name], 1):
                    finish(name, f"{CRASH} Export it again, or set execution.workers to 1.")
    return dict(sorted(failures.items()))


@contextmanager
def _on_this_machine(work: Mapping[str, Work], workers: int, threads: int) -> Iterator[Outcomes]:
    """The outcomes as they come. Leaving early ends the workers and the programs that they run."""
    backend = joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)
    )
    with backend, warnings.catch_warnings(), ExitStack() as started:
        # joblib replaces a worker that has grown by `_MOST_GROWTH` bytes. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
        parallel = joblib.Parallel(
            # With one job joblib would work in this process, which a crashing reader would end.
            n_jobs=max(workers, 2),
            pre_dispatch=2 * workers if workers > 1 else 1,
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
        )
        with ctrl_c_held():
            outcomes = parallel(
                joblib.delayed(_attempt)(*item, user_code.in_use, threads) for item in work.items()
            )
            started.enter_context(closing(outcomes))
        yield outcomes


def _start_worker(parent: int) -> None:
    end_with(parent)
    collect_seldom()
    # At joblib's own limit, importing torch passes for a leak, and a new worker imports it again.
    process_executor._MAX_MEMORY_LEAK_SIZE = _MOST_GROWTH


@contextmanager
def _on_dask(work: Mapping[str, Work], address: str, workers: int) -> Iterator[Outcomes]:
    """The same. joblib's Dask back end gives up on a queued job, and bypasses a lone worker."""
    try:
        from distributed import Client, KilledWorker, as_completed

        cluster = _local_cluster(workers) if address == "local" else address
        client = Client(cluster, set_as_default=False)
    except ImportError as error:
        raise InputError("execution.dask needs flowtell's `cluster` extra. Install it.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"execution.dask: no scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            logger.warning("Dask has no worker at %s yet. Waiting for one.", address)
        futures = client.map(_attempt, [*work], [*work.values()], code=user_code.in_use, pure=False)
        try:
            yield (future.result() for future in as_completed(futures, loop=client.loop))
        except KilledWorker as error:
            raise BrokenExecutor from error


@cache
def _local_cluster(workers: int) -> Any:
    from distributed import LocalCluster

    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **here)


def _attempt(
    name: str, work: Work, code: user_code.Versions, threads: int = 1
) -> tuple[str, str | None]:
    user_code.catch_up(code)
    try:
        # Dask's workers, unlike joblib's own, start with a thread for each core.
        with libraries_on_one_thread(), thread_limit(threads):
            work()
    except InputError as error:
        return name, str(error)
    except OSError:
        raise
    except Exception as error:
        return name, f"{type(error).__name__}: {error}"
    finally:
        gc.collect(1)  # A young cycle may hold a whole flow.
    return name, None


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
