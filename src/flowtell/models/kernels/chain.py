"""A regressor chain: one target's answer as an input to another's model.

What a feature says about one target can depend sharply on another: the position of an airfoil's
camber shows faintly when the camber is small, and not at all when it is zero. A smooth model
blurs such steps, unless it is told the code that it could have read almost without error.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.models.calibration.heads import Head
from flowtell.models.kernels.regression import KernelModel, LinearModel

MAX_VALUES = 12
LEAST_ACCURACY = 0.9


@dataclass(frozen=True, eq=False)
class Link:
    """A code with few values, and the model that reads it from the features."""

    model: KernelModel | LinearModel
    head: Head

    def columns(self, outputs: Floats) -> dict[str, Floats]:
        """The code, and a step at each of its values, so that a kernel can learn their spacing."""
        head, name = self.head, f"chain:{self.head.target.name}"
        code = head.rounded(head.estimate(outputs)[:, 0])
        steps = np.arange(head.lowest, head.highest)
        return {f"{name}.code": code, **{f"{name}.over{s:.0f}": 1.0 * (code > s) for s in steps}}


@dataclass(frozen=True, eq=False)
class RegressorChain:
    """A model whose inputs are the features and the answers of the links before it."""

    links: tuple[Link, ...]
    model: KernelModel | LinearModel

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_outputs) raw outputs."""
        outputs = [link.model(table) for link in self.links]
        return self.model(with_answers(table, self.links, outputs))


def can_lead(head: Head, accuracy: float) -> bool:
    """Whether a target is a code with few values, and its held-out answers nearly always right."""
    few = head.target.kind == "code" and head.highest - head.lowest < MAX_VALUES
    return few and accuracy >= LEAST_ACCURACY


def with_answers(
    table: pd.DataFrame, links: tuple[Link, ...], outputs: list[Floats]
) -> pd.DataFrame:
    """The table with each link's columns, for these outputs of the links' models."""
    pairs = zip(links, outputs, strict=True)
    return pd.concat([table, *(pd.DataFrame(h.columns(o), table.index) for h, o in pairs)], axis=1)
