"""Finding a new case in a table of conditions or landmarks, by what its path is called."""

from pathlib import Path
from typing import Any

from flowtell.base.errors import InputError
from flowtell.io.formats import stem_of
from flowtell.io.labels import read_labels
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.io.tables.layout import NoCaseNamed

# foamToVTK's RUN/VTK/STEP/internal.vtu lies this far below the folder that names its case.
_DEEPEST = 4


def conditions_of(cases: list[str], table: Path, **place: str | None) -> dict[str, dict[str, Any]]:
    """Each case's row of a table like the labels. `place` is its `case_column` and `sheet`."""
    found: dict[str, dict[str, Any]] = {}
    refusals = []
    # One kind of name at a time, so that a row is not claimed by several names of one case.
    for names in zip(*map(_names, cases), strict=True):
        try:
            rows = read_labels(table, set(names), drop_unmatched=True, **place)[0].to_dict("index")
        except NoCaseNamed:
            continue
        except InputError as error:
            refusals.append(error)
            continue
        found = {case: rows[n] for case, n in zip(cases, names, strict=True) if n in rows} | found
        if len(found) == len(cases):
            return found
    raise refusals[0] if refusals else _absent(cases, found, table)


def landmarks_of(cases: list[str], table: Path) -> dict[str, dict[str, Any]]:
    """Each case's landmarks. A table of one case's, given with one case, needs no like name."""
    marks = read_landmarks(table)
    if len(marks) == len(cases) == 1:
        return dict(zip(cases, marks.values(), strict=True))
    known, found = CaseNames(marks), {}
    for case in cases:
        for name in _names(case):
            if len(owners := known.candidates(name)) == 1:
                found[case] = marks[owners[0]]
                break
    if len(found) < len(cases):
        raise _absent(cases, found, table)
    return found


def _names(case: str) -> list[str]:
    """What a table may call a case, the most particular first: `ill/a`, then `a`, then `ill`."""
    path = Path(case).absolute()
    own = path.name if path.is_dir() else stem_of(path)
    parts = [own, *reversed(path.parent.parts), *["/"] * _DEEPEST]
    pairs = [(f"{parts[i + 1]}/{parts[i]}", parts[i]) for i in range(_DEEPEST)]
    return [name for pair in pairs for name in pair]


def _absent(cases: list[str], found: dict[str, Any], table: Path) -> InputError:
    missing = ", ".join(case for case in cases if case not in found)
    return InputError(f"{table}: no row for {missing}. Add it, named as the file or its folder is.")
