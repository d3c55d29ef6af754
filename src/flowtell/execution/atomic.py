"""Writing a file so that it is either whole or absent."""

import filecmp
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_GLOB = f".partial-{'[0-9a-f]' * 32}*"


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with `path`'s suffix, which replaces `path` if the block succeeds.

    A file whose bytes would not change is left as it is, and so keeps its time.
    """
    path = Path(path)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if not (path.is_file() and filecmp.cmp(scratch, path, shallow=False)):
            scratch.replace(path)
    except OSError as error:
        raise unwritable(path, error.strerror or error) from error
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            scratch.unlink()


class UnwritableError(OSError):
    """A fault of the machine, not of a case, so it stops a run."""


def unwritable(path: Path, cause: object) -> UnwritableError:
    """The error for a failed write. One that is worded already is kept as it is."""
    if isinstance(cause, UnwritableError):
        return cause
    return UnwritableError(
        f"{path} could not be written ({cause}). "
        "Check that the disk has room and that you may write there, then run again."
    )
