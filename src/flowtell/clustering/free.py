"""C-FREE (section 4.1.4): the clusters of one flow, found without regard to any other."""

import warnings

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.scaling import clustered
from flowtell.clustering.settings import ClusteringSettings


def free_clusters(rows: Floats, settings: ClusteringSettings, seed: int) -> Ints:
    """Label the rows 0 to k - 1, the most populous cluster first; -1 outside the window."""
    # Propagating needs no mixture, and so no scikit-learn.
    from flowtell.clustering.mixture import BayesianMixture

    inside = clustered(rows)
    rows, labels = rows if inside.all() else rows[inside], np.where(inside, 0, -1).astype(np.int32)
    if len(rows) > 1:
        mixture = BayesianMixture(
            min(settings.n_components, len(rows)),
            tol=settings.tolerance * len(rows),
            reg_covar=settings.reg_covar,
            max_iter=settings.max_iter,
            init_params="sorted_kmeans",
            weight_concentration_prior=settings.concentration,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore"):
            components = mixture.fit_predict(rows)
        labels[inside] = np.argsort(np.argsort(-np.bincount(components), kind="stable"))[components]
    return labels
