"""Morphs with no landmarks, against deformations that are known."""

from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.flow.boundaries import face_corners
from flowtell.morphing.landmarks.bodies import find_bodies
from flowtell.morphing.landmarks.parts import Parts
from flowtell.morphing.morph import MorphTarget
from tests.morphing import ducts
from tests.morphing.ducts import random_pose, swelling, warped
from tests.projects import DEMO


def morphed(case, reference):
    return MorphTarget(reference.mesh, Parts.of(reference)).map(case.mesh, Parts.of(case))


def bending(points):
    x, y = points[:, :2].T
    return np.column_stack([x + 0.1 * np.sin(y), 1.1 * y + 0.15 * np.sin(0.8 * x), points[:, 2:]])


@pytest.mark.parametrize(
    ("flow", "count"),
    [(ducts.step, 0), (ducts.tee, 0), (ducts.rods, 3), (ducts.house, 1), (ducts.car, 1)],
)
def test_bodies_are_found_afloat_and_on_the_ground_but_not_in_a_duct_s_wall(flow, count):
    assert len(find_bodies(flow())) == count


@pytest.mark.parametrize(
    ("build", "move"),
    [
        (ducts.step, bending),
        (ducts.tee, bending),
        (ducts.rods, bending),
        (ducts.house, swelling((2, 0), 0.2)),
        (lambda n: ducts.tee(3, n // 2), bending),
    ],
)
def test_a_deformed_flow_in_any_pose_goes_back_to_its_place(build, move):
    reference, original = build(n=10), build(n=20)
    rotation, shift = random_pose(reference.dim, 1)
    mapped = morphed(warped(original, move).transformed(rotation, shift, length=0.3), reference)
    assert mapped.quality["inverted_cells"] == 0
    assert mapped.quality["outside_share"] < 0.01
    errors = np.linalg.norm(mapped.project(original.centers) - reference.centers, axis=1)
    assert errors.mean() < 0.06
    np.testing.assert_allclose(mapped.rotation @ rotation, np.eye(reference.dim), atol=0.1)


def test_a_rib_is_slid_onto_the_reference_s():
    case, reference = ducts.step(rib=(3.5, 0)), ducts.step()
    corners = abs(case.mesh.points - [3.5, 0.3]) - [0.2, 0]
    top = morphed(case, reference).points[abs(corners).max(axis=1) < 1e-9]
    np.testing.assert_allclose(top, [[2.3, 0.3], [2.7, 0.3]], atol=0.03)


def test_a_rib_on_the_ceiling_is_not_turned_onto_the_floor():
    mapped = morphed(ducts.step(rib=(3, 1)), ducts.step())
    np.testing.assert_allclose(mapped.rotation, np.eye(2), atol=1e-6)
    assert mapped.quality["inverted_cells"] == 0


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("height", [0.0, 1.5])
def test_a_3d_far_field_stays_while_its_body_shrinks_by_a_tenth(height, given):
    reference, center = ducts.car(height), np.array([2, 1.5, height])
    grow = swelling(center, 0.1)
    case = warped(reference, grow)
    if given:
        marks = np.add(center, [[2 / 3, 0, 0.25], [-2 / 3, 0, 0.25], [0, 0.5, 0.25], [0, 0, 0.5]])
        mapped = MorphTarget(reference.mesh, marks).map(case.mesh, grow(marks))
    else:
        mapped = morphed(case, reference)
    assert mapped.quality["inverted_cells"] == mapped.quality["outside_share"] == 0
    mesh, misses = reference.mesh, mapped.points - reference.mesh.points
    for axis, end in enumerate([5, 3, 3]):
        assert abs(misses[np.isin(mesh.points[:, axis], [0, end]), axis]).max() < 0.01
    body = face_corners(mesh, find_bodies(reference)[0])[0]
    assert np.linalg.norm(misses[body], axis=1).mean() < 0.02


def test_boundaries_that_a_file_does_not_name_serve_too():
    reference = flowtell.read(DEMO / "nosepat/cases/p5_healthy.flow")
    reference = replace(reference, named_boundaries={})
    rotation, shift = random_pose(3, 2)
    case = warped(reference, lambda points: points * [1.05, 0.95, 1]).transformed(rotation, shift)
    found = morphed(case, reference).project(reference.centers)
    assert np.linalg.norm(found - reference.centers, axis=1).mean() < 5e-4


def test_given_landmarks_win_over_the_boundaries():
    flow, corners = ducts.rods([(2, 1)]), np.array([[0, 0], [4, 0], [4, 2], [0, 2], [1.8, 0.8]])
    turned = flowtell.morph(flow, flow, ([4, 2] - corners, corners))
    np.testing.assert_allclose(turned.fields["T"], flow.fields["T"][::-1])
    np.testing.assert_allclose(turned.fields["U"], -flow.fields["U"][::-1], atol=1e-9)


@pytest.mark.parametrize("build", [ducts.rods, ducts.car])
def test_the_reference_s_own_mesh_is_noticed_in_any_pose_and_copied(build):
    reference = build()
    noise = np.random.default_rng(0).normal(size=reference.centers.shape)
    case = replace(reference, fields=reference.fields | {"U": noise})
    copy = flowtell.morph(case.transformed(*random_pose(case.dim, 3)), reference.mesh)
    np.testing.assert_allclose(copy.fields["U"], noise, atol=1e-9)
    assert copy.info["morph"]["boundary_error"] == 0


def test_a_mesh_with_the_same_cells_in_other_places_is_morphed():
    reference = ducts.rods()
    assert morphed(warped(reference, bending), reference).quality["min_volume_ratio"] < 0.99


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (lambda: ducts.rods([(1, 1)]), "has 1 body and the reference has 3"),
        (ducts.tee, "2 outlets"),
    ],
)
def test_other_bodies_or_openings_are_refused_by_name(case, cause):
    with pytest.raises(flowtell.InputError, match=f"odd.vtu .*{cause}"):
        flowtell.morph(replace(case(), source="odd.vtu"), ducts.rods())
