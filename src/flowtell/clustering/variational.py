"""Variational inference for a Gaussian mixture with full covariances (section 4.1.3).

The updates are those of Bishop, Pattern Recognition and Machine Learning, section 10.2, with the
stick-breaking weights of Blei and Jordan (2006). Conventions and the bound are scikit-learn's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, digamma, gammaln

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.responsibilities import expected_moments, likeliest, moments_of

# The least variance of the prior along any direction, as a share of the columns' own variances.
FLATTEST = 1e-9


@dataclass(frozen=True, eq=False)
class Prior:
    """What is believed of every component before the rows are seen.

    Attributes:
        center: (d,) the rows' mean, about which all sums are taken.
        mean: (d,) of the components' means, which is worth `mean_precision` rows.
        covariance: (d, d) of the Wishart distribution, with its `degrees_of_freedom`.
        concentration: Of the weights' Dirichlet process, or distribution if not `process`.
        reg_covar: Added to the diagonal of each component's scatter.
    """

    center: Floats
    mean: Floats
    covariance: Floats
    degrees_of_freedom: float
    concentration: float
    reg_covar: float
    mean_precision: float = 1.0
    process: bool = True

    @classmethod
    def of(cls, rows: Floats, weights: Floats, concentration: float, reg_covar: float) -> Prior:
        """The rows' own mean and covariance, widened along directions in which they are flat."""
        total, d = weights.sum(), rows.shape[1]
        mean = rows[0] + moments_of(rows, weights, rows[0])[0, 1:] / total
        covariance = moments_of(rows, weights, mean)[1:, 1:] / (
            total - 1.0 if total > 2.0 else total / 2.0
        )
        spread = np.sqrt(np.diag(covariance))
        constant = spread <= 1e-14 * abs(mean)
        spread = np.where(constant, 1.0, spread)
        if np.linalg.eigvalsh(covariance / np.outer(spread, spread))[0] < FLATTEST:
            covariance += np.diag(FLATTEST * spread**2)
        return cls(mean, mean, covariance, d, concentration, reg_covar)


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is believed of the k components after the rows are seen.

    Attributes:
        concentration: (2, k) of each stick's beta distribution, or (k,) of a Dirichlet one.
        weights: (k,) expected shares of the rows.
        mean_precision, degrees_of_freedom: (k,).
        means: (k, d).
        covariances: (k, d, d), as are `precisions_cholesky`, the upper factors of their inverses.
        forms: (k, d + 1, d + 1). The expected log of weight times density at x is z^T form z,
            where z = (1, x - center).
        complexity: The part of the bound that is not the entropy of the responsibilities.
    """

    concentration: Floats
    weights: Floats
    mean_precision: Floats
    degrees_of_freedom: Floats
    means: Floats
    covariances: Floats
    precisions_cholesky: Floats
    center: Floats
    forms: Floats
    complexity: float

    def labels(self, rows: Floats) -> Ints:
        """The component most responsible for each row."""
        return likeliest(rows, self.center, self.forms)


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior, and the lower bound on the evidence after each iteration that led to it."""

    posterior: Posterior
    bounds: list[float]
    converged: bool

    @property
    def bound(self) -> float:
        return self.bounds[-1] if self.bounds else -np.inf


def from_labels(rows: Floats, weights: Floats, labels: Ints, k: int, prior: Prior) -> Posterior:
    """The posterior if each row belonged wholly to the component that its label names."""
    return update(label_moments(rows, weights, labels, k, prior.center), prior)


def label_moments(rows: Floats, weights: Floats, labels: Ints, k: int, center: Floats) -> Floats:
    """Each label's weighted sum of z z^T."""
    groups = (labels == component for component in range(k))
    return np.array([moments_of(rows[g], weights[g], center) for g in groups])


def iterate(
    rows: Floats, weights: Floats, posterior: Posterior, prior: Prior, max_iter: int, tol: float
) -> Fit:
    """Alternate responsibilities and posterior until the bound moves by less than `tol`."""
    bounds: list[float] = []
    for _ in range(max_iter):
        moments, entropy = expected_moments(rows, weights, posterior.center, posterior.forms)
        posterior = update(moments, prior)
        bounds.append(entropy + posterior.complexity)
        if len(bounds) > 1 and abs(bounds[-1] - bounds[-2]) < tol:
            return Fit(posterior, bounds, converged=True)
    return Fit(posterior, bounds, converged=False)


def update(moments: Floats, prior: Prior) -> Posterior:
    """The posterior, given each component's sum of z z^T (Bishop's 10.60 to 10.65)."""
    d = moments.shape[1] - 1
    counts = moments[:, 0, 0] + 10.0 * np.finfo(float).eps
    mean_precision, freedom = prior.mean_precision + counts, prior.degrees_of_freedom + counts
    expected = prior.mean - prior.center
    means = (prior.mean_precision * expected + moments[:, 0, 1:]) / mean_precision[:, None]
    scatter = (
        moments[:, 1:, 1:]
        + (prior.covariance + prior.mean_precision * np.outer(expected, expected))
        - mean_precision[:, None, None] * means[:, :, None] * means[:, None, :]
        + counts[:, None, None] * (prior.reg_covar * np.eye(d))
    )
    covariances = scatter / freedom[:, None, None]
    roots = np.linalg.inv(np.linalg.cholesky(covariances).mT)
    log_roots = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1) - 0.5 * d * np.log(freedom)
    halves = 0.5 * (freedom[:, None] - np.arange(d))
    concentration, weights, log_weights, log_norm = _weights(counts, prior)

    whitening = np.concatenate([-means[:, None, :] @ roots, roots], axis=1)
    forms = -0.5 * whitening @ whitening.mT
    forms[:, 0, 0] += log_weights + log_roots
    forms[:, 0, 0] += 0.5 * (digamma(halves).sum(axis=1) - d * np.log(np.pi) - d / mean_precision)
    log_wishart = freedom @ (log_roots + 0.5 * d * np.log(2.0)) + gammaln(halves).sum()
    return Posterior(
        concentration=concentration,
        weights=weights / weights.sum(),
        mean_precision=mean_precision,
        degrees_of_freedom=freedom,
        means=means + prior.center,
        covariances=covariances,
        precisions_cholesky=roots,
        center=prior.center,
        forms=forms,
        complexity=float(log_wishart + log_norm - 0.5 * d * np.log(mean_precision).sum()),
    )


def _weights(counts: Floats, prior: Prior) -> tuple[Floats, Floats, Floats, float]:
    """The weights' distribution: its parameters, means, expected logs and log normaliser."""
    if not prior.process:
        alpha = prior.concentration + counts
        log_norm = gammaln(alpha).sum() - gammaln(alpha.sum())
        return alpha, alpha, digamma(alpha) - digamma(alpha.sum()), log_norm
    taken = 1.0 + counts
    left = prior.concentration + np.append(counts[:0:-1].cumsum()[::-1], 0.0)
    whole = taken + left
    weights, log_weights = taken / whole, digamma(taken) - digamma(whole)
    weights[1:] *= (left / whole)[:-1].cumprod()
    log_weights[1:] += (digamma(left) - digamma(whole))[:-1].cumsum()
    return np.array([taken, left]), weights, log_weights, betaln(taken, left).sum()
