"""What a case's row of a table tells its reading and its model: conditions and scales."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError
from flowtell.io.options import ReadOptions
from flowtell.study.columns import MOST_VISCOUS
from flowtell.study.inputs import LabelSettings
from flowtell.study.source import Source


def number(value: Any, name: str, case: str, positive: bool = False) -> float:
    """A case's entry in a table's column, which must be a number."""
    try:
        result = float(value)
    except TypeError, ValueError:
        result = np.nan
    if not np.isfinite(result) or (positive and result <= 0):
        found = "missing" if value is None or value != value else repr(value)
        kind = "a positive number" if positive else "a number"
        raise InputError(f"{name} of {case} is {found}. Give {kind}.")
    return result


def source_of(
    path: Path | str,
    name: str,
    row: Mapping[str, Any],
    options: ReadOptions,
    landmarks: Mapping[str, Any],
    length: float | str,
    speed: float | str,
) -> Source:
    """A case's source. Its `row` may hold its `nu`, and the columns that the scales name."""
    if pd.notna(nu := row.get("nu")):
        options = options.overridden(ReadOptions(nu=number(nu, "nu", name, positive=True)))
    length, speed = (
        number(row.get(scale), scale, name, positive=True) if isinstance(scale, str) else scale
        for scale in (length, speed)
    )
    points = {key: [float(x) for x in point] for key, point in landmarks.items()}
    return Source(str(path), options, points, length, speed)


def condition_features(conditions: Mapping[str, float]) -> dict[str, float]:
    """Known operating conditions, named as the models expect them."""
    return {f"condition.{name.replace('.', '_')}": value for name, value in conditions.items()}


def needed_columns(settings: LabelSettings, sources: Iterable[Source]) -> tuple[str, ...]:
    """What a new case must come with: conditions, and scales or a viscosity that varied."""
    varies = len({source.options.nu for source in sources}) > 1
    return tuple(c for c in settings.inputs if c != "nu" or varies or c in settings.conditions)


def given_row(
    columns: Sequence[str], given: Mapping[str, Any], options: ReadOptions, case: str
) -> dict[str, Any]:
    """A case's `columns` and viscosity, from values named in any letter case."""
    row = {"nu": options.nu} if options.nu else {}
    for name, value in given.items():
        column = _column_meant(name, value, columns)
        if column and pd.notna(value) and not (column == "nu" != name and "nu" in given):
            row[column] = value
    if missing := [name for name in columns if name not in row]:
        wanted = " ".join(f"--condition {shlex.quote(f'{name}=VALUE')}" for name in missing)
        raise InputError(
            f"{case}: the model needs each case's {', '.join(missing)}. "
            f"Give {wanted}, or a table with --conditions."
        )
    for name, value in row.items():
        number(value, name, case)
    return row


def require_known(columns: Sequence[str], given: Mapping[str, Any]) -> None:
    """Refuse a condition that the model would pass over."""
    for name, value in given.items():
        if not _column_meant(name, value, columns):
            known = ", ".join(columns) or "none"
            raise InputError(f"This model has no condition {name!r}. It has: {known}.")


def _column_meant(name: str, value: Any, columns: Sequence[str]) -> str | None:
    """`Nu` is the viscosity only if the model needs one, and the value can be one."""
    if name in (*columns, "nu"):
        return name
    column = next((column for column in columns if column.casefold() == name.casefold()), None)
    is_nusselt = column == "nu" and not pd.to_numeric(value, errors="coerce") <= MOST_VISCOUS
    return None if is_nusselt else column
