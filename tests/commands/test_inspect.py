import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pyvista
from matplotlib.image import imread

import flowtell
from flowtell.flow.imbalance import likely_causes
from flowtell.io.export import write_vtu
from tests.commands.studies import export, refuse, snapshot, succeed
from tests.io.writers import foam_case
from tests.projects import DEMO, airfoil


@pytest.fixture(scope="module")
def flow():
    return flowtell.read(airfoil())


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_a_case_is_described_drawn_and_exported(flow):
    case = foam_case(Path("[red]h0.5 é"), flow, "binary")
    before, printed = snapshot(case), succeed("inspect", case)
    for fact in (case.name, "OpenFOAM", "2D, 4,928 cells", "RANS, nu = 1.48e-05", "residual: 0.0"):
        assert fact in printed
    assert "Check" not in printed
    out = "inspection" / case
    assert all(imread(out / name).std() > 0.1 for name in ("flow.png", "clusters.png"))
    grid, terms = pyvista.read(out / "inspection.vtu"), flowtell.equation_terms(flow)
    np.testing.assert_allclose(grid["advection"][:, 1], terms["advection_y"], atol=1e-3, rtol=1e-4)
    assert len(np.unique(grid["cluster"])) > 2
    assert grid["patch"].max() > 10
    assert snapshot(case) == before


def test_a_3d_case_is_exported_too():
    assert "LES" in succeed("inspect", DEMO / "nosepat/cases/p1_healthy.flow", "--out", "nose")
    assert "sgs_stress" in pyvista.read("nose/inspection.vtu").cell_data


def test_reading_options_reach_the_reader(flow):
    arrays = {"ux": flow.fields["U"][:, 0], "uy": flow.fields["U"][:, 1], "nut": flow.fields["nut"]}
    write_vtu(flow.mesh, arrays | {"[b]Pa": 1000 * flow.fields["p"]}, "runs/a/water.vtu")
    options = ("runs/a/water.vtu", "--fields", "U=ux,uy", "--fields", "p=[b]Pa")
    assert "--nu" in succeed("inspect", *options)
    printed = succeed("inspect", *options, "--nu", flow.nu, "--rho", 1000, "--turbulence", "RANS")
    assert "[b]Pa (cell data), divided by the density 1000" in printed
    assert "Check" not in printed
    assert Path("inspection/a-water/flow.png").exists()


@pytest.mark.parametrize("factor", [1000, 1.225, 1 / 1.225, 1e-5])
def test_a_wrong_pressure_unit_shows(flow, factor):
    (hint,) = likely_causes(replace(flow, fields=flow.fields | {"p": factor * flow.fields["p"]}))
    assert float(re.search(r"pressure divided by (\S+)", hint)[1]) == pytest.approx(
        factor, rel=0.05
    )


def test_a_wrong_viscosity_shows(flow):
    (hint,) = likely_causes(replace(flow, nu=1000 * flow.nu))
    assert float(re.search(r"With nu = (\S+)", hint)[1]) < 10 * flow.nu
    assert "may not show" in likely_causes(flow)[0]


def test_nothing_is_written_into_a_run(tmp_path, monkeypatch):
    nu = export("0012", tmp_path / "run/flow.vtu")
    (tmp_path / "run/case.foam").touch()
    before = snapshot(tmp_path / "run")
    for case in ("run", "run/case.foam"):
        assert "outside" in refuse("inspect", case, "--out", "run/pictures")
    monkeypatch.chdir("run")
    succeed("inspect", "flow.vtu", "--nu", nu)
    assert snapshot(tmp_path / "run") == before
    assert list(tmp_path.glob("inspection-*/clusters.png"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("absent",), "does not exist"),
        ((airfoil(), "--nu", -1), "nu"),
        ((airfoil(), "--fields", "U"), "NAME=ARRAY"),
        ((airfoil(), "--out", airfoil("2415")), "is a file"),
    ],
)
def test_refusals(options, cause):
    assert cause in refuse("inspect", *options)
    assert not list(Path().iterdir())
