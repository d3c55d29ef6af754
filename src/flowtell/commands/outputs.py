"""Keeping what a command writes out of the user's cases."""

from collections.abc import Iterable
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.formats import OPENFOAM_MARKERS, suffix_of


def lies_in(out: Path, case: Path) -> bool:
    """Whether `out` is the case, or inside it. A `.foam` file stands for its folder."""
    whole = case.parent if suffix_of(case) in OPENFOAM_MARKERS and case.is_file() else case
    return out.resolve().is_relative_to(whole.resolve())


def require_outside(out: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if lies_in(out, path):
            raise InputError(f"{out} would be written into {path}. Choose a place outside it.")
