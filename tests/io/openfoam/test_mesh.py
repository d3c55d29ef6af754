"""Meshes and their boundaries, as OpenFOAM itself writes them."""

import shutil

import numpy as np
import pytest

from benchmarks import tutorials
from flowtell.base.errors import InputError
from flowtell.io.discovery import source_files
from flowtell.io.openfoam.case import read_case
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from tests.io.openfoam.cases import FLOW, append, copy_of, needs_openfoam, settle, solved
from tests.io.writers import assert_same, foam_case, foam_field

SIDES = {"left": "0 4 7 3", "right": "1 2 6 5", "floor": "0 1 5 4", "lid": "3 7 6 2"}


def box(folder, types, velocity, pressure, control="", across="type empty;"):
    """A unit box of 6 by 5 by 1 cells, solved by icoFoam for four steps."""
    case = copy_of("incompressible/icoFoam/cavity/cavity", folder)
    patches = " ".join(f"{n} {{ type {types[n]}; faces (({f})); }}" for n, f in SIDES.items())
    for name, other, face in [("back", "front", "0 3 2 1"), ("front", "back", "4 5 6 7")]:
        patches += f" {name} {{ {across} neighbourPatch {other}; faces (({face})); }}"
    corners = "(0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1)"
    block = "hex (0 1 2 3 4 5 6 7) (6 5 1) simpleGrading (1 1 1)"
    mesh = f"vertices ({corners}); blocks ({block}); boundary ({patches});"
    settle(case, "system/blockMeshDict", mesh)
    for name, conditions in [("U", velocity), ("p", pressure)]:
        sides = f'"back|front" {{ {across} }}'
        append(
            case / "0" / name, f"#remove boundaryField\nboundaryField {{ {conditions} {sides} }}"
        )
    steps = "endTime 0.4; deltaT 0.1; writeInterval 1; writePrecision 12;"
    append(case / "system/controlDict", steps + control)
    append(case / "constant/transportProperties", "nu 1;")
    openfoam.run("blockMesh", case)
    openfoam.run("icoFoam", case)
    return case


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    return box(
        tmp_path_factory.mktemp("channel"),
        {"left": "patch", "right": "patch", "floor": "wall", "lid": "symmetryPlane"},
        """left { type fixedValue; value nonuniform List<vector>
        5((1 0 0) (2 0 0) (3 0 0) (4 0 0) (5 0 0)); } right { type zeroGradient; }
        floor { type noSlip; } lid { type symmetryPlane; }""",
        """".*" { type zeroGradient; } right { type fixedValue; value uniform 7; }
        lid { type symmetryPlane; }""",
    )


def decomposed(channel, folder, *options):
    case = shutil.copytree(channel, folder / "case")
    split = "numberOfSubdomains 4; method simple; coeffs { n (2 2 1); }"
    settle(case, "system/decomposeParDict", split)
    append(case / "system/controlDict", "writeFormat binary;")
    openfoam.run("decomposePar", case, "-time", "0:", *options)
    return case


def check_boundaries(flow):
    kinds = {name: boundary.kind for name, boundary in flow.boundaries.items()}
    assert kinds == {"left": "inlet", "right": "outlet", "floor": "wall", "lid": "symmetry"}
    left, right, floor = (flow.boundaries[name] for name in ("left", "right", "floor"))
    np.testing.assert_allclose(left.fields["U"][:, 0], 0.5 + 5 * left.centers[:, 1])
    np.testing.assert_allclose(right.fields["p"], 7.0)
    np.testing.assert_allclose(right.centers[:, 0], 1.0)
    np.testing.assert_allclose(right.fields["U"], flow.fields["U"][flow.mesh.owner[right.faces]])
    assert floor.areas.sum() == pytest.approx(1.0)
    assert not floor.fields["U"].any()


@needs_openfoam
def test_boundaries_have_their_kinds_and_values(channel):
    check_boundaries(read(channel, time="latest"))
    assert {channel / "0.1/U", channel / "0.4/U"} <= set(source_files(channel))
    assert channel / "0.1/U" not in source_files(channel, "latest")


@needs_openfoam
@pytest.mark.parametrize("options", [(), ("-fileHandler", "collated")])
def test_a_decomposed_case_is_the_whole_one(channel, tmp_path, options):
    case, mean = decomposed(channel, tmp_path, *options), read(channel)
    assert mean.info["time_kind"] == "mean"
    for gone in (["0.1", "0.2", "0.3"], ["0.4"]):  # First only the last time is reconstructed.
        for name in gone:
            shutil.rmtree(case / name)
        flow = read(case)
        check_boundaries(flow)
        for name in ("U", "p", "U_rms"):
            np.testing.assert_allclose(flow.fields[name], mean.fields[name], atol=1e-9)
    file = next(case.glob("processor*/0.4/p"))
    file.write_bytes(file.read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated"):
        check_boundaries(read(case, time="latest"))


@needs_openfoam
@pytest.mark.parametrize(("lid", "dim"), [("0 0 1", 3), ("1 0 0", 2)])
def test_a_duct_one_cell_long_keeps_its_streamwise_velocity(tmp_path, lid, dim):
    moving = f'".*" {{ type noSlip; }} lid {{ type fixedValue; value uniform ({lid}); }}'
    walls, still = dict.fromkeys(SIDES, "wall"), '".*" { type zeroGradient; }'
    flow = read(box(tmp_path, walls, moving, still, across="type cyclic;"), time="latest")
    assert flow.dim == dim
    assert np.abs(flow.fields["U"]).max() > 0.1
    assert ("front" in flow.boundaries and flow.boundaries["front"].kind == "periodic") == (
        dim == 3
    )


@needs_openfoam
def test_means_over_a_window(tmp_path):
    field = (
        "{ mean on; prime2Mean on; base time; window 9; windowType approximate; windowName w1; }"
    )
    average = f"type fieldAverage; libs (fieldFunctionObjects); fields (U {field} p {field});"
    moving = '".*" { type noSlip; } lid { type fixedValue; value uniform (1 0 0); }'
    walls, still = dict.fromkeys(SIDES, "wall"), '".*" { type zeroGradient; }'
    case = box(tmp_path, walls, moving, still, f"functions {{ means {{ {average} }} }}")
    steps = [read_case(case, time).arrays["U"].load()[:, :2] for time in (0.1, 0.2, 0.3, 0.4)]
    assert np.abs(steps[-1] - np.mean(steps, axis=0)).max() > 0.01
    np.testing.assert_allclose(read(case).fields["U"], np.mean(steps, axis=0), atol=1e-9)


@needs_openfoam
def test_acmi_is_open_where_its_two_sides_meet(tmp_path):
    flow = read(solved("incompressible/pimpleFoam/RAS/oscillatingInletACMI2D", tmp_path, 1))
    assert flow.volumes.sum() == pytest.approx(2.4)
    sizes = {(name, b.kind): b.areas.sum() for name, b in flow.boundaries.items()}
    assert sizes["ACMI2_couple", "periodic"] == pytest.approx(0.4, abs=0.011)
    assert sizes["ACMI2_blockage", "wall"] == pytest.approx(0.6, abs=0.011)


@needs_openfoam
def test_an_overset_mesh_has_each_place_once(tmp_path):
    tutorial = "incompressible/overPimpleDyMFoam/cylinder/cylinderAndBackground"
    flow = read(solved(tutorial, tmp_path, 1))
    assert flow.volumes.sum() == pytest.approx(14 * 8 - np.pi / 4, abs=0.1)


def test_the_foundations_sliding_interface_is_no_wall(case):
    file = case / "constant/polyMesh/boundary"
    coupled = "c { type nonConformalCyclic; nFaces 0; startFace 0; originalPatch side0; }"
    append(file, coupled)
    assert read(case).boundaries["side0"].kind == "periodic"


def test_the_fluid_among_several_regions(tmp_path):
    def add(region):
        source = foam_case(tmp_path / region, FLOW)
        for folder in ("constant", "100"):
            shutil.copytree(source / folder, case / folder / region)

    case = tmp_path / "case"
    settle(case, "system/controlDict", "application chtMultiRegionSimpleFoam;")
    for region in ("air", "steel"):
        add(region)
    (case / "100/steel/U").unlink()
    assert_same(read(case), FLOW)
    add("water")
    settle(case, "constant/water/transportProperties", "nu 5;")
    with pytest.raises(InputError, match=r"are air, water\. Choose .* region="):
        read(case)
    settle(case, "constant/g", "value (0 -9.81 0);")
    foam_field(case / "100/water/p_rgh", FLOW.fields["p"])
    flow = read(case, region="water")
    assert (flow.nu, flow.physics.gravity.acceleration) == (5, (0, -9.81, 0))
    assert case / "constant/water/transportProperties" in source_files(case)


@needs_openfoam
@pytest.mark.parametrize(
    "tutorial",
    [
        "multiphase/interFoam/laminar/damBreak/damBreak",
        "heatTransfer/buoyantBoussinesqPimpleFoam/BenardCells",
        "incompressible/pimpleFoam/laminar/movingCone",
    ],
)
def test_a_tutorial_reads_as_in_pyvista(tmp_path, tutorial):
    case = solved(tutorial, tmp_path)
    assert tutorials.compare_with_vtk(case, read(case)) == []
