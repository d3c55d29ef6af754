import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.flow.physics import Diffusivity
from flowtell.io.openfoam.case import read_case
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from tests.io.openfoam.cases import FLOW, ONES, PASCAL, append, copy_of, needs_openfoam, settle
from tests.io.writers import foam_field, vtk_file

WATER = np.linspace(0.0, 1.0, 16)
FOUNDATION_LOG = """  \\\\  /    A nd           | Version:  12
Exec   : foamRun -solver incompressibleFluid
Date   : Nov 11 2024
Time   : 14:00:46
Time = 100s
SIMPLE solution converged in 100s iterations
End
"""


def banner(case, version):
    (case / "100/U").write_text(f"/* Version:  {version} */\n{(case / '100/U').read_text()}")


@pytest.mark.parametrize("program", ["application foamRun;", ""])
def test_the_foundations_dialect(case, program):
    for name in ("transportProperties", "turbulenceProperties"):
        (case / "constant" / name).unlink()
    settle(case, "system/controlDict", f"{program} solver incompressibleFluid;")
    settle(case, "system/fvSchemes", "ddtSchemes { default steadyState; }")
    settle(case, "constant/physicalProperties", "viscosityModel constant; nu 1e-05 [m^2/s];")
    settle(case, "constant/momentumTransport", "simulationType RAS; RAS { model kEpsilon; }")
    (case / "log.foamRun").write_text(FOUNDATION_LOG)
    banner(case, 2412 if program else 12)
    flow = read(case)
    assert (flow.nu, flow.info["converged"], flow.info["time_kind"]) == (1e-5, True, "steady")
    assert flow.info["solver"] == "OpenFOAM incompressibleFluid"
    assert flow.info["turbulence_model"] == "kEpsilon"


@pytest.mark.parametrize(
    ("version", "nu"), [("2412", 1), ("v1906", 1), (9, 1), (10, 2), ("dev", 2)]
)
def test_of_two_forks_files_the_solvers_own_is_read(case, version, nu):
    settle(case, "constant/transportProperties", "nu 1;")
    settle(case, "constant/physicalProperties", "nu 2;")
    with pytest.raises(InputError, match="both transportProperties and physicalProperties"):
        read(case)
    assert read(case, nu=3).nu == 3
    banner(case, version)
    assert read(case).nu == nu


def test_a_leftover_thermophysical_model_is_not_a_kinematic_solvers(case):
    state = "thermoType { transport const; } mixture { transport { mu 7; } }"
    settle(case, "constant/thermophysicalProperties", state)
    assert read(case).nu == FLOW.nu
    (case / "VTK").mkdir()
    assert read(vtk_file(case / "VTK/case_100.vtu", FLOW)).nu == FLOW.nu


def test_a_turbulence_model_that_is_not_evaluated_is_asked_for(case):
    settle(case, "constant/turbulenceProperties", "simulationType $KIND;")
    with pytest.raises(InputError, match="give turbulence="):
        read(case)
    assert read(case, turbulence="les").turbulence == "les"


@pytest.mark.parametrize(
    "text", ["phases (water air); water {%s} air {%s}", "phases (water {%s} air {%s});"]
)
def test_two_phases_mix_by_volume(case, text):
    settle(case, "constant/transportProperties", text % ("nu 1e-6; rho 1000;", "nu 1e-5; rho 1;"))
    foam_field(case / "100/p", FLOW.fields["p"], dimensions=PASCAL)
    foam_field(case / "100/alpha.water", WATER)
    flow = read(case)
    np.testing.assert_allclose(flow.fields["rho"], 1 + 999 * WATER)
    np.testing.assert_allclose(flow.fields["nu"] * flow.fields["rho"], 1e-5 + 99e-5 * WATER)
    settle(case, "constant/transportProperties", text % ("nu 1; rho $WATER;", "nu 1; rho 1;"))
    with pytest.raises(InputError, match="give rho="):
        read(case)


def test_phases_with_their_own_velocities_mix_by_mass(case):
    settle(case, "constant/phaseProperties", "phases (air water);")
    settle(case, "constant/physicalProperties.water", "viscosityModel constant; nu 1; rho 3;")
    settle(case, "constant/physicalProperties.air", "viscosityModel constant; nu 1; rho 1;")
    (case / "100/U").rename(case / "100/U.water")
    foam_field(case / "100/U.air", -FLOW.fields["U"], dimensions="0 1 -1")
    foam_field(case / "100/p", FLOW.fields["p"], dimensions=PASCAL)
    foam_field(case / "100/alpha.air", 0.5 * ONES)
    flow = read(case)
    np.testing.assert_allclose(flow.fields["U"], 0.5 * FLOW.fields["U"])
    assert flow.physics.other_forces == ("slip between the phases",)


@pytest.mark.parametrize(
    ("model", "coefficients", "nu"),
    [
        ("BirdCarreau", "nu0 5; nuInf 1; k 0.4330127; n 0;", 3.0),
        ("CrossPowerLaw", "nu0 5; nuInf 1; m 0.25; n 3;", 3.0),
        ("powerLaw", "k 6; n 0.5; nuMin 0; nuMax 9;", 3.0),
        ("HerschelBulkley", "k 4; n 0.5; tau0 4; nu0 9;", 3.0),
        ("Casson", "m 1; tau0 4; nuMin 0; nuMax 9;", 4.0),
    ],
)
def test_a_law_at_a_strain_rate_of_four(case, model, coefficients, nu):
    text = f"transportModel {model}; {model}Coeffs {{ {coefficients} }}"
    settle(case, "constant/transportProperties", text)
    shear = np.column_stack([4 * FLOW.centers[:, 1], 0 * ONES])
    foam_field(case / "100/U", shear)
    assert read(case).nu == pytest.approx(nu, rel=1e-6)
    foam_field(case / "100/nu", 7 * ONES, dimensions="0 2 -1")
    assert read(case).nu == pytest.approx(7)


def test_a_law_that_is_not_known_is_an_other_force(case):
    settle(case, "constant/transportProperties", "transportModel Papanastasiou; nu 1;")
    flow = read(case)
    assert (flow.nu, flow.physics.other_forces) == (None, ("viscous stress (Papanastasiou)",))


def test_a_liquid_from_openfoams_tables_is_read_without_its_viscosity(case):
    liquid = "thermoType { mixture pureMixture; properties liquid; } mixture { H2O; }"
    settle(case, "constant/thermophysicalProperties", liquid)
    for name, dimensions in [("p", PASCAL), ("T", "0 0 0"), ("rho", "1 -3 0")]:
        foam_field(case / "100" / name, 990 + WATER, dimensions=dimensions)
    assert read(case).physics.other_forces == ("viscous stress (liquid properties)",)


def test_diffusivities(case):
    settle(case, "constant/transportProperties", "nu 1; Pr 0.5; Prt 0.8;")
    functions = (
        "dye { type scalarTransport; field dye; D 3; } s { type scalarTransport; alphaD 2; }"
    )
    settle(case, "system/controlDict", f"functions {{ {functions} }}")
    for name in ("T", "dye", "s"):
        foam_field(case / "100" / name, WATER)
    assert read(case).physics.diffusivities == {
        "T": Diffusivity(0, 2, 1.25),
        "dye": Diffusivity(3),
        "s": Diffusivity(0, 2, 1),
    }


@needs_openfoam
def test_a_reacting_gas_has_the_solvers_own_density_and_viscosity(tmp_path):
    case = copy_of("combustion/reactingFoam/laminar/counterFlowFlame2D", tmp_path)
    writing = 'w { type writeObjects; libs (utilityFunctionObjects); objects (rho "thermo:mu"); }'
    control = f"stopAt nextWrite; writeControl timeStep; writeInterval 1; functions {{ {writing} }}"
    append(case / "system/controlDict", control)
    if not (case / "0").exists():
        (case / "0.orig").rename(case / "0")
    openfoam.run("blockMesh", case)
    openfoam.run("reactingFoam", case)
    written = {name: array.load() for name, array in read_case(case, None).arrays.items()}
    for file in [*case.glob("*/rho"), *case.glob("*/thermo:mu")]:
        file.unlink()
    arrays = read_case(case, None).arrays
    assert np.ptp(written["rho"]) > 0.01 * written["rho"].max()
    np.testing.assert_allclose(arrays["rho"].load(), written["rho"], rtol=1e-3)
    np.testing.assert_allclose(arrays["mu"].load(), written["thermo:mu"], rtol=1e-4)
