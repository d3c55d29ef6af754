"""A case's departure from the training cases, pooled over stations.

A lesion may lie anywhere, so no one station tells of it; the largest departure does.
Stations are the regions named `<track>_at<number>`, such as `limb1_at07`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from flowtell.base.arrays import Floats
from flowtell.models.inputs.columns import values_of
from flowtell.models.inputs.scaling import column_quantile

_STATION = re.compile(r"(?P<track>(?P<family>[a-z]+)\w*)_at\d+\.(?P<quantity>[^.]+)")
_FINE = 64
_SMOOTHING = 0.02  # of a track's length
_QUANTILES = (0, 5, 25, 75, 95, 100)


@dataclass(frozen=True, eq=False)
class Profile:
    """One quantity along the tracks of one family, such as the speed along every limb.

    Attributes:
        tracks: Each one's columns.
        floor: If the quantity is positive it is compared by ratio, from this value up; else 0.
        usual: The training median at each station, after any logarithm.
        ripple: On one finely divided track, the usual size of the ripple at each station.
    """

    family: str
    quantity: str
    tracks: dict[str, tuple[str, ...]]
    floor: float
    usual: Floats
    ripple: Floats | None

    @classmethod
    def fit(
        cls, family: str, quantity: str, tracks: dict[str, tuple[str, ...]], table: pd.DataFrame
    ) -> Self:
        values = values_of(table, sum(tracks.values(), ()))
        floor = float(np.fmax(np.fmin.reduce(values, None), 0.0)) / 10
        values = _scaled(values, floor)
        usual, ripple = column_quantile(values, 0.5), None
        if len(tracks) == 1 and len(usual) >= _FINE:
            ripple = np.quantile(np.abs(_ripple(values - usual)), 0.8, axis=0) + np.finfo(float).eps
        return cls(family, quantity, tracks, floor, usual, ripple)

    def pooled(self, table: pd.DataFrame) -> dict[str, Floats]:
        """Each track is taken about its own median, which a case's flow rate and size move."""
        values = _scaled(values_of(table, sum(self.tracks.values(), ())), self.floor) - self.usual
        parts = np.vsplit(values.T, np.cumsum([*map(len, self.tracks.values())])[:-1])
        parts = [part - column_quantile(part, 0.5) for part in parts]
        whole, family = np.vstack(parts), self.family
        found = {f"{family}_q{share}": column_quantile(whole, share / 100) for share in _QUANTILES}
        found[f"{family}_skew"] = found[f"{family}_q0"] + found[f"{family}_q100"]
        sizes = {family: whole} | (dict(zip(self.tracks, parts, strict=True)) if parts[1:] else {})
        found |= {f"{name}_rms": _root_mean_square(part) for name, part in sizes.items()}
        for name, sign in {"rise": 1, "fall": -1}.items():
            found[f"{family}_{name}_place"] = _middle(np.fmax(sign * whole, 0) ** 4)
        if self.ripple is not None:
            energy = _smoothed((_ripple(values) / self.ripple) ** 2).T + np.finfo(float).eps
            found[f"{family}_ripple"] = np.log(energy.max(axis=0))
            found[f"{family}_ripple_place"] = _middle((energy / energy.max(axis=0)) ** 8)
        return {f"{name}.{self.quantity}": own for name, own in found.items()}


@dataclass(frozen=True, eq=False)
class Departures:
    """Adds to a table the pooled departures of its stations, if it has any."""

    profiles: tuple[Profile, ...]

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        grouped: dict[tuple[str, str], dict[str, tuple[str, ...]]] = defaultdict(dict)
        for found in filter(None, map(_STATION.fullmatch, table.columns)):
            tracks = grouped[found["family"], found["quantity"]]
            tracks[found["track"]] = (*tracks.get(found["track"], ()), found[0])
        return cls(tuple(Profile.fit(*key, tracks, table) for key, tracks in grouped.items()))

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        pooled = {k: v for profile in self.profiles for k, v in profile.pooled(table).items()}
        return pd.concat([table, pd.DataFrame(pooled, table.index)], axis=1) if pooled else table


def is_station(column: str) -> bool:
    return bool(_STATION.fullmatch(column))


def _scaled(values: Floats, floor: float) -> Floats:
    return np.log(np.maximum(values, floor)) if floor else values


def _ripple(values: Floats) -> Floats:
    """What is left of each row without its slow changes, such as a new shape or incidence makes."""
    rest = np.nan_to_num(values)
    for _ in range(2):
        rest = rest - _smoothed(rest)
    return rest


def _smoothed(values: Floats) -> Floats:
    return gaussian_filter1d(values, _SMOOTHING * values.shape[1], axis=1, mode="nearest")


def _root_mean_square(values: Floats) -> Floats:
    counts = (~np.isnan(values)).sum(axis=0)
    return np.sqrt(np.nansum(values**2, axis=0) / np.where(counts, counts, np.nan))


def _middle(weights: Floats) -> Floats:
    """Each column's mean station, by these weights."""
    totals = weights.sum(axis=0)
    return np.arange(len(weights)) @ weights / np.where(totals > 0, totals, np.nan)
