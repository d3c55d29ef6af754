from dataclasses import replace

import numpy as np
import pytest

from flowtell.clustering.balance import balance_name, mean_magnitudes
from tests import meshes


def test_opposite_vectors_do_not_cancel_and_unlabelled_cells_do_not_count():
    terms = np.array([[3, 4, 0, 1], [-3, -4, 0, 3], [0, 2, 0, 0], [9, 9, 9, 9]], float)
    found = mean_magnitudes(terms, np.array([0, 0, 2, -1]), dim=2, n_clusters=4)
    np.testing.assert_equal(found, [[5, 2], [np.nan] * 2, [2, 0], [np.nan] * 2])


@pytest.mark.parametrize(
    ("magnitudes", "turbulence", "name"),
    [
        ([0.9, 1, 0, 0.1, 0], "rans", "advection against pressure"),
        ([0, 1, 1, 0, 0], "laminar", "pressure against viscous diffusion"),
        ([1, 1, 0, 1], "les", "advection against pressure and subgrid stress"),
        ([1, 1, 1, 1], "les", "advection against pressure, viscous diffusion and subgrid stress"),
        ([0, 0, 0, 1, 0], "rans", "mostly turbulent diffusion"),
        ([0, 0, 0, 0, 0], "rans", "uniform flow"),
        ([np.nan] * 5, "rans", "empty"),
    ],
)
def test_names(magnitudes, turbulence, name):
    flow = replace(meshes.smooth_flow(meshes.triangles()), turbulence=turbulence)
    assert balance_name(np.array(magnitudes), flow) == name
