import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from flowtell.io.fields.checks import check_volumes
from flowtell.io.grids.planar import flatten
from tests import meshes
from tests.io import writers


@pytest.mark.parametrize("inner", [0.0, 0.3])
@pytest.mark.parametrize("turn", [(0, 0, 0), (0, np.pi, 0), (0.4, 1.1, -0.7)])
@pytest.mark.parametrize("build", [meshes.quadrilaterals, meshes.triangles])
def test_a_wedge_becomes_its_middle_plane(build, turn, inner):
    truth = build(4)
    solid = writers.slab(meshes.smooth_flow(truth)).mesh
    x, radii, angles = (solid.points + np.array([0.0, inner, -0.05])).T
    frame, shift = Rotation.from_rotvec(turn).as_matrix(), np.array([1.0, 2.0, 3.0])
    points = np.column_stack([x, radii * np.cos(angles), radii * np.sin(angles)])
    flat = flatten(solid.moved(points @ frame + shift))
    check_volumes(flat.mesh)
    np.testing.assert_allclose(flat.mesh.volumes, truth.volumes)
    assert len(flat.mesh.points) == len(truth.points)
    assert np.count_nonzero(flat.faces < 0) == (4 if inner == 0.0 else 0)
    assert abs(frame[0] @ flat.axis.direction) == pytest.approx(1.0)
    distances = (flat.mesh.centers - flat.axes @ flat.axis.origin) @ (flat.axes @ frame[1])
    np.testing.assert_allclose(distances, truth.centers[:, 1] + inner)
