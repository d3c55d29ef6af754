import numpy as np
import pytest

from flowtell.flow.mesh import Mesh
from tests import meshes

UNIT_BOXES = [build for build in meshes.BUILDERS if build is not meshes.ring]


@pytest.mark.parametrize("build", UNIT_BOXES)
def test_cells_fill_the_unit_box(build):
    mesh = build()
    assert mesh.volumes.min() > 0.0
    assert mesh.volumes.sum() == pytest.approx(1.0)
    assert mesh.volumes @ mesh.centers == pytest.approx(0.5)
    sides = np.linalg.norm(mesh.face_areas[mesh.boundary], axis=1)
    assert sides.sum() == pytest.approx(2 * mesh.dim)


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_each_cell_is_closed_by_its_faces(build):
    mesh = build()
    offsets, faces = mesh.cell_faces
    cells = np.arange(mesh.n_cells).repeat(np.diff(offsets))
    outward = np.where(mesh.owner[faces] == cells, 1.0, -1.0)[:, None] * mesh.face_areas[faces]
    assert np.add.reduceat(outward, offsets[:-1]) == pytest.approx(0.0, abs=1e-12)


@pytest.mark.parametrize("build", [meshes.triangles, meshes.tetrahedra])
def test_a_simplex_has_its_centroid_at_the_mean_of_its_points(build):
    mesh = build()
    corners = mesh.points[mesh.cell_points[1]].reshape(mesh.n_cells, mesh.dim + 1, mesh.dim)
    assert mesh.centers == pytest.approx(corners.mean(axis=1))


def test_a_concave_polygon_given_clockwise_with_a_repeated_point():
    ell = np.array([[0, 0], [0, 3], [1, 3], [1, 1], [3, 1], [3, 0]]) + 1e6
    mesh = Mesh.from_polygons(ell, [0, 7], [0, 1, 2, 2, 3, 4, 5])
    assert mesh.volumes == pytest.approx([5.0])
    assert mesh.centers[0] - 1e6 == pytest.approx([1.1, 1.1])
    assert len(mesh.owner) == 6


def test_neighbours_lie_across_faces_and_a_cell_is_its_own_beyond_the_boundary():
    mesh = meshes.quadrilaterals(3)
    around = np.split(mesh.cell_neighbours, mesh.cell_faces[0][1:-1])
    assert sorted(around[4]) == [1, 3, 5, 7]
    assert sorted(around[0]) == [0, 0, 1, 3]


def test_a_moved_mesh_measures_itself_anew():
    mesh = meshes.hexahedra(2)
    assert mesh.moved(2.0 * mesh.points).volumes == pytest.approx(8.0 * mesh.volumes)


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_some_faces_alone_have_the_geometry_that_they_have_among_all(build):
    mesh = build()
    faces = mesh.boundary[::-3]
    fresh = mesh.moved(mesh.points)
    centers, areas = fresh.centers_of(faces), fresh.areas_of(faces)
    assert np.array_equal(centers, mesh.face_centers[faces])
    assert np.array_equal(areas, mesh.face_areas[faces])
