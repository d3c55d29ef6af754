from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import flowtell
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import Extractor, settled
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.features.stations.limbs import Limbs
from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.flow import Flow
from tests.morphing.ducts import blocks
from tests.projects import DEMO

SETTINGS = FeatureSettings(morph=False, stations=True)
NU = 0.01


def poiseuille(mesh, ends):
    """The flow between y = 0 and 1, with a mean speed of 1, and T = 300 + 10 y."""
    x, y = mesh.centers.T
    fields = {"U": np.column_stack([6 * y * (1 - y), 0 * y]), "p": -12 * NU * x, "nut": 0 * x}
    at, named = mesh.face_centers[mesh.boundary], {}
    for name, (axis, place) in ends.items():
        named[name] = NamedFaces(mesh.boundary[np.isclose(at[:, axis], place)], name.rstrip("12"))
    rest = np.setdiff1d(mesh.boundary, np.concatenate([part.faces for part in named.values()]))
    named["wall"] = NamedFaces(rest, "wall", {"T": 300 + 10 * mesh.face_centers[rest, 1]})
    return Flow(mesh, fields | {"T": 300 + 10 * y}, NU, "laminar", named_boundaries=named)


def channel(holes=()):
    def inside(x, y):
        return np.all(
            [x > 0, *(np.maximum(abs(x - a), abs(y - b)) > 0.1 for a, b in holes)], axis=0
        )

    return poiseuille(blocks(inside, (4, 1), 20), {"inlet": (0, 0), "outlet": (0, 4)})


def features(reference, case):
    prepared = prepare(reference)
    extractor = Extractor.fit(prepared, EXPERIMENTS["auto"], SETTINGS, 0)
    return pd.Series(extractor(prepare(case, prepared.frame)))


def test_auto_takes_patches_then_stations_then_clusters():
    def regions(**settings):
        return settled(EXPERIMENTS["auto"], FeatureSettings(**settings)).regions

    morphed = ("patches", "wall_patches", "mirrored", "slices", "propagated")
    assert regions() == morphed
    assert regions(stations="walls") == (*morphed, "walls")
    assert regions(stations=True) == (*morphed, "stations", "walls", "totals")
    assert regions(morph="walls", stations=True) == ("wall_patches", "stations", "walls", "totals")
    assert regions(morph=False, stations=True) == ("stations", "walls", "totals")
    assert regions(morph=False) == ("propagated",)


def test_a_channel_has_the_quantities_of_poiseuille_flow():
    row = features(channel(), channel())
    assert row.filter(regex=r"limb0_at\d+\.speed").tolist() == pytest.approx([1] * 32, rel=0.01)
    assert row.filter(regex=r"_at\d+\.wall_shear").tolist() == pytest.approx(
        [6 * NU] * 64, rel=0.04
    )
    assert sorted(row[["surface0.T_flux", "surface1.T_flux"]]) == pytest.approx([-10, 10])
    assert row["inlet.p"] == pytest.approx(12 * NU * 4, rel=0.02)
    assert (row["inlet.flow_rate"], row["outlet1.flow_rate"]) == pytest.approx((-1, 1))
    pressures = row.filter(regex=r"limb0_at\d+\.p$").to_numpy()
    assert np.diff(pressures)[1:-1] == pytest.approx(-12 * NU * 4 / 32, rel=0.05)


@pytest.mark.parametrize("angle", [0.7, np.pi, 4.0])
def test_bodies_are_told_apart_in_any_pose_size_and_speed(angle):
    reference = channel([(1, 0.3), (1, 0.7), (2.5, 0.5)])
    case = channel([(2.4, 0.5), (1.1, 0.7), (1, 0.3)])
    turn = Rotation.from_rotvec([0, 0, angle]).as_matrix()[:2, :2]
    expected = features(reference, case)
    found = features(reference, case.transformed(turn, np.array([5.0, -2.0]), 0.01, 3.0))
    scales = ["scale.length", "scale.speed"]
    assert found[scales].tolist() == pytest.approx([100, 1 / 3], rel=0.01)
    pd.testing.assert_series_equal(found.drop(scales), expected.drop(scales), atol=1e-6)
    heights = [(expected[f"surface{i}.T"] - 300) / 10 for i in (2, 3, 4)]
    known = [(features(reference, reference)[f"surface{i}.T"] - 300) / 10 for i in (2, 3, 4)]
    assert heights == pytest.approx(known)


def test_a_nose_with_no_named_boundary_has_the_same_features_in_any_pose():
    flow = flowtell.read(DEMO / "nosepat/cases/p5_healthy.flow")
    turned = flow.transformed(Rotation.from_rotvec([1, 2, 3]).as_matrix(), np.ones(3))
    expected = features(flow, flow)
    assert expected.filter(like="limb0").notna().all()
    pd.testing.assert_series_equal(features(flow, turned), expected, rtol=1e-5, atol=1e-8)


def test_a_tee_has_a_trunk_and_a_branch_to_each_outlet():
    mesh = blocks(lambda x, y: (y < 1) | (abs(x - 3.5) < 0.5), (8, 4), 8)
    flow = poiseuille(mesh, {"inlet": (0, 0), "outlet1": (0, 8), "outlet2": (1, 4)})
    limbs, (x, y) = Limbs.of(flow), mesh.centers.T
    for limb, cells in enumerate([x < 3, x > 5.5, y > 2.5]):
        assert (limbs.limb[cells] == limb).all()
        assert np.corrcoef(limbs.share[cells], (y if limb == 2 else x)[cells])[0, 1] > 0.85
    assert limbs.share.min() >= 0
    assert limbs.share.max() <= 1


def test_a_case_that_lacks_a_body_has_the_same_columns():
    reference = channel([(1, 0.5), (3, 0.5)])
    row, whole = features(reference, channel([(3, 0.5)])), features(reference, reference)
    assert list(row.index) == list(whole.index)
    assert row[["surface2.drag", "surface3.drag"]].isna().sum() == 1


def test_a_lone_airfoil_has_stations_from_its_trailing_edge_round_its_nose():
    flow = flowtell.read(DEMO / "airnaca/cases/0012.flow")
    pressures = features(flow, flow).filter(regex=r"body0_at\d+\.p$").to_numpy()
    assert len(pressures) == 56
    # At 10 degrees, suction peaks just above the leading edge, and the flow stagnates below it.
    assert 24 <= pressures.argmin() < 28 <= pressures.argmax() <= 32


def test_a_closed_flow_is_refused():
    flow = channel()
    closed = replace(flow, named_boundaries={"box": NamedFaces(flow.mesh.boundary, "wall")})
    with pytest.raises(flowtell.InputError, match="stations need an inlet and an outlet"):
        features(closed, closed)
