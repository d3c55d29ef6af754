"""The names of a feature table's columns: `<region>.<quantity>` and `condition.<name>`."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats

CONDITION = "condition"
# The paper's terms and a region's geometry. Whatever else is averaged is a field.
_NOT_A_FIELD = re.compile(
    r"(advection|(pressure|tke)_gradient|(laminar|turbulent)_diffusion|sgs_stress|centroid)_[xyz]"
    r"|volume"
)
_TWINS = {"side1_": "side2_", "side2_": "side1_"}


def split_name(column: str) -> tuple[str, str]:
    """A column's region and quantity. A condition's region is `CONDITION`."""
    if is_condition(column):
        return CONDITION, column.removeprefix(f"{CONDITION}.")
    region, _, quantity = column.rpartition(".")
    return region, quantity


def is_condition(column: str) -> bool:
    """Whether the column is a known operating condition."""
    return column.startswith(f"{CONDITION}.")


def is_field(column: str) -> bool:
    """Whether the column is a region's average of a field, by any name."""
    return not is_condition(column) and not _NOT_A_FIELD.fullmatch(split_name(column)[1])


def is_paired(column: str) -> bool:
    """Whether the column's region is one of two mirror images."""
    return column.startswith(tuple(_TWINS))


def twin_of(column: str) -> str:
    """The column that holds a column's value once a case is mirrored."""
    return _TWINS.get(column[:6], column[:6]) + column[6:]


def family_of(name: str) -> str:
    """The letters that begin a column or region, which those of one set share: `patch`."""
    return re.split(r"[\W\d_]", name, maxsplit=1)[0]


def regions_of(columns: Iterable[str]) -> list[str]:
    """The regions that the columns describe, in order of appearance."""
    return list(dict.fromkeys(split_name(c)[0] for c in columns if not is_condition(c)))


def quantities_of(columns: Iterable[str]) -> list[str]:
    """The quantities given for regions, in order of appearance."""
    return list(dict.fromkeys(split_name(c)[1] for c in columns if not is_condition(c)))


def values_of(table: pd.DataFrame, columns: Iterable[str]) -> Floats:
    """(n_cases, n_columns) values, NaN where absent or not finite."""
    values = table.reindex(columns=list(columns)).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def region_sets(table: pd.DataFrame, quantities: Iterable[str]) -> Floats:
    """(n_cases, n_regions, n_quantities) values, all NaN where a case lacks the region."""
    regions, quantities = regions_of(table.columns), list(quantities)
    values = values_of(table, (f"{r}.{q}" for r in regions for q in quantities))
    return values.reshape(len(table), len(regions), len(quantities))
