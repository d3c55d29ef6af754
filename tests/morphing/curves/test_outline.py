import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.morphing.curves.outline import find_body
from flowtell.simulation.airfoil.shapes import Airfoil
from tests.meshes import from_corners, hexahedra, ring, triangles
from tests.morphing.shapes import airfoil_mesh, c_grid, turning


@pytest.mark.parametrize("code", ["0005", "4415", "0050", "9150", "9905"])
@pytest.mark.parametrize("angle", [0.0, 0.3, 2.9])
def test_edges_are_found_in_any_pose(code, angle):
    def placed(points):
        return 35 * np.array(points) @ turning(2, angle).T + [7, -90]

    mesh = airfoil_mesh(code)
    body = find_body(mesh.moved(placed(mesh.points)))
    np.testing.assert_allclose(body.trailing_edge, placed([1, 0]), atol=1e-9)
    np.testing.assert_allclose(body.leading_edge, placed([0, 0]), atol=35 * 3e-3)
    assert body.chord == pytest.approx(35, rel=1e-3)


@pytest.mark.parametrize("digits", [(0, 0, 12), (4, 4, 50), (9, 9, 12)])
def test_a_cut_edge_is_the_middle_of_the_cut(digits):
    airfoil = Airfoil(*digits)
    body = find_body(airfoil_mesh(airfoil.code, (0, 0, 2)))
    middle = np.mean(airfoil.surfaces(np.array([0.95])))
    np.testing.assert_allclose(body.trailing_edge, [0.95, middle], atol=1e-9)


def test_stations_run_over_the_top_by_arc_length():
    mesh = ring(48)
    body = find_body(mesh)
    x, y = mesh.face_centers[body.faces].T
    np.testing.assert_allclose(body.stations, (np.arange(48) + 0.5) / 48)
    np.testing.assert_allclose(np.arctan2(y, x) / (2 * np.pi) % 1, body.stations)


def test_a_wake_cut_is_no_wall():
    body = find_body(c_grid())
    assert len(body.faces) == 80
    np.testing.assert_allclose(body.trailing_edge, [2, 0], atol=1e-9)


def test_other_meshes_are_refused_with_the_reason():
    with pytest.raises(InputError, match="duct has no bodies"):
        find_body(triangles(), "duct")
    with pytest.raises(InputError, match="is 3D"):
        find_body(hexahedra(2))
    points = np.array([[0, 0], [1, 0], [0, 1], [5, 0], [6, 0], [5, 1]], float)
    with pytest.raises(InputError, match="2 separate pieces"):
        find_body(from_corners(points, np.arange(6).reshape(2, 3)))
