"""A study of sensors from `flowtell new` to its answers, with three given and two placed."""

import subprocess
import sys

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import flowtell
from flowtell.sensors.tables import read_sensors
from tests.commands.studies import refuse, succeed
from tests.projects import DEMO, airfoil, airfoil_labels, reported, run, stamps

GIVEN = """Sensor;Quantity;x;y;noise
<b>top;cp;0,3;0,06;0,01
skin;wall_shear;0,5;-0,053;0,02
wake;speed;1,2;0,05;0,1
"""
NAMES = ["<b>top", "skin", "wake", "cp_1", "cp_2"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("sensors")
    (home / "given.csv").write_text(GIVEN)
    (home / "runs").mkdir()
    labels = airfoil_labels(24)[["camber", "thickness"]]
    labels.to_csv(home / "labels.csv")
    for name in labels.index:
        (home / "runs" / f"{name}.flow").symlink_to(DEMO / "airnaca/cases" / f"{name}.flow")
    printed = succeed(
        *("new", home / "taps", "--cases", home / "runs/*", "--labels", home / "labels.csv"),
        *("--reference", "0012", "--sensors", home / "given.csv", "--place-sensors", 2),
        *("--sensor-spacing", 0.1, "--sensor-keep-out", "0.9,-1,2,1"),
    )
    assert "1 of speed in m/s in the stream: wake" in printed
    run(home / "taps", {"studies": {"taps": {"experiments": ["sensors"]}}})
    return home / "taps"


@pytest.fixture(scope="module")
def model(project):
    return project / "data/06_models/taps/sensors"


@pytest.fixture(scope="module")
def readings(model):
    """What the sensors read on five airfoils that the study lacks, with their labels."""
    loaded, labels = flowtell.load_model(model), airfoil_labels(29)[24:]
    cases = loaded.new_cases(list(map(airfoil, labels.index)), [], None, loaded.recipe.read)
    values = [list(loaded.measure(case)[0].values()) for case in cases.values()]
    return pd.DataFrame(values, labels.index, NAMES).join(labels[["camber", "thickness"]])


def test_the_run_leaves_a_table_a_picture_and_curves(project):
    folder = project / "data/08_reporting/taps"
    sensors = read_sensors(folder / "sensors.csv")
    assert [sensor.name for sensor in sensors] == NAMES
    assert all(sensor.point[0] < 0.9 for sensor in sensors[3:])
    assert (folder / "sensors.png").read_bytes().startswith(b"\x89PNG")
    errors = reported(project, "sensor_scores.csv", "taps").set_index(["varied", "value"])
    assert errors["thickness.mae"]["noise"].is_monotonic_increasing
    assert errors["thickness.mae"]["count", 2] < errors["thickness.mae"]["count", 0]
    page = (folder / "report.html").read_text()
    assert "Would more sensors help?" in page
    assert "&lt;b&gt;top" in page
    assert "<b>top" not in page


def test_every_way_in_gives_the_same_answers(model, readings, tmp_path):
    readings.to_csv(table := tmp_path / "readings.csv", sep=";", decimal=",")
    printed = succeed("predict", model.parent, "--readings", table, "--out", tmp_path / "out.csv")
    assert "No real measurement has calibrated this model" in printed
    written = pd.read_csv(tmp_path / "out.csv")["thickness.value"]
    assert np.abs(written - readings["thickness"].to_numpy(float)).max() < 1
    loaded = flowtell.load_model(model)
    for answers in (
        loaded.predict(readings=table),
        loaded.predict(readings),
        loaded.predict([airfoil(name) for name in readings.index]),
        mlflow.pyfunc.load_model(str(model)).predict(readings[NAMES]),
    ):
        assert np.allclose(answers["thickness.value"], written)


def test_readings_import_nothing_that_reads_a_mesh_or_compiles(model, readings, tmp_path):
    readings.to_csv(tmp_path / "readings.csv")
    script = (
        "import sys, flowtell.cli; flowtell.cli.main(standalone_mode=False); "
        "print({'numba', 'scipy', 'sklearn', 'vtkmodules', 'kedro'} & set(sys.modules))"
    )
    arguments = ("predict", model, "--readings", tmp_path / "readings.csv")
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert printed.endswith("set()\n")


def test_calibrating_makes_a_model_that_says_so(model, readings, tmp_path):
    readings.to_csv(table := tmp_path / "real.csv")
    succeed("calibrate", model, "--readings", table, "--out", tmp_path / "rig")
    assert "on 5 real measurements" in succeed("predict", tmp_path / "rig", "--readings", table)
    assert "not empty" in refuse("calibrate", model, "--readings", table, "--out", model)


def test_slips_on_the_command_line_are_refused(model, readings, tmp_path):
    readings.to_csv(table := tmp_path / "readings.csv")
    assert "takes no CASE" in refuse("predict", model, airfoil(), "--readings", table)
    assert "--readings" in refuse("predict", model)
    assert "give --readings" in refuse("predict", model, table)
    assert "would be written into" in refuse("predict", model, "--readings", table, "--out", table)
    assert "has none" in refuse("predict", model, airfoil(), "--report", tmp_path / "why.html")
    options = ("--cases", "x", "--labels", table, "--sensor-spacing", 1)
    assert "--place-sensors" in refuse("new", tmp_path / "other", *options)


def test_an_edited_table_of_sensors_is_noticed(project):
    """The last of these tests, since it changes the project."""
    settings = {"studies": {"taps": {"experiments": ["sensors"]}}}
    before = stamps(project, "03_primary/taps/sensor_averages/*.npz")
    (project.parent / "given.csv").write_text(GIVEN.replace("1,2;", "1,3;"))
    run(project, settings, pipeline_names=["sensing"])
    assert before.keys().isdisjoint(stamps(project, "03_primary/taps/sensor_averages/*.npz"))
