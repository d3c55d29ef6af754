"""Opening a solver's HDF5 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from flowtell.base.errors import InputError
from flowtell.io.refusals import damaged


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """The file, which is refused if the block finds it short of what its format promises."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, StopIteration, TypeError, ValueError) as error:
        raise damaged(path, error) from error
