from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from flowtell import InputError
from flowtell.features.cell_filter import kept_cells
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import CellFilter
from tests import meshes

MARKS = {"a": (0, 0, 0), "b": (1, 0, 0), "c": (0, 1, 0), "d": (0.5, 0.5, 1)}


def assert_same(sample, other):
    np.testing.assert_allclose(sample.flow.centers, other.flow.centers, atol=1e-9)
    np.testing.assert_allclose(sample.flow.terms, other.flow.terms, atol=1e-7)
    for name, values in other.flow.fields.items():
        np.testing.assert_allclose(sample.flow.fields[name], values, atol=1e-9)


def test_landmarks_undo_a_pose():
    flow = meshes.smooth_flow(meshes.tetrahedra(), "les")
    rotation, shift = Rotation.random(rng=0).as_matrix(), np.array([3.0, -1.0, 2.0])
    posed = {name: rotation @ point + shift for name, point in MARKS.items()}
    sample = prepare(
        flow.transformed(rotation, shift), landmarks=posed, frame=Frame(landmarks=MARKS)
    )
    assert_same(sample, prepare(flow))
    np.testing.assert_allclose(sample.landmarks["d"], MARKS["d"], atol=1e-12)


def test_similar_flows_are_the_same_once_dimensionless():
    flow = meshes.smooth_flow(meshes.triangles())
    U, p, nut = (flow.fields[name] for name in ("U", "p", "nut"))
    fields = {"U": 5 * U, "p": 25 * p + 1e5, "nut": 15 * nut}
    larger = replace(
        flow, mesh=flow.mesh.moved(3 * flow.mesh.points), fields=fields, nu=15 * flow.nu
    )
    original = replace(flow, fields={"U": U, "p": p, "nut": nut})
    assert_same(prepare(larger, length=3, speed=5), prepare(original))


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({name: MARKS[name] for name in "abc"}, "lacks the landmarks d"),
        ({name: np.multiply(p, 1000) for name, p in MARKS.items()}, "b, c, d lie far outside"),
    ],
)
def test_wrong_landmarks_are_named(marks, message):
    with pytest.raises(InputError, match=message):
        prepare(
            meshes.smooth_flow(meshes.hexahedra()), landmarks=marks, frame=Frame(landmarks=MARKS)
        )


def test_the_filter_keeps_a_share_of_the_volume_or_the_cells_above_a_size():
    volumes = np.array([1.0, 50, 2, 40, 7])
    assert kept_cells(volumes, CellFilter(keep_share=0.95)).tolist() == [0, 1, 0, 1, 1]
    assert kept_cells(volumes, CellFilter(min_volume=16), length=2).tolist() == [0, 1, 1, 1, 1]
    with pytest.raises(InputError, match="leaves no cell"):
        kept_cells(volumes, CellFilter(min_volume=51))
