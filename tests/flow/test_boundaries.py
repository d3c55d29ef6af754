from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.flow.boundaries import NamedFaces, find_walls
from flowtell.flow.flow import Flow
from flowtell.flow.physics import Physics, RotatingFrame
from tests import meshes
from tests.projects import DEMO, airfoil


def half_channel(mesh):
    """From x = 0 to 1, between a wall at y = 0 and a plane of symmetry at y = 1."""
    y = mesh.centers[:, 1]
    return Flow(mesh, {"U": np.outer(y * (2 - y), [1, 0]), "nut": 0 * y}, 1.0, "laminar")


def side(mesh, axis, place):
    return mesh.boundary[np.isclose(mesh.face_centers[mesh.boundary, axis], place)]


def kinds(flow):
    return {name: part.kind for name, part in flow.boundaries.items()}


def test_an_airfoil_is_a_wall_in_a_far_field():
    flow = flowtell.read(airfoil())
    assert kinds(flow) == {"wall": "wall", "far field": "far field"}
    wall = flow.boundaries["wall"]
    assert wall.areas.sum() == pytest.approx(2.04, abs=0.01)
    assert np.array_equal(wall.faces, find_walls(flow.mesh)[0])


@pytest.mark.parametrize("patient", ["p1", "p3", "p5"])
def test_a_nose_has_two_nostrils_and_a_throat(patient):
    flow = flowtell.read(DEMO / f"nosepat/cases/{patient}_healthy.flow")
    assert list(flow.boundaries) == ["wall", "inlet_1", "inlet_2", "outlet"]
    _, *flows = (
        b.areas @ (b.normals * b.fields["U"]).sum(axis=1) for b in flow.boundaries.values()
    )
    assert sum(flows[:2]) == pytest.approx(-flows[2], rel=0.2)
    assert np.array_equal(find_walls(flow.mesh)[0], flow.mesh.boundary)


@pytest.mark.parametrize("build", [meshes.quadrilaterals, meshes.triangles, meshes.polygons])
def test_each_side_of_a_channel_is_told_in_any_pose(build):
    flow = half_channel(build(20))
    posed = flow.transformed(np.array([[0.6, -0.8], [0.8, 0.6]]), np.ones(2), 1e-3, 50.0)
    sides = {"wall": (1, 0), "symmetry": (1, 1), "inlet": (0, 0), "outlet": (0, 1)}
    assert kinds(posed) == {name: name for name in sides}
    for name, place in sides.items():
        assert np.array_equal(posed.boundaries[name].faces, side(flow.mesh, *place))


def test_walls_may_turn_with_their_frame():
    flow = half_channel(meshes.triangles(20))
    turning = flow.fields | {"U": flow.fields["U"] + 5.0 * flow.centers[:, ::-1] * [-1, 1]}
    rotor = replace(flow, fields=turning, physics=Physics(frames=(RotatingFrame((0, 0, 5)),)))
    assert kinds(rotor) == kinds(flow)


def test_a_sliding_interface_is_no_body():
    flow = meshes.cylinder_flow()
    inner, _ = find_walls(flow.mesh)
    flow = replace(flow, named_boundaries={"interface": NamedFaces(inner, "periodic")})
    assert not find_walls(flow.mesh, flow.boundaries)[1]


def test_named_boundaries_keep_their_values_and_get_a_kind():
    flow = half_channel(meshes.triangles(20))
    mesh = flow.mesh
    named = {
        "left": NamedFaces(side(mesh, 0, 0)),
        "wall": NamedFaces(side(mesh, 1, 1), "periodic"),
        "": NamedFaces(side(mesh, 1, 0), fields={"U": np.zeros((20, 2))}),
    }
    flow = replace(flow, named_boundaries=named)
    assert kinds(flow) == {
        "left": "inlet",
        "wall": "periodic",
        "wall_1": "wall",
        "outlet": "outlet",
    }
    assert not flow.boundaries["wall_1"].fields["U"].any()
    left = flow.boundaries["left"]
    assert np.array_equal(left.fields["U"], flow.fields["U"][mesh.owner[left.faces]])
    assert np.array_equal(find_walls(mesh, flow.boundaries)[0], side(mesh, 1, 0))
