"""The training of one network, which a stack runs together with others."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.models.calibration.heads import emphases
from flowtell.models.inputs.scaling import FAINTEST, Scaler, SetScaler, principal_axes
from flowtell.models.neural import networks
from flowtell.models.training_set import TrainingSet

NEGLIGIBLE = 1e-4
"""A principal component with less variance is left out, which makes the first layer small."""


@dataclass(eq=False)
class TrainingRun:
    """One network's data, and the state of its training.

    Attributes:
        x: (n_cases, ..., n_inputs) scaled inputs.
        y: (n_cases, n_outputs) encoded targets.
        emphasis: (n_outputs,) the weight of each one's squared error.
        validation: The cases that decide when to stop; the others are trained on.
        seed: Fixes the first weights and the order of the batches.
        mixing: The matrix that made `x` from the scaled features, if any did.
        history: The training and validation loss of each epoch.
        best: The weights of the epoch with the least validation loss.
    """

    x: Floats
    y: Floats
    emphasis: Floats
    validation: Bools
    seed: int
    mixing: Floats | None = None
    history: list[tuple[float, float]] = field(default_factory=list)
    best: list[Floats] = field(default_factory=list)
    best_epoch: int = 0

    @classmethod
    def of(cls, data: TrainingSet, scaler: Scaler | SetScaler, validation: Bools) -> Self:
        """The run on a training set."""
        y = np.hstack([data.encoded(head) for head in data.heads])
        return cls(scaler(data.table), y, emphases(data.heads), validation, data.seed)

    def twins(self) -> list[Self]:
        """Two runs on the principal components: as they are, and whitened.

        Adam gives each input a step of its own, so it finds the small differences between features
        that are much alike only once those are inputs. Enlarging them helps further where they are
        smooth, and harms where they are noise.
        """
        axes, variances = principal_axes(self.x)
        kept = variances > NEGLIGIBLE * min(variances[0], 1.0)
        mixings = axes[:, kept], axes[:, kept] / np.sqrt(variances[kept] + FAINTEST)
        scaled = (mixing / (self.x @ mixing).std() for mixing in mixings)
        return [replace(self, x=self.x @ mixing, mixing=mixing, history=[]) for mixing in scaled]

    @property
    def least_loss(self) -> float:
        """The validation loss of the best epoch."""
        return self.history[self.best_epoch][1]

    @property
    def weights(self) -> tuple[Floats, ...]:
        """The best epoch's weights, to apply to the scaled features."""
        first, *rest = self.best
        first = first[: self.x.shape[-1]]
        return first if self.mixing is None else self.mixing @ first, *rest

    def epochs(self, batch_size: int) -> Iterator[Ints]:
        """Each epoch's (n_batches, batch_size) rows, the last batch filled up with -1."""
        rng = np.random.default_rng([self.seed, 1])
        rows = np.flatnonzero(~self.validation)
        filling = np.full(-len(rows) % batch_size, -1)
        while True:
            yield np.concatenate([rng.permutation(rows), filling]).reshape(-1, batch_size)

    def first_weights(self, shapes: networks.Shapes) -> list[Floats]:
        """Glorot-uniform weights, alternating with zero biases."""
        rng = np.random.default_rng([self.seed, 0])
        weights: list[Floats] = []
        for shape in shapes:
            limit = np.sqrt(6 / sum(shape))
            weights += [rng.uniform(-limit, limit, shape), np.zeros((1, shape[1]))]
        return weights
