"""Which kind of target a column of labels holds."""

from typing import Literal

import numpy as np
import pandas as pd

Kind = Literal["class", "code", "real"]

MAX_CLASSES = 100
MAX_CODE = 2.0**53


def infer_kind(column: pd.Series) -> Kind | None:
    """Words are classes, whole numbers codes, other numbers real; None for free text or nothing.

    A column of mostly numbers is numeric, so that a typing error in it is refused by name
    instead of turning each number into a class.
    """
    values = column.dropna()
    if values.empty:
        return None
    numbers = as_numbers(values).dropna()
    if len(numbers) > len(values) / 2:
        return "code" if is_whole(numbers).all() else "real"
    repeats = values.nunique() <= min(max(len(values) / 2, 2), MAX_CLASSES)
    return "class" if repeats else None


def as_numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def is_whole(numbers: pd.Series) -> pd.Series:
    return (numbers == numbers.round()) & (numbers.abs() < MAX_CODE)
