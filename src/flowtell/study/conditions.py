"""What a case's row of a table tells its reading and its model: conditions and scales."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError
from flowtell.io.options import ReadOptions
from flowtell.study.inputs import LabelSettings
from flowtell.study.source import Source


def number(value: Any, name: str, case: str, positive: bool = False) -> float:
    """A case's entry in a table's column, which must be a number."""
    try:
        result = float(value)
    except (TypeError, ValueError):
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
    nu = next((value for key, value in row.items() if key.casefold() == "nu"), None)
    if nu is not None and nu == nu:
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
    scales = [scale for scale in (settings.length, settings.speed) if isinstance(scale, str)]
    varies = len({source.options.nu for source in sources}) > 1
    return tuple(dict.fromkeys([*settings.conditions, *scales, *["nu"] * varies]))


def given_row(
    columns: Sequence[str], given: Mapping[str, Any], options: ReadOptions, case: str
) -> dict[str, Any]:
    """A case's `columns` and viscosity, from values named in any letter case."""
    spelling = {column.casefold(): column for column in ("nu", *columns)}
    row = {
        spelling[name.casefold()]: value
        for name, value in [("nu", options.nu), *given.items()]
        if name.casefold() in spelling and pd.notna(value)
    }
    if missing := [name for name in columns if name not in row]:
        wanted = " ".join(f"--condition {shlex.quote(f'{name}=VALUE')}" for name in missing)
        raise InputError(
            f"{case}: the model needs each case's {', '.join(missing)}. "
            f"Give {wanted}, or a table with --conditions."
        )
    for name, value in row.items():
        number(value, name, case)
    return row
