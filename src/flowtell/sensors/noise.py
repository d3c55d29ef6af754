"""The errors of a set of instruments: each reading's own, and those that several share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.sensors.settings import Sensor

# No reading is trusted beyond this share of its spread over the cases, or of its size.
_OF_SPREAD, _OF_SIZE = 1e-3, 1e-6


@dataclass(frozen=True, eq=False)
class Errors:
    """Standard deviations, with a column for each reading.

    Attributes:
        offsets, gains: A row for each error that several readings share.
        quantities: What each reading is of; blank for an exact value.
    """

    noise: Floats
    offsets: Floats
    gains: Floats
    quantities: np.ndarray

    @classmethod
    def of(cls, sensors: Sequence[Sensor], n_exact: int = 0) -> Self:
        """For these sensors, and then some exact values. A vector's components share a gain."""
        quantities = [sensor.quantity for sensor in sensors]
        fields = [re.sub(r"_[xyz]{1,2}$", "", "U" if q == "speed" else q) for q in quantities]
        parts = (
            np.array([sensor.noise for sensor in sensors])[None],
            _shared(quantities, [sensor.offset for sensor in sensors]),
            _shared(fields, [sensor.gain for sensor in sensors]),
        )
        noise, offsets, gains = (np.pad(part, ((0, 0), (0, n_exact))) for part in parts)
        return cls(noise[0], offsets, gains, np.array(quantities + [""] * n_exact))

    def scaled(self, factor: float) -> Errors:
        return Errors(
            factor * self.noise, factor * self.offsets, factor * self.gains, self.quantities
        )

    def on(self, columns: Ints) -> Errors:
        return Errors(*(part[..., columns] for part in vars(self).values()))

    def floored(self, clean: Floats) -> Floats:
        """Each reading's noise, which is never quite zero."""
        least = _OF_SPREAD * clean.std(axis=0) + _OF_SIZE * np.abs(clean).max(axis=0)
        noise = np.maximum(self.noise, least)
        return np.where(noise > 0, noise, _OF_SIZE)

    def shifts(self, clean: Floats, random: np.random.Generator) -> Floats:
        """A draw of the shared errors for each row."""
        offsets, gains = (
            random.normal(size=(len(clean), len(part))) @ part
            for part in (self.offsets, self.gains)
        )
        return offsets + gains * clean

    def read(self, clean: Floats, random: np.random.Generator) -> Floats:
        """What the instruments might show."""
        return clean + self.shifts(clean, random) + self.noise * random.normal(size=clean.shape)


def _shared(kinds: Sequence[str], deviations: Sequence[float]) -> Floats:
    rows = (np.unique(kinds)[:, None] == np.array(kinds)) * np.array(deviations)
    return rows[rows.any(axis=1)]
