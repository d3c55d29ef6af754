"""Where a model's file is, and how a bad one is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowtell.base.errors import InputError

MODEL_FILE = "model.npz"
DEFAULT_EXPERIMENT = "auto"


def model_file(path: Path, experiment: str = DEFAULT_EXPERIMENT) -> Path:
    """The file that a model's path means. A study's folder means that of this experiment."""
    for file in (path, path / MODEL_FILE, path / experiment / MODEL_FILE):
        if file.is_file():
            return file
    below = [
        file for d in ("*", "*/*", "data/06_models/*/*") for file in path.glob(f"{d}/{MODEL_FILE}")
    ]
    others = ", ".join(str(file.parent) for file in sorted(below))
    remedy = f"Name one of {others}." if others else "`kedro run` leaves them in data/06_models."
    raise InputError(f"{path}: no model here. {remedy}")


@contextmanager
def opening(file: Path) -> Iterator[None]:
    """Name the file in any refusal, and refuse it if its contents are not a model's."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{file}: not a flowtell model ({error}). Copy it again.") from error
