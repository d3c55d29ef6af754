"""What one model learns from: a training table with its labels, groups and seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.models.columns import values_of
from flowtell.models.heads import Head
from flowtell.models.scaling import varying
from flowtell.models.targets import Target, typed_labels
from flowtell.models.validation import deal


@dataclass(frozen=True, eq=False)
class Lesson:
    """Training cases, in an order that depends on their ids and the seed alone.

    Attributes:
        table: The features. Rows are shuffled, so any first few are a random sample.
        truth: The typed labels.
        heads: One per target, not yet calibrated.
        unit_of: Each case's group as a number; without groups, each case is its own.
        seed: Fixes every random choice.
    """

    table: pd.DataFrame
    truth: pd.DataFrame
    heads: tuple[Head, ...]
    unit_of: Ints
    seed: int

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        labels: pd.DataFrame,
        targets: Sequence[Target],
        groups: pd.Series | None,
        seed: int,
    ) -> Self:
        """The lesson for the cases in `table`; no other case's label is read."""
        ids = table.index.sort_values()[np.random.default_rng(seed).permutation(len(table))]
        values = values_of(table.loc[ids], table.columns)
        if not varying(values).any():
            raise InputError(
                "No feature differs between the training cases. Check that the cases are "
                "different flows, and that the regions lie inside their meshes."
            )
        truth = typed_labels(labels.reindex(ids), targets)
        heads = tuple(Head.fit(target, truth[target.name].dropna()) for target in targets)
        unit_of = np.arange(len(ids))
        if groups is not None and groups.reindex(ids).nunique() > 1:
            unit_of = pd.factorize(groups.reindex(ids), use_na_sentinel=False)[0]
        return cls(pd.DataFrame(values, ids, table.columns), truth, heads, unit_of, seed)

    def encoded(self, head: Head) -> Floats:
        """(n_cases, head.width) outputs to learn."""
        return head.encode(self.truth[head.target.name])

    def split(self, shares: Sequence[float], min_groups: int = 2) -> Ints:
        """Each case's part, stratified by class; groups stay whole if there are `min_groups`."""
        enough = self.unit_of.max() + 1 >= min_groups
        units = pd.Series(self.unit_of if enough else np.arange(len(self.table)))
        return deal(self.truth, [head.target for head in self.heads], units, shares, self.seed)
