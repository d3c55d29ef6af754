import pickle

import numpy as np
import pytest

from flowtell.io.export import write_vtu
from flowtell.io.reading import read
from tests import meshes

FLOW = meshes.smooth_flow(meshes.polygons(6))
U, P, NUT = FLOW.fields.values()
ROLES = {
    "quantity": "T Temperature alpha.water CO O3 ozone ResidenceTime age graphite B s dye_1 SV_T",
    "geometry": "wallDistance Wall_Distance yWall V Cx cellID cellZone procId implicit_distance",
    "solver": "U_0 T_0 Residual_Density initialResidual:p Co SV_P_M1 Grid_Velocity alphaPhi",
    "derived": "omega nuTilda Mach p_rgh vorticity Y_Plus alphat grad(p) TMean wallShearStress",
}


@pytest.fixture
def read_with(tmp_path):
    def reader(arrays):
        write_vtu(FLOW, arrays, tmp_path / "flow.vtu")
        return read(tmp_path / "flow.vtu", nu=0.01)

    return reader


def test_roles_by_name(read_with):
    roles = {name: role for role, names in ROLES.items() for name in names.split()}
    flow = read_with(dict.fromkeys(roles, P))
    assert {name: flow.role(name) for name in roles} == roles


def test_geometry_under_any_name_is_told_by_its_values(read_with):
    arrays = {
        "a": FLOW.volumes,
        "b": FLOW.centers,
        "w": FLOW.centers[:, 1],
        "d": np.arange(36) // 7,
    }
    assert read_with(arrays | {"dye": P}).quantities == ["dye"]


def test_any_field_scales_and_turns_by_its_rank_and_dimensions(read_with):
    tensor = U[:, :, None] * U[:, None, :]
    six = np.column_stack([tensor[:, 0, 0], tensor[:, 1, 1], P, tensor[:, 0, 1], P, P])
    flow = read_with({"B": U, "stress": six, "epsilon": P, "T": P})
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    moved = pickle.loads(pickle.dumps(flow.transformed(turn, np.zeros(2), 2.0, 3.0))).fields
    np.testing.assert_allclose(moved["B"], 3.0 * moved["U"])
    np.testing.assert_allclose(moved["stress"], moved["B"][:, :, None] * moved["B"][:, None, :])
    np.testing.assert_allclose(moved["epsilon"], P * 2.0 / 27.0)
    np.testing.assert_array_equal(moved["T"], P)
