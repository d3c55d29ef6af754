"""Named points on each case or group, from a long table: `case,landmark,x,y,z`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.io.refusals import naming
from flowtell.io.tables import numerals
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import read_sheets, under_header


def read_landmarks(path: str | Path, ids: Iterable[str] = ()) -> dict[str, dict[str, Floats]]:
    """The landmarks of each case or group, by their names in lower case. `z` is optional.

    A name in the first column that means one of `ids` is returned as that id; others are kept as
    they are written, so that one table can serve cases that come later.
    """
    path, known = Path(path), CaseNames(ids)
    landmarks: dict[str, dict[str, Floats]] = {}
    with naming(path):
        table, separator = _landmark_table(path)
        axes = [axis for axis in "xyz" if axis in table and (axis != "z" or table[axis].any())]
        others = [name for name in table if name not in ("x", "y", "z")]
        if len(others) < 2 or table.empty:
            raise InputError("it needs the columns case,landmark,x,y,z, and a row for each point.")
        mark_column = "landmark" if "landmark" in others else others[1]
        owners, marks = (
            table[next(name for name in others if name != mark_column)],
            table[mark_column],
        )
        points = _coordinates(table[axes], separator)
        for line, owner, mark, point in zip(table.index, owners, marks, points, strict=True):
            fitting = known.candidates(owner) or [owner]
            if not owner or not mark or len(fitting) > 1:
                raise InputError(
                    f"line {line} must name one case or group and one landmark, "
                    f"not {owner!r} and {mark!r}. Write both in full."
                )
            if landmarks.setdefault(fitting[0], {}).setdefault(mark.casefold(), point) is not point:
                raise InputError(f"line {line} gives {mark} of {owner} a second time. Keep one.")
    return landmarks


def _landmark_table(path: Path) -> tuple[pd.DataFrame, str]:
    for sheet in read_sheets(path):
        for line, row in sheet.rows.items():
            if {"x", "y"} <= {cell.casefold() for cell in row}:
                table = under_header(sheet.rows, line, {})
                return table.rename(columns=str.casefold), sheet.separator
    raise InputError("it has no header with x and y. Start it with case,landmark,x,y,z.")


def _coordinates(table: pd.DataFrame, separator: str) -> Floats:
    columns = {axis: table[axis].to_dict() for axis in table}
    marks = {mark for cells in columns.values() for mark in numerals.decimal_marks(cells)}
    coordinates = []
    for axis, cells in columns.items():
        texts = numerals.with_points(axis, cells, marks, separator)
        for line, text in zip(cells, texts, strict=True):
            if not numerals.is_number(text):
                raise InputError(f"line {line} has {text!r} under {axis!r}. Write a number there.")
        coordinates.append([float(text) for text in texts])
    return np.array(coordinates).T
