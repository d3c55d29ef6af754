"""`auto`'s features of flows that come with no landmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flowtell
from flowtell.execution import storage
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import FeatureSettings
from tests.morphing import ducts
from tests.morphing.ducts import random_pose, swelling, warped
from tests.projects import airfoil

SETTINGS = FeatureSettings(pose=True, own_length=True, free_stream=True, stations=True)
SETS = Experiment(regions=("patches", "wall_patches", "stations", "walls", "totals"))


def features_on(reference, settings=SETTINGS):
    prepared = prepare(reference, Frame.of(settings, {}))
    extractor = Extractor.fit(prepared, SETS, settings, 0)
    return lambda case: pd.Series(extractor(prepare(case, prepared.frame)))


def uneven(points):
    return points + 0.05 * np.sin(1.3 * points[:, ::-1] + points[:, :1])


PAIRS = {
    "step": lambda: (ducts.step(), ducts.step(rib=(3, 1))),
    "rods": lambda: (ducts.rods(), warped(ducts.rods(), uneven)),
    "house": lambda: (ducts.house(), ducts.house((0.5, 0.4))),
    "airfoil": lambda: (flowtell.read(airfoil("0012")), flowtell.read(airfoil("4415"))),
    "tee": lambda: (ducts.tee(3, 4), warped(ducts.tee(3, 4), uneven)),
    "car": lambda: (ducts.car(), warped(ducts.car(), swelling((2, 1.5, 0), 0.1))),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_features_depend_on_no_pose_size_or_speed_but_the_scales_are_known(pair):
    reference, case = PAIRS[pair]()
    features = features_on(reference)
    expected = features(case)
    assert expected.filter(like="patch").notna().all()
    scales = ["condition.own_length", "condition.free_stream"]
    sizes = expected.abs().groupby(lambda name: name.split(".")[1]).transform("max") + 1e-6
    for seed in range(2):
        units = np.random.default_rng(seed).uniform(0.1, 10, 2)
        found = features(case.transformed(*random_pose(case.dim, seed), *units))
        np.testing.assert_allclose(found[scales] * units, expected[scales])
        gaps = (found - expected).abs().drop(scales) / sizes
        # In 3D, rounding breaks the ties among a regular surface's samples.
        assert gaps.max() < (1e-6 if case.dim == 2 else 5e-3), gaps.nlargest(5)


def test_patches_have_the_shear_pressure_and_heat_flux_of_their_walls():
    def poiseuille(n):
        flow = ducts.through(ducts.blocks(lambda x, y: x > 0, (4, 1), n))
        x, y = flow.centers.T
        exact = {"U": np.column_stack([6 * y * (1 - y), 0 * y]), "p": -0.12 * x}
        return replace(flow, fields=flow.fields | exact)

    row = features_on(poiseuille(16), FeatureSettings(stations=True))(poiseuille(24))
    shear, pressure, flux, heat = (
        row.filter(regex=rf"^patch\d+\.{name}$").to_numpy()
        for name in ("wall_shear", "p", "T_flux", "T")
    )
    assert len(shear) > 20
    np.testing.assert_allclose(shear, 0.06, rtol=0.03)
    np.testing.assert_allclose(flux, 2 * (heat - 305), rtol=1e-6)
    np.testing.assert_allclose(abs(flux), 10)
    assert np.ptp(pressure) == pytest.approx(0.48, rel=0.05)


def test_a_case_that_cannot_be_morphed_keeps_its_stations():
    features = features_on(ducts.rods())
    row = features(ducts.rods([(1, 0.5), (1, 1.5)]))
    assert list(row.index) == list(features(ducts.rods()).index)
    assert row.filter(like="patch").isna().all()
    assert row.filter(like="limb").notna().all()


def test_without_stations_it_is_refused():
    settings, prepared = FeatureSettings(), prepare(ducts.rods())
    extractor = Extractor.fit(prepared, Experiment(regions="patches"), settings, 0)
    with pytest.raises(flowtell.InputError, match="has 1 body and the reference has 3"):
        extractor(prepare(ducts.rods([(1, 1)]), prepared.frame))


def test_a_stored_extractor_poses_and_morphs_as_before(tmp_path):
    prepared = prepare(ducts.rods(), Frame.of(SETTINGS, {}))
    extractor = Extractor.fit(prepared, SETS, SETTINGS, 0)
    storage.save(extractor, tmp_path / "extractor.npz")
    loaded = storage.load(tmp_path / "extractor.npz", Extractor)
    case = warped(ducts.rods(), uneven).transformed(*random_pose(2, 0))
    np.testing.assert_equal(*(each(prepare(case, each.frame)) for each in (loaded, extractor)))
