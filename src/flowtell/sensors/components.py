"""Fitting a mixture to simulated readings: a Gaussian for each neighbourhood of similar cases."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats
from flowtell.sensors.mixture import Mixture, Subspace
from flowtell.sensors.noise import Errors

MAX_RANK = 32
MAX_COMPONENTS = 48
_CASES_A_COMPONENT = 5
# A direction whose variance is less than this share of the noise's tells nothing.
_FAINTEST = 0.02
# In finding neighbours, the weight of the targets beside that of the readings.
_TARGETS_WEIGHT = 1.5
_LLOYD_ROUNDS = 4
# The noise of a sensor that a body covers in every case, so that no reading of it counts.
_BOUNDLESS = 1e100


class Shape(NamedTuple):
    """How flexible a mixture is.

    Attributes:
        overlap: The cases in a neighbourhood, over those that are nearest to its centre.
            Infinity leaves one Gaussian, or one for each class.
        pooling: The share of each component's covariance that is the mean of them all.
        ignored: Quantities that only mislead it.
    """

    overlap: float
    pooling: float
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Cases:
    """Training cases in their subspace.

    Attributes:
        z: (n_cases, rank) their coordinates.
        shifts: Those of a draw of the shared errors for each.
        quantities: What each reading is of.
    """

    space: Subspace
    z: Floats
    shifts: Floats
    quantities: np.ndarray

    @classmethod
    def of(cls, clean: Floats, errors: Errors, seed: int) -> Self:
        """The leading principal axes, in units of the noise. What they leave counts as noise."""
        unread, clean = np.isnan(clean).all(axis=0), filled(clean)
        n, center = len(clean), clean.mean(axis=0)
        noise = np.where(unread, _BOUNDLESS, errors.floored(clean))
        x = (clean - center) / noise
        shifts = errors.shifts(clean, np.random.default_rng(seed)) / noise
        axes = principal_axes(np.vstack([x, shifts]) if shifts.any() else x, min(MAX_RANK, n // 2))
        z, moved = x @ axes, shifts @ axes
        # A new case lies farther from the axes than those that chose them.
        left = ((x - z @ axes.T) ** 2).mean(axis=0) * (n / (n - axes.shape[1])) ** 2
        growth = np.sqrt(1 + left + ((shifts - moved @ axes.T) ** 2).mean(axis=0))
        space = Subspace(center, noise * growth, axes / growth[:, None])
        return cls(space, z, moved, errors.quantities)

    def mixture(self, y: Floats, is_class: bool, shape: Shape) -> Mixture:
        """For numbers, a class's indicators, or no columns at all. A row of NaN is left out."""
        known = ~np.isnan(y).any(axis=1)
        z, shifts, y = self.z[known], self.shifts[known], y[known]
        numbers = y[:, :0] if is_class else y
        places, blocks = similarity(z, numbers), []
        for members in (y.T > 0)[y.any(axis=0)] if is_class else [np.ones(len(z), bool)]:
            count = min(members.sum() // _CASES_A_COMPONENT, round(MAX_COMPONENTS * members.mean()))
            own = neighbourhoods(places[members], count, shape.overlap)
            blocks.append(np.zeros((len(own), len(z))))
            blocks[-1][:, members] = own
        weights = np.vstack(blocks)
        shares = weights.sum(axis=1) / len(z)
        weights /= weights.sum(axis=1, keepdims=True)

        joint, rank = np.hstack([z, numbers]), z.shape[1]
        means = weights @ joint
        scatters = _second_moments(weights, joint) - means[:, :, None] * means[:, None]
        freedom = (1 - (weights**2).sum(axis=1))[:, None, None]
        pooled = np.tensordot(shares, scatters, 1) / max(float(shares @ freedom.ravel()), 1e-9)
        covariances = (1 - shape.pooling) * scatters + shape.pooling * pooled
        covariances /= (1 - shape.pooling) * freedom + shape.pooling
        if shifts.any():
            covariances[:, :rank, :rank] += shifts.T @ shifts / len(z)
        factors = np.linalg.cholesky(covariances + 1e-9 * np.diag(1 + (joint**2).max(axis=0)))
        loadings = np.zeros((len(shares), y.shape[1], rank)) if is_class else factors[:, rank:]
        ignored = np.isin(self.quantities, shape.ignored)
        return Mixture(shares, means[:, :rank], factors[:, :rank], weights @ y, loadings, ignored)


def principal_axes(x: Floats, most: int) -> Floats:
    """(n_columns, rank) the leading axes of centred rows in units of their noise; at least one."""
    is_wide = x.shape[1] > len(x)
    squares, vectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    rank = max(min(int((squares > _FAINTEST * len(x)).sum()), most), 1)
    axes = x.T @ vectors[:, -rank:] if is_wide else vectors[:, -rank:]
    return axes / np.maximum(np.linalg.norm(axes, axis=0), np.finfo(float).tiny)


def filled(clean: Floats) -> Floats:
    """Simulated readings, with each blank taken from the most similar case that has none there."""
    blank = np.isnan(clean)
    if not blank.any():
        return clean
    clean = np.where(blank, np.nansum(clean, axis=0) / np.maximum((~blank).sum(axis=0), 1), clean)
    x = (clean - clean.mean(axis=0)) / np.maximum(clean.std(axis=0), np.finfo(float).tiny)
    gaps = (x**2).sum(axis=1) - 2 * x @ x.T
    for column in np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0)):
        lacking, having = blank[:, column], ~blank[:, column]
        clean[lacking, column] = clean[having, column][gaps[lacking][:, having].argmin(axis=1)]
    return clean


def similarity(z: Floats, numbers: Floats) -> Floats:
    """Coordinates in which near cases have like readings and like targets."""
    variances = z.var(axis=0)
    readings = z / np.sqrt(variances + 0.01 * variances.max() + 1)
    readings /= np.sqrt(readings.var(axis=0).sum()) or 1.0
    return np.hstack([readings, _TARGETS_WEIGHT * numbers / np.sqrt(numbers.shape[1] or 1)])


def neighbourhoods(places: Floats, count: int, overlap: float) -> Floats:
    """(at most `count`, n_cases) weights round k-means' centres. Each case's sum to 1."""
    if overlap >= count:
        return np.ones((1, len(places)))
    centers = places[:count]
    for _ in range(_LLOYD_ROUNDS):
        nearest = cdist(centers, places, "sqeuclidean").argmin(axis=0)
        members = np.unique(nearest)[:, None] == nearest
        centers = members @ places / members.sum(axis=1, keepdims=True)
    squares = cdist(centers, places, "sqeuclidean")
    reaches = np.sort(squares, axis=1)[:, [int(overlap * len(places) / count)]]
    logs = -2 * squares / np.maximum(reaches, 1e-12)
    weights = np.exp(logs - logs.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights[weights.sum(axis=1) > 1e-9]


def _second_moments(weights: Floats, x: Floats) -> Floats:
    products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
    return (weights @ products).reshape(len(weights), x.shape[1], x.shape[1])
