"""What a model learns from, and what comes of it for each target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.models.calibration.heads import Head
from flowtell.models.inputs.columns import values_of
from flowtell.models.inputs.scaling import varying
from flowtell.models.predictor import Estimator
from flowtell.models.targets import Target, typed_labels
from flowtell.models.validation import stratified_group_split


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training cases, in an order that depends on their ids and the seed alone.

    Attributes:
        table: The features. Rows are shuffled, so any first few are a random sample.
        truth: The typed labels.
        heads: One per target, not yet calibrated.
        group_of: Each case's group as a number; without groups, each case is its own.
        seed: Fixes every random choice.
    """

    table: pd.DataFrame
    truth: pd.DataFrame
    heads: tuple[Head, ...]
    group_of: Ints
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
        """The training set of the cases in `table`; no other case's label is read."""
        ids = table.index.sort_values()[np.random.default_rng(seed).permutation(len(table))]
        values = values_of(table.loc[ids], table.columns)
        if not varying(values).any():
            raise InputError(
                "No feature differs between the training cases. Check that the cases are "
                "different flows, and that the regions lie inside their meshes."
            )
        truth = typed_labels(labels.reindex(ids), targets)
        heads = tuple(Head.fit(target, truth[target.name].dropna()) for target in targets)
        group_of = np.arange(len(ids))
        if groups is not None and groups.reindex(ids).nunique() > 1:
            group_of = pd.factorize(groups.reindex(ids), use_na_sentinel=False)[0]
        return cls(pd.DataFrame(values, ids, table.columns), truth, heads, group_of, seed)

    def encoded(self, head: Head) -> Floats:
        """(n_cases, head.width) outputs to learn."""
        return head.encode(self.truth[head.target.name])

    def split(self, shares: Sequence[float], min_groups: int = 2) -> Ints:
        """Each case's part, stratified by class; groups stay whole if there are `min_groups`."""
        enough = self.group_of.max() + 1 >= min_groups
        groups = pd.Series(self.group_of if enough else np.arange(len(self.table)))
        targets = [head.target for head in self.heads]
        return stratified_group_split(self.truth, targets, groups, shares, self.seed)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained model for one target.

    Attributes:
        model: Maps a table to outputs, of which the target's start at `first`.
        outputs: Those for each training case that was held out; NaN for the others.
        y: The outputs that would be right.
    """

    model: Estimator
    first: int
    head: Head
    outputs: Floats
    y: Floats
    description: str

    @property
    def losses(self) -> Floats:
        """The loss on each held-out case."""
        return self.head.losses(self.outputs, self.y)
