"""A fitted scikit-learn estimator, stored by skops, which is imported only when one is used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.models.inputs.scaling import Scaler


@dataclass(frozen=True, eq=False)
class StoredEstimator:
    """An estimator of the scaled features.

    Attributes:
        archive: The bytes of its skops file.
        levels: (n_classes, n_outputs) what each class of a classifier stands for.
    """

    scaler: Scaler
    archive: Ints
    levels: Floats

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_outputs) raw outputs."""
        return outputs_of(self.estimator, self.scaler(table), self.levels)

    @cached_property
    def untrusted(self) -> list[str]:
        """The types in it that skops does not vouch for. Listing them imports none."""
        from skops import io

        return io.get_untrusted_types(data=self.archive.tobytes())

    @cached_property
    def estimator(self) -> Any:
        """Imports the `untrusted` types, so for a stored model `require_trusted` comes first."""
        from skops import io

        try:
            return io.loads(self.archive.tobytes(), trusted=self.untrusted)
        except ImportError as error:
            raise InputError(
                f"The model's estimator cannot be imported ({error}). Put its module on PYTHONPATH."
            ) from error


def outputs_of(estimator: Any, x: Floats, levels: Floats) -> Floats:
    """A regressor's answers, or the mean of a classifier's `levels` under its probabilities."""
    if not len(levels):
        return estimator.predict(x).reshape(len(x), -1)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(x) @ levels[estimator.classes_]
    return levels[np.ravel(estimator.predict(x))]
