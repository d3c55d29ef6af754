"""Sharing one large case among threads. Its parts never depend on their number, so no result does.

It pays where the work releases Python's lock: in kernels, and in most of NumPy and SciPy.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# More would wait on memory and on Python's lock.
_MOST = 8
_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """That of `thread_limit`, or else of OMP_NUM_THREADS as in scikit-learn, or else the cores'."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if count := _limit.get() or (asked.isdecimal() and int(asked)):
        return min(count, _MOST)
    from joblib import cpu_count

    return min(cpu_count(), _MOST)


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def libraries_on_one_thread() -> AbstractContextManager[object]:
    """BLAS and OpenMP would start threads of their own, and their sums would depend on those."""
    return _pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _pools(_modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


def in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in their order. Work that is shared out already is not shared again."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with libraries_on_one_thread():
        if (count := thread_count()) == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(count, initializer=_limit.set, initargs=(1,)) as pool:
            return list(pool.map(work, items))


def in_blocks[Result](
    work: Callable[[slice], Result], count: int, size: int = 65_536
) -> list[Result]:
    """`work` on each block of `count` rows, in threads."""
    return in_threads(work, (slice(i, min(i + size, count)) for i in range(0, count, size)))
