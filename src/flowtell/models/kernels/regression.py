"""A Gaussian process and ridge regression, which share their algebra: both solve K a = y."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.directions import Directions

BLOCK_CASES = 1024


@dataclass(frozen=True, eq=False)
class KernelModel:
    """The mean of a Gaussian process: sum_i coefficients_i k(x, points_i)."""

    scaler: Scaler
    relevance: Floats
    points: Floats
    coefficients: Floats
    directions: Directions | None = None
    noise: float = 0.0

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_outputs) raw outputs."""
        blocks = (table.iloc[i : i + BLOCK_CASES] for i in range(0, len(table), BLOCK_CASES))
        return np.concatenate([self._covariance(block) @ self.coefficients for block in blocks])

    def refitted(self, table: pd.DataFrame, y: Floats) -> KernelModel | LinearModel:
        """The model of other training cases, with the same hyperparameters."""
        kernel = Kernel(False, self.relevance, self.noise, self.directions)
        return kernel.model(self.scaler, self.scaler(table), y)

    def unaware_of(self, cases: pd.DataFrame) -> Callable[[pd.DataFrame], Floats]:
        """The model for changed copies of these cases, with no term for each one's own point."""
        others = self._covariance(cases) < 1 - 1e-6

        def model(copies: pd.DataFrame) -> Floats:
            kept = np.tile(others, (len(copies) // len(cases), 1))
            return (self._covariance(copies) * kept) @ self.coefficients

        return model

    def _covariance(self, table: pd.DataFrame) -> Floats:
        z = _seen(self.scaler(table), self.directions)
        return matern(z * self.relevance, self.points * self.relevance)[0]


@dataclass(frozen=True, eq=False)
class LinearModel:
    """An affine function of the scaled features."""

    scaler: Scaler
    slopes: Floats
    intercept: Floats
    noise: float = 0.0

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_outputs) raw outputs."""
        return self.scaler(table) @ self.slopes + self.intercept

    def refitted(self, table: pd.DataFrame, y: Floats) -> KernelModel | LinearModel:
        """The model of other training cases, with the same penalty."""
        return Kernel.ridge(len(self.slopes), self.noise).model(self.scaler, self.scaler(table), y)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A covariance between cases.

    Attributes:
        linear: Whether it is the dot product (ridge regression) instead of Matern's 5/2.
        relevance: The inverse length scale of each feature.
        noise: The labels' variance about the function, over the kernel's scale.
        directions: If given, it compares these, not the rows themselves.
    """

    linear: bool
    relevance: Floats
    noise: float
    directions: Directions | None = None

    @classmethod
    def ridge(cls, n_features: int, penalty: float) -> Self:
        """The kernel of ridge regression."""
        return cls(True, np.full(n_features, max(n_features, 1) ** -0.5), penalty)

    def __call__(self, a: Floats, b: Floats | None = None) -> Floats:
        """The covariance between two sets of scaled rows, or within one."""
        a = _seen(a, self.directions) * self.relevance
        b = a if b is None else _seen(b, self.directions) * self.relevance
        return 1 + a @ b.T if self.linear else matern(a, b)[0]

    def precision(self, x: Floats) -> Floats:
        """The inverse of the labels' covariance."""
        return invert(self(x), self.noise)[0]

    def model(self, scaler: Scaler, x: Floats, y: Floats) -> KernelModel | LinearModel:
        """The model of these scaled rows and their labels."""
        coefficients = self.precision(x) @ y
        if self.linear:
            slopes = (x * self.relevance**2).T @ coefficients
            return LinearModel(scaler, slopes, coefficients.sum(axis=0), self.noise)
        points = _seen(x, self.directions)
        return KernelModel(
            scaler, self.relevance, points, coefficients, self.directions, self.noise
        )


def _seen(x: Floats, directions: Directions | None) -> Floats:
    return directions(x) if directions else x


def matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Matern's 5/2 kernel between two sets of rows, and its slope against the squared distance."""
    squared = a @ b.T
    squared *= -10
    squared += 5 * np.einsum("ij,ij->i", a, a)[:, None]
    squared += 5 * np.einsum("ij,ij->i", b, b)
    r = np.sqrt(squared.clip(min=0, out=squared))
    decay = np.exp(-r)
    r += 1
    r *= decay
    squared *= decay
    squared /= 3
    squared += r
    r *= -5 / 6
    return squared, r


def invert(covariance: Floats, noise: float) -> tuple[Floats, float]:
    """The inverse of `covariance + noise I` and its log determinant. Overwrites `covariance`."""
    covariance.flat[:: len(covariance) + 1] += noise
    factor = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, log_determinant


def held_out(precision: Floats, y: Floats, group_of: Ints) -> Floats:
    """Each case's outputs from a model fitted without its group, with no refitting.

    This is Rasmussen and Williams's equation 5.12, for blocks of cases.
    """
    coefficients = precision @ y
    residuals = coefficients / precision.diagonal()[:, None]
    for group in np.flatnonzero(np.bincount(group_of) > 1):
        rows = np.flatnonzero(group_of == group)
        residuals[rows] = np.linalg.solve(precision[np.ix_(rows, rows)], coefficients[rows])
    return y - residuals


def coefficients_without(precision: Floats, coefficients: Floats, rows: Ints) -> Floats:
    """The coefficients of a model fitted without the given rows, which get zeros."""
    residuals = np.linalg.solve(precision[np.ix_(rows, rows)], coefficients[rows])
    return coefficients - precision[:, rows] @ residuals
