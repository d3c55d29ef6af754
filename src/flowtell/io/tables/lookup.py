"""Finding a new case in a table of conditions or landmarks, by what its path is called."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from flowtell.base.errors import InputError, listed
from flowtell.io.formats import stem_of
from flowtell.io.labels import read_labels
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.io.tables.layout import NoCaseNamed

# foamToVTK's RUN/VTK/STEP/internal.vtu lies this far below the folder that names its case.
_DEEPEST = 4


def conditions_of(cases: list[str], table: Path, **place: Any) -> dict[str, Any]:
    """Each case's row of a table like the labels. `place` is its `case_column` and `sheet`."""

    def read(names: set[str]) -> Any:
        return read_labels(table, names, drop_unmatched=True, **place)[0].to_dict("index")

    return _look_up(cases, table, read)


def landmarks_of(cases: list[str], table: Path) -> dict[str, Any]:
    """Each case's landmarks. A table of one case's, given with one case, needs no like name."""
    if len(marks := read_landmarks(table)) == len(cases) == 1:
        return dict(zip(cases, marks.values(), strict=True))
    return _look_up(cases, table, partial(read_landmarks, table))


def _look_up(cases: list[str], table: Path, read: Callable[..., Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    refusals = []
    # One kind of name at a time, so that a row is not claimed by several names of one case.
    for names in zip(*map(_names, cases), strict=True):
        try:
            rows = read(set(names))
        except InputError as error:
            refusals += [] if isinstance(error, NoCaseNamed) else [error]
            continue
        found = {case: rows[n] for case, n in zip(cases, names, strict=True) if n in rows} | found
        if len(found) == len(cases):
            return found
    missing = listed([case for case in cases if case not in found])
    absent = InputError(f"{table}: no row for {missing}. Add it, named as its file or folder is.")
    raise refusals[0] if refusals else absent


def _names(case: str) -> list[str]:
    """What a table may call a case, the most particular first: `ill/a`, then `a`, then `ill`."""
    path = Path(case).absolute()
    parts = [path.name if path.is_dir() else stem_of(path), *path.parts[-2::-1], *["/"] * _DEEPEST]
    return [name for i in range(_DEEPEST) for name in (f"{parts[i + 1]}/{parts[i]}", parts[i])]
