"""A trained model. Predicting with one of ours imports no library of machine learning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, quoted
from flowtell.base.plugins import require_trusted
from flowtell.execution import storage
from flowtell.models.calibration.heads import Head
from flowtell.models.calibration.novelty import Novelty
from flowtell.models.inputs.columns import regions_of, split_name, values_of
from flowtell.models.inputs.departures import Departures
from flowtell.models.kernels.chain import RegressorChain
from flowtell.models.kernels.discriminants import Discriminants
from flowtell.models.kernels.mirrored import MirroredModel
from flowtell.models.kernels.regression import KernelModel, LinearModel
from flowtell.models.migration import from_format_1
from flowtell.models.neural.networks import Network
from flowtell.models.scikit.stored import StoredEstimator
from flowtell.models.targets import Target

FORMAT = 2
BLANKED_ROWS = 512

Refittable = KernelModel | LinearModel | RegressorChain | Discriminants | MirroredModel
Estimator = Network | Refittable | StoredEstimator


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
        departures: What the models see beside the table's own columns.
    """

    models: tuple[Estimator, ...]
    readouts: tuple[Readout, ...]
    novelty: Novelty
    columns: tuple[str, ...]
    examples: Floats
    departures: Departures = field(default_factory=lambda: Departures(()))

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
        novelty, widening = self.novelty(table)
        for readout, outputs in zip(self.readouts, self.outputs(table), strict=True):
            columns |= readout.head.answers(outputs, widening)
            novelty = np.maximum(novelty, readout.head.excess(outputs))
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
        means = [outputs.mean(axis=0) for outputs in self.outputs(examples)]
        # Directions know a training case by its noise, for which every region would get credit.
        models = [
            m.unaware_of(self.departures(table))
            if isinstance(m, MirroredModel) or (isinstance(m, KernelModel) and m.directions)
            else m
            for m in self.models
        ]
        whole = self.outputs(table, models)
        values = values_of(table, table.columns)
        region_of = np.array([split_name(column)[0] for column in table.columns])
        regions = regions_of(table.columns)
        credit = np.zeros((len(regions), len(whole)))
        step = max(BLANKED_ROWS // len(table), 1)
        for start in range(0, len(regions), step):
            blank = np.array(regions[start : start + step])[:, None, None] == region_of
            blanked = np.where(blank, np.nan, values).reshape(-1, len(region_of))
            without = self.outputs(pd.DataFrame(blanked, columns=table.columns), models)
            for own, a, b, mean in zip(credit.T, whole, without, means, strict=True):
                moves = (a - b.reshape(-1, *a.shape)) * (a - mean)
                own[start : start + step] = moves.sum(axis=(1, 2))
        credit = credit.clip(min=0)
        shares = credit / np.maximum(credit.sum(axis=0), np.finfo(float).tiny)
        return pd.DataFrame(shares, pd.Index(regions, name="region"), list(self.description))

    def to_state(self) -> tuple[dict[str, Any], storage.Arrays]:
        """JSON values and numeric arrays, from which `from_state` rebuilds the predictor."""
        text, arrays = storage.split(self)
        return {"format": FORMAT, "predictor": text}, arrays

    @classmethod
    def from_state(
        cls,
        state: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
        trusted: Collection[str] = (),
    ) -> Self:
        """The inverse of `to_state`. A type that skops does not vouch for must be `trusted`."""
        readers = {1: from_format_1, FORMAT: storage.joined}
        if state.get("format") not in readers:
            raise InputError(
                f"The model has format {state.get('format')}, and this flowtell reads up to "
                f"{FORMAT}. Upgrade flowtell, or train the model again."
            )
        try:
            predictor = storage.rebuilt(cls, readers[state["format"]](state["predictor"], arrays))
            others = [m for m in predictor.models if isinstance(m, StoredEstimator)]
            needed = [name for model in others for name in model.untrusted]
        except (KeyError, TypeError, ValueError, AttributeError, BadZipFile) as error:
            raise InputError(
                f"The model is damaged ({error!r:.200}). Copy it again, or train it again."
            ) from error
        require_trusted(needed, trusted)
        return predictor

    def outputs(
        self, table: pd.DataFrame, models: Sequence[Callable[[pd.DataFrame], Floats]] = ()
    ) -> list[Floats]:
        """Each target's raw outputs, from its own model or the one that stands in for it."""
        table = self.departures(table)
        outputs = [model(table) for model in models or self.models]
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
