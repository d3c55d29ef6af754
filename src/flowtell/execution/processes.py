"""Child processes: keeping their crashes from this one, and ending them with it."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

import psutil
from threadpoolctl import threadpool_limits

from flowtell.base.errors import InputError

CRASH = "its process died: the file may be corrupt, or too large for the memory."

_PR_SET_PDEATHSIG = 1
# Looked up here, since loading a library after a fork can deadlock.
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def run_apart[Result](work: Callable[[], Result], name: object) -> Result:
    """`work()` in a process of its own, whose crash is a refusal of the file called `name`.

    The work and its result must be picklable. On Linux it is forked, and imports nothing anew.
    """
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(1, context, _start_apart, (os.getpid(),)) as pool:
        try:
            return pool.submit(work).result()
        except BrokenExecutor:
            raise InputError(f"{name}: {CRASH} Export it again.") from None


def _start_apart(parent: int) -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # As in a study's workers. OpenMP would wait for ever on threads that were not forked with it.
    threadpool_limits(1)
    end_with(parent)


def end_with(parent: int) -> None:
    """Have this process, and the programs that it runs, end when its parent does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        for program in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                program.kill()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def tie_to_parent() -> None:
    """A solver's `preexec_fn`: Linux ends it with its worker, which Dask kills without notice."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def ctrl_c_held() -> Iterator[None]:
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
