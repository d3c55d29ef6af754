"""Timing a product beside its peer."""

import time
from dataclasses import dataclass

from joblib import cpu_count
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


def on_all_cores(work, repeats=3):
    """The least time by the clock that `work()` takes on one thread and on all."""
    times = {1: [], cpu_count(): []}
    for count in [*times] * repeats:
        with threadpool_limits(1), thread_limit(count):
            start = time.perf_counter()
            work()
            times[count].append(time.perf_counter() - start)
    one, every = min(times[1]), min(times[cpu_count()])
    return {"on one core": round(one, 2), "on all": round(every, 2), "ratio": round(one / every, 2)}
