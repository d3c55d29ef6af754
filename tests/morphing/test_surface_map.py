import numpy as np
import pytest

from flowtell.morphing.pose import similar_pose
from flowtell.morphing.surface import Surface
from flowtell.morphing.surface_map import prepare, surface_map
from flowtell.morphing.surfaces.functional_map import functional_matches
from tests.morphing.shapes import airway_surface, deformed, posed


@pytest.fixture(scope="module")
def pair():
    """Surfaces of unlike resolution, pose, size and winding, with landmarks 1 mm off."""
    (points, triangles, marks), (others, their_triangles, _) = map(airway_surface, (0.8, 1.1))
    errors = np.random.default_rng(0).normal(0, 1 / np.sqrt(3), (2, *marks.shape))
    source = prepare(points, triangles)
    target = prepare(posed(deformed(others)), their_triangles[:, ::-1])
    landmarks = marks + errors[0], posed(deformed(marks) + errors[1])
    return source, target, landmarks, surface_map(source, target, landmarks), others


def test_a_known_deformation_is_recovered(pair):
    source, target, landmarks, places, _ = pair
    truth = posed(deformed(source.surface.points))
    errors = np.linalg.norm(places.of(target.surface.points) - truth, axis=1)
    assert errors.mean() < 1.0
    assert np.percentile(errors, 95) < 2.0
    by_landmarks = similar_pose(*landmarks)(source.surface.points)
    assert np.percentile(np.linalg.norm(by_landmarks - truth, axis=1), 95) > 5


def test_the_map_is_smooth_and_keeps_to_its_wall(pair):
    source, target, _, places, undeformed = pair
    mapped = Surface(places.of(undeformed), source.surface.simplices)
    (x, y, _), their_y = source.surface.points.T, mapped.points[:, 1]
    assert (y * their_y > 0)[x < 70].all()
    facing = (source.surface.normals * mapped.normals).sum(axis=1)
    assert (facing > 0).mean() > 0.999
    assert (mapped.edges - 2 * source.surface.edges).max() < target.spacing


def test_the_functional_map_alone_tells_left_from_right(pair):
    source, target, *_ = pair
    truth = posed(deformed(source.points))
    marks = np.arange(0, len(truth), 300)
    likes = np.linalg.norm(truth[marks, None] - target.points, axis=2).argmin(axis=1)
    no_placings = [np.empty((len(shape.points), 0)) for shape in (source, target)]
    vertices, matches = functional_matches(source, target, (marks, likes), no_placings)
    assert np.median(np.linalg.norm(target.points[matches] - truth[vertices], axis=1)) < 3


def test_it_repeats_itself(pair):
    source, target, landmarks, places, _ = pair
    again = surface_map(prepare(source.surface.points, source.surface.simplices), target, landmarks)
    np.testing.assert_array_equal(again.weights, places.weights)
