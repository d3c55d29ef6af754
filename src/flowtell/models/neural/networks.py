"""The MLP and the Point Transformer of Table 4, as functions of their weights.

Each is written once, for NumPy arrays (predicting) and torch tensors (training) alike. Inputs and
weights have a leading axis over the runs of a stack, so that many networks run as one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from flowtell.base.arrays import Floats
from flowtell.models.inputs.scaling import Scaler, SetScaler

Array = Any
Shapes = list[tuple[int, int]]

HEADS = 4
RELATION_WIDTH = 8
BLOCK_CASES = 1024


class Backend(NamedTuple):
    """The operations that NumPy and torch spell differently."""

    affine: Callable[[Array, Array, Array], Array]
    activation: Callable[[Array], Array]
    softmax: Callable[[Array, int], Array]


NUMPY = Backend(lambda b, x, w: x @ w + b, lambda x: x * special.expit(x), special.softmax)


def mlp_shapes(n_inputs: int, widths: Sequence[int], n_outputs: int) -> Shapes:
    """(inputs, outputs) of each dense layer."""
    return list(pairwise([n_inputs, *widths, n_outputs]))


def mlp(weights: Sequence[Array], x: Array, backend: Backend) -> Array:
    """(runs, cases, inputs) -> (runs, cases, outputs); weights alternate with biases."""
    *hidden, (last, last_bias) = _layers(weights)
    for weight, bias in hidden:
        x = backend.activation(backend.affine(bias, x, weight))
    return backend.affine(last_bias, x, last)


def transformer_shapes(
    n_channels: int, attention: Sequence[int], widths: Sequence[int], n_outputs: int
) -> Shapes:
    """(inputs, outputs) of each dense layer, in the order that `point_transformer` uses them."""
    shapes = []
    for before, width in pairwise([n_channels, *attention]):
        shapes += [(before, width), (3, width), (width, 2 * RELATION_WIDTH)]
        shapes += [(RELATION_WIDTH, HEADS)]
    return shapes + mlp_shapes(attention[-1], widths, n_outputs)


def point_transformer(
    weights: Sequence[Array], points: Array, backend: Backend, n_blocks: int
) -> Array:
    """(runs, cases, regions, channels) -> (runs, cases, outputs), for `SetScaler`'s points.

    Each block is the subtraction attention of Zhao et al. (2021) over all of a case's regions:
    y_i = x_i + sum_j softmax_j(gamma(q_i - k_j + d_ij)) (x_j + d_ij), with the weights shared by
    groups of channels. The position code d_ij = e_i - e_j is linear in the centroids, so only
    the narrow input of gamma is ever formed for pairs. Absent regions get no attention and are
    left out of the mean that feeds the dense layers.
    """
    runs, cases, regions, _ = points.shape
    present, centroid = points[..., :1], points[..., 1:4]
    barred = 1e9 * (present[:, :, None, None, :, 0] - 1)
    layers = _layers(weights)

    def dense(x: Array) -> Array:
        weight, bias = next(layers)
        flat = backend.affine(bias, x.reshape(runs, -1, x.shape[-1]), weight)
        return flat.reshape(*x.shape[:-1], -1)

    x = points
    for _ in range(n_blocks):
        x = backend.activation(dense(x))
        position = dense(centroid)
        placed = x + position
        both = dense(placed)
        query, key = both[:, :, :, None, :RELATION_WIDTH], both[:, :, None, :, RELATION_WIDTH:]
        logits = dense(backend.activation(query - key)).swapaxes(3, 4).swapaxes(2, 3)
        attention = backend.softmax(logits + barred, -1)
        value = (x - position).reshape(runs, cases, regions, HEADS, -1)
        x = placed + (attention @ value.swapaxes(2, 3)).swapaxes(2, 3).reshape(x.shape)
    pooled = (x * present).sum(2) / present.sum(2).clip(min=1)
    return mlp([array for layer in layers for array in layer], pooled, backend)


@dataclass(frozen=True, eq=False)
class Network:
    """One trained network: an MLP, or a Point Transformer if it has attention blocks.

    Its `history` is the training and validation loss of each epoch.
    """

    scaler: Scaler | SetScaler
    weights: tuple[Floats, ...]
    history: Floats
    n_blocks: int = 0

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_outputs) raw outputs."""
        x = self.scaler(table)
        return np.concatenate(
            [self._forward(x[None, i : i + BLOCK_CASES])[0] for i in range(0, len(x), BLOCK_CASES)]
        )

    def _forward(self, x: Floats) -> Floats:
        if self.n_blocks:
            return point_transformer(self.weights, x, NUMPY, self.n_blocks)
        return mlp(self.weights, x, NUMPY)


def _layers(weights: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    return zip(weights[::2], weights[1::2], strict=True)
