"""C-FREE (section 4.1.4): the clusters of one flow, found without regard to any other."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.fitting import fit_mixture
from flowtell.clustering.scaling import clustered, own_order
from flowtell.clustering.settings import ClusteringSettings
from flowtell.clustering.variational import Prior


def free_clusters(rows: Floats, settings: ClusteringSettings, seed: int) -> Ints:
    """Label the rows 0 to k - 1, the most populous cluster first; -1 outside the window."""
    rng, inside = np.random.default_rng(seed), clustered(rows)
    rows = np.ascontiguousarray(rows if inside.all() else rows[inside], dtype=np.float64)
    weights = np.ones(len(rows))
    k = settings.n_components
    prior = Prior.of(rows, weights, settings.concentration or 1.0 / k, settings.reg_covar)
    fit = fit_mixture(
        rows,
        weights,
        prior,
        k,
        start=lambda subset, _: _k_means(subset, k, rng),
        rng=rng,
        max_iter=settings.max_iter,
        tol=settings.tolerance * len(rows),
    )
    components = fit.posterior.labels(rows)
    ranks = np.argsort(np.argsort(-np.bincount(components), kind="stable"))
    labels = np.full(len(inside), -1, np.int32)
    labels[inside] = ranks[components]
    return labels


def _k_means(rows: Floats, k: int, rng: np.random.Generator) -> Ints:
    # Its random draws pick rows by position.
    order, labels = own_order(rows), np.empty(len(rows), np.int32)
    with warnings.catch_warnings():
        # With fewer distinct rows than k some clusters stay empty, and the mixture drops them.
        warnings.simplefilter("ignore")
        labels[order] = kmeans2(rows[order], k, minit="++", rng=rng, check_finite=False)[1]
    return labels
