import numpy as np
import pandas as pd
import pytest

from flowtell import InputError
from flowtell.io.tables.files import write_csv
from flowtell.sensors.settings import Sensor
from flowtell.sensors.tables import read_readings, read_sensors, sensors_table
from tests.projects import ROOT
from tests.test_docs import blocks

SENSORS = (
    Sensor(name="p1", quantity="p", point=(0.5, -0.25), noise=1.5, unit="Pa"),
    Sensor(name="T wake", quantity="T", point=(2, 0), noise=0.3, unit="K"),
)
HEADER = "sensor,quantity,x,y,noise"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return save


def readings(source, conditions=(), **options):
    return read_readings(source, SENSORS, conditions, ["lift"], **options)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER},unit\np1,p,0.5,-0.25,1.5,Pa\nT wake,T,2,0,0.3,K\n",
        "Rig 2\n\nSensor;Quantity;X [m];Y [m];Noise;Unit;notes\n"
        "p1;p;0,5;-0,25;1,5;Pa;new\n;;;;;;\nT wake;T;2;0;0,3;K;\n",
    ],
)
def test_sensors_as_people_save_them(saved, text):
    assert read_sensors(saved(text)) == SENSORS


def test_a_written_table_of_sensors_reads_back(tmp_path):
    odd = Sensor(name="=a,b", quantity="U_x", point=(1, 2, 3), noise=0, gain=0.02, mount="stream")
    write_csv(sensors_table([*SENSORS, odd]), tmp_path / "sensors.csv")
    assert read_sensors(tmp_path / "sensors.csv") == (*SENSORS, odd)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sensor,quantity,x,y\na,p,0,0", "no column 'noise'"),
        (f"{HEADER}\na,p,0,0,\n", "line 2 has '' under 'noise'"),
        (f"{HEADER}\na,p,0,0,-1\n", "greater than or equal to 0"),
        (f"{HEADER}\na,p,0,0,1\nA,p,1,0,1", "several sensors are named"),
        (f"{HEADER},ofset\na,p,0,0,1,2", "may be meant for 'offset'"),
        (f"{HEADER},gain\na,p,0,0,1,2%", "2% is 0.02"),
        ("sensor,quantity,x [mm],y [mm],noise\na,p,0,0,1", "'x' is in mm"),
        (f"{HEADER} (%)\na,p,0,0,1", "not per cent"),
        (f"{HEADER}\n", "0 sensors"),
    ],
)
def test_a_bad_table_of_sensors_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=f"(?s)table.csv.*{cause}"):
        read_sensors(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "case,p1,T wake\na,1200.5,301\nb,,302.5\n",
        "T_WAKE (K),time,Case,P1 [N/m²]\n301,12:00,a,1200.5\n302.5,12:01,b,#DIV/0!\n",
        "Logger 7\n\ncase;p1;T wake\n;Pa;K\na;1.200,5;301\nb;OPEN;302,5\n",
        "case\tp1\tT wake\n# warm\na\t1.2005E+03\t301\nb\tinf\t302.5\n",
    ],
)
def test_readings_as_people_save_them(saved, text):
    found = readings(saved(text))
    np.testing.assert_array_equal(found.values, [[1200.5, 301], [np.nan, 302.5]])
    assert list(found.labels.index) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,p1,T wkae\na,1,2", "no column for 'T wake', and the model has no sensor 'T wkae'"),
        ("case,p1 [kPa],T wake\na,1,2", "p1 is given in kPa, and the model's p is in Pa"),
        ("case,p1,T wake\n,Pa,°C\na,1,2", "T wake is given in °C"),
        ("case,p1,T wake\na,1,2\nb,1O,2", "line 3 has '1O' under 'p1'"),
        ("case,p1,p1 [Pa],T wake\na,1,2,3", "several columns are named 'p1'"),
        ("case,p1,T wake\n", "no readings"),
        ("case,a,b\nx,1,2", "no header names any of the model's sensors"),
    ],
)
def test_bad_readings_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        readings(saved(text))


def test_readings_in_memory_and_their_conditions():
    frame = pd.DataFrame({"T wake": [301, None], "p1": [1.0, 2.0]}, ["a", "b"])
    found = readings(frame, ["speed"], shared={"Speed": 3})
    np.testing.assert_array_equal(found.values, [[1, 301, 3], [2, np.nan, 3]])
    assert list(found.labels.index) == ["a", "b"]
    assert list(frame) == ["T wake", "p1"]
    np.testing.assert_array_equal(readings({"p1": 1}).values, [[1, np.nan]])
    assert readings({"p1": np.arange(3), "T wake": [1, 2, 3]}).values.shape == (3, 2)
    with pytest.raises(InputError, match="--condition speed=VALUE"):
        readings(frame, ["speed"])


def test_a_row_that_starts_with_a_dead_sensor_is_neither_a_remark_nor_units(saved):
    found = readings(saved("p1,T wake\nNaN,NaN\n#N/A,301\n# done\n"))
    np.testing.assert_array_equal(found.values, [[np.nan, np.nan], [np.nan, 301]])
    assert list(found.labels.index) == ["line 2", "line 3"]


def test_the_tutorial_s_readings_fit_its_sensors(saved):
    sensors, rows = blocks(ROOT / "docs/taps.md", "csv")
    sensors = read_sensors(saved(sensors))
    blanks = np.isnan(read_readings(saved(rows), sensors, [], []).values)
    assert blanks.sum(axis=1).tolist() == [0, 0, 3, 0, 0]
