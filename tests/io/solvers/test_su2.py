import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import pyvista

from flowtell.base.errors import InputError
from flowtell.flow.terms import momentum_residual, term_values
from flowtell.io.discovery import find_cases, locate, source_files
from flowtell.io.readers import read_solution
from flowtell.io.reading import read

SOLVED = Path(__file__).parents[1] / "solved"


def copied(tmp_path, name, *changes):
    """The case, with pairs of old and new text changed in its settings."""
    folder = shutil.copytree(SOLVED / f"su2-{name}", tmp_path / name)
    text = (folder / "run.cfg").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "run.cfg").write_text(text)
    return folder


def residual(flow):
    return momentum_residual(flow, term_values(flow))


def test_zones_are_one_flow():
    flow = read(SOLVED / "su2-two-zones")
    assert flow.mesh.points[:, 0].min() == 0.0
    assert flow.mesh.points[:, 0].max() == pytest.approx(0.4)
    assert flow.boundaries.keys() == {"inlet", "outlet", "wall"}
    assert source_files(SOLVED / "su2-two-zones") == sorted((SOLVED / "su2-two-zones").iterdir())
    assert find_cases("su2-two*/*.vtu", SOLVED) == {"su2-two-zones": SOLVED / "su2-two-zones"}


@pytest.mark.parametrize("time", [None, "latest", 1])
def test_zones_without_their_settings_are_never_taken_for_steps(tmp_path, time):
    folder = copied(tmp_path, "two-zones")
    (folder / "run.cfg").unlink()
    with pytest.raises(InputError, match=r"separate cases.*For zones"):
        read(folder, time=time)


def test_a_missing_zone_is_refused(tmp_path):
    folder = copied(tmp_path, "two-zones")
    (folder / "flow_0.vtu").unlink()
    with pytest.raises(InputError, match="2 zones, and some are missing"):
        read(folder)


@pytest.mark.parametrize("options", [{}, {"nu": 0.01, "rho": 998.2}])
def test_a_dimensionless_file_gets_its_units_back(options):
    flow = read(SOLVED / "su2-dimensionless", **options)
    assert np.linalg.norm(flow.fields["U"], axis=1).max() == pytest.approx(6.92, abs=0.005)
    assert flow.nu == pytest.approx(0.01)
    assert residual(flow) < 0.05


def test_without_settings_it_is_known_to_be_dimensionless(tmp_path):
    file = shutil.copy(SOLVED / "su2-dimensionless/vol_solution.vtu", tmp_path)
    assert read(file).nu == pytest.approx(0.002)
    with pytest.raises(InputError, match="dimensionless"):
        read(file, nu=0.01, rho=998.2)


@pytest.mark.parametrize(
    "change", [("(5.0,0,0)", "(7,0,0)"), ("ITER=", "INC_NONDIM= DIMENSIONAL\nITER=")]
)
def test_settings_that_were_changed_after_the_run_are_refused(tmp_path, change):
    with pytest.raises(InputError, match="Restore the settings"):
        read(copied(tmp_path, "dimensionless", change))


def test_two_settings_that_differ_are_refused_and_copies_are_not(tmp_path):
    folder = copied(tmp_path, "rotating")
    shutil.copy(folder / "run.cfg", folder / "config_CFD.cfg")
    read(folder)
    (folder / "run.cfg").write_text((folder / "run.cfg").read_text().replace("0 0 5", "0 0 6"))
    with pytest.raises(InputError, match=r"config_CFD.cfg, run.cfg could each"):
        read(folder)


@pytest.mark.parametrize("has_settings", [True, False])
def test_a_rotating_frame(tmp_path, has_settings):
    folder = copied(tmp_path, "rotating")
    if not has_settings:
        (folder / "run.cfg").unlink()
    flow = read(folder)
    (frame,) = flow.physics.frames
    np.testing.assert_allclose([frame.omega, frame.origin], [(0, 0, 5), (0, 0, 0)], atol=1e-5)
    assert residual(flow) < 0.5 * residual(read(folder, equation="paper"))


def test_the_mesh_names_the_boundaries_and_the_settings_give_their_kinds(tmp_path):
    folder = copied(tmp_path, "rotating", ("../su2/ch.su2", "channel.su2"))
    grid = pyvista.read(folder / "vol_solution.vtu")
    x, y = grid.points.T[:2]
    text = f"NDIME= 2\nNPOIN= {len(x)}\nNMARK= 3\n"
    for name, chosen in {"inlet": x == 0, "outlet": x == x.max(), "wall": y == 0}.items():
        ids = np.flatnonzero(chosen)[np.argsort((x + y)[chosen])]
        text += f"MARKER_TAG= {name}\nMARKER_ELEMS= {len(ids) - 1}\n"
        text += "".join(f"3\t{a}\t{b}\n" for a, b in pairwise(ids))
    (folder / "channel.su2").write_text(text)
    patches = read_solution(locate(folder)).patches
    found = {name: (patch.kind, len(patch.faces)) for name, patch in patches.items() if name}
    assert found == {"inlet": ("inlet", 14), "outlet": ("outlet", 14), "wall": ("wall", 24)}
    assert folder / "channel.su2" in source_files(folder)
    (folder / "channel.su2").write_text(text.replace("NPOIN= ", "NPOIN= 1"))
    assert list(read_solution(locate(folder)).patches) == [""]


def test_declared_forces(tmp_path):
    extra = "AXISYMMETRIC= YES % a pipe\nBODY_FORCE= YES\nBODY_FORCE_VECTOR= (1.5, 0,\\\n0)\nITER="
    physics = read(copied(tmp_path, "dimensionless", ("ITER=", extra))).physics
    assert physics.axis.direction == (1, 0, 0)
    assert physics.driving_forces[0].acceleration == (1.5, 0, 0)


@pytest.mark.parametrize(
    ("name", "steps"), [("unsteady", [0, 1, 2, 3]), ("unsteady-tecplot", [2, 3])]
)
def test_steps_are_a_series(name, steps):
    folder = SOLVED / f"su2-{name}"
    assert read_solution(locate(folder)).series.times == steps
    assert source_files(folder) == sorted(folder.iterdir())
    assert len(source_files(folder, "latest")) == 2
    assert find_cases(folder) == {folder.name: folder}
    for step in (2, 3):
        cells = pyvista.read(SOLVED / f"su2-unsteady/vol_solution_0000{step}.vtu").ptc()
        velocity = read(folder, time=step).fields["U"]
        np.testing.assert_allclose(velocity, 5.0 * cells["Velocity"][:, :2], atol=1e-4)


def test_steps_that_an_earlier_longer_run_left_are_refused(tmp_path):
    with pytest.raises(InputError, match="ends before vol_solution_00003"):
        read(copied(tmp_path, "unsteady", ("TIME_ITER= 4", "TIME_ITER= 3")))


def test_zones_in_two_formats_are_read_once(tmp_path):
    folder = copied(tmp_path, "two-zones")
    pyvista.MultiBlock([pyvista.read(f) for f in sorted(folder.glob("*.vtu"))]).save(
        folder / "flow.vtm"
    )
    assert locate(folder).group.steps == {None: [folder / "flow.vtm"]}
    assert read(folder).mesh.n_cells == 672


def test_conservative_variables_give_the_gas_of_the_settings(tmp_path):
    grid = pyvista.ImageData(dimensions=(4, 4, 1)).cast_to_unstructured_grid()
    x = grid.cell_centers().points
    density, temperature, velocity = 1 + 0.01 * x[:, 0], 300 + x[:, 1], 10 * x
    pressure = density * 2077 * temperature
    grid["Density"], grid["Momentum"] = density, density[:, None] * velocity
    grid["Energy"] = pressure / 0.66 + 0.5 * density * (velocity**2).sum(axis=1)
    grid.save(tmp_path / "flow.vtu")
    (tmp_path / "helium.cfg").write_text(
        "SOLVER= NAVIER_STOKES\nFLUID_MODEL= IDEAL_GAS\nGAMMA_VALUE= 1.66\nGAS_CONSTANT= 2077\n"
        "MU_REF= 2e-5\nMU_T_REF= 300.5\nVOLUME_FILENAME= flow\n"
    )
    arrays = read_solution(locate(tmp_path)).arrays
    np.testing.assert_allclose(arrays["Pressure"].load(), pressure)
    np.testing.assert_allclose(arrays["Temperature"].load(), temperature)
    np.testing.assert_allclose(arrays["Laminar_Viscosity"].load()[:3], 2e-5)
