"""The generators of docs/examples.md: their designs, and a case or two of each."""

import importlib
import runpy
import sys
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.io.openfoam.arrays import FoamFile
from flowtell.simulation import openfoam
from tests.projects import ROOT

pytestmark = [
    pytest.mark.openfoam,
    pytest.mark.skipif(not openfoam.available(), reason="OpenFOAM is not installed"),
]


@pytest.fixture(autouse=True)
def _as_from_the_project_s_folder(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT / "examples")


@pytest.fixture
def generate(monkeypatch, tmp_path):
    def generate(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path), *arguments])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return pd.read_csv(tmp_path / "labels.csv", index_col="case")

    return generate


def designs(name, count):
    return list(islice(importlib.import_module(name).draw(np.random.default_rng(0)), count))


@pytest.mark.parametrize(
    ("name", "labels", "patches"),
    [
        ("vessels", ["lesion", "severity"], ["inlet", "outlet1", "outlet2", "wall"]),
        ("rods", ["fouled", "deformed"], ["inlet", "outlet", "walls", "rod1", "rod6"]),
        ("naca", ["camber", "position", "thickness"], ["airfoil", "farField"]),
        ("dents", ["side", "position"], ["airfoil", "farField"]),
        ("sixth", ["roof", "rise"], ["inlet", "outlet", "sky", "ground", "house"]),
    ],
)
def test_a_case_converges_on_a_sound_mesh(generate, tmp_path, capsys, name, labels, patches):
    table, case = generate(name, "1"), tmp_path / "runs/run001"
    assert (list(table.index), list(table)) == (["run001"], labels)
    assert capsys.readouterr().out == "run001 of 1: converged\n"
    (time,) = case.glob("[0-9]*")
    assert b"binary" in (time / "U").read_bytes()
    report = openfoam.run("checkMesh", case)
    assert "Mesh OK" in report
    assert set(patches) <= set(report.split())


def test_fouling_shows_in_the_temperature_alone_and_slip_in_the_flow(tmp_path):
    rods, batch = map(importlib.import_module, ["rods", "batch"])
    (bank,) = designs("rods", 1)
    solved = {}
    for name, deposit, deformed in [
        ("sound", 0, "none"),
        ("fouled", 0.2, "none"),
        ("slip", 0, "rod3"),
    ]:
        bank.deposits, bank.deformed = np.array([0, deposit, 0, 0, 0, 0]), deformed
        case = tmp_path / "runs" / name
        case.parent.mkdir(exist_ok=True)
        batch.solve(case, bank, lambda case, bank: rods.write(case, bank, shared=True))
        (time,) = case.glob("[0-9]*")
        solved[name] = [FoamFile(time / field).internal_field(5208) for field in "UT"]
    centers = rods.mesh_of(bank, shared=True).centers @ [1, 1j]

    def rod_at(change):
        return rods.RODS[abs(rods.CENTERS - centers[change.argmax()]).argmin()]

    (velocity, temperature) = solved["sound"]
    np.testing.assert_array_equal(solved["fouled"][0], velocity)
    assert rod_at(temperature - solved["fouled"][1]) == "rod2"
    assert rod_at(np.linalg.norm(solved["slip"][0] - velocity, axis=1)) == "rod3"
    assert len({path.read_bytes() for path in tmp_path.glob("runs/*/*/polyMesh/points")}) == 1


def test_a_study_resumes_after_a_failure_and_is_never_mixed_with_another(
    generate, tmp_path, monkeypatch
):
    solver, asked = openfoam.run, []

    def run(program, case):
        asked.append(case.name)
        if len(asked) == 1:
            raise InputError("it diverged")
        return solver(program, case)

    monkeypatch.setattr(importlib.import_module("batch"), "run", run)
    with pytest.raises(SystemExit, match="1 failed"):
        generate("rods", "2", "--shared-mesh")
    assert list(pd.read_csv(tmp_path / "labels.csv")["case"]) == ["run002"]
    assert list(generate("rods", "2", "--shared-mesh").index) == ["run001", "run002"]
    assert asked == ["run001", "run002", "run001"]
    assert not (tmp_path / "unfinished").exists()
    for other in [("rods", "2"), ("rods", "2", "--shared-mesh", "--seed", "1"), ("vessels", "2")]:
        with pytest.raises(SystemExit, match="Name an empty folder"):
            generate(*other)


def test_a_lesion_changes_the_diameter_by_its_severity():
    vessels = importlib.import_module("vessels")
    drawn, opposite = designs("vessels", 60), np.array([[0.0, 1], [0, -1]])
    assert Counter(vessel.lesion for vessel in drawn) == dict.fromkeys(vessels.SIGNS, 20)
    for vessel in drawn:
        sign, severity, diameters = vessels.SIGNS[vessel.lesion], vessel.severity, []
        for vessel.severity in (severity, 0):
            points = vessels.limb_points(vessel, vessel.lesion_limb, opposite)
            diameters.append(np.linalg.norm(points[:, 0] - points[:, 1], axis=1))
        change = diameters[0] / diameters[1] - 1
        assert change[abs(change).argmax()] == pytest.approx(sign * severity, rel=0.04)
        assert change[-1] == pytest.approx(0, abs=1e-12)


def test_each_dent_is_where_its_labels_say_on_an_airfoil_of_its_own():
    airfoils, x = [flight.airfoil for flight in designs("dents", 500)], np.linspace(0, 1, 1001)
    assert len({airfoil.code for airfoil in airfoils}) == 500
    for airfoil in airfoils:
        upper, lower = airfoil.surfaces(x)
        change = abs(np.subtract((upper, lower), super(type(airfoil), airfoil).surfaces(x)))
        side, at = np.unravel_index(change.argmax(), change.shape)
        assert ("upper", "lower")[side] == airfoil.dent.side
        assert x[at] == pytest.approx(airfoil.dent.position, abs=1e-3)
        assert 0.003 <= change.max() <= 0.02
        assert (upper > lower)[1:-1].all()
