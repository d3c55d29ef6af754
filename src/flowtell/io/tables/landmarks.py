"""Named points on each case or group, from a long table: `case,landmark,x,y,z`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, quoted
from flowtell.io.refusals import naming
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import Sheet, read_sheets
from flowtell.io.tables.headers import plain
from flowtell.io.tables.numerals import PLAIN, with_points

_NEEDED = "it needs the columns case,landmark,x,y,z, and a row for each point."


def read_landmarks(
    path: str | Path, ids: Iterable[str] = (), frame: Any = None
) -> dict[str, dict[str, Floats]]:
    """The landmarks of each case or group, by their names in lower case. `z` is optional.

    A name in the first column that means one of `ids` is returned as that id; others are kept as
    they are written, so that one table can serve cases that come later. A `frame` stands in
    for the file.
    """
    known = CaseNames(ids)
    landmarks: dict[str, dict[str, Floats]] = {}
    with naming(path):
        for line, owner, mark, *point in _points(read_sheets(Path(path), frame=frame)):
            fitting = known.candidates(owner) or [owner]
            if not owner or not mark or len(fitting) > 1:
                raise InputError(f"line {line} must name one case or group, and one landmark.")
            for axis, text in zip("xyz", point, strict=False):
                if not PLAIN.fullmatch(text):
                    raise InputError(f"line {line} has {text!r} under {axis!r}. Write a number.")
            if mark.casefold() in landmarks.setdefault(fitting[0], {}):
                raise InputError(f"line {line} gives {mark} of {owner} a second time. Keep one.")
            landmarks[fitting[0]][mark.casefold()] = np.array(point, float)
    return landmarks


def _points(sheets: list[Sheet]) -> Iterable[tuple[str, ...]]:
    """Each row's line, owner, landmark and coordinates."""
    found = {
        sheet.name: (sheet, line, min(row))
        for sheet in sheets[::-1]
        for line, row in reversed(sheet.rows.items())
        if {"x", "y"} <= set(map(plain, row.values()))
    }
    if len(found) > 1:
        raise InputError(f"the sheets {quoted(found)} all hold points. Hide all but one.")
    if not found:
        raise InputError(f"it has no header with x and y: {_NEEDED}")
    ((sheet, line, first),) = found.values()
    table = sheet.table(line, first, lambda name: False).rename(columns=plain)
    others = [name for name in table if name not in ("x", "y", "z")]
    if len(others) < 2 or table.empty or table.columns.has_duplicates:
        raise InputError(_NEEDED)
    owner = "case" if "case" in others else next(name for name in others if name != "landmark")
    mark = "landmark" if "landmark" in others else next(name for name in others if name != owner)
    axes = ["x", "y", "z"] if "z" in table and table["z"].any() else ["x", "y"]
    return table[[owner, mark]].join(with_points(table[axes], sheet.separator)).itertuples()
