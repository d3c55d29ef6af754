import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from flowtell.clustering.mixture import BayesianMixture

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(n=900, k=3, d=4, apart=3.0, seed=0):
    """Rows from k differently shaped Gaussians, far from the origin, and which each came from."""
    rng = np.random.default_rng(seed)
    source = rng.integers(k, size=n)
    shapes, means = rng.normal(size=(k, d, d)), rng.normal(100.0, apart, (k, d))
    return means[source] + np.einsum("nij,nj->ni", shapes[source], rng.normal(size=(n, d))), source


@parametrize_with_checks([BayesianMixture()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_iter": 3, "n_init": 3, "reg_covar": 1e-2, "weight_concentration_prior": 5.0},
        {"weight_concentration_prior_type": "dirichlet_distribution"},
        {
            "mean_prior": np.full(4, 99.0),
            "mean_precision_prior": 0.1,
            "covariance_prior": 2.0 * np.eye(4),
            "degrees_of_freedom_prior": 7,
        },
    ],
)
def test_the_fit_is_scikit_learns_to_rounding(settings):
    rows, _ = blobs()
    ours = BayesianMixture(n_components=3, random_state=1, **settings).fit(rows)
    theirs = BayesianGaussianMixture(n_components=3, random_state=1, **settings).fit(rows)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, 1e-10, name)
    for method in ("predict", "predict_proba", "score_samples"):
        np.testing.assert_allclose(
            getattr(ours, method)(rows), getattr(theirs, method)(rows), atol=1e-8
        )


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_never_falls(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.standard_t(3, (500, 3)), rng.exponential(size=500)
    mixture = BayesianMixture(6, tol=0.0, max_iter=40, reg_covar=0.0, random_state=seed)
    gains = np.diff(mixture.fit(rows, sample_weight=weights).lower_bounds_)
    assert gains.min() > -1e-9
    assert gains.sum() > 1.0


def test_unused_components_are_dropped():
    rows, source = blobs(apart=30.0)
    mixture = BayesianMixture(8, max_iter=1000, random_state=0)
    labels = mixture.fit_predict(rows)
    assert mixture.n_components_ == len(mixture.means_) == labels.max() + 1 == 3
    assert mixture.weights_.sum() == pytest.approx(1.0)
    assert adjusted_rand_score(source, labels) == 1.0
    assert (mixture.predict(rows) == labels).all()


def test_a_weight_counts_as_so_many_copies():
    rows, _ = blobs(apart=30.0)
    copies = np.random.default_rng(0).integers(4, size=len(rows))
    weighted = BayesianMixture(3, random_state=0).fit(rows, sample_weight=copies)
    repeated = BayesianMixture(3, random_state=0).fit(rows.repeat(copies, axis=0))
    ours, theirs = (m.covariances_[m.means_[:, 0].argsort()] for m in (weighted, repeated))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_constant_and_repeated_columns_change_no_label():
    rows, source = blobs(apart=30.0)
    padded = np.column_stack([rows, np.zeros(900), np.full(900, 1e6 / 3.0), rows[:, 0]])
    labels = BayesianMixture(8, max_iter=1000, random_state=0).fit_predict(padded)
    assert adjusted_rand_score(source, labels) == 1.0


@pytest.mark.parametrize("distinct", [1, 2])
def test_duplicate_rows(distinct):
    rows = blobs()[0][:distinct].repeat(50, axis=0)
    mixture = BayesianMixture(5, random_state=0).fit(rows)
    assert mixture.n_components_ == distinct
    assert np.isfinite(mixture.score(rows))


def test_subsets_fit_heavy_tails_as_well_as_all_rows_do():
    rows = np.sinh(blobs(40_000, k=4, apart=2.0)[0] - 100.0)
    before = rows.copy()
    quick, slow = (BayesianMixture(4, subsets=s, random_state=0).fit(rows) for s in (True, False))
    assert quick.n_iter_ < slow.n_iter_ / 2
    assert quick.score(rows) > slow.score(rows) - 0.1
    assert quick.degrees_of_freedom_.sum() == pytest.approx(40_000 + 4 * 4)
    assert (rows == before).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"covariance_type": "diag"},
        {"degrees_of_freedom_prior": 2},
        {"mean_prior": [0.0]},
        {"covariance_prior": -np.eye(4)},
    ],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        BayesianMixture(**setting).fit(blobs()[0])


def test_cell_volumes_in_any_small_unit_are_shares():
    rows, source = blobs(apart=30.0)
    volumes = np.random.default_rng(0).exponential(size=len(rows))
    fits = [BayesianMixture(3, random_state=0) for _ in range(2)]
    for fit, unit in zip(fits, (1e-9, 1e-3), strict=True):
        assert adjusted_rand_score(source, fit.fit_predict(rows, sample_weight=unit * volumes)) == 1
    np.testing.assert_allclose(fits[0].covariances_, fits[1].covariances_)
