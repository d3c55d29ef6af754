from dataclasses import replace

import numpy as np
import pytest
import pyvista
from pyvista import examples
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from flowtell.base.errors import InputError
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers
from tests.io.writers import assert_same

FLOW = meshes.smooth_flow(meshes.polygons(4))


def read_back(tmp_path, grid, suffix=".vtu", **options):
    """Read a grid, with linear point data if it has no velocity."""
    if "U" not in grid.array_names:
        grid.point_data["U"] = np.array(grid.points) * [1.0, -1.0, 0.0]
        grid.point_data["p"] = np.array(grid.points).sum(axis=1)
    grid.save(tmp_path / f"flow{suffix}", **options)
    return read(tmp_path / f"flow{suffix}", nu=FLOW.nu)


@pytest.mark.parametrize("axes", [[0, 1, 2], [0, 2, 1], [1, 2, 0]])
@pytest.mark.parametrize("name", ["vtu", "openfoam"])
def test_a_slab_is_2d_along_any_axis(tmp_path, axes, name):
    solid = writers.slab(FLOW, np.eye(3)[axes], thickness=7.0)
    assert_same(read(writers.WRITERS[name](tmp_path, solid), nu=FLOW.nu), FLOW)


@pytest.mark.parametrize("is_slab", [True, False])
def test_an_oblique_2d_mesh_is_turned_flat(tmp_path, is_slab):
    frame = Rotation.from_rotvec([0.4, 0.2, 0.0]).as_matrix()
    grid = writers.grid(writers.slab(FLOW) if is_slab else FLOW)
    grid.points, grid["U"] = grid.points @ frame, grid["U"] @ frame
    flow = read_back(tmp_path, grid)
    np.testing.assert_allclose(flow.volumes, FLOW.volumes)
    along, truth = ((f.fields["U"] * f.centers).sum(axis=1) for f in (flow, FLOW))
    np.testing.assert_allclose(along, truth, atol=1e-12)


def test_a_wedge_is_axisymmetric_and_keeps_its_patches():
    solid = writers.slab(FLOW)
    x, y, z = solid.mesh.points.T
    points = np.column_stack([x, (y + 0.1) * np.cos(z - 0.05), (y + 0.1) * np.sin(z - 0.05)])
    wedge = replace(solid, mesh=solid.mesh.moved(points))
    faces = writers.sides(FLOW.mesh)["Duct"]
    flow = read(pyvista.MultiBlock({"a": writers.grid(wedge), "pipe": writers.patch(wedge, faces)}))
    np.testing.assert_allclose(flow.physics.axis.direction, [1, 0, 0], atol=1e-12)
    np.testing.assert_allclose(flow.centers, FLOW.centers + np.array([0.0, 0.1]))
    assert len(flow.boundaries["pipe"].faces) == len(faces)


@pytest.mark.parametrize(
    "shape",
    [
        *("Triangle", "Pixel", "Quadrilateral", "QuadraticTriangle", "BiQuadraticQuadrilateral"),
        *("Tetrahedron", "Pyramid", "QuadraticTetrahedron", "Voxel", "Wedge"),
        *("Hexahedron", "PentagonalPrism", "HexagonalPrism", "QuadraticWedge"),
        "TriQuadraticHexahedron",
    ],
)
@pytest.mark.parametrize("mirror", [1.0, -1.0])
def test_each_of_vtks_shapes_fills_its_hull(tmp_path, shape, mirror):
    cell = getattr(examples.cells, shape)()
    dim = cell.get_cell(0).dimension
    size = ConvexHull(cell.points[:, :dim]).volume
    cell.points = np.array(cell.points, float) * [mirror, 1.0, 1.0]
    # Two solids at an angle are no slab.
    other = cell.rotate_x(50 * (dim - 2)).rotate_z(50).translate([9.0, 9.0, 0.0])
    cell = pyvista.merge([cell, other])
    np.testing.assert_allclose(read_back(tmp_path, cell).volumes, size, rtol=1e-6)


def test_polyhedra_whose_faces_turn_at_random(tmp_path):
    truth = meshes.smooth_flow(meshes.polyhedra(3))
    mesh = truth.mesh
    turned = np.random.default_rng(0).random(len(mesh.owner)) < 0.5
    points = writers.reversed_lists(mesh.face_offsets, mesh.face_points, turned)
    grid = writers.grid(replace(truth, mesh=replace(mesh, face_points=points)))
    assert_same(read_back(tmp_path, grid), truth)


def test_a_hexahedron_collapsed_to_a_pyramid(tmp_path):
    points = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 0.6]]
    cells = {12: np.array([[0, 1, 2, 3, 4, 4, 4, 4], [0, 1, 2, 3, 5, 5, 5, 5]])}
    flow = read_back(
        tmp_path, pyvista.UnstructuredGrid(cells, np.array([*points, [0.5, 0.5, -0.9]]))
    )
    assert (len(flow.mesh.owner), flow.volumes) == (9, pytest.approx([0.2, 0.3]))


def test_cells_with_their_own_points_are_joined(tmp_path):
    assert_same(read_back(tmp_path, writers.grid(FLOW).separate_cells()), FLOW, 1e-6)


def test_boundary_cells_in_the_same_file_are_left_out(tmp_path):
    truth = meshes.smooth_flow(meshes.tetrahedra(2))
    volume = writers.grid(truth)
    both = pyvista.merge([volume.extract_surface(algorithm=None), volume], merge_points=False)
    assert_same(read_back(tmp_path, both), truth)


@pytest.mark.parametrize("suffix", [".vtk", ".vti"])
def test_a_structured_grid(tmp_path, suffix):
    flow = read_back(tmp_path, pyvista.ImageData(dimensions=(4, 3, 3), spacing=(1, 2, 3)), suffix)
    np.testing.assert_allclose(flow.volumes, np.full(12, 6.0))


@pytest.mark.parametrize("build", [*meshes.BUILDERS, lambda: meshes.ring(first=1e-7)])
def test_linear_point_data_are_exact_at_centroids(tmp_path, build):
    grid = writers.to_pyvista(build())
    flow = read_back(tmp_path, grid)
    np.testing.assert_allclose(flow.fields["p"], flow.centers.sum(axis=1), atol=1e-12)
    assert "point data" in flow.info["fields"]["p"]


def test_cell_data_win_over_point_data(tmp_path):
    grid = writers.grid(FLOW)
    grid.point_data["p"] = np.zeros(grid.n_points)
    assert_same(read_back(tmp_path, grid), FLOW)


def test_a_wall_and_a_slice_are_read_and_a_line_is_not(tmp_path):
    sphere = pyvista.Sphere()
    wall = read_back(tmp_path, sphere, ".vtp")
    assert (wall.physics.extent, wall.mesh.volumes.sum()) == ("surface", pytest.approx(sphere.area))
    np.testing.assert_allclose(wall.fields["p"], wall.centers.sum(axis=1), atol=1e-6)
    cut = read_back(tmp_path, pyvista.Plane(direction=(1, 0, 0), center=(5, 0, 0)), ".vtp")
    assert (cut.physics.extent, cut.dim) == ("slice", 2)
    with pytest.raises(InputError, match="only points or lines"):
        read_back(tmp_path, pyvista.Line(), ".vtp")


@pytest.mark.parametrize(
    ("value", "cause"),
    [(0.0, "zero or negative volume"), (np.nan, "points are NaN"), (1e99, "absurdly far")],
)
def test_bad_points_are_refused(tmp_path, value, cause):
    grid = writers.grid(meshes.smooth_flow(meshes.quadrilaterals(3)))
    grid.points[np.isclose(grid.points[:, 0], 1 / 3), 0] = value
    with pytest.raises(InputError, match=cause):
        read_back(tmp_path, grid)


@pytest.mark.parametrize("suffix", [".vtk", ".vtu"])
@pytest.mark.parametrize("text", ["", "nan", "-inf", "1e15", "oops"])
def test_a_bad_value_in_an_ascii_list_never_gets_through(tmp_path, suffix, text):
    grid = writers.grid(FLOW)
    grid["p"][5] = 0.015625
    read_back(tmp_path, grid, suffix, binary=False)
    path = tmp_path / f"flow{suffix}"
    path.write_text(path.read_text().replace("0.015625", text))
    with pytest.raises(InputError, match=r"damaged|NaN or infinite|diverged"):
        read(path, nu=1.0)


def test_cells_that_overlap_are_refused(tmp_path):
    grid = writers.grid(meshes.smooth_flow(meshes.quadrilaterals(3, stretch=1.0)))
    twice = pyvista.merge([grid, grid.extract_cells([0, 1])])
    with pytest.raises(InputError, match=r"not closed|negative volume"):
        read_back(tmp_path, twice)
