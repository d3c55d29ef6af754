"""The Bayesian Gaussian mixture of section 4.1.3, as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.fitting import Random, fit_mixture, sorted_k_means
from flowtell.clustering.responsibilities import likeliest, log_densities
from flowtell.clustering.variational import Fit, Prior

_POSITIVE = Interval(Real, 0.0, None, closed="neither")
_ARRAYS: dict[str, Any] = {"dtype": np.float64, "order": "C"}


def _k_means(k: int, state: Random, rows: Floats, weights: Floats) -> Ints:
    from sklearn.cluster import KMeans  # slow to import

    k_means = KMeans(min(k, len(rows)), n_init=1, random_state=state)
    return k_means.fit(rows, sample_weight=weights).labels_


_STARTS = {
    "kmeans": (check_random_state, _k_means),
    "sorted_kmeans": (np.random.default_rng, sorted_k_means),
}


class BayesianMixture(DensityMixin, BaseEstimator):
    """A faster `sklearn.mixture.BayesianGaussianMixture`, for full covariances and a k-means start.

    Parameters and fitted attributes have that class's names and meanings, and a `random_state`
    gives the same fit. There are four differences:

    - `fit` takes a `sample_weight`, which counts as so many copies of a row. Weights whose mean is
      under 1, such as a small mesh's volumes, are scaled up to it, lest the prior prevail.
    - `init_params="sorted_kmeans"` gives a fit that does not depend on the order of the rows.
    - Components that are the likeliest for no row are dropped; `n_components_` are left.
    - With `subsets`, more than 20,000 rows are fitted on growing subsets and then on all rows,
      until the bound gains under 0.002 nat a row. `n_iter_` and `lower_bounds_` then describe the
      iterations on all rows.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "covariance_type": [StrOptions({"full"})],
        "tol": [Interval(Real, 0.0, None, closed="left")],
        "reg_covar": [Interval(Real, 0.0, None, closed="left")],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "n_init": [Interval(Integral, 1, None, closed="left")],
        "init_params": [StrOptions({"kmeans", "sorted_kmeans"})],
        "weight_concentration_prior_type": [
            StrOptions({"dirichlet_process", "dirichlet_distribution"})
        ],
        "weight_concentration_prior": [None, _POSITIVE],
        "mean_precision_prior": [None, _POSITIVE],
        "mean_prior": [None, "array-like"],
        "degrees_of_freedom_prior": [None, _POSITIVE],
        "covariance_prior": [None, "array-like"],
        "random_state": ["random_state"],
        "subsets": ["boolean"],
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weight_concentration_prior_type: str = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: ArrayLike | None = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = None,
        subsets: bool = True,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state
        self.subsets = subsets

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture to the rows of `X`, (n_samples, n_features)."""
        self.fit_predict(X, y, sample_weight)
        return self

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """Fit the mixture, and give each row's likeliest component."""
        self._validate_params()
        k = self.n_components
        rows = validate_data(self, X, ensure_min_samples=max(k, 2), **_ARRAYS)
        weights = _check_sample_weight(sample_weight, rows, ensure_non_negative=True)
        weights = weights / min(1.0, weights[weights > 0].mean())
        generator, k_means = _STARTS[self.init_params]
        prior, state = self._prior(rows, weights), generator(self.random_state)
        start = partial(k_means, k, state)
        limits = (self.max_iter, self.tol, self.subsets)
        fits = (
            fit_mixture(rows, weights, prior, k, start, state, *limits) for _ in range(self.n_init)
        )
        fit = max(fits, key=lambda fit: fit.bound)
        if self.max_iter and not fit.converged:
            message = "The mixture did not converge. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        labels = fit.posterior.labels(rows)
        used = np.flatnonzero(np.bincount(labels, weights))
        self._keep(fit, prior, used)
        return np.searchsorted(used, labels) if weights.all() else self.predict(X)

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's likeliest component."""
        return likeliest(self._rows(X), self._center, self._forms)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n_samples, n_components_) responsibilities."""
        blocks = log_densities(self._rows(X), self._center, self._forms)
        return np.concatenate([softmax(block, axis=1) for _, block in blocks])

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each row's log-likelihood."""
        blocks = log_densities(self._rows(X), self._center, self._forms)
        return np.concatenate([logsumexp(block, axis=1) for _, block in blocks])

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The rows' mean log-likelihood."""
        return float(self.score_samples(X).mean())

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_ARRAYS)

    def _prior(self, rows: Floats, weights: Floats) -> Prior:
        d = rows.shape[1]
        concentration = self.weight_concentration_prior or 1.0 / self.n_components
        prior = replace(
            Prior.of(rows, weights, concentration, self.reg_covar),
            mean_precision=self.mean_precision_prior or 1.0,
            degrees_of_freedom=self.degrees_of_freedom_prior or d,
            process=self.weight_concentration_prior_type == "dirichlet_process",
        )
        if self.mean_prior is not None:
            prior = replace(prior, mean=check_array(self.mean_prior, ensure_2d=False, **_ARRAYS))
        if self.covariance_prior is not None:
            prior = replace(prior, covariance=check_array(self.covariance_prior, **_ARRAYS))
        if prior.degrees_of_freedom <= d - 1:
            raise ValueError(f"degrees_of_freedom_prior must be above {d - 1}.")
        if prior.mean.shape != (d,) or prior.covariance.shape != (d, d):
            raise ValueError(f"mean_prior must have shape ({d},) and covariance_prior ({d}, {d}).")
        symmetric = np.allclose(prior.covariance, prior.covariance.T)
        if self.covariance_prior is not None and not (
            symmetric and np.linalg.eigvalsh(prior.covariance)[0] > 0.0
        ):
            raise ValueError("covariance_prior must be symmetric and positive definite.")
        return prior

    def _keep(self, fit: Fit, prior: Prior, used: Ints) -> None:
        posterior = fit.posterior
        self.n_components_ = len(used)
        self.weights_ = posterior.weights[used] / posterior.weights[used].sum()
        self.means_ = posterior.means[used]
        self.covariances_ = posterior.covariances[used]
        self.precisions_cholesky_ = posterior.precisions_cholesky[used]
        self.precisions_ = self.precisions_cholesky_ @ self.precisions_cholesky_.mT
        self.weight_concentration_ = posterior.concentration[..., used]
        self.mean_precision_ = posterior.mean_precision[used]
        self.degrees_of_freedom_ = posterior.degrees_of_freedom[used]
        self.weight_concentration_prior_ = prior.concentration
        self.mean_precision_prior_, self.mean_prior_ = prior.mean_precision, prior.mean
        self.degrees_of_freedom_prior_ = prior.degrees_of_freedom
        self.covariance_prior_ = prior.covariance
        self.converged_, self.n_iter_ = fit.converged, len(fit.bounds)
        self.lower_bound_, self.lower_bounds_ = fit.bound, fit.bounds
        self._center, self._forms = posterior.center, posterior.forms[used]
