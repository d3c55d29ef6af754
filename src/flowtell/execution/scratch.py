"""A folder of values that one run's stages share, within a bound on its size."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from flowtell.execution import storage
from flowtell.execution.atomic import PARTIAL_GLOB
from flowtell.execution.fingerprint import DIGEST_GLOB

# Every worker adds a byte to this file for so many that it keeps, and so none lists the folder.
_TALLY, _UNIT = "flowtell-tally", 65_536
# What is made sooner than a slow disk would take it back and forth is not worth keeping.
_BYTES_PER_SECOND = 200e6


def keep(value: Any, path: Path, seconds: float, most_bytes: float) -> None:
    """Store a value that took so long to make, if that pays and there is room for it."""
    size = sum(array.nbytes for array in storage.split(value)[1].values())
    if size > min(seconds * _BYTES_PER_SECOND, most_bytes):
        return
    # The value can be made again, so a disk that will not take it is no fault.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with (path.parent / _TALLY).open("ab", buffering=0) as tally:
            tally.write(bytes(size // _UNIT + 1))
            used = os.fstat(tally.fileno()).st_size * _UNIT
        # Half of the disk's room is left for results.
        if used <= min(most_bytes, shutil.disk_usage(path.parent).free):
            storage.save(value, path)


def clear(folder: Path) -> None:
    """Remove what `keep` wrote, and the folder if it holds nothing else."""
    for pattern in (f"{DIGEST_GLOB}.npz", PARTIAL_GLOB, _TALLY):
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
