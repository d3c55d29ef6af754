"""The refusals that all readers share, worded once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowtell.base.errors import InputError


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Start the block's refusals with the path, and refuse what the system will not let us read."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error}). Check that it is whole, and that you may read it."
        ) from error
    except MemoryError as error:
        raise InputError(
            f"{path} does not fit in the memory left. Run fewer jobs at once, or use more memory."
        ) from error


def damaged(file: Path, symptom: object) -> InputError:
    """The refusal of a file that cannot be read to its end."""
    return InputError(
        f"{file} is truncated or damaged ({symptom}). Copy it again, or have the solver rewrite it."
    )
