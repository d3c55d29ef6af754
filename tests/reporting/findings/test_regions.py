from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from flowtell.features.regions import Regions
from flowtell.flow.boundaries import NamedFaces
from flowtell.reporting.findings.regions import Layout
from tests import meshes


@pytest.fixture(scope="module")
def parts():
    """A square with a floor and a roof, and the cells on each."""
    flow = meshes.smooth_flow(mesh := meshes.quadrilaterals())
    y = mesh.face_centers[mesh.boundary, 1]
    faces = {"floor": mesh.boundary[y < 1e-9], "roof": mesh.boundary[y > 1 - 1e-9]}
    named = {name: NamedFaces(own, "wall") for name, own in faces.items()}
    floor, roof = (np.isin(np.arange(mesh.n_cells), mesh.owner[own]) for own in faces.values())
    sets = {
        "patches": (["patch01_1", "patch01_2"], np.where(floor, 0, np.where(roof, -1, 1))),
        "wall_patches": (["patch01"], floor - 1),
        "walls": (["wall1_0_at03"], roof - 1),
        "cluster": (["cluster00"], np.zeros(mesh.n_cells, int)),
    }
    return Layout(replace(flow, named_boundaries=named), sets, ["core"]), floor, roof


def test_a_piece_of_wall_counts_once_in_each_of_its_cells(parts):
    layout, _, roof = parts
    shares = pd.Series({"patch01_1": 0.2, "patch01": 0.3, "surface1": 0.4, "cluster00": 0.1})
    np.testing.assert_allclose(layout.summed(shares), np.where(roof, 0.5, 0.6))


def test_a_region_is_named_by_its_wall_or_its_role(parts):
    names = map(parts[0].name_of, ["wall1_0_at03", "surface1", "cluster00"])
    assert list(names) == ["roof: wall station 3", "roof: a whole wall", "cluster 0: core"]


def test_departures_come_from_the_regions_that_drove_the_answer(parts):
    layout, _, roof = parts
    values = pd.Series({"wall1_0_at03": -2.0, "cluster00": 5.0})
    alone = layout.painted(values, pd.Series({"wall1_0_at03": 1.0}))
    np.testing.assert_array_equal(alone, np.where(roof, -2, np.nan))
    both = layout.painted(values, pd.Series({"wall1_0_at03": 0.4, "cluster00": 0.6}))
    np.testing.assert_array_equal(both, np.where(roof, -2, 5))


def test_a_shared_cell_is_drawn_in_the_region_that_holds_most_of_it():
    weights = sparse.csr_array([[0.9, 0.2, 0], [0.1, 0.8, 0]])
    assert list(Regions.from_matrix(["a", "b"], weights).labels) == [0, 1, -1]
