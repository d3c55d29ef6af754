"""The table of sensors, and the table of their readings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, quoted
from flowtell.base.options import validated
from flowtell.io.refusals import naming
from flowtell.io.tables.case_names import CaseNames
from flowtell.io.tables.files import Row, read_sheets
from flowtell.io.tables.headers import find_header, name_and_unit, plain
from flowtell.io.tables.layout import BLANK, CASE
from flowtell.io.tables.numerals import PLAIN, as_floats, readings, with_points
from flowtell.sensors.settings import MAX_SENSORS, Sensor, in_unit, same_unit

_NEEDED = ("sensor", "quantity", "x", "y", "noise")
_NUMBERS = ("x", "y", "z", "noise", "offset", "gain")
_WORDS = ("mount", "unit")
_NO_NAME = re.compile(r"\W*|units?", re.IGNORECASE)
_IN_MEMORY = "The readings"


@dataclass(frozen=True, eq=False)
class Readings:
    """A table of readings.

    Attributes:
        values: (n_rows, n_names), NaN where blank.
        labels: By case, the text of any targets' columns.
    """

    values: Floats
    labels: pd.DataFrame


def read_sensors(path: Path, frame: pd.DataFrame | None = None) -> tuple[Sensor, ...]:
    """The rows of `sensor,quantity,x,y[,z],noise`. A `frame` stands in for the file."""
    with naming(path):
        table = _sensor_rows(path, frame)
        sensors = tuple(_sensor(line, row) for line, row in table.to_dict("index").items())
        counts = Counter(sensor.name.casefold() for sensor in sensors)
        if twice := [sensor.name for sensor in sensors if counts[sensor.name.casefold()] > 1]:
            raise InputError(f"several sensors are named {twice[0]!r}. Give each its own name.")
    return sensors


def sensors_table(sensors: Sequence[Sensor]) -> pd.DataFrame:
    """What `read_sensors` reads."""
    rows = (
        {"sensor": sensor.name, "quantity": sensor.quantity}
        | {axis: float(f"{x:.7g}") for axis, x in zip("xyz", sensor.point, strict=False)}
        | sensor.model_dump(exclude={"name", "quantity", "point", "placed"})
        for sensor in sensors
    )
    return pd.DataFrame(rows)


def read_readings(
    source: Any,
    sensors: Sequence[Sensor],
    conditions: Sequence[str],
    targets: Sequence[str],
    shared: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Readings:
    """The readings in a file, in a DataFrame, or in a mapping that is one row.

    Args:
        shared: Conditions of all the rows, which win over the table's.
    """
    names = [*(sensor.name for sensor in sensors), *conditions]
    known = CaseNames([*names, *targets])
    is_file = isinstance(source, str | Path)
    with naming(source if is_file else _IN_MEMORY):
        table, separator = _reading_rows(source, known, sheet)
        if table.empty:
            raise InputError("there are no readings. Add a row for each measurement.")
        meant = {header: _meant(header, known) for header in table}
        cases = next((h for h in table if not meant[h] and CASE.fullmatch(h)), None)
        if twice := [name for name, n in Counter(meant.values()).items() if name and n > 1]:
            raise InputError(f"several columns are named {twice[0]!r}. Keep one.")
        headers = {name: header for header, name in meant.items() if name}
        _require_units(sensors, headers, table.attrs.get("units", {}))
        for name, value in (shared or {}).items():
            if (condition := _meant(name, known)) not in conditions:
                own = ", ".join(conditions) or "none"
                raise InputError(f"the model has no condition {name!r}. It has: {own}.")
            headers[condition] = condition
            table[condition] = str(value)
        _require_columns(
            names, conditions, headers, [h for h in meant if not meant[h] and h != cases]
        )
        values = np.full((len(table), len(names)), np.nan)
        given = [i for i, name in enumerate(names) if name in headers]
        values[:, given] = as_floats(table[[headers[names[i]] for i in given]], separator)
        labels = table[[headers[name] for name in targets if name in headers]].rename(columns=meant)
        if separator and len(labels.columns):
            labels = with_points(labels, separator)
    index = ("line " if is_file else "") + table.index.to_series().astype(str)
    if cases:
        index = np.where(table[cases].fillna("") == "", index, table[cases].astype(str))
    return Readings(values, labels.set_axis(pd.Index(list(index), name="case")))


def _sensor_rows(path: Path, frame: pd.DataFrame | None) -> pd.DataFrame:
    def fit(row: Row) -> float:
        return len({*map(plain, row.values())} & {*_NEEDED}) / len(_NEEDED)

    needed = "It needs the columns sensor,quantity,x,y,noise, and z in 3D."
    if not (found := find_header(read_sheets(path, frame=frame), fit, "sensors")):
        raise InputError(f"it has no header. {needed}")
    sheet, line = found
    table = sheet.table(line, min(sheet.rows[line]), lambda name: False)
    units = {plain(h): table.attrs["units"].get(h) or name_and_unit(h)[1] for h in table}
    table = table.rename(columns=plain)
    if absent := [name for name in _NEEDED if name not in table]:
        raise InputError(f"it has no column {quoted(absent)}. {needed}")
    if table.columns.has_duplicates:
        raise InputError(
            f"two columns are named {table.columns[table.columns.duplicated()][0]!r}. Keep one."
        )
    for name in table.columns.difference([*_NEEDED, *_NUMBERS, *_WORDS]):
        if close := get_close_matches(name, [*_NUMBERS, *_WORDS], 1, 0.75):
            raise InputError(f"its column {name!r} may be meant for {close[0]!r}. Rename it.")
    if not 0 < len(table) <= MAX_SENSORS:
        raise InputError(f"it has {len(table):,} sensors. Give from 1 to {MAX_SENSORS:,}.")
    for name, unit in units.items():
        is_length = name in ("x", "y", "z") and unit and not same_unit(unit, "m")
        if is_length or (name in _NUMBERS and "%" in unit):
            meant = "the mesh's unit of length" if is_length else "plain numbers, not per cent"
            raise InputError(
                f"its column {name!r} is in {unit}, and nothing is converted. Give {meant}, and "
                "take the unit out of the header."
            )
    if "unit" not in table:
        table["unit"] = units["noise"]
    numbers = table.filter(_NUMBERS)
    return table.filter(["sensor", "quantity", *_WORDS]).join(with_points(numbers, sheet.separator))


def _sensor(line: int, row: dict[str, str]) -> Sensor:
    for name in (name for name in _NUMBERS if name in _NEEDED or row.get(name)):
        if not PLAIN.fullmatch(row[name]):
            remedy = "2% is 0.02" if name == "gain" else "Write a number"
            raise InputError(f"line {line} has {row[name]!r} under {name!r}. {remedy}.")
    given: dict[str, Any] = {key: cell for key, cell in row.items() if cell}
    given |= {"name": given.pop("sensor", ""), "point": [given.pop(a) for a in "xyz" if a in given]}
    return validated(
        Sensor, given | {"mount": row.get("mount", "").lower() or None}, f"line {line}"
    )


def _reading_rows(source: Any, known: CaseNames, name: str | None) -> tuple[pd.DataFrame, str]:
    """The table, by line or by its own index, and its separator."""
    if isinstance(source, Mapping | pd.Series):
        lengths = {np.size(values) for values in dict(source).values()}
        if len(lengths - {1}) > 1:
            raise InputError(
                "the sensors have different numbers of readings. Give NaN for a blank."
            )
        source = pd.DataFrame(dict(source), None if lengths - {1} else [0])
    if isinstance(source, pd.DataFrame):
        if source.columns.has_duplicates:
            raise InputError("several columns have one name. Keep one.")
        return source.rename(columns=str), ""
    if not isinstance(source, str | Path):
        raise InputError("give a table's path, a DataFrame, or a mapping from sensor to reading.")

    def fit(row: Row) -> float:
        return sum(bool(_meant(cell, known)) for cell in row.values()) / (len(known.names) // 2 + 1)

    if not (found := find_header(read_sheets(Path(source), name), fit, "readings")):
        raise InputError(f"no header names any of the model's sensors, {quoted(known.names, 10)}.")
    sheet, line = found
    rows = {n: row for n, row in sheet.rows.items() if n == line or not _is_remark(row)}
    table = replace(sheet, rows=rows).table(line, min(rows[line]), lambda name: True)
    if len(table) > 1 and _holds_units(first := table.iloc[0].to_dict()):
        table = table[1:]
        table.attrs["units"] = first
    return table, sheet.separator


def _is_remark(row: Row) -> bool:
    """A row of blanks is a measurement too, and so is one that starts with `#N/A`."""
    first, *others = row.values()
    return first.startswith("#") and not any(map(readings, others))


def _holds_units(row: dict[str, str]) -> bool:
    name = "".join(cell for header, cell in row.items() if CASE.fullmatch(header))
    words = [cell for cell in row.values() if cell.lower() not in BLANK]
    return bool(words and not any(map(readings, words)) and _NO_NAME.fullmatch(name))


def _meant(header: str, known: CaseNames) -> str:
    """The sensor, condition or target that a column holds; blank if none."""
    fitting = [] if "/" in header and header not in known.names else known.candidates(header)
    fitting = fitting or known.candidates(name_and_unit(header)[0])
    return fitting[0] if len(fitting) == 1 else ""


def _require_units(
    sensors: Sequence[Sensor], headers: dict[str, str], units: dict[str, str]
) -> None:
    for sensor in (sensor for sensor in sensors if sensor.unit and sensor.name in headers):
        header = headers[sensor.name]
        stated = units.get(header) or name_and_unit(header)[1] * (header != sensor.name)
        if stated and not same_unit(stated, sensor.unit):
            raise InputError(
                f"{sensor.name} is given in {stated.strip('[]()')}, and the model's "
                f"{sensor.quantity} {in_unit(sensor.unit)}. Convert the readings. If the cases "
                "were in that unit too, take it out of the header."
            )


def _require_columns(
    names: Sequence[str], conditions: Sequence[str], headers: dict[str, str], others: list[str]
) -> None:
    """A sensor without a column is blank, unless some other column may be meant for it."""
    absent = [name for name in names if name not in headers]
    if lacking := [name for name in absent if name in conditions]:
        raise InputError(
            f"the model needs each row's {', '.join(lacking)}. Add a column, or give "
            f"--condition {lacking[0]}=VALUE."
        )
    if absent and (others or len(absent) == len(names) - len(conditions)):
        close = get_close_matches(absent[0], others, 1)
        strange = f", and the model has no sensor {quoted(close or others)}" * bool(others)
        raise InputError(
            f"there is no column for {quoted(absent)}{strange}. Correct the names, or add an "
            "empty column for a sensor that was not read."
        )
