from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell import InputError
from flowtell.features.experiments import BUILT_IN, Experiment
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import Frame, prepare
from flowtell.features.sensors.method import Sensors
from flowtell.features.settings import FeatureSettings
from flowtell.sensors.settings import Placement, Sensor
from tests import meshes
from tests.projects import airfoil, airfoil_labels


def at(quantity, *point, **settings):
    return Sensor(name=f"{quantity}{point}", quantity=quantity, point=point, noise=0.1, **settings)


def reader(reference, sensors, **units):
    prepared = prepare(reference, Frame(length=units.get("length", 1.0)), **units)
    settings = FeatureSettings(sensors=sensors, morph=reference.dim == 2)
    extractor = Extractor.fit(prepared, BUILT_IN["sensors"], settings, 0)
    return lambda flow: np.array([*extractor(prepare(flow, prepared.frame, **units)).values()])


@pytest.mark.parametrize("build", [meshes.triangles, meshes.tetrahedra])
def test_probes_read_a_linear_field_in_the_file_s_units_whatever_the_study_s(build):
    flow = meshes.smooth_flow(mesh := build())
    slopes = np.arange(1.0, 1 + mesh.dim**2).reshape(mesh.dim, -1)
    fields = {"U": 1 + mesh.centers @ slopes, "T": 300 + 10 * mesh.centers[:, -1]}
    flow = replace(flow, fields=flow.fields | fields)
    point = np.array([0.43, 0.51, 0.58])[: mesh.dim]
    sensors = [at(name, *point, mount="stream") for name in ("U_x", "u_Y", "speed", "T")]
    velocity = 1 + point @ slopes
    expected = [*velocity[:2], np.linalg.norm(velocity), 300 + 10 * point[-1]]
    assert reader(flow, sensors, length=0.5, speed=4.0)(flow) == pytest.approx(expected, abs=1e-3)


def test_taps_follow_their_wall_and_a_probe_stays_put():
    reference = flowtell.read(airfoil())
    case = flowtell.read(
        airfoil(airfoil_labels(120).sort_values(["camber", "thickness"]).index[-1])
    )
    sensors = [at("cp", 0.3, 0.06), at("cp", 0.3, -0.06), at("U_x", 1.5, 0.6), at("U_x", 0.3, 0.08)]
    values = reader(reference, sensors)(case)
    wall, stream = (
        next(part for part in case.boundaries.values() if part.kind == kind)
        for kind in ("wall", "far field")
    )
    cp = 2 * wall.fields["p"] / np.linalg.norm(stream.fields["U"], axis=1).mean() ** 2
    for value, side in zip(values, (1, -1), strict=False):
        own = side * (wall.centers[:, 1] - 0.04) > 0
        near = cp[own & (np.abs(wall.centers[:, 0] - 0.3) < 0.05)]
        assert near.min() < value < near.max()
    cell = np.linalg.norm(case.centers - [1.5, 0.6], axis=1).argmin()
    assert values[2] == pytest.approx(case.fields["U"][cell, 0], rel=0.03)
    assert np.isnan(values[3])  # The thicker airfoil covers it.


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [
        (at("U_x", 0.3, 0), "not in the fluid"),
        (at("cp", 3e4, 0), "not in the fluid"),
        (at("wall_shear", 3, 3), "need a wall"),
        (at("T", 3, 3), "No sensor can read 'T'"),
        (at("p", 0.3, 0.06, unit="Pa"), "--rho"),
    ],
)
def test_a_sensor_that_the_reference_cannot_have_is_refused(sensor, cause):
    with pytest.raises(InputError, match=cause):
        reader(flowtell.read(airfoil()), [sensor])


def test_a_body_may_cover_part_of_a_grid_but_not_most_of_it():
    flow, x = flowtell.read(airfoil()), np.linspace(0.2, 0.6, 11)
    grid = [at("U_x", a, b) for a in x for b in np.linspace(-0.5, 0.5, 11)]
    assert np.isnan(reader(flow, grid)(flow)).reshape(11, 11).sum(axis=0).tolist()[4:7] == [
        0,
        11,
        0,
    ]
    with pytest.raises(InputError, match="not in the fluid"):
        reader(flow, [at("U_x", a, b) for a in x for b in np.linspace(-0.03, 0.03, 11)])


def test_candidates_lie_where_they_are_allowed():
    placement = Placement(
        count=2,
        quantities={"cp": 0.01, "U_x": 0.1},
        boundaries=["WA*"],
        boxes=[{"low": (1.2, -0.2), "high": (1.6, 0.2)}],
        keep_out=[{"low": (0.9, -1), "high": (1.3, 1)}],
    )
    reference = prepare(flowtell.read(airfoil()))
    sensors = Sensors.fit(reference, FeatureSettings(placement=placement)).sensors
    kinds = {(s.quantity, s.mount, s.point[0] < 0.9, 1.3 < s.point[0] < 1.6) for s in sensors}
    in_box = {(quantity, "stream", False, True) for quantity in ("cp", "U_x")}
    assert kinds == {("cp", "wall", True, False), *in_box}
    with pytest.raises(InputError, match="no boundary 'flap'"):
        Sensors.fit(reference, FeatureSettings(placement=Placement(count=2, boundaries=["flap"])))


def test_no_other_model_takes_readings_since_it_would_ignore_their_noise():
    with pytest.raises(ValueError, match="go together"):
        Experiment(regions="sensors", quantities="reading", model="linear")
