"""Timing a product beside its peer."""

import time
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from flowtell.base.threads import thread_limit


@dataclass(frozen=True)
class Comparison:
    """One row of the benchmark's table."""

    work: str
    data: str
    peer: str
    peer_seconds: float
    our_seconds: float
    answers: str


def timed(work, repeats=1):
    """The least processor time that `work()` takes on one thread, and its result."""
    times = []
    with threadpool_limits(1), thread_limit(1):
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            times.append(time.process_time() - start)
    return min(times), result
