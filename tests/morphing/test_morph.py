import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.flow.terms import term_values
from flowtell.io.sample import load_sample
from flowtell.morphing.curves.outline import find_body
from flowtell.morphing.morph import MorphTarget, morph
from flowtell.morphing.settings import MorphSettings
from flowtell.simulation.airfoil.presets import Resolution
from tests.meshes import (
    from_corners,
    hexahedra,
    quadrilaterals,
    ring,
    shuffled,
    smooth_flow,
    triangles,
)
from tests.morphing.shapes import (
    airfoil_mesh,
    airway_mesh,
    c_grid,
    channel_mesh,
    deformed,
    posed,
    turning,
)


@pytest.fixture(scope="module")
def reference():
    return airfoil_mesh()


@pytest.fixture(scope="module")
def target(reference):
    return MorphTarget(reference)


def assert_same_flow(a, b, tolerance=1e-7):
    for name, values in b.fields.items():
        np.testing.assert_allclose(a.fields[name], values, atol=tolerance)
    np.testing.assert_allclose(term_values(a), term_values(b), rtol=1e-4, atol=1e3 * tolerance)


def test_a_flow_morphed_onto_itself_is_unchanged(reference):
    flow = smooth_flow(reference)
    assert_same_flow(morph(flow, flow), flow)


def test_pose_and_cell_order_are_irrelevant_and_inputs_unchanged(reference):
    flow = smooth_flow(airfoil_mesh("4415", (1, -1, 1)))
    points, velocity = flow.mesh.points.copy(), flow.fields["U"].copy()
    copy, _ = shuffled(flow.transformed(turning(2, 2.5), np.array([3.0, -8.0])))
    assert_same_flow(morph(copy, reference), morph(flow, reference))
    np.testing.assert_array_equal(flow.mesh.points, points)
    np.testing.assert_array_equal(flow.fields["U"], velocity)


@pytest.mark.parametrize("code", ["0005", "0050", "9105", "9150", "9905", "9950"])
def test_extreme_airfoils_invert_no_cell(target, code):
    defects = [(0, 0, 0), (2, 2, 0), (-2, -2, 0), (2, -2, 0), (0, 0, 1), (0, 0, 2)]
    for defect in defects if code.endswith("50") else defects[:1]:
        mesh = airfoil_mesh(code, defect)
        mapped = target.map(mesh)
        assert mesh.moved(mapped.points).volumes.min() > 0
        assert mapped.quality["inverted_cells"] == mapped.quality["outside_share"] == 0
        assert mapped.quality["boundary_error"] < 0.01


def test_the_wall_meets_the_references_and_the_far_mesh_stays(target):
    mesh = airfoil_mesh("0040")
    points = target.map(mesh).points
    x, y = points[:112].T
    half = 0.6 * (
        0.2969 * np.sqrt(x.clip(0)) + np.polyval([-0.1036, 0.2843, -0.3516, -0.126, 0], x)
    )
    np.testing.assert_allclose(abs(y)[x > 0.01], half[x > 0.01], atol=1e-3)
    far = np.linalg.norm(mesh.points - [0.5, 0], axis=1) > 3
    np.testing.assert_allclose(points[far], mesh.points[far], atol=1e-9)


@pytest.mark.parametrize("code", ["0012", "4415", "0050", "6406"])
def test_a_boundary_layer_keeps_its_wall_distances(code):
    def heights(mesh, around):
        """Each cell's distance from the wall face under it."""
        faces = find_body(mesh).faces
        faces = faces[np.argsort(mesh.owner[faces])]
        normals = mesh.face_areas[faces] / np.linalg.norm(mesh.face_areas[faces], axis=1)[:, None]
        spokes = mesh.face_centers[faces] - mesh.centers.reshape(-1, around, 2)
        return (spokes * normals).sum(axis=2).ravel()

    reference = airfoil_mesh(resolution=Resolution(160, 70, 1e-6))
    mesh = airfoil_mesh(code, resolution=Resolution(224, 90, 1e-6))
    wanted = heights(reference, 160)
    layer = np.flatnonzero((abs(wanted) < 3e-3) & (reference.centers[:, 0] < 0.97))
    layer = layer[layer < 35 * 160]
    mapped = MorphTarget(reference, cells=layer).map(mesh)
    assert mapped.quality["outside_share"] == 0
    ratios = mapped.project(abs(heights(mesh, 224)).clip(max=0.01)) / wanted[layer]
    assert np.percentile(abs(ratios - 1), 90) < 0.15
    assert 0.6 < ratios.min() < ratios.max() < 1.5


def test_naca_4415_keeps_its_wall_pressure_on_0012():
    cases = Path(__file__).parents[2] / "data" / "01_raw" / "airnaca" / "cases"
    flow, reference = (load_sample(cases / f"{code}.flow") for code in ("4415", "0012"))
    ours, theirs = find_body(flow.mesh), find_body(reference.mesh)
    wall = flow.fields["p"][flow.mesh.owner[ours.faces]]
    expected = np.interp(theirs.stations, ours.stations, wall)
    found = morph(flow, reference).fields["p"][reference.mesh.owner[theirs.faces]]
    assert abs(found - expected).max() < 0.03 * np.ptp(wall)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_values_vary_smoothly_with_the_shape(target, reference):
    near = np.linalg.norm(reference.centers - [0.5, 0], axis=1) < 0.7
    meshes = [airfoil_mesh(f"44{thickness}") for thickness in range(20, 27)]
    origins = np.array([target.map(mesh).project(mesh.centers)[near] for mesh in meshes])
    assert np.diff(origins, 2, axis=0).std() < 0.06 * np.diff(origins, axis=0).std()


def test_a_target_pickles_and_gives_only_the_wanted_cells(target, reference):
    cells, mesh = np.array([4000, 3, 700]), airfoil_mesh("2420")
    few = pickle.loads(pickle.dumps(MorphTarget(reference, cells=cells)))
    everywhere = target.map(mesh).project(mesh.centers)
    np.testing.assert_allclose(few.map(mesh).project(mesh.centers), everywhere[cells])


def test_a_channels_walls_stay_while_the_body_moves_turns_and_shrinks():
    reference, mesh = channel_mesh(), channel_mesh("4415", 0.4 + 0.25j, 0.8 * np.exp(-0.2j))
    mapped = MorphTarget(reference).map(mesh)
    assert mapped.quality["inverted_cells"] == mapped.quality["outside_share"] == 0
    walls = find_body(mesh).far_field.nodes
    np.testing.assert_allclose(mapped.points[walls], mesh.points[walls], atol=0.05)
    np.testing.assert_allclose(mapped.rotation, turning(2, 0.2), atol=2e-3)


def test_a_body_two_chords_down_a_channel_is_not_torn():
    quality = MorphTarget(channel_mesh()).map(channel_mesh("2412", 2)).quality
    assert quality["inverted_cells"] == 0
    assert quality["boundary_error"] < 0.02


def test_c_grids_morph_onto_each_other_and_onto_an_o_grid(reference):
    near = np.flatnonzero(np.linalg.norm(reference.centers, axis=1) < 2)
    for target in (MorphTarget(c_grid(0.05)), MorphTarget(reference, cells=near)):
        quality = target.map(c_grid(0.2)).quality
        assert quality["inverted_cells"] == 0
        assert quality["outside_share"] < 0.002


def test_a_duct_matches_through_landmarks():
    def bent(points):
        x, y = points.T
        return (1 + y)[:, None] * np.column_stack([np.sin(0.7 * x), np.cos(0.7 * x)])

    corners, reference, mesh = (
        np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]),
        triangles(),
        triangles(20),
    )
    mapped = MorphTarget(reference, corners).map(mesh.moved(bent(mesh.points)), bent(corners))
    assert mapped.quality["inverted_cells"] == mapped.quality["outside_share"] == 0
    assert abs(mapped.project(mesh.centers) - reference.centers).mean() < 0.02


def test_landmarks_set_a_round_bodys_pose():
    flow, marks = smooth_flow(ring()), np.array([[1.0, 0.0], [0.0, 1.0]])
    turned = flow.transformed(turning(2), np.zeros(2))
    assert_same_flow(morph(turned, flow, (marks @ turning(2).T, marks)), flow, 1e-6)


def test_a_posed_airway_morphs_to_the_same_flow():
    mesh, marks = airway_mesh(32)
    flow = smooth_flow(mesh)
    copy = flow.transformed(turning(3), np.array([9.0, 0.0, -70.0]))
    landmarks = marks @ turning(3).T + [9, 0, -70], marks
    assert_same_flow(morph(copy, flow, landmarks), flow)


def test_a_deformed_airways_cells_go_back_to_their_places():
    (reference, marks), (mesh, _) = airway_mesh(48), airway_mesh(64)
    target = pickle.loads(pickle.dumps(MorphTarget(reference, marks)))
    mapped = target.map(mesh.moved(posed(deformed(mesh.points))), posed(deformed(marks)))
    assert mapped.quality["inverted_cells"] == mapped.quality["outside_share"] == 0
    errors = np.linalg.norm(mapped.project(mesh.centers) - reference.centers, axis=1)
    assert errors.mean() < 1.0


@pytest.mark.parametrize("grown_together", [False, True])
def test_a_passage_that_closes_morphs_both_ways(grown_together):
    (healthy, marks), (mesh, _) = airway_mesh(), airway_mesh(grown_together=grown_together)
    x, y, z = mesh.points.T
    swelling = 0.9 * np.exp(-(((x - 43) / 12) ** 2) - ((z - 12) / 8) ** 2) * np.maximum(y - 1.6, 0)
    swollen = mesh.moved(np.column_stack([x, y - swelling, z]))
    for case, reference in [(swollen, healthy), (healthy, swollen)]:
        mapped = MorphTarget(reference, marks).map(case, marks)
        assert mapped.quality["inverted_cells"] == 0
        assert mapped.quality["outside_share"] < (0.06 if grown_together else 0.01)
        ahead = reference.centers[:, 0] < 68
        sides = mapped.project(np.sign(case.centers[:, 1]))
        np.testing.assert_allclose(sides[ahead], np.sign(reference.centers[ahead, 1]), atol=0.1)


def test_a_3d_body_morphs_inside_a_far_field():
    box = hexahedra(24)
    corners = np.sort(box.cell_points[1].reshape(-1, 8))
    mesh = from_corners(box.points, corners[abs(box.centers - 0.5).max(axis=1) > 0.125])
    spokes = mesh.points - 0.5
    bulge = (
        0.3 * np.exp(-(((spokes**2).sum(axis=1, keepdims=True) / 0.06) ** 2)) * spokes * [1, 0, -1]
    )
    marks = 0.5 + 0.125 * np.vstack([np.eye(3), -np.eye(3)])
    moved_marks = 0.5 + (marks - 0.5) * [1.28, 1, 0.72]
    mapped = MorphTarget(mesh, marks).map(mesh.moved(mesh.points + bulge), moved_marks)
    assert mapped.quality["inverted_cells"] == 0
    assert mapped.quality["outside_share"] < 0.01
    body = abs(spokes).max(axis=1) < 0.13
    np.testing.assert_allclose(mapped.points[body], mesh.points[body], atol=0.01)


def test_scrambled_landmarks_are_refused_by_name():
    mesh, marks = airway_mesh(32)
    target = MorphTarget(mesh, marks, cells=np.array([0]))
    with pytest.raises(InputError, match="patient 7"):
        target.map(mesh, np.roll(marks, 3, axis=0), name="patient 7")


def test_a_smaller_domain_is_refused_by_name(reference):
    flow = replace(smooth_flow(channel_mesh()), source="tunnel.vtu")
    with pytest.raises(InputError, match=r"cells lie outside tunnel\.vtu"):
        morph(flow, reference)
    lenient = MorphTarget(reference, settings=MorphSettings(max_outside=1))
    np.testing.assert_allclose(lenient.map(flow.mesh).project(np.full(flow.mesh.n_cells, 7.0)), 7)


SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])


@pytest.mark.parametrize(
    ("landmarks", "cause"),
    [
        (None, "no bodies"),
        (SQUARE, "must be a pair"),
        ((SQUARE[:3], SQUARE), "has 3 landmarks and the reference has 4"),
        ((SQUARE[[0, 2, 1, 3]], SQUARE), "same order"),
        ((1000 * SQUARE, SQUARE), r"Landmark 2 .* units"),
        ((SQUARE * [1, np.nan], SQUARE), "finite numbers"),
        ((0 * SQUARE, SQUARE), "fixes no pose"),
    ],
)
def test_bad_landmarks_are_refused(landmarks, cause):
    with pytest.raises(InputError, match=cause):
        morph(smooth_flow(triangles()), quadrilaterals(), landmarks)


def test_bad_3d_input_is_refused(reference):
    mesh, marks = airway_mesh(16)
    flow = smooth_flow(mesh)
    with pytest.raises(InputError, match="3D and has no landmarks"):
        morph(smooth_flow(airway_mesh(20)[0]), mesh)
    with pytest.raises(InputError, match="is 3D and the reference is 2D"):
        morph(flow, reference)
    with pytest.raises(InputError, match="mirror image"):
        morph(flow, flow, (marks * [1, -1, 1], marks))


def test_2d_needs_no_heavy_import():
    code = "import sys, flowtell.morphing.morph; print({'pyFM', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
