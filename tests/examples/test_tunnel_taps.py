import runpy

import numpy as np
import pytest

from flowtell.sensors.tables import read_readings, read_sensors
from tests.projects import ROOT

MADE_UP = """# A comment on zones
variables="x/c","cp"
zone, t="Re=6 million, alpha=.02, free transition"
.3 0.1
0. 1.0
.3 -0.5
zone, t="Re=3 million, alpha=9.99, fixed transition"
.3 0.2
0. -2.0
.3 -1.0
"""


def test_zones_become_readings_at_mach_0(tmp_path):
    (tmp_path / "cp.dat").write_text(MADE_UP)
    runpy.run_path(str(ROOT / "examples/tunnel_taps.py"))["convert"](tmp_path / "cp.dat", tmp_path)
    sensors = read_sensors(tmp_path / "sensors.csv")
    assert [s.point[1] for s in sensors] == pytest.approx([-0.06, 0, 0.06], abs=1e-4)
    found = read_readings(tmp_path / "readings.csv", sensors, [], ["incidence"])
    assert found.labels["incidence"].to_dict() == {
        "Re6e6_0deg_free": "0.02",
        "Re3e6_10deg_fixed": "9.99",
    }
    beta = np.sqrt(0.91)
    at_mach = found.values / (beta + 0.09 / (1 + beta) * found.values / 2)
    assert np.allclose(at_mach, [[0.1, 1, -0.5], [0.2, -2, -1]], atol=1e-5)
