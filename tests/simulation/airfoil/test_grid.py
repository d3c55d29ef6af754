import numpy as np
import pytest

from flowtell.simulation import openfoam
from flowtell.simulation.airfoil.case import write_case
from flowtell.simulation.airfoil.grid import o_grid
from flowtell.simulation.airfoil.meshes import flat_mesh
from flowtell.simulation.airfoil.presets import PRESETS
from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.airfoil.shapes import DEFECTS, REFERENCE, Airfoil, Defect

EXTREMES = [
    *(Airfoil(9, position, thickness) for position in (1, 9) for thickness in (5, 50)),
    Airfoil(0, 0, 5),
    Airfoil(9, 9, 12, Defect(cut=1)),
    Airfoil(9, 9, 50, Defect(cut=2)),
    Airfoil(9, 1, 12, Defect(-2, -2)),
]


def grid(airfoil, preset="coarse"):
    return o_grid(airfoil, PRESETS[preset].resolution, np.radians(10))


def is_convex(nodes):
    ahead = np.roll(nodes, -1, axis=1)
    corners = np.stack([nodes[:-1], nodes[1:], ahead[1:], ahead[:-1]])
    edges = np.roll(corners, -1, axis=0) - corners
    return (np.angle(np.roll(edges, -1, axis=0) / edges) > 0).all()


def test_every_cell_is_convex():
    digits = np.random.default_rng(0).integers([1, 1, 12], [10, 10, 51], (len(DEFECTS), 3))
    damaged = [Airfoil(*base, defect) for base, defect in zip(digits, DEFECTS, strict=True)]
    assert [a for a in EXTREMES + damaged if not is_convex(grid(a))] == []
    assert [a for a in EXTREMES if not is_convex(grid(a, "medium"))] == []


@pytest.mark.parametrize("defect", [Defect(), Defect(2, -2), Defect(cut=2)])
def test_the_cells_fill_the_space_between_the_airfoil_and_a_circle(defect):
    airfoil = Airfoil(4, 4, 15, defect)
    nodes = grid(airfoil)
    wall, far = nodes[0], nodes[-1]
    np.testing.assert_allclose(abs(far - 0.5), 500)
    assert (wall.real.min(), wall.real.max()) == pytest.approx((0, 1 - 0.025 * defect.cut))

    x = np.linspace(0, airfoil.length, 10_001)
    section = np.trapezoid(np.subtract(*airfoil.surfaces(x)), x)
    disc = (far.conj() * np.roll(far, -1)).imag.sum() / 2
    assert disc - flat_mesh(nodes).volumes.sum() == pytest.approx(section, rel=2e-3)


def test_rays_leave_the_wall_at_right_angles():
    wall, above = grid(Airfoil(4, 4, 15))[:2]
    angles = np.degrees(np.angle((wall[2:] - wall[:-2]) / (above - wall)[1:-1]))
    np.testing.assert_allclose(angles[5:-5], 90, atol=6)


def test_the_grid_changes_smoothly_with_the_shape():
    thin, middle, thick = (grid(Airfoil(4, 4, thickness))[:30] for thickness in (14, 15, 16))
    assert abs(thin - 2 * middle + thick).max() < 0.02 * abs(thick - thin).max()


def test_all_shapes_share_a_cell_count_and_a_far_field():
    reference = grid(REFERENCE)
    for airfoil in EXTREMES:
        nodes = grid(airfoil)
        assert nodes.shape == reference.shape
        np.testing.assert_array_equal(nodes[-1], reference[-1])


@pytest.mark.openfoam
@pytest.mark.skipif(not openfoam.available(), reason="needs OpenFOAM")
@pytest.mark.parametrize("airfoil", EXTREMES, ids=lambda a: f"{a.code}_{a.defect.code}")
def test_checkmesh_passes(airfoil, tmp_path):
    write_case(tmp_path, flat_mesh(grid(airfoil)), {}, Freestream(), PRESETS["coarse"])
    assert "Mesh OK." in openfoam.run("checkMesh", tmp_path)
