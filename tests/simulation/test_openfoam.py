import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.openfoam.arrays import FoamFile
from flowtell.io.openfoam.dictionary import read_dictionary
from flowtell.simulation import openfoam
from tests.meshes import polyhedra, shuffled, smooth_flow

INSTALLER = Path(__file__).parents[2] / "scripts" / "install-openfoam"


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A working directory without OpenFOAM, whose `bin` is all of PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


def test_missing_openfoam_names_the_remedy(bare):
    assert not openfoam.available()
    with pytest.raises(InputError, match="make openfoam"):
        openfoam.run("simpleFoam", bare)


def test_the_local_installation_serves_unless_one_is_on_path(bare):
    program(bare / ".openfoam/bin/simpleFoam", 'echo "local $FOAM_ETC"')
    assert openfoam.run("simpleFoam", bare) == f"local {bare}/.openfoam/etc\n"
    program(bare / "bin/simpleFoam", "echo own")
    assert openfoam.run("simpleFoam", bare) == "own\n"


def test_arguments_reach_the_program_as_they_are(bare):
    program(bare / "bin/simpleFoam", 'printf "%s|" "$@"')
    assert openfoam.run("simpleFoam", bare, "a b", "$HOME", "*") == "a b|$HOME|*|"


def test_a_failure_gives_its_cause_rather_than_a_stack_trace(bare):
    trace = "".join(f"echo '#{n}  Foam::frame() in libOpenFOAM.so'\n" for n in range(20))
    program(bare / "bin/simpleFoam", f"echo 'Time = 47'\n{trace}exit 3")
    with pytest.raises(InputError, match=r"(?s)simpleFoam failed with status 3.*Time = 47"):
        openfoam.run("simpleFoam", bare)


def test_a_missing_program_is_named(bare):
    program(bare / "bin/simpleFoam", "true")
    with pytest.raises(InputError, match="has no snappyHexMesh"):
        openfoam.run("snappyHexMesh", bare)


def test_dictionaries_and_fields_read_back(tmp_path):
    openfoam.write_dictionary(tmp_path / "d", {"on": True, "inner": {"axis": (1, 0, 0.5)}})
    entries = read_dictionary(tmp_path / "d", tmp_path)
    assert (entries["on"], entries["inner"]) == (["true"], {"axis": ["1", "0", "0.5"]})

    velocity = np.random.default_rng(0).normal(size=(5, 3))
    openfoam.write_field(tmp_path / "U", velocity, {"wall": {"type": "noSlip"}})
    np.testing.assert_array_equal(FoamFile(tmp_path / "U").internal_field(5), velocity)


@pytest.mark.openfoam
@pytest.mark.skipif(not openfoam.available(), reason="needs OpenFOAM")
def test_openfoam_accepts_shuffled_polyhedra(tmp_path):
    mesh = shuffled(smooth_flow(polyhedra(3)))[0].mesh
    openfoam.write_poly_mesh(tmp_path, mesh, [openfoam.Patch("box", "wall", mesh.boundary)])
    controls = {"deltaT": 1, "writeInterval": 1}
    schemes = {f"{kind}Schemes": {} for kind in ("grad", "div", "laplacian")}
    for name, entries in {"controlDict": controls, "fvSchemes": schemes, "fvSolution": {}}.items():
        openfoam.write_dictionary(tmp_path / "system" / name, entries)
    log = openfoam.run("checkMesh", tmp_path)
    for verdict in ("Upper triangular ordering OK", "Face pyramids OK", "Total volume = 1."):
        assert verdict in log


class TestInstaller:
    shell = shutil.which("sh", path=os.defpath)

    def install(self):
        return subprocess.run([self.shell, INSTALLER], capture_output=True, text=True, check=False)

    def test_says_what_it_needs(self, bare):
        result = self.install()
        assert result.returncode == 1
        assert "micromamba, mamba and conda" in result.stderr

    def test_installs_into_the_working_directory(self, bare):
        program(bare / "bin/conda", 'echo "$@"')
        words = self.install().stdout.split()
        assert {"create", f"{bare}/.openfoam", "conda-forge", "openfoam=2412"} <= set(words)

    @pytest.mark.parametrize("folder", ["bin", ".openfoam/bin"])
    def test_leaves_an_installation_alone(self, bare, folder):
        program(bare / folder / "simpleFoam", "true")
        program(bare / "bin/conda", "exit 1")
        assert self.install().returncode == 0
