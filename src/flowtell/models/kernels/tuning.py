"""Fitting a kernel's hyperparameters to training cases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.columns import split_name
from flowtell.models.kernels.directions import Directions
from flowtell.models.kernels.regression import Kernel, held_out, invert, matern

ITERATIONS = 30
PRIOR = (2.0, 1.0, 1.0, 1.0)
"""The deviations of the common, regional, quantity's and own effects on a log weight."""
STARTS = ((0.0, 1e-4), (1.5, 1e-3), (3.0, 1e-2))
LOG_NOISE_RANGE = (np.log(1e-9), np.log(10.0))
PENALTIES = np.geomspace(1e-7, 10, 9)
DIRECTION_RELEVANCE = 2.0
"""Two cases at 30 degrees then have a correlation of a half, and at right angles almost none."""
DIRECTION_NOISE = 0.01


def tune_linear(x: Floats, y: Floats, group_of: Ints) -> Kernel:
    """Ridge regression with the penalty that best predicts each group from the others."""
    gram = Kernel.ridge(x.shape[1], 0)(x)
    # The indicators of many classes are nearly all zeros, so answering zero errs least in size.
    power = 2 if y.shape[1] > 2 else 1
    errors = [
        (np.abs(held_out(invert(gram.copy(), penalty)[0], y, group_of) - y) ** power).mean()
        for penalty in PENALTIES
    ]
    return Kernel.ridge(x.shape[1], float(PENALTIES[np.argmin(errors)]))


def tune_directions(x: Floats, group_of: Ints) -> Kernel:
    """A Matern kernel between directions. Unit vectors need no length scale fitted to labels."""
    directions = Directions.fit(x, group_of)
    relevance = np.full(directions.axes.shape[1], DIRECTION_RELEVANCE)
    return Kernel(False, relevance, DIRECTION_NOISE, directions)


def tune_matern(x: Floats, y: Floats, columns: Sequence[str]) -> Kernel:
    """A Matern kernel with a length scale per feature, at the mode of their posterior.

    There are more features than cases, so a feature's log weight is a sum of four Gaussian
    effects: one common to all, its region's, its quantity's and its own.
    """
    names = [split_name(column) for column in columns]
    levels = [np.zeros(len(names), int)]
    levels += [pd.factorize(np.array([name[i] for name in names]))[0] for i in (0, 1)]
    levels += [np.arange(len(names))]
    offsets = np.cumsum([0, *(level.max(initial=0) + 1 for level in levels)])
    effects = np.stack(levels) + offsets[:-1, None]
    prior = np.repeat(PRIOR, np.diff(offsets))
    base = np.log(0.01 / max(len(names), 1))

    def kernel(theta: Floats) -> Kernel:
        log_weight = base + (prior * theta[:-1])[effects].sum(axis=0)
        return Kernel(False, np.exp(log_weight.clip(max=10) / 2), float(np.exp(theta[-1])))

    def objective(theta: Floats) -> tuple[float, Floats]:
        value, by_weight, by_noise = negative_log_evidence(kernel(theta), x, y)
        by_effect = prior * np.bincount(effects.ravel(), np.tile(by_weight, 4), len(prior))
        value += float((theta[:-1] ** 2).sum()) / 2
        return value, np.append(by_effect + theta[:-1], by_noise)

    # From one start alone, a wiggly function is easily taken for noise.
    starts = [np.r_[common, np.zeros(len(prior) - 1), np.log(noise)] for common, noise in STARTS]
    start = min(starts, key=lambda theta: objective(theta)[0])
    lower, upper = np.full((2, len(start)), [[-np.inf], [np.inf]])
    lower[-1], upper[-1] = LOG_NOISE_RANGE
    found = optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lower, upper),
        options={"maxiter": ITERATIONS},
    )
    return kernel(found.x)


def negative_log_evidence(kernel: Kernel, x: Floats, y: Floats) -> tuple[float, Floats, float]:
    """Minus the log marginal likelihood at the best overall scale, up to a constant.

    Returns:
        Its value, and its derivatives by each log(relevance^2) and by log(noise).
    """
    z = x * kernel.relevance
    covariance, slope = matern(z, z)
    precision, log_determinant = invert(covariance, kernel.noise)
    coefficients = precision @ y
    scale = (y * coefficients).mean() + 1e-12
    by_covariance = (precision - coefficients @ coefficients.T / (scale * y.shape[1])) / 2
    slope *= by_covariance
    slope.flat[:: len(slope) + 1] -= slope.sum(axis=1)
    by_weight = -2 * np.einsum("ij,ij->j", z, slope @ z)
    value = (len(y) * np.log(scale) + log_determinant) / 2
    return value, by_weight, kernel.noise * by_covariance.trace()
