import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pyvista
from matplotlib.image import imread

import flowtell
from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.fields import FieldKind
from flowtell.flow.flow import Flow
from flowtell.flow.imbalance import likely_causes
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Diffusivity, Physics, RotatingFrame
from flowtell.io.export import write_vtu
from flowtell.io.sample import save_sample
from tests import meshes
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


def test_a_readers_crash_is_a_message(monkeypatch):
    monkeypatch.setattr("flowtell.commands.inspect.read", lambda *_, **__: os.kill(os.getpid(), 9))
    assert "0012.flow: its process died" in refuse("inspect", airfoil())


def test_fields_boundaries_physics_and_time_are_told():
    flow = meshes.smooth_flow(meshes.triangles())
    flow = replace(
        flow,
        fields=flow.fields
        | {"T": flow.fields["p"], "dye": 0 * flow.volumes, "wallDistance": flow.centers[:, 0]},
        kinds={"T": FieldKind((0, 0, 0, 1)), "wallDistance": FieldKind(role="geometry")},
        physics=Physics(frames=(RotatingFrame((0, 0, 5)),), diffusivities={"T": Diffusivity(1.0)}),
        named_boundaries={"casing": NamedFaces(flow.mesh.boundary, "wall")},
        info={"time": 2.5, "time_kind": "snapshot"},
    )
    save_sample(flow, "pump.flow")
    printed = succeed("inspect", "pump.flow", "--out", "out")
    for fact in (
        "(0, 0, 5) rad/s",
        "casing +wall",
        "One snapshot",
        "T +scalar.* K",
        "mesh.*: wallD",
    ):
        assert re.search(fact.replace("(", r"\(").replace(")", r"\)"), printed)
    assert {"rotation", "T_diffusion"} <= set(pyvista.read("out/inspection.vtu").cell_data)


def test_a_surface_is_drawn_and_exported():
    wall = pyvista.Sphere().compute_cell_sizes()
    mesh = Mesh.from_polygons(
        wall.points, np.arange(wall.n_cells + 1) * 3, wall.regular_faces.ravel()
    )
    fields = {"p": mesh.centers[:, 0] ** 2, "nut": np.zeros(wall.n_cells)}
    save_sample(Flow(mesh, fields, None, "laminar", physics=Physics(extent="surface")), "wall.flow")
    assert "no terms" in succeed("inspect", "wall.flow", "--out", "out")
    np.testing.assert_allclose(mesh.volumes, wall["Area"], rtol=1e-5)
    assert pyvista.read("out/inspection.vtu").area == pytest.approx(wall.area)
