"""Python's collector of reference cycles, in the processes that are flowtell's own."""

import atexit
import gc


def collect_seldom() -> None:
    """At its default of 700 objects, it takes a fifth of the time of importing and compiling."""
    gc.set_threshold(100_000)


def skip_last_collection() -> None:
    """That at exit takes a fifth of a command that does little more than import pandas."""
    atexit.register(gc.freeze)
