import shutil

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import source_files
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from tests import meshes
from tests.io import writers
from tests.io.openfoam.cases import FLOW, ONES, PASCAL, needs_openfoam, settle
from tests.io.writers import assert_same, foam_case, foam_field, foam_file


def test_what_the_case_says_of_itself(case):
    (case / "log.simpleFoam").write_text("SIMPLE solution converged in 100 iterations\nEnd\n")
    assert read(case).info == {
        "format": "OpenFOAM",
        "solver": "OpenFOAM simpleFoam",
        "turbulence_model": "kOmegaSST",
        "converged": True,
        "time": 100.0,
        "time_kind": "steady",
        "fields": {name: f"{name} (cell data)" for name in FLOW.fields},
    }
    (case / "log.simpleFoam").write_text("\nSIMPLE: convergence criteria\nTime = 100\nEnd\n")
    assert read(case).info["converged"] is False


@pytest.mark.parametrize(
    "text",
    [
        "nu nu [0 2 -1 0 0 0 0] 2e-5; // nu 1;",
        "/* nu 1; */ viscosityModel constant;\nnu [m^2/s] 2e-5;",
        "air 2e-5; x #eval{ 1/2 }; nu $air;",
        '#inputMode merge\n#include "<case>/0/constants"\nnu ${air};',
    ],
)
def test_viscosity_in_each_spelling(case, text):
    (case / "constant/transportProperties").unlink()
    settle(case, "0/constants", "air 2e-5;")
    settle(case, "constant/physicalProperties", text)
    assert read(case).nu == 2e-5
    assert read(case, nu=3.0).nu == 3.0
    assert (case / "0/constants" in source_files(case)) == ("#include" in text)


@pytest.mark.parametrize("text", ["", "nu #eval{ 1/200 };", 'nu #calc "1/200";', "nu $unknown;"])
def test_a_viscosity_that_is_not_stated_is_asked_for(case, text):
    settle(case, "constant/transportProperties", text)
    with pytest.raises(InputError, match="give nu="):
        read(case)


def test_les_is_read_from_its_means(case):
    (case / "constant/turbulenceProperties").unlink()
    settle(case, "constant/momentumTransport", "simulationType LES; LES { model WALE; }")
    for name, values in FLOW.fields.items():
        foam_field(case / f"100/{name}Mean", 2.0 * values)
    flow = read(case)
    assert (flow.turbulence, flow.info["turbulence_model"]) == ("les", "WALE")
    for name, values in FLOW.fields.items():
        np.testing.assert_allclose(flow.fields[name], 2.0 * values)


def test_a_laminar_case_has_no_eddy_viscosity_whatever_files_it_has(case):
    settle(case, "constant/turbulenceProperties", "simulationType laminar;")
    flow = read(case)
    assert flow.turbulence == "laminar"
    assert not flow.fields["nut"].any()


def test_dimensions_decide_whether_pressure_is_divided(case):
    assert_same(read(case, rho=1000.0), FLOW)
    foam_field(case / "100/p", 1000.0 * FLOW.fields["p"], dimensions=PASCAL)
    with pytest.raises(InputError, match="give rho="):
        read(case)
    assert_same(read(case, rho=1000.0), FLOW)


def test_a_gas_gets_its_density_from_its_state(case):
    (case / "constant/transportProperties").unlink()
    gas = "mixture { specie { molWeight 28.96; } transport { mu 1.8e-5; } }"
    state = "thermoType { equationOfState perfectGas; }"
    settle(case, "constant/thermophysicalProperties", state + gas)
    foam_field(case / "100/T", 288.15 * ONES)
    foam_field(case / "100/p", 101325.0 + FLOW.fields["p"], dimensions=PASCAL)
    assert read(case).nu == pytest.approx(1.8e-5 / 1.225, rel=1e-3)
    foam_field(case / "100/p", np.linspace(5e4, 2e5, 16), dimensions=PASCAL)
    np.testing.assert_allclose(
        read(case).fields["rho"], 1.225 * np.linspace(5e4, 2e5, 16) / 101325, rtol=1e-3
    )


def test_times_are_numbers_and_can_be_chosen(case):
    shutil.copytree(case / "100", case / "20.5")
    foam_field(case / "20.5/p", ONES)
    assert_same(read(case), FLOW)
    assert np.array_equal(read(case, time="20.5").fields["p"], ONES)
    with pytest.raises(InputError, match=r"no time 7\. .* 20\.5, 100"):
        read(case, time=7)


def test_a_mesh_rewritten_at_some_time_is_used(case):
    points = 2.0 * writers.slab(FLOW).mesh.points
    foam_file(case / "50/polyMesh/points", "vectorField", writers.foam_list(points, "ascii"))
    np.testing.assert_allclose(read(case).volumes, 4.0 * FLOW.volumes)


def test_initial_conditions_are_not_a_solution(case):
    (case / "100").rename(case / "0")
    with pytest.raises(InputError, match="only initial conditions"):
        read(case)
    assert_same(read(case, time=0), FLOW)
    foam_file(case / "0/U", "volVectorField", "internalField uniform (1 0 0); boundaryField {}")
    foam_file(case / "0/p", "volScalarField", "internalField uniform 0; boundaryField {}")
    with pytest.raises(InputError, match="uniform, so it holds only initial conditions"):
        read(case, time=0)


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("processor0", "processor0 is missing"),
        ("processor1", "processor1 is missing"),
        ("processor2", "processor2 is missing"),
        ("processor1/100", "processor1 lacks the time 100"),
    ],
)
def test_a_hole_in_a_decomposed_case(tmp_path, lost, cause):
    shutil.rmtree(foam_case(tmp_path, FLOW, processors=3) / lost)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_a_zone_that_is_switched_off_does_no_harm(case):
    settle(case, "constant/MRFProperties", "fan { active no; omega 10; }")
    assert_same(read(case), FLOW)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("constant/polyMesh/boundary", b"type wall", b"type overset", "mesh is overset"),
        ("constant/polyMesh/faces", b"(\n4(", b"(\n4(99", "points that it does not have"),
        ("constant/polyMesh/owner", b"(\n0", b"(\n9999", "cells that it does not have"),
        ("100/U", b"type slip;", b"type fixedValue; value uniform 1;", "do not fit side0"),
        ("100/p", b"\n0.", b"\nx.", "other than numbers"),
        ("100/p", b"16\n(", b"17\n(1", "17 values for a mesh of 16 cells"),
    ],
)
def test_files_that_do_not_fit(case, name, old, new, cause):
    (case / name).write_bytes((case / name).read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        read(case).boundaries["side0"].fields["U"]


def test_an_export_inside_a_case_takes_its_physics_and_times(case):
    settle(case, "constant/turbulenceProperties", "simulationType LES;")
    (case / "VTK").mkdir()
    writers.vtk_file(case / "VTK/case_5.vtu", FLOW)
    (case / "VTK/case_9.vtu").touch()
    (case / "VTK/case.vtu.series").write_text(
        '{"files": [{"name": "case_5.vtu", "time": 0.5}, {"name": "case_9.vtu", "time": 0.9}]}'
    )
    flow = read(case / "VTK", time=0.5)
    assert (flow.nu, flow.turbulence) == (FLOW.nu, "les")


@needs_openfoam
def test_what_openfoam_itself_writes(tmp_path):
    truth = meshes.smooth_flow(meshes.polyhedra(3))
    case = foam_case(tmp_path / "case", truth)
    control = "startFrom latestTime; deltaT 1; writeInterval 1; writeFormat binary;"
    settle(case, "system/controlDict", control)
    schemes = ("ddt", "grad", "div", "laplacian", "interpolation", "snGrad")
    settle(case, "system/fvSchemes", " ".join(f"{name}Schemes {{}}" for name in schemes))
    settle(case, "system/fvSolution", "")
    settle(case, "100/uniform/time", "value 100; index 100;")
    split = "numberOfSubdomains 2; method simple; coeffs { n (2 1 1); }"
    settle(case, "system/decomposeParDict", split)
    for program in ("foamToVTK", "foamToEnsight", "decomposePar"):
        openfoam.run(program, case)
    shutil.rmtree(case / "100")
    assert_same(read(case), truth)
    assert_same(read(case / "VTK"), truth, 1e-5)
    exported = read(case / "EnSight")
    np.testing.assert_allclose(np.sort(exported.volumes), np.sort(truth.volumes), rtol=1e-4)
    np.testing.assert_allclose(
        exported.fields["p"], np.cos(exported.centers.sum(axis=1)), atol=1e-5
    )
