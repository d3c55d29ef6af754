import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, locate
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

POINTS = np.random.default_rng(0).permutation(np.indices((8, 6)).reshape(2, -1).T) * [0.5, 0.25]


def write(path, header="x,y,u,v", points=POINTS, separator=",", scale=1.0):
    rows = np.column_stack([scale * points, points * [1, -1, 0][: points.shape[1]]])
    path.write_text("\n".join([header, *(separator.join(map(str, row)) for row in rows.tolist())]))
    return path


@pytest.mark.parametrize(
    ("name", "header", "separator", "scale"),
    [
        ("a.csv", "x,y,u,v", ",", 1),
        ("a.csv", '\ufeffRun 4\n\n"X (mm)";"Y (mm)";"U (m/s)";"V (m/s)"', ";", 1000),
        ("a.txt", "# x\ty\tu\tv", "\t", 1),
        ("a.dat", "% x [cm]  y [cm]  Ux [m/s]  Uy [m/s]", "  ", 100),
        ("a.csv", '"Points:0","Points:1","U:0","U:1"', ", ", 1),
    ],
)
def test_each_row_is_a_cell(tmp_path, name, header, separator, scale):
    path = write(tmp_path / name, header, separator=separator, scale=scale)
    if separator == ";":
        path.write_text(path.read_text().replace(".", ","))
    flow = read(tmp_path)
    np.testing.assert_allclose(flow.centers, POINTS, atol=1e-12)
    np.testing.assert_allclose(flow.volumes, 0.125)
    np.testing.assert_allclose(flow.fields["U"], POINTS * [1, -1])


def test_a_volume(tmp_path):
    points = np.indices((4, 5, 3)).reshape(3, -1).T * 2.0
    flow = read(write(tmp_path / "a.csv", "x,y,z,u,v,w", points))
    np.testing.assert_allclose(flow.centers, points, atol=1e-12)


def test_missing_rows_and_blanks_are_solid(tmp_path):
    fluid = POINTS[(POINTS[:, 0] != 1.0) & (POINTS != [2.5, 0.5]).any(axis=1)]
    path = write(tmp_path / "a.csv", points=fluid)
    path.write_text(path.read_text() + "\n2.5,0.5,NaN,\n\n")
    flow = read(path)
    np.testing.assert_allclose(flow.centers, fluid, atol=1e-12)
    np.testing.assert_allclose(flow.volumes, 0.125)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (POINTS + np.random.default_rng(1).random(POINTS.shape), "not lie on a regular grid"),
        (POINTS + POINTS[:, :1] ** 2 * [0, 0.07], "not lie on a regular grid"),
        (POINTS[POINTS[:, 0] == 0], "not lie on a regular grid"),
        (np.tile(POINTS, (2, 1)), "several rows for one place"),
    ],
)
def test_other_points_are_refused(tmp_path, points, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a.csv", points=points))


def test_a_table_gives_way_to_a_mesh(tmp_path):
    write(tmp_path / "probes.csv")
    assert list(find_cases("*", tmp_path)) == ["probes"]
    solution = writers.vtk_file(tmp_path / "a.vtu", meshes.smooth_flow(meshes.triangles(2)))
    assert locate(tmp_path).path == solution
    (tmp_path / "plots").mkdir()
    write(tmp_path / "plots/plane.csv")
    assert list(find_cases("*", tmp_path)) == ["a"]
