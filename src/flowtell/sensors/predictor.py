"""A trained model of sensors. Answering needs NumPy and pandas, and nothing slower to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError
from flowtell.execution import storage
from flowtell.models.calibration.heads import SET_SEPARATOR, Head
from flowtell.models.inputs.columns import values_of
from flowtell.models.targets import Target
from flowtell.sensors.mixture import Mixture, Subspace
from flowtell.sensors.settings import READING, Sensor

FORMAT = 1
STATE = "sensors"
SIMULATIONS = "simulations only"

_LEAST_PROBABILITY = 1e-4
# A 90% interval's half width, in a Gaussian's standard deviations, with 10% to spare.
_DEVIATIONS = 1.8
_ROUNDS = 6
# Two readings are equally to blame if their squared surprises are this close.
_TIE = 4.0
_MANY = 100
# One reading in each so many may contradict the others without raising the flag.
_TOLERATED = 10


@dataclass(frozen=True)
class Correction:
    """What real readings showed a number's outputs to lack: `bias + slope * (output - center)`.

    Attributes:
        leverage: How fast the line's own variance grows with the squared distance from `center`.
    """

    bias: float = 0.0
    slope: float = 0.0
    center: float = 0.0
    leverage: float = 0.0

    def __call__(self, outputs: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The corrected outputs, and the factor on their intervals."""
        off = outputs - self.center
        widening = np.sqrt(variance + self.leverage * off[:, 0] ** 2)
        return outputs + self.bias + self.slope * off, widening


@dataclass(frozen=True)
class Readout:
    """Where a target is read: from `mixtures[mixture]`, starting at its column `first`.

    Attributes:
        usual: The posterior's mean standard deviation when no reading is blank.
    """

    head: Head
    mixture: int
    first: int
    description: str
    usual: float = 0.0
    correction: Correction = Correction()

    def outputs(
        self, mean: Floats, deviation: Floats, lacking: Bools | bool = False
    ) -> tuple[Floats, Floats]:
        """The head's outputs and the factor on its intervals, from the mixture's posterior.

        Whole rows may calibrate an interval to fewer deviations than a Gaussian needs. That
        rebate does not hold for the doubt that blanks add, in the rows that are `lacking` some.
        """
        own = mean[:, self.first : self.first + self.head.width]
        if self.head.target.kind == "class":
            return np.log(own + _LEAST_PROBABILITY), np.ones(len(own))
        variance = deviation[:, self.first] ** 2
        rebate = _DEVIATIONS * self.head.deviation / (self.head.tolerance or np.inf)
        added = max(rebate**2 - 1, 0) * (variance - self.usual**2).clip(0)
        return self.correction(own, variance + lacking * added)


@dataclass(frozen=True, eq=False, repr=False)
class SensorPredictor:
    """Answers for rows of readings, any of which may be blank or wrong.

    Attributes:
        sensors, conditions: What a row holds, in order. Each condition has its feature's name.
        ordinary: The mixture that tells ordinary readings from others.
        limits: On its two distances, and on a single reading's surprise.
        n_real: The number of real measurements that have calibrated it.
    """

    sensors: tuple[Sensor, ...]
    conditions: dict[str, str]
    space: Subspace
    mixtures: tuple[Mixture, ...]
    readouts: tuple[Readout, ...]
    ordinary: Mixture
    limits: Floats
    n_real: int = 0

    @property
    def targets(self) -> list[Target]:
        return [readout.head.target for readout in self.readouts]

    @property
    def description(self) -> dict[str, str]:
        return {readout.head.target.name: readout.description for readout in self.readouts}

    @property
    def names(self) -> list[str]:
        """The columns of a table of readings."""
        return [*(sensor.name for sensor in self.sensors), *self.conditions]

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Answers for a table of features, which holds what the sensors read in simulations."""
        values = values_of(table, feature_columns(self.sensors, self.conditions))
        return self.answers(values).set_axis(table.index)

    def answers(self, readings: Floats) -> pd.DataFrame:
        """The columns of `Predictor.predict` for each row, and three more.

        `blank_sensors` and `suspect_sensors` name the readings that were left out, for being
        absent and for contradicting the others. `calibrated_on` says what set the intervals.
        """
        suspect, misfits = self.screened(readings)
        novelty = (misfits / self.limits).max(axis=1)
        columns: dict[str, Any] = {}
        outputs = self.outputs(np.where(suspect, np.nan, readings))
        strangeness = np.maximum(novelty, 1)
        for readout, (own, widening) in zip(self.readouts, outputs, strict=True):
            columns |= readout.head.answers(own, widening * strangeness)
            novelty = np.maximum(novelty, readout.head.excess(own))
        blank, n = np.isnan(readings), len(self.sensors)
        is_doubtful = (suspect.sum(axis=1) > n // _TOLERATED) | blank[:, :n].all(axis=1)
        calibration = f"{self.n_real} real measurements" if self.n_real else SIMULATIONS
        return pd.DataFrame(
            columns
            | {
                "novelty": novelty,
                "unlike_training": (novelty > 1) | is_doubtful,
                "blank_sensors": self._named(blank),
                "suspect_sensors": self._named(suspect),
                "calibrated_on": calibration,
            }
        )

    def outputs(self, readings: Floats) -> list[tuple[Floats, Floats]]:
        """For each target, its head's outputs and the factor on its intervals."""
        posteriors = [mixture.posterior(self.space, readings) for mixture in self.mixtures]
        lacking = np.isnan(readings).sum(axis=1) > 0
        return [own.outputs(*posteriors[own.mixture], lacking) for own in self.readouts]

    def screened(self, readings: Floats) -> tuple[Bools, Floats]:
        """Which readings contradict the others, and each row's three misfits without those.

        The worst are left out in turn. If a quarter of them do not settle it, none is to blame:
        the whole row is unlike the training cases, as one in another unit is.
        """
        distances, surprises = self.ordinary.misfits(self.space, readings)
        misfits = np.column_stack([distances, surprises.max(axis=1)])
        suspect, counts = np.zeros(readings.shape, bool), (~np.isnan(readings)).sum(axis=1)
        allowed = np.minimum(np.maximum(counts // 4, 2), (counts - 1) // 2)
        rows, left_out = np.arange(len(readings)), suspect.copy()
        for _ in range(_ROUNDS):
            worst = surprises.max(axis=1, keepdims=True)
            # Of many readings, none moves what the others imply, so several can go at once.
            bar = worst / 2 if readings.shape[1] > _MANY else np.sqrt((worst**2 - _TIE).clip(0))
            left_out[rows] |= (surprises >= bar) & (surprises > self.limits[2])
            rows = rows[(worst[:, 0] > self.limits[2]) & (left_out[rows].sum(1) <= allowed[rows])]
            if not len(rows):
                break
            rest = np.where(left_out[rows], np.nan, readings[rows])
            distances, surprises = self.ordinary.misfits(self.space, rest)
            own = np.column_stack([distances, surprises.max(axis=1)])
            settled = own[:, 2] <= self.limits[2]
            suspect[rows[settled]], misfits[rows[settled]] = left_out[rows[settled]], own[settled]
        return suspect, misfits

    def to_state(self) -> tuple[dict[str, Any], storage.Arrays]:
        """JSON values and numeric arrays, from which `from_state` rebuilds the predictor."""
        text, arrays = storage.split(self)
        return {"format": FORMAT, STATE: text}, arrays

    @classmethod
    def from_state(cls, state: Mapping[str, Any], arrays: storage.Arrays) -> Self:
        if state["format"] != FORMAT:
            raise InputError(
                f"The model of sensors has format {state['format']}, and this flowtell reads "
                f"{FORMAT}. Upgrade flowtell, or train the model again."
            )
        return storage.rebuilt(cls, storage.joined(state[STATE], arrays))

    def _named(self, marked: Bools) -> np.ndarray:
        names, texts = np.array(self.names, object), np.full(len(marked), "", object)
        for row in np.flatnonzero(marked.any(axis=1)):
            texts[row] = SET_SEPARATOR.join(names[marked[row]])
        return texts


def feature_columns(sensors: Sequence[Sensor], conditions: Mapping[str, str]) -> list[str]:
    """What a table of features calls them."""
    return [*(f"{s.name}.{READING}" for s in sensors), *conditions.values()]
