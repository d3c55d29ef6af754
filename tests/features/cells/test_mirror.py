from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flowtell import read
from flowtell.features.averages import regional_averages
from flowtell.features.cells.mirror import Mirror, paired_regions
from flowtell.features.cells.patches import patch_regions
from flowtell.features.preparation import prepare
from flowtell.models.inputs.columns import twin_of
from tests.projects import DEMO, airfoil


@pytest.fixture(scope="module")
def nose():
    return read(DEMO / "nosepat/cases/p3_healthy.flow").loaded()


def test_a_noses_mirror_exchanges_its_left_and_right_landmarks(nose):
    table = pd.read_csv(DEMO / "nosepat/landmarks.csv", index_col=["case", "landmark"])
    marks = table.loc["p3_healthy"]
    left, right = (marks.filter(like=side, axis=0).to_numpy() for side in ("left", "right"))
    assert np.linalg.norm(left - right, axis=1).min() > 0.01
    # Each landmark is off by about 1 mm.
    assert np.linalg.norm(Mirror.of(nose)(left) - right, axis=1).mean() < 0.003


def test_twin_regions_are_of_like_size_and_on_opposite_sides(nose):
    mirror = Mirror.of(nose)
    for regions in paired_regions(nose, mirror, patch_regions(nose)["patches"]).values():
        first, second = np.split(regions.weights.sum(axis=1), 2)
        assert np.median(np.abs(first - second) / (first + second)) < 0.15  # One side is congested.
        heights = np.split(regions.weights @ (nose.centers - mirror.center) @ mirror.normal, 2)
        assert heights[0].sum() > 0 > heights[1].sum()


def test_a_mirrored_flow_only_swaps_the_sides():
    """NACA 0012 is given a made-up flow along its chord, and then that flow's mirror image."""
    flow = read(airfoil("0012")).loaded()
    x, y = flow.centers.T

    def row(sign):
        velocity = np.c_[2 + np.tanh(5 * sign * y), sign * np.exp(-x * x - y * y) * (1 + sign * y)]
        return replace(flow, fields={**flow.fields, "U": velocity}, terms=None)

    level = replace(flow, fields={**flow.fields, "U": np.c_[np.ones_like(x), 0 * x]})
    mirror = Mirror.of(level)
    regions = paired_regions(level, mirror, patch_regions(level)["patches"])["mirrored"]
    one, other = (
        pd.Series(mirror.seen_alike(regional_averages(regions, prepare(row(sign)))).row(["U"]))
        for sign in (1, -1)
    )
    assert (one - other).abs().max() > 0.5
    assert (one - other.rename(twin_of)).abs().quantile(0.9) < 0.05


def test_a_slanted_stream_or_a_lopsided_passage_has_no_mirror(nose):
    slanted, points = read(airfoil("0012")), nose.mesh.points
    assert Mirror.of(slanted) is None
    assert not paired_regions(slanted, None, patch_regions(slanted)["patches"])["slices"].names
    mirror = Mirror.of(nose)
    heights = (points - mirror.center) @ mirror.normal
    lopsided = points + 0.03 * np.sin(points[:, :1] / 0.01) * mirror.normal * (heights[:, None] > 0)
    assert Mirror.of(replace(nose, mesh=nose.mesh.moved(lopsided))) is None
