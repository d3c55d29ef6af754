import numpy as np
import pytest

import flowtell
from flowtell.features.cells.patches import patch_regions, thinned
from flowtell.features.regions import Regions
from tests import meshes
from tests.projects import airfoil


def test_patches_hug_one_side_of_an_airfoil_and_follow_its_wake():
    flow = flowtell.read(airfoil())
    regions = patch_regions(flow)["patches"]
    labels = regions.labels
    for i, name in enumerate(regions.names):
        x, y = flow.centers[labels == i].T
        if "wake" in name:
            assert x.mean() > 1
        elif len(x) and 0.1 < x.mean() < 0.9:
            assert np.abs(y).max() < 0.13
            assert len(set(np.sign(y))) == 1
    assert sum("wake" in name for name in regions.names) == 6
    assert (labels[flow.mesh.owner[flow.mesh.boundary]] >= 0).sum() == len(flow.mesh.boundary) // 2


def test_patches_do_not_depend_on_the_unit_of_length():
    flow = flowtell.read(airfoil())
    millimetres = flow.transformed(np.eye(2), np.array([3.0, -2.0]), length=1e-3)
    assert (
        patch_regions(millimetres)["patches"].labels == patch_regions(flow)["patches"].labels
    ).mean() > 0.999


def test_patches_share_out_the_whole_of_a_passage():
    flow = meshes.smooth_flow(meshes.hexahedra(16))
    regions = patch_regions(flow)["patches"]
    assert len(regions.names) > 80
    assert regions.weights.sum() > 0.99 * flow.volumes.sum()


def test_thinned_patches_keep_their_volumes_and_nearly_their_means():
    mesh = meshes.hexahedra(24)
    sides = Regions.from_labels(1 * (mesh.centers[:, 0] > 0.05), ["thin", "thick"], mesh.volumes)
    assert thinned(sides, mesh.centers, mesh.n_cells) is sides
    few = thinned(sides, mesh.centers, most=4000)
    assert np.diff(few.offsets) == pytest.approx([sides.offsets[1], 2000], rel=0.1)
    assert few.weights.sum(axis=1) == pytest.approx(sides.weights.sum(axis=1))
    assert few.weights @ mesh.centers == pytest.approx(sides.weights @ mesh.centers, abs=0.02)
