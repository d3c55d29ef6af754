"""Fitting a mixture to many rows: most iterations see only a weighted subset of them."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.cluster.vq import kmeans2

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import in_threads
from flowtell.clustering.responsibilities import log_densities
from flowtell.clustering.scaling import own_order
from flowtell.clustering.variational import Fit, Posterior, Prior, from_labels, iterate

# Up to this many rows, every iteration sees them all.
MANY_ROWS = 20_000
# The first subset's size, and how many times larger each next one is.
ROWS_PER_COMPONENT, GROWTH = 400, 4
# Starts end in optima a nat a row apart, so several are tried, and the best go to the next subset.
STARTS, TRIAL_ITERATIONS, FINALISTS = 8, 25, 2
# After subsets, iterations on all rows end when the bound gains less than this, in nats a row.
TOLERANCE = 2e-3

Start = Callable[[Floats, Floats], Ints]
Random = np.random.Generator | np.random.RandomState


def fit_mixture(
    rows: Floats,
    weights: Floats,
    prior: Prior,
    k: int,
    start: Start,
    rng: Random,
    max_iter: int,
    tol: float,
    subsets: bool = True,
) -> Fit:
    """Fit `k` components, from the first labels that `start(rows, weights)` gives."""

    def begin(rows: Floats, weights: Floats) -> Posterior:
        return from_labels(rows, weights, start(rows, weights), k, prior)

    size, total = ROWS_PER_COMPONENT * k, weights.sum()
    if not subsets or len(rows) <= max(MANY_ROWS, 2 * size):
        return iterate(rows, weights, begin(rows, weights), prior, max_iter, tol)

    def converge(subset: tuple[Floats, Floats], posterior: Posterior, most: int) -> Fit:
        # The cheaper an iteration, the smaller the gain that is worth one.
        worthwhile = TOLERANCE * total * np.sqrt(len(subset[0]) / len(rows))
        return iterate(*subset, posterior, prior, min(most, max_iter), max(tol, worthwhile))

    chances, order = _importance(rows, weights, prior), own_order(rows)
    subset = _draw(rows, weights, chances, order, size, rng)
    starts = [begin(*subset) for _ in range(STARTS)]
    trials = in_threads(partial(converge, subset, most=TRIAL_ITERATIONS), starts)
    finalists = sorted(trials, key=lambda fit: fit.bound)[-FINALISTS:]
    while (size := size * GROWTH) < len(rows) / 3:
        subset = _draw(rows, weights, chances, order, size, rng)
        fits = in_threads(
            partial(converge, subset, most=max_iter), (f.posterior for f in finalists)
        )
        finalists = [max(fits, key=lambda fit: fit.bound)]
    return converge((rows, weights), finalists[-1].posterior, max_iter)


def sorted_k_means(k: int, state: Random, rows: Floats, weights: Floats) -> Ints:
    """First labels that do not depend on the order of the rows."""
    order, labels = own_order(rows), np.empty(len(rows), np.int32)
    # With fewer distinct rows than k some clusters stay empty, and the mixture drops them.
    with warnings.catch_warnings(action="ignore"):
        labels[order] = kmeans2(rows[order], k, minit="++", rng=state, check_finite=False)[1]
    return labels


def _importance(rows: Floats, weights: Floats, prior: Prior) -> Floats:
    """Each row's chance in a draw: half by weight, half by squared distance from the middle.

    A plain sample misses the far rows that set the covariances of heavy-tailed terms. This is the
    lightweight coreset of Bachem, Lucic and Krause (2018), with Mahalanobis' distance.
    """
    # Widened a little, or rounding would decide the distances where columns are collinear.
    widened = prior.covariance + 1e-3 * np.diag(prior.covariance.diagonal())
    form = np.pad(np.linalg.inv(widened), (1, 0))
    distances = np.concatenate([d[:, 0] for _, d in log_densities(rows, prior.center, form[None])])
    chances = weights * (distances + (np.average(distances, weights=weights) or 1.0))
    return chances / chances.sum()


def _draw(
    rows: Floats, weights: Floats, chances: Floats, order: Ints, size: int, rng: Random
) -> tuple[Floats, Floats]:
    """A row from each of `size` runs of equal chance in `order`, weighted to stand for all."""
    marks = (np.arange(size) + rng.random(size)) / size
    drawn, times = np.unique(
        order[np.searchsorted(chances[order].cumsum()[:-1], marks)], return_counts=True
    )
    shares = weights[drawn] * times / chances[drawn]
    return rows[drawn], shares * (weights.sum() / shares.sum())
