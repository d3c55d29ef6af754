from functools import cache

import numpy as np
import pandas as pd
import pytest

from flowtell import InputError
from flowtell.study.cases import list_cases
from flowtell.study.groups.finding import with_shapes
from flowtell.study.groups.shapes import shape_facts
from flowtell.study.trainings import plan_trainings
from tests import meshes
from tests.study.test_cases import settings_for


@cache
def ellipse(i, around=96):
    return meshes.ring(around, 3, axes=(1.0, 0.15 + 0.05 * i))


def runs(geometries=12, each=3, **columns):
    """A table whose columns are functions of a case's geometry and of its number there."""
    rows = {
        f"g{g:02d}_{i:02d}": {name: value(g, i) for name, value in columns.items()}
        for g in range(geometries)
        for i in range(each)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("case")


def planned(folder, table, mesh=lambda g, i: ellipse(g), **changes):
    """The study, and the geometries that some fold has on both of its sides."""
    plain = {"group": None, "references": ["g00_00"], "protocol": {}}
    settings = settings_for(folder, table, **(plain | changes))
    shapes = {
        name: shape_facts(meshes.smooth_flow(mesh(*map(int, name[1:].split("_")))))
        for name in table.index
    }
    study = with_shapes(list_cases(settings), settings, shapes)
    folds = plan_trainings(study, settings, study)
    sides = [
        [{name[:3] for name in side} for side in ([*f.train, f.reference], f.test)] for f in folds
    ]
    return study, sorted(set().union(*(seen & held for seen, held in sides)))


def either(g, i):
    return "ab"[g % 2]


def posed(g, i):
    turn = np.array([[np.cos(i), np.sin(i)], [-np.sin(i), np.cos(i)]])
    return ellipse(g).moved((ellipse(g).points @ turn * (1 + i) + i).astype(np.float32))


def different(g, i):
    return ellipse(g + i / 3)


@pytest.mark.parametrize(
    "mesh", [lambda g, i: ellipse(g), posed, lambda g, i: ellipse(g, 96 + 40 * i)]
)
def test_one_geometry_stays_on_one_side_however_it_is_meshed_or_posed(tmp_path, mesh):
    study, split = planned(tmp_path, runs(fault=either), mesh)
    assert split == []
    assert study.unscored == ["g00_00", "g00_01", "g00_02"]
    assert "36 cases, in 12 groups" in study.grouping[0]


@pytest.mark.parametrize("seed", range(12))
def test_no_draw_of_diagnoses_makes_the_study_impossible(tmp_path, seed):
    drawn = np.random.default_rng(seed).choice(list("abcd"), (12, 2))
    table = runs(fault=lambda g, i: drawn[g, 0], side=lambda g, i: drawn[g, 1])
    _, split = planned(tmp_path, table, targets={"fault": None, "side": None})
    lone = [g for g in range(12) if ((drawn == drawn[g]).sum(axis=0) == 1).any()]
    assert split == [f"g{g:02d}" for g in lone]


def test_a_target_that_varies_on_a_geometry_does_not_hide_one_that_does_not(tmp_path):
    table = runs(fault=either, angle=lambda g, i: i + g / 20)
    assert planned(tmp_path, table, targets={"fault": None, "angle": None})[1] == []


def test_a_geometry_with_several_labels_is_held_out_whole(tmp_path):
    assert planned(tmp_path, runs(8, 6, fault=lambda g, i: "abc"[i % 3]))[1] == []


def test_shapes_that_are_only_alike_are_left_alone(tmp_path):
    study, _ = planned(tmp_path, runs(fault=either), different)
    assert (study.groups, study.grouping, study.unscored) == (None, [], ["g00_00"])


@pytest.mark.parametrize(
    "table",
    [
        runs(1, 36, fault=lambda g, i: f"rod{i % 6}"),
        runs(1, 36, fault=lambda g, i: i % 6 / 4),
        runs(2, 18, fault=lambda g, i: f"rod{i % 6}"),
        runs(12, 3, fault=lambda g, i: f"kind{g}"),
    ],
    ids=["one rig", "one rig's power", "two rigs", "a class for each geometry"],
)
def test_geometries_that_no_fold_can_spare_stay_shuffled_and_it_is_said(tmp_path, table):
    study, _ = planned(tmp_path, table)
    assert (study.groups, len(study.scored)) == (None, 35)
    assert "not of new geometries" in study.grouping[0]


def test_the_one_healthy_geometry_does_not_free_the_others(tmp_path):
    table = runs(fault=lambda g, i: either(g, i) if g else "healthy")
    assert planned(tmp_path, table)[1] == ["g00"]


def test_a_target_that_names_the_geometry_may_not_flatter_another(tmp_path):
    table = runs(fault=either, who=lambda g, i: "xy" + "abcdefghijkl"[g])
    with pytest.raises(InputError, match="Make 'who' the group"):
        planned(tmp_path, table, targets={"fault": None, "who": None})


@pytest.mark.parametrize(
    ("column", "value"), [("Patient ID", lambda g, i: "0" * i + str(g)), ("Proband", "P{}".format)]
)
def test_a_column_of_subjects_is_found_unasked(tmp_path, column, value):
    study, split = planned(tmp_path, runs(fault=either, **{column: value}), different)
    assert split == []
    assert column in study.grouping[0]


def test_a_column_of_operating_points_makes_no_groups(tmp_path):
    table = runs(fault=either, speed=lambda g, i: i, mesh=lambda g, i: f"level{i}")
    assert planned(tmp_path, table, different)[0].groups is None


@pytest.mark.parametrize(
    ("changes", "is_grouped"),
    [
        ({"group": "lot"}, True),
        ({"protocol": {"split": "shuffled"}}, True),
        ({"group": "lot", "protocol": {"split": "shuffled"}}, False),
        ({"find_groups": False}, False),
    ],
)
def test_only_an_explicit_wish_parts_a_group(tmp_path, changes, is_grouped):
    _, split = planned(tmp_path, runs(fault=either, lot=lambda g, i: g // 2), **changes)
    assert (split == []) == is_grouped


def test_named_groups_that_share_a_geometry_are_joined(tmp_path):
    table = runs(fault=either, lot=lambda g, i: f"{g}-{i // 2}")
    named = {"group": "lot", "references": ["g00_00", "g01_00"], "protocol": {"split": "grouped"}}
    study, split = planned(tmp_path, table, **named)
    assert (split, len(study.scored)) == ([], 34)


def test_a_box_s_moments_do_not_depend_on_its_cells():
    def moments(mesh, depth):
        return np.array(
            shape_facts(meshes.smooth_flow(mesh.moved(mesh.points * [1, 2, depth])))["body"]
        )

    box = moments(meshes.hexahedra(12), 5)
    assert np.linalg.norm(moments(meshes.tetrahedra(10), 5) - box) < 3e-5
    assert np.linalg.norm(moments(meshes.hexahedra(12), 5.05) - box) > 3e-3
