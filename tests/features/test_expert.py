import numpy as np
import pytest

import flowtell
from flowtell.features.cells.cuts import section_cells, split_by_side
from flowtell.features.expert import expert_regions
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import Box, Lines, Sections, Segment, WallBands
from tests import meshes
from tests.projects import airfoil


def members(mesh, spec, **options):
    regions = expert_regions(prepare(meshes.smooth_flow(mesh), **options), {"r": spec})
    rows = regions.weights.toarray()
    return {name: mesh.centers[row > 0] for name, row in zip(regions.names, rows, strict=True)}


def test_a_segment_takes_the_cells_that_it_cuts():
    found = members(meshes.quadrilaterals(10, 1), Segment(start=(0.12, 0.32), end=(0.47, 0.38)))
    np.testing.assert_allclose(
        sorted(found["r"].tolist()), [[x, 0.35] for x in (0.15, 0.25, 0.35, 0.45)]
    )


def test_a_segment_inside_one_cell_takes_that_cell():
    found = members(meshes.quadrilaterals(4, 1), Segment(start=(0.3, 0.3), end=(0.3, 0.31)))
    np.testing.assert_allclose(found["r"], [[0.375, 0.375]])


@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_move_a_segment_that_lies_on_mesh_lines(seed):
    mesh = meshes.quadrilaterals(10, 1)
    noisy = mesh.moved(mesh.points + np.random.default_rng(seed).normal(0, 1e-8, mesh.points.shape))
    found = members(noisy, Segment(start=(0.5, 0.2), end=(0.5, 0.4)))["r"]
    np.testing.assert_allclose(
        found[np.argsort(found[:, 1])], [[0.55, 0.25], [0.55, 0.35]], atol=1e-6
    )


def test_the_papers_lines_give_24_filled_regions_on_a_coarse_airfoil():
    regions = expert_regions(prepare(flowtell.read(airfoil())), {"line": Lines()})
    assert len(regions.names) == 24
    assert regions.weights.sum(axis=1).min() > 0


def test_sections_between_landmarks_are_split_by_side():
    marks = {"a": (0.1, 0.5, 0.5), "b": (0.9, 0.5, 0.5), "l": (0, 1, 0.5), "r": (0, 0, 0.5)}
    spec = Sections(start="a", end="b", count=2, left="l", right="r")
    found = members(meshes.hexahedra(4), spec, landmarks=marks, frame=Frame(landmarks=marks))
    assert list(found) == ["r1_left", "r1_right", "r2_left", "r2_right"]
    assert [len(centers) for centers in found.values()] == [8] * 4
    np.testing.assert_allclose(found["r1_left"].mean(axis=0), [0.125, 0.75, 0.5])
    np.testing.assert_allclose(found["r2_right"].mean(axis=0), [0.875, 0.25, 0.5])


def test_a_passage_that_bulges_over_the_midplane_keeps_its_side():
    mesh, middle = meshes.hexahedra(10), np.array([0.55, 0.5, 0.5])
    cut = section_cells(mesh, middle, np.array([1.0, 0, 0]))
    passages = cut[np.abs(mesh.centers[cut, 1] - 0.35) > 0.01]
    left, right = split_by_side(mesh, passages, middle, np.array([0, 1.0, 0]))
    assert (len(left), len(right)) == (60, 30)


def test_a_box_takes_the_centres_inside_it():
    assert len(members(meshes.hexahedra(4), Box(low=(0.5, 0, 0), high=(0, 0.5, 1)))["r"]) == 16


def test_wall_bands_lie_at_their_distances_from_the_body():
    mesh = meshes.ring(96, 30, first=1e-3)
    distances = np.linalg.norm(mesh.centers, axis=1) - np.cos(np.pi / 96)
    found = members(mesh, WallBands(distances=(0, 0.01, 0.3)))
    assert len(found["r01_1"]) == (distances < 0.01).sum()
    assert len(found["r01_2"]) == ((distances >= 0.01) & (distances < 0.3)).sum()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (Lines(), "lines need a 2D flow"),
        (Box(low=(0, 0), high=(1, 1)), "2 coordinates, and the flow is 3D"),
        (Sections(start="tip", end=(1, 1, 1)), "no landmark is named 'tip'"),
        (Sections(start=(1, 1, 1), end=(1, 1, 1)), "are one point"),
    ],
)
def test_a_region_that_cannot_be_laid_is_named(spec, message):
    with pytest.raises(flowtell.InputError, match=f"regions.r: .*{message}"):
        members(meshes.hexahedra(3), spec)
