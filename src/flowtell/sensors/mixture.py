"""Readings and a target as a mixture of Gaussians, conditioned on the readings that are present.

Readings are `center + noise * (basis @ z + e)`, where `e` is white. In each component, `z` and the
target are jointly Gaussian. So a blank is integrated out exactly, and no noisy copies are needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints

_BLOCK_NUMBERS = 200_000
# In noises. A wilder reading tells no more, and would drown the others in rounding.
_WILDEST = 1e6


@dataclass(frozen=True, eq=False)
class Subspace:
    """The few ways in which the readings vary together. `basis` is (n_readings, rank)."""

    center: Floats
    noise: Floats
    basis: Floats

    def whitened(self, readings: Floats) -> Floats:
        return ((readings - self.center) / self.noise).clip(-_WILDEST, _WILDEST)

    def patterns(self, readings: Floats) -> Iterator[tuple[Ints, Floats, Floats, Bools]]:
        """Rows that lack the same readings: their numbers, whitened values, basis and columns."""
        present, whitened = ~np.isnan(readings), self.whitened(readings)
        alike: dict[bytes, list[int]] = {}
        for i, row in enumerate(np.packbits(present, axis=1)):
            alike.setdefault(row.tobytes(), []).append(i)
        for rows in alike.values():
            columns = present[rows[0]]
            yield np.array(rows), whitened[rows][:, columns], self.basis[columns], columns


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components in which `z = means + factors @ u` and `y = values + loadings @ u`, u being white.

    Attributes:
        shares: (n_components,) their prior probabilities.
        means, factors: (n_components, rank) and (n_components, rank, n_factors).
        values: (n_components, width) a number, a class's indicators, or nothing.
        loadings: (n_components, width, n_factors); zero for a class.
        ignored: The readings that it does better without.
    """

    shares: Floats
    means: Floats
    factors: Floats
    values: Floats
    loadings: Floats
    ignored: Bools

    def posterior(self, space: Subspace, readings: Floats) -> tuple[Floats, Floats]:
        """(n_rows, width) the mean and the standard deviation of `y`, given each row."""
        mean, deviation = np.empty((2, len(readings), self.values.shape[1]))
        for rows, x, given, _ in self._blocks(space, readings):
            u, _, deviance = given.fit(x)
            weights = np.exp((deviance.min(axis=0) - deviance) / 2)[..., None]
            weights /= weights.sum(axis=0)
            loadings = given.root @ self.loadings.mT
            own = self.values[:, None] + u @ loadings
            mean[rows] = (weights * own).sum(axis=0)
            variances = (loadings**2).sum(axis=1)[:, None] + (own - mean[rows]) ** 2
            deviation[rows] = np.sqrt((weights * variances).sum(axis=0))
        return mean, deviation

    def misfits(self, space: Subspace, readings: Floats) -> tuple[Floats, Floats]:
        """How badly each row fits, and each of its readings.

        Returns:
            (n_rows, 2) the Mahalanobis distance from the likeliest component, in all the readings
            and within the subspace, where it is not diluted by thousands of them. Both are scaled
            so that noise alone seldom takes them above 1. Then (n_rows, n_readings) by how many
            standard deviations each reading differs from what the others imply.
        """
        distances, surprises = np.zeros((len(readings), 2)), np.zeros(readings.shape)
        for rows, x, given, columns in self._blocks(space, readings):
            u, squares, deviance = given.fit(x)
            residuals = x - given.centers[:, None] - u @ given.responses
            best = deviance.argmin(axis=0), np.arange(len(rows))
            within = squares[best] - (residuals[best] ** 2).sum(axis=1)
            freedom = np.array([x.shape[1], min(given.basis.shape)])
            usual = freedom + 3 * np.sqrt(2 * freedom) + 3
            distances[rows] = np.sqrt(np.column_stack([squares[best], within]).clip(0) / usual)
            residuals **= 2
            residuals /= given.precisions[:, None]
            freed = np.subtract(deviance[..., None], residuals, out=residuals).min(axis=0)
            surprises[rows[:, None], columns] = np.sqrt(deviance[best][:, None] - freed)
        return distances, surprises

    def deviance(self, space: Subspace, readings: Floats) -> Floats:
        """Minus twice each row's log density, up to a constant."""
        found = np.empty(len(readings))
        for rows, x, given, _ in self._blocks(space, readings):
            found[rows] = -2 * np.logaddexp.reduce(given.fit(x)[2] / -2, axis=0)
        return found

    def _blocks(
        self, space: Subspace, readings: Floats
    ) -> Iterator[tuple[Ints, Floats, _Conditioned, Bools]]:
        size = max(_BLOCK_NUMBERS // (len(self.shares) * readings.shape[1]), 16)
        for rows, x, basis, columns in space.patterns(np.where(self.ignored, np.nan, readings)):
            given = _Conditioned(self, basis)
            for start in range(0, len(rows), size):
                yield rows[start : start + size], x[start : start + size], given, columns


class _Conditioned:
    """A mixture seen through some of the readings. `root.T @ root` is the covariance left to u."""

    def __init__(self, mixture: Mixture, basis: Floats) -> None:
        factors, gram = mixture.factors, basis.T @ basis
        lower = np.linalg.cholesky(factors.mT @ gram @ factors + np.eye(factors.shape[2]))
        self.basis, self.root = basis, np.linalg.inv(lower)
        self.gains, self.centers = factors @ self.root.mT, mixture.means @ basis.T
        self._shifts = (mixture.means @ gram)[:, None] @ self.gains
        volumes = np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._priors = 2 * (volumes - np.log(mixture.shares))[:, None]

    def fit(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """By component and row: `inv(root.T) @ u`, the squared distance, and the deviance."""
        u = (x @ self.basis) @ self.gains - self._shifts
        squares = (x**2).sum(axis=1) - 2 * self.centers @ x.T - np.einsum("knq,knq->kn", u, u)
        squares += (self.centers**2).sum(axis=1)[:, None]
        return u, squares, squares + self._priors

    @cached_property
    def responses(self) -> Floats:
        """(n_components, n_factors, n_readings) what each entry of `fit`'s u adds to a reading."""
        return self.gains.mT @ self.basis.T

    @cached_property
    def precisions(self) -> Floats:
        """(n_components, n_readings) the inverse of each reading's variance, given the others."""
        return np.maximum(1 - (self.responses**2).sum(axis=1), 1e-12)
