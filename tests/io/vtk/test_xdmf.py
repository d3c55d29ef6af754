import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, locate, source_files
from flowtell.io.readers import read_solution
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

DOLFINX = Path(__file__).parents[1] / "solved/dolfinx"


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("steady", {None: 1}),
        ("separate", {None: 1}),
        ("series", {0.0: 1, 0.5: 2, 1.0: 3}),
        ("pvd", {0.0: 1, 1.0: 3}),
    ],
)
def test_dolfinx(name, sizes):
    folder = DOLFINX / name
    for time, size in sizes.items():
        flow = read(folder, nu=1, rho=1, time=time)
        x, y = flow.centers.T
        # A plane through the corners misses a parabola by 4 h^2 times 2 / 9.
        np.testing.assert_allclose(flow.fields["U"][:, 0], size * (4 * y * (1 - y) - 1 / 72), 1e-5)
        np.testing.assert_allclose(flow.fields["p"], -8 * size * x, atol=1e-4)
    series = read_solution(locate(folder)).series
    assert (series.times if series else [None]) == list(sizes)
    assert source_files(folder) == sorted(folder.iterdir())
    assert len(find_cases(folder)) == 1


@pytest.mark.parametrize("form", ["XML", "Binary"])
def test_numbers_in_the_document_or_in_raw_files(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    truth = meshes.smooth_flow(meshes.triangles(3))
    writers.xdmf(Path("flow.xdmf"), truth, data_format=form)
    monkeypatch.chdir(tmp_path.parent)
    writers.assert_same(read(tmp_path, nu=truth.nu), truth)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"\[1\]", "[7]"),
        ("mesh/topology", "mesh/missing"),
        ("81 3", "91 3"),
        ("(?s)<Geometry.*</Geometry>", ""),
        ("www.w3.org/2001/XInclude", "example/other"),
        ("</Domain>", ""),
        ("81 2", "7 2"),
        ("Time Value", "Time Other"),
        ('"Node"', '"Other"'),
        ('"Triangle"', '"Triangle_10"'),
    ],
)
def test_a_broken_reference_is_refused_and_kills_nothing(tmp_path, old, new):
    file = shutil.copytree(DOLFINX / "steady", tmp_path / "a b é 12:30") / "out.xdmf"
    read(file, nu=1, rho=1)
    file.write_text(re.sub(old, new, file.read_text()))
    with pytest.raises(InputError, match=r"damaged|not read"):
        read(file, nu=1, rho=1)
