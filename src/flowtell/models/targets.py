"""What a study predicts, and its labels as typed values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.models.kinds import MAX_CLASSES, Kind, as_numbers, infer_kind, is_whole


@dataclass(frozen=True)
class Target:
    """A label column to predict.

    A `class` is one of `classes`. A `code` is a whole number: it is regressed, then rounded, and
    counts as right or wrong. A `real` is any number.
    """

    name: str
    kind: Kind
    classes: tuple[str, ...] = ()

    @property
    def discrete(self) -> bool:
        """Whether an answer is either right or wrong."""
        return self.kind != "real"


def make_targets(labels: pd.DataFrame, kinds: Mapping[str, str | None]) -> list[Target]:
    """The targets named in `kinds`, each of the kind given or, for None, of the kind inferred."""
    targets = []
    for name, given in kinds.items():
        column = _column(labels, name)
        kind = given or infer_kind(column)
        if kind is None:
            raise InputError(
                f"The label column {name!r} is empty or looks like free text. "
                f"Choose another target, or give its kind, as in {name}:class."
            )
        if kind not in get_args(Kind):
            raise InputError(
                f"The target {name!r} has the unknown kind {kind!r}. Use class, code or real."
            )
        classes = tuple(sorted(set(column.dropna().astype(str)))) if kind == "class" else ()
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"The target {name!r} has {len(classes)} classes, and the limit is {MAX_CLASSES}. "
                "Merge classes, or make it a code or a real."
            )
        targets.append(Target(name, kind, classes))  # type: ignore[arg-type]
    return targets


def typed_labels(labels: pd.DataFrame, targets: Sequence[Target]) -> pd.DataFrame:
    """A column per target: text for classes, numbers for codes and reals, and NaN for a blank."""
    return pd.DataFrame({t.name: _typed(_column(labels, t.name), t) for t in targets}, labels.index)


def _typed(column: pd.Series, target: Target) -> pd.Series:
    def require(good: pd.Series, what: str, remedy: str) -> None:
        if not good.to_numpy().all() and len(bad := column[~good & column.notna()]):
            raise InputError(
                f"The target {target.name!r} {what} for {quoted(bad.index)} "
                f"(found {quoted(bad.unique())}). {remedy}."
            )

    if target.kind == "class":
        text = column.astype(str)
        require(
            text.isin(target.classes),
            f"is none of {quoted(target.classes)}",
            "Correct the labels, or train on cases of those classes too",
        )
        return text.where(column.notna())
    numbers = as_numbers(column)
    require(numbers.notna(), "is not a number", f"Correct the labels, or use {target.name}:class")
    if target.kind == "real":
        return numbers
    require(is_whole(numbers), "is not whole", f"Correct the labels, or use {target.name}:real")
    return numbers if numbers.hasnans else numbers.astype(np.int64)


def _column(labels: pd.DataFrame, name: str) -> pd.Series:
    if name not in labels:
        raise InputError(
            f"The labels have no column {name!r}. Choose among {quoted(labels.columns, 20)}."
        )
    return labels[name]
