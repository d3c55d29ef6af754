"""Which kind of target a column of labels holds."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

Kind = Literal["class", "code", "real"]

MAX_CLASSES = 100
MAX_CODE = 2.0**53
# Whole numbers that span no more than this are levels or digits, unless they are measured.
_CODE_SPAN = 10
MEASURES = {
    *("mm", "cm", "um", "deg", "degrees", "pa", "kpa", "rpm", "hz", "percent", "pct"),
    *("height", "width", "length", "depth", "diameter", "radius", "distance", "gap", "size"),
    *("angle", "aoa", "incidence", "speed", "velocity", "temperature", "pressure", "age"),
}
_CODES = {"code", "digit", "digits", "naca"}


def infer_kind(column: pd.Series, table: pd.DataFrame | None = None) -> Kind | None:
    """Words are classes, levels and digits codes, other numbers real; None for free text.

    A column of mostly numbers is numeric, so that a typing error in it is refused by name
    instead of turning each number into a class. The rest of its `table` may show it to be digits.
    """
    values = column.dropna()
    if values.empty:
        return None
    numbers = as_numbers(values).dropna()
    if len(numbers) <= len(values) / 2:
        repeats = values.nunique() <= min(max(len(values) / 2, 2), MAX_CLASSES)
        return "class" if repeats else None
    table = pd.DataFrame() if table is None else table
    if not is_whole(numbers).all() or _is_measured(column.name, table):
        return "real"
    if np.ptp(numbers) <= _CODE_SPAN or _CODES & words_of(column.name):
        return "code"
    # Two figures beside single ones are one designation, as a NACA airfoil's thickness is.
    digits = [name for name in table if _is_digit(table[name]) and not _is_measured(name, table)]
    designates = len(digits) > 1 or any("camber" in words_of(name) for name in digits)
    is_padded = values.astype(str).str.match(r"0\d").any()
    return "code" if is_padded or (designates and numbers.between(0, 99).all()) else "real"


def words_of(header: Any) -> set[str]:
    """The words in a column's name, in lower case: `jobID` has job and id."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(header))}


def as_numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def is_whole(numbers: pd.Series) -> pd.Series:
    return (numbers == numbers.round()) & (numbers.abs() < MAX_CODE)


def _is_measured(name: Any, table: pd.DataFrame) -> bool:
    unit = table.attrs.get("units", {}).get(name, "")
    return bool(MEASURES & words_of(name) or re.search(r"[^\W\d]|°", unit))


def _is_digit(column: pd.Series) -> bool:
    numbers = as_numbers(column.dropna())
    return numbers.nunique() > 2 and bool(numbers.isin(range(10)).all())
