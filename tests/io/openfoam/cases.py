"""Small hand-written cases, and tutorials that are solved when a test asks."""

import shutil

import numpy as np
import pytest

from benchmarks import tutorial_runs
from flowtell.simulation import openfoam
from tests import meshes
from tests.io.writers import foam_case, foam_file

FLOW = meshes.smooth_flow(meshes.quadrilaterals(4))
ONES = np.ones(16)
PASCAL = "1 -1 -2"


def needs_openfoam(test):
    absent = pytest.mark.skipif(not openfoam.available(), reason="OpenFOAM is not installed")
    return pytest.mark.openfoam(absent(test))


def small_case(folder):
    """A steady RANS case of 16 cells, at time 100."""
    return foam_case(folder, FLOW)


def settle(case, name, text):
    foam_file(case / name, "dictionary", text)


def copy_of(tutorial, folder):
    return shutil.copytree(tutorial_runs.tutorials_folder() / tutorial, folder / "case")


def solved(tutorial, folder, steps=2):
    case = tutorial_runs.solved(tutorial, folder, steps)
    assert not isinstance(case, str), case
    return case


def append(file, text):
    """Later entries win."""
    file.write_text(f"{file.read_text()}\n{text}\n")
