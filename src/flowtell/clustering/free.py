"""C-FREE (section 4.1.4): the clusters of one flow, found without regard to any other."""

import warnings
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.fitting import fit_mixture, sorted_k_means
from flowtell.clustering.scaling import clustered
from flowtell.clustering.settings import ClusteringSettings
from flowtell.clustering.variational import Prior


def free_clusters(rows: Floats, settings: ClusteringSettings, seed: int) -> Ints:
    """Label the rows 0 to k - 1, the most populous cluster first; -1 outside the window."""
    inside = clustered(rows)
    rows, labels = rows if inside.all() else rows[inside], np.where(inside, 0, -1).astype(np.int32)
    if len(rows) > 1:
        # As `BayesianMixture` would, whose scikit-learn takes longer to import than this to run.
        k, rng = min(settings.n_components, len(rows)), np.random.default_rng(seed)
        rows, weights = np.ascontiguousarray(rows, float), np.ones(len(rows))
        prior = Prior.of(rows, weights, settings.concentration or 1 / k, settings.reg_covar)
        start, tolerance = partial(sorted_k_means, k, rng), settings.tolerance * len(rows)
        with warnings.catch_warnings(action="ignore"):
            fit = fit_mixture(rows, weights, prior, k, start, rng, settings.max_iter, tolerance)
        components = fit.posterior.labels(rows)
        labels[inside] = np.argsort(np.argsort(-np.bincount(components), kind="stable"))[components]
    return labels
