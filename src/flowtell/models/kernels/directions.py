"""Comparing cases by the direction in which they depart from the usual, whatever their group.

One patient differs from the next by more than a pathology changes either, and one pathology comes
mild or severe. So the ways in which groups differ are damped, and the size of what is left is
dropped. Speaker recognition treats the differences between recordings likewise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.scaling import FAINTEST, decorrelation

GROUP_DAMPING = 10.0


@dataclass(frozen=True, eq=False)
class Directions:
    """Maps scaled rows to unit vectors: `(x - center) @ axes`, over its length."""

    center: Floats
    axes: Floats

    @classmethod
    def fit(cls, x: Floats, group_of: Ints, floor: float = 1.0) -> Self:
        """Principal axes brought to like sizes, with the groups' means counted many times over.

        Axes with less than `floor` times the mean variance within groups are taken for noise.
        """
        # A lone case cannot tell its group's ways from its own.
        group_of = np.where(np.bincount(group_of)[group_of] > 1, group_of, -1)
        center = x.mean(axis=0)
        between = pd.DataFrame(x - center).groupby(group_of).transform("mean").to_numpy()
        within = x - center - between
        faintest = max(floor * within.var(axis=0).sum() / min(x.shape), FAINTEST)
        return cls(center, decorrelation(within + GROUP_DAMPING * between, faintest))

    def __call__(self, x: Floats) -> Floats:
        """(n_cases, n_axes) unit vectors; zeros for a row at the centre."""
        z = (x - self.center) @ self.axes
        return z / np.linalg.norm(z, axis=1, keepdims=True).clip(np.finfo(float).tiny)
