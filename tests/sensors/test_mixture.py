import numpy as np
import pytest
from scipy.stats import multivariate_normal

from flowtell.sensors.mixture import Mixture, Subspace


def example(seed, n_components):
    """A mixture, and each component's mean and covariance of the 7 readings and 2 targets."""
    normal = np.random.default_rng(seed).normal
    space = Subspace(normal(size=7), np.exp(normal(size=7) / 2), normal(size=(7, 3)))
    shares = np.exp(normal(size=n_components))
    parts = (normal(size=(n_components, *shape)) for shape in [(3,), (3, 5), (2,), (2, 5)])
    mixture = Mixture(shares / shares.sum(), *parts, np.zeros(7, bool))
    basis, dense = space.noise[:, None] * space.basis, []
    for k in range(n_components):
        factors = np.vstack([basis @ mixture.factors[k], mixture.loadings[k]])
        mean = np.append(space.center + basis @ mixture.means[k], mixture.values[k])
        dense.append((mean, factors @ factors.T + np.diag(np.append(space.noise**2, [0, 0]))))
    return space, mixture, dense


def conditioned(mean, covariance, given, values, asked):
    gain = covariance[np.ix_(asked, given)] @ np.linalg.inv(covariance[np.ix_(given, given)])
    left = covariance[np.ix_(asked, asked)] - gain @ covariance[np.ix_(given, asked)]
    return mean[asked] + gain @ (values - mean[given]), np.diag(left)


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_is_the_textbook_s_whichever_readings_are_blank(seed):
    space, mixture, dense = example(seed, 3)
    random = np.random.default_rng(seed)
    rows = random.multivariate_normal(*dense[0], 12)[:, :7]
    rows[:, 1:][random.random((12, 6)) < 0.3] = np.nan
    for row, mean, deviation in zip(rows, *mixture.posterior(space, rows), strict=True):
        given = np.flatnonzero(~np.isnan(row))
        odds = mixture.shares * [
            multivariate_normal(m[given], c[np.ix_(given, given)]).pdf(row[given]) for m, c in dense
        ]
        odds /= odds.sum()
        parts = np.array([conditioned(*own, given, row[given], [7, 8]) for own in dense])
        assert mean == pytest.approx(odds @ parts[:, 0])
        assert deviation**2 == pytest.approx(odds @ (parts[:, 1] + (parts[:, 0] - mean) ** 2))


def test_a_surprise_is_the_distance_from_what_the_other_readings_imply():
    space, mixture, (dense,) = example(0, 1)
    row = np.random.default_rng(1).multivariate_normal(*dense)[:7]
    for i, surprise in enumerate(mixture.misfits(space, row[None])[1][0]):
        others = np.delete(np.arange(7), i)
        mean, variance = conditioned(*dense, others, row[others], [i])
        assert surprise == pytest.approx(abs(row[i] - mean[0]) / np.sqrt(variance[0]))
