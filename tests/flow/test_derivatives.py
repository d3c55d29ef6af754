import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from flowtell.flow import derivatives
from flowtell.flow.derivatives import gradient
from tests import meshes

SLOPE = np.array([3.0, -2.0, 1.5])


def differentiate(mesh, values):
    found = [np.empty((mesh.n_cells, *[mesh.dim] * order)) for order in (1, 2)]

    def keep(rows, gradients, hessians):
        found[0][rows], found[1][rows] = gradients[0].T, hessians[0].T

    derivatives.differentiate(mesh, values[:, None], keep)
    return found


def laplacian(mesh, values):
    return np.trace(differentiate(mesh, values)[1], axis1=1, axis2=2)


def error(found, true):
    return np.linalg.norm(found - true) / np.linalg.norm(true)


def passage(width):
    """A tilted slab of cubes, `width` cells thick, and each cell's distance from one wall."""
    points, corners = meshes.lattice(8, 3)
    slab = meshes.from_corners(points, corners.reshape(8, 8, 8, 8)[:width].reshape(-1, 8))
    turn = Rotation.from_rotvec([0.3, -0.5, 0.8])
    return slab.moved(turn.apply(slab.points)), slab.centers[:, 0]


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_linear_slopes_and_quadratic_curvatures_are_exact_in_every_cell(build):
    mesh = build()
    curvature = np.array([[1.0, 2.0, -1.0], [2.0, -3.0, 0.5], [-1.0, 0.5, 4.0]])
    slope, curvature, x = SLOPE[: mesh.dim], curvature[: mesh.dim, : mesh.dim], mesh.centers
    _, hessians = differentiate(mesh, 7.0 + x @ slope + 0.5 * (x @ curvature * x).sum(1))
    np.testing.assert_allclose(gradient(mesh, 7.0 + x @ slope) - slope, 0.0, atol=1e-10)
    np.testing.assert_allclose(hessians - curvature, 0.0, atol=1e-7)


@pytest.mark.parametrize(
    ("build", "n"),
    [
        (meshes.quadrilaterals, 20),
        (meshes.triangles, 20),
        (meshes.polygons, 20),
        (meshes.hexahedra, 6),
        (meshes.tetrahedra, 5),
        (meshes.polyhedra, 6),
    ],
)
def test_gradients_and_laplacians_converge_boundary_cells_included(build, n):
    def errors(mesh):
        wave, edge = SLOPE[: mesh.dim], mesh.owner[mesh.boundary]
        phase = mesh.centers @ wave
        found, true = laplacian(mesh, np.sin(phase)), -(wave @ wave) * np.sin(phase)
        slopes = error(gradient(mesh, np.sin(phase)), np.cos(phase)[:, None] * wave)
        return np.array([slopes, error(found, true), error(found[edge], true[edge])])

    orders = np.log2(errors(build(n)) / errors(build(2 * n)))
    assert (orders > [0.9, 1.0, 0.8]).all()


def test_squeezed_irregular_triangles_are_as_accurate_as_plain_ones():
    plain = meshes.triangles(40)
    squeezed = plain.moved(plain.points * [1.0, 1e-3] @ [[0.8, 0.6], [-0.6, 0.8]])
    phase = plain.centers @ SLOPE[:2]
    true = -(SLOPE[0] ** 2 + (1e3 * SLOPE[1]) ** 2) * np.sin(phase)
    assert error(laplacian(squeezed, np.sin(phase)), true) < 0.1


def test_a_curved_boundary_layer_on_cells_of_aspect_ratio_ten_thousand():
    mesh, thickness = meshes.ring(128, 80, first=1e-5, outer=1.0), 3e-4
    assert 2.0 * np.pi / 128 / (mesh.points[128, 0] - 1.0) > 1e4
    radius = np.linalg.norm(mesh.centers, axis=1)
    profile = np.tanh((radius - np.cos(np.pi / 128)) / thickness)
    slope = (1.0 - profile**2) / thickness
    assert error(gradient(mesh, profile), (slope / radius)[:, None] * mesh.centers) < 0.01
    assert error(laplacian(mesh, profile), slope * (1 / radius - 2 * profile / thickness)) < 0.03
    np.testing.assert_allclose(gradient(mesh, mesh.centers @ SLOPE[:2]) - SLOPE[:2], 0, atol=1e-7)


def test_a_passage_three_cells_wide_has_the_curvature_of_its_parabola():
    mesh, across = passage(3)
    assert laplacian(mesh, across * (3 / 8 - across)) == pytest.approx(-2.0)


def test_a_passage_two_cells_wide_keeps_linear_fields_exact_and_noise_small():
    mesh, _ = passage(2)
    rng = np.random.default_rng(0)
    mesh = mesh.moved(mesh.points + rng.normal(0.0, 1e-3, mesh.points.shape))
    np.testing.assert_allclose(gradient(mesh, mesh.centers @ SLOPE) - SLOPE, 0.0, atol=1e-9)
    finite_volume = 12 * 8**2
    assert abs(laplacian(mesh, rng.uniform(-1, 1, mesh.n_cells))).max() < finite_volume


def test_cells_with_too_few_neighbours_have_finite_derivatives():
    for mesh in (meshes.quadrilaterals(1), meshes.triangles(1), passage(1)[0]):
        gradients, hessians = differentiate(mesh, mesh.centers @ SLOPE[: mesh.dim])
        assert abs(gradients).max() < 20.0
        assert abs(hessians).max() < 1e-6
