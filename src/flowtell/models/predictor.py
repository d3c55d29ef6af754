"""A trained model. Predicting needs NumPy, SciPy and pandas alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, quoted
from flowtell.models.columns import regions_of, split_name, values_of
from flowtell.models.heads import Head
from flowtell.models.kernels.chain import Hint, HintedModel
from flowtell.models.kernels.directions import Directions
from flowtell.models.kernels.regression import KernelModel, LinearModel
from flowtell.models.neural.networks import Network
from flowtell.models.novelty import Extent, Novelty, Spread
from flowtell.models.scaling import Scaler, SetScaler
from flowtell.models.state import Arrays, pack, unpack
from flowtell.models.targets import Target

FORMAT = 1

Model = Network | KernelModel | LinearModel | HintedModel
_PARTS = (
    *get_args(Model),
    Hint,
    Directions,
    Scaler,
    SetScaler,
    Head,
    Target,
    Novelty,
    Spread,
    Extent,
)


@dataclass(frozen=True)
class Readout:
    """Where a target is read: from `models[model]`, starting at its output `first`."""

    head: Head
    model: int
    first: int
    description: str


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """Answers for a table of features, with how far to trust them.

    Attributes:
        models: Each maps a table to raw outputs.
        readouts: One per target.
        novelty: The flag on unlike cases.
        columns: The training table's columns.
        examples: (n_examples, n_columns) some training cases, to weigh regions by.
    """

    models: tuple[Model, ...]
    readouts: tuple[Readout, ...]
    novelty: Novelty
    columns: tuple[str, ...]
    examples: Floats

    @property
    def targets(self) -> list[Target]:
        """What is predicted."""
        return [readout.head.target for readout in self.readouts]

    @property
    def description(self) -> dict[str, str]:
        """For each target, the model and features that answer it."""
        return {readout.head.target.name: readout.description for readout in self.readouts}

    @property
    def history(self) -> pd.DataFrame:
        """`train_loss` and `validation_loss` by epoch; empty if no network answers."""
        columns = ["train_loss", "validation_loss"]
        losses = next((m.history for m in self.models if isinstance(m, Network)), np.empty((0, 2)))
        return pd.DataFrame(losses, columns=columns).rename_axis("epoch")

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row per case.

        A target `t` has its answer in the column `t`. A number also has `t.value` (unrounded)
        and the 90% interval `t.low`, `t.high`; a class has `t.p.<class>` and the 90% set `t.set`.
        `unlike_training` is true where `novelty` exceeds 1.
        """
        self._check(table)
        columns: dict[str, Any] = {}
        for readout, outputs in zip(self.readouts, self._outputs(table, self.models), strict=True):
            columns |= readout.head.answers(outputs)
        novelty = self.novelty(table)
        columns |= {"novelty": novelty, "unlike_training": novelty > 1}
        return pd.DataFrame(columns, index=table.index)

    def region_importance(self, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each region's share (rows) in each target's answers (columns, which sum to 1).

        A region is blanked, and credited with how far that moves the outputs back towards
        their mean. The cases are those of `table`, or else a sample of the training cases.
        """
        examples = pd.DataFrame(self.examples, columns=list(self.columns))
        table = examples if table is None else table
        self._check(table)
        means = [outputs.mean(axis=0) for outputs in self._outputs(examples, self.models)]
        # Directions know a training case by its noise, for which every region would get credit.
        models = [
            m.unaware_of(table) if isinstance(m, KernelModel) and m.directions else m
            for m in self.models
        ]
        whole = self._outputs(table, models)
        values = values_of(table, table.columns)
        region_of = np.array([split_name(column)[0] for column in table.columns])
        regions = regions_of(table.columns)
        credit = np.zeros((len(regions), len(whole)))
        for row, region in zip(credit, regions, strict=True):
            blanked = np.where(region_of == region, np.nan, values)
            without = self._outputs(pd.DataFrame(blanked, columns=table.columns), models)
            row[:] = [
                ((a - b) * (a - m)).sum() for a, b, m in zip(whole, without, means, strict=True)
            ]
        credit = credit.clip(min=0)
        shares = credit / np.maximum(credit.sum(axis=0), np.finfo(float).tiny)
        return pd.DataFrame(shares, pd.Index(regions, name="region"), list(self.description))

    def to_state(self) -> tuple[dict[str, Any], Arrays]:
        """JSON values and numeric arrays, from which `from_state` rebuilds the predictor."""
        arrays: Arrays = {}
        return {"format": FORMAT, "predictor": pack(self, arrays)}, arrays

    @classmethod
    def from_state(cls, state: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_state`."""
        if state.get("format") != FORMAT:
            raise InputError(
                f"The model has format {state.get('format')}, and this flowtell reads format "
                f"{FORMAT}. Upgrade flowtell, or train the model again."
            )
        try:
            return unpack(state["predictor"], arrays, (cls, Readout, *_PARTS))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"The model is damaged ({error!r}). Copy it again, or train it again."
            ) from error

    def _outputs(
        self, table: pd.DataFrame, models: Sequence[Callable[[pd.DataFrame], Floats]]
    ) -> list[Floats]:
        outputs = [model(table) for model in models]
        return [outputs[r.model][:, r.first : r.first + r.head.width] for r in self.readouts]

    def _check(self, table: pd.DataFrame) -> None:
        unordered = bool(self.novelty.quantities)
        needed = self.novelty.conditions.columns if unordered else self.columns
        absent = pd.Index(needed).difference(table.columns)
        if len(absent):
            raise InputError(
                f"The features lack {quoted(absent)}, which the model was trained on. "
                "Give every condition, and compute the features as in training."
            )
