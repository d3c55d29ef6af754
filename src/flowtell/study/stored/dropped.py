"""The note that marks the model or features of an experiment which has left its study."""

from pathlib import Path

_NOTE = (
    "This experiment was left out of a later run of its study, so it may predate the study's "
    "cases, labels and settings. To bring it up to date, put it back in `experiments` and run."
)


def mark_dropped(path: Path) -> bool:
    """Mark a model's folder or a table of features. False if there is none, or it is marked."""
    unmarked = (path.is_file() or (path / "MLmodel").is_file()) and not why_outdated(path)
    if unmarked:
        _note(path).write_text(_NOTE)
    return unmarked


def mark_current(path: Path) -> None:
    if why_outdated(path):
        _note(path).unlink()


def why_outdated(path: Path) -> str:
    return _NOTE if _note(path).exists() else ""


def _note(path: Path) -> Path:
    return path / "DROPPED.txt" if path.is_dir() else path.with_name(f"{path.name}.DROPPED.txt")
