from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from flowtell.io.openfoam.arrays import FoamFile
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from flowtell.simulation.airfoil.presets import PRESETS, Resolution
from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.airfoil.shapes import REFERENCE, Airfoil
from flowtell.simulation.airfoil.solver import refinements, solve

pytestmark = [
    pytest.mark.openfoam,
    pytest.mark.skipif(not openfoam.available(), reason="needs OpenFOAM"),
]
BUNDLED = Path(__file__).parents[3] / "data/01_raw/airnaca/cases/0012.flow"


def test_naca_0012_has_nasas_lift(tmp_path):
    flow = solve(REFERENCE, Freestream(nu=5e-6), "coarse", tmp_path)
    assert flow.info["converged"]
    assert flow.info["cl"] == pytest.approx(1.0909, rel=0.03)
    assert flow.info["cd"] == pytest.approx(0.01231, rel=0.2)

    from_disk = read(tmp_path / "coarse")
    np.testing.assert_allclose(from_disk.volumes, flow.volumes, rtol=1e-6)
    np.testing.assert_array_equal(from_disk.fields["U"], flow.fields["U"])


def test_the_bundled_reference_is_reproduced(tmp_path):
    flow, bundled = solve(REFERENCE, Freestream(), "coarse", tmp_path), read(BUNDLED)
    np.testing.assert_allclose(flow.mesh.points, bundled.mesh.points, atol=1e-6)
    np.testing.assert_allclose(flow.fields["U"], bundled.fields["U"], atol=0.1)


def test_an_unsettled_flow_is_averaged_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "coarse", replace(PRESETS["coarse"], max_iterations=40))
    flow = solve(Airfoil(0, 0, 5), Freestream(), "coarse", tmp_path)
    assert (flow.info["converged"], flow.info["iterations"]) == (False, 40)
    mean = FoamFile(tmp_path / "coarse/40/pMean").internal_field(flow.mesh.n_cells)
    np.testing.assert_array_equal(flow.fields["p"], mean)


def test_a_finer_preset_carries_on_from_the_coarser(tmp_path, monkeypatch):
    finer = replace(PRESETS["coarse"], resolution=Resolution(140, 50, 1e-3), max_iterations=20)
    monkeypatch.setitem(PRESETS, "medium", finer)
    flows = refinements(Airfoil(2, 4, 30), Freestream(), tmp_path)
    (_, coarse), (_, medium) = next(flows), next(flows)
    assert medium.mesh.n_cells == 7000
    assert medium.info["cl"] == pytest.approx(coarse.info["cl"], rel=0.1)
