"""Compiled loops, in the form that numba compiles soonest.

A user waits for each kernel once after an install. numba compiles every `np.empty`, `.max()` and
slice assignment in one as a function of its own, so a kernel is plain loops over arrays that its
caller made. It then needs no reference counts either, and hands arrays to its steps for nothing.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

_PLAIN = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_REORDERED = {"contract", "reassoc", "arcp"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls. It makes no array, checks no index, and lets other threads run."""
    return njit(cache=True, nogil=True, **_PLAIN)(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums, and those of its steps, may be reordered into vector instructions."""
    return njit(cache=True, nogil=True, fastmath=_REORDERED, **_PLAIN)(function)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel, which Python cannot call. Keep it in its kernel's file."""
    return njit(no_cpython_wrapper=True, **_PLAIN)(function)
