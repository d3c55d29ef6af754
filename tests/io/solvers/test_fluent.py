import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, locate, source_files
from flowtell.io.readers import read_solution
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

FLOW, _ = meshes.shuffled(meshes.smooth_flow(meshes.hexahedra(3)))
FLAT = meshes.smooth_flow(meshes.quadrilaterals(3))


def declared(tmp_path, switches="", flow=FLOW, **settings):
    return read_solution(locate(writers.fluent(tmp_path / "a.cas.h5", flow, switches, **settings)))


def test_solid_zones_are_left_out(tmp_path):
    flow = read(writers.fluent(tmp_path / "a.cas.h5", FLOW, "(rp-les? . #t)", n_fluid=20))
    assert flow.turbulence == "les"
    np.testing.assert_allclose(flow.centers, FLOW.centers[:20])
    np.testing.assert_allclose(flow.volumes, FLOW.volumes[:20])
    np.testing.assert_allclose(flow.boundaries["Back"].centers[:, 0], 1.0)


def test_an_axis_and_a_porous_zone_are_declared(tmp_path):
    physics = declared(tmp_path, "(rp-axi? . #t)", FLAT, zone="(porous? . #t)").stated.physics
    assert (physics.axis.direction, physics.other_forces) == ((1, 0, 0), ("a porous zone",))


def test_a_rotating_zone(tmp_path):
    values = {"omega": -12.5, "aj": 2, "x-origin": 0.5}
    zone = "".join(f'(mrf-{key} (constant . {v}) (profile "" ""))\n' for key, v in values.items())
    solution = declared(tmp_path, zone=f"(mrf-motion? . #t)\n(mrf-relative-to-thread . -1){zone}")
    (frame,) = solution.stated.physics.frames
    assert (frame.omega, frame.origin) == ((0, -12.5, 0), (0.5, 0, 0))
    assert solution.arrays[frame.zone].load().all()
    by_function = (
        '(mrf-motion? . #t) (mrf-omega (profile "udf" "spin") (constant . 3)) (mrf-ak . 1)'
    )
    physics = declared(tmp_path, zone=by_function).stated.physics
    assert (physics.frames, physics.other_forces) == ((), ("the moving frame of air",))


@pytest.mark.parametrize(
    ("density", "is_given", "expected"),
    [
        ("(ideal-gas . #f) (boussinesq . 3)", "#f", (writers.RHO, None, 0.0)),
        ("(constant . 1.2)", "#t", (0.9, None, 0.0)),
        ("(boussinesq . 1.1) (constant . 1.2)", "#f", (1.1, "SV_T", 3e-3)),
    ],
)
def test_gravity(tmp_path, density, is_given, expected):
    settings = (
        f"(gravity? #t)\n(gravity/y -9.81)\n(use-operating-density? {is_given})\n"
        "(operating-density 0.9)\n(operating-temperature 290)\n"
        f"(materials ((air fluid (density {density}) (therm-exp-coeff (constant . 3e-03)))))"
    )
    gravity = declared(tmp_path, settings=settings, zone="(material . air)").stated.physics.gravity
    assert gravity.acceleration == (0, -9.81, 0)
    assert (gravity.omitted_density, gravity.temperature, gravity.expansion) == pytest.approx(
        expected
    )


def test_a_workbench_project(tmp_path):
    folder = tmp_path / "pipe_files/dp0/FFF/Fluent"
    folder.mkdir(parents=True)
    writers.fluent(folder / "FFF-1.cas.h5", FLOW)
    (folder / "FFF-1.dat.h5").rename(folder / "FFF-1-00200.dat.h5")
    shutil.copy(folder / "FFF-1.cas.h5", folder / "FFF-Setup-Output.cas.h5")
    for place in (folder, tmp_path / "pipe_files"):
        writers.assert_same(read(place), FLOW)
        assert [f.name for f in source_files(place)] == ["FFF-1-00200.dat.h5", "FFF-1.cas.h5"]
        assert len(find_cases(place)) == 1
    assert list(find_cases("*/dp0/FFF/Fluent/*.h5", tmp_path)) == ["pipe_files"]


def steps(folder, switch):
    for step in (1, 2, 3):
        flow = replace(FLOW, fields={name: step * v for name, v in FLOW.fields.items()})
        writers.fluent(folder / f"a-{step:04}.cas.h5", flow, switch)


@pytest.mark.parametrize("is_unsteady", [True, False])
def test_data_files_of_one_case_are_a_series_if_it_is_unsteady(tmp_path, is_unsteady):
    steps(tmp_path, "(rp-unsteady? . #t)" * is_unsteady)
    for case in sorted(tmp_path.glob("*.cas.h5")):
        case.replace(tmp_path / "a.cas.h5")
    series = read_solution(locate(tmp_path)).series
    assert (series and series.times) == ([1, 2, 3] if is_unsteady else None)
    np.testing.assert_allclose(read(tmp_path, time=2).fields["U"], 2 * FLOW.fields["U"])


def test_numbered_cases_are_steps_only_if_fluent_numbered_them(tmp_path):
    steps(tmp_path, "")
    with pytest.raises(InputError, match="steps in time or separate cases"):
        read(tmp_path)
    for step in (1, 2, 3):
        with h5py.File(tmp_path / f"a-{step:04}.dat.h5", "a") as file:
            file["results/residuals/phase-1/continuity/iterations"] = [0.0, step]
    np.testing.assert_allclose(read(tmp_path).fields["U"], 3 * FLOW.fields["U"])
