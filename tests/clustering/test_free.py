import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from flowtell.clustering.free import free_clusters
from flowtell.clustering.mixture import BayesianMixture
from flowtell.clustering.scaling import ClusterSpace
from flowtell.clustering.settings import AUTHORS, PAPER, ClusteringSettings
from flowtell.flow.terms import term_values
from tests import meshes

DEFAULT = ClusteringSettings()


def clusters(flow, settings=DEFAULT, seed=0):
    terms = term_values(flow)
    rows = ClusterSpace.fit(terms, flow.centers, settings).rows(terms, flow.centers)
    return free_clusters(rows, settings, seed)


def test_separate_groups_are_found_the_most_populous_first():
    source = np.repeat([0, 1, 2], [600, 300, 100])
    rows = np.random.default_rng(0).normal(size=(1000, 3)) + 20.0 * np.eye(3)[source]
    labels = free_clusters(rows, ClusteringSettings(tolerance=1e-7, max_iter=1000), seed=0)
    assert (labels == source).all()


def test_they_are_the_components_of_the_public_mixture():
    rows = np.random.default_rng(0).standard_t(3, (500, 4))
    mixture = BayesianMixture(
        DEFAULT.n_components,
        tol=DEFAULT.tolerance * len(rows),
        reg_covar=DEFAULT.reg_covar,
        max_iter=DEFAULT.max_iter,
        init_params="sorted_kmeans",
        weight_concentration_prior=DEFAULT.concentration,
        random_state=3,
    )
    labels = free_clusters(rows, DEFAULT, seed=3)
    assert labels.max() > 1
    assert adjusted_rand_score(labels, mixture.fit_predict(rows)) == 1


@pytest.mark.parametrize("settings", [DEFAULT, PAPER, AUTHORS])
@pytest.mark.parametrize("n", [20, 110])
def test_clusters_do_not_depend_on_the_order_of_cells(n, settings):
    flow = meshes.smooth_flow(meshes.triangles(n))
    other, order = meshes.shuffled(flow)
    labels = clusters(flow, settings)
    assert labels.max() > 1
    assert (clusters(other, settings) == labels[order]).all()


def test_default_clusters_are_the_same_in_any_units_and_place():
    flow = meshes.smooth_flow(meshes.ring())
    rescaled = flow.transformed(np.eye(2), np.array([7.0, -3.0]), length=1e-3, speed=30.0)
    assert adjusted_rand_score(clusters(flow), clusters(rescaled)) == 1.0


def test_cells_outside_the_window_have_no_cluster():
    flow = meshes.cylinder_flow()
    x, y = flow.centers.T
    assert ((clusters(flow, AUTHORS) >= 0) == ((x > -4) & (x < 10) & (abs(y) < 2.5))).all()


@pytest.mark.parametrize("n", [1, 3, 500, 30_000])
def test_equal_rows_are_one_cluster(n):
    assert not free_clusters(np.full((n, 4), 0.1), DEFAULT, seed=0).any()


def test_predicting_needs_neither_scikit_learn_nor_pandas():
    code = (
        "import sys, flowtell.clustering.free, flowtell.clustering.propagation;"
        "sys.exit('sklearn' in sys.modules or 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
