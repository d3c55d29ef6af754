from pathlib import Path

import pytest

from flowtell import InputError
from flowtell.project.configuration import ConfigLoader
from flowtell.project.parameters import Project
from flowtell.settings import CONFIG_LOADER_ARGS
from tests.projects import ROOT

STUDY = {
    "cases": "runs/*",
    "labels": "labels.csv",
    "targets": {"camber": "code"},
    "references": ["0012"],
    "experiments": ["auto"],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"protocl": {}}, r"studies\.s\.protocl: there is no such setting"),
        ({"protocol": {"folds": 1}}, r"protocol\.folds: .*greater than or equal to 2 \(it is 1\)"),
        ({"features": {"clustering": {"n_component": 3}}}, r"clustering\.n_component: there is no"),
        ({"references": [10]}, "read as the number 10. Put it in quotes"),
        ({"experiments": ["hc"]}, "hc needs `features.regions`"),
        ({"experiments": ["best"]}, "no experiment 'best'"),
        ({"conditions": ["camber"]}, "'camber' cannot be both a target and an input"),
        ({"speed": "camber"}, "'camber' cannot be both a target and an input"),
        ({"label_pattern": "{camber}"}, "either `labels` or `label_pattern`"),
        ({"train_on": "other"}, "train_on must name a study"),
        ({"features": {"regions": {"a": {"kind": "lines", "y": [1, 0]}}}}, "each larger"),
    ],
)
def test_a_wrong_setting_is_named(change, message):
    with pytest.raises(InputError, match=message):
        Project.of({"studies": {"s": STUDY | change}}, Path(), "conf")


@pytest.mark.parametrize("name", ["figures", "reference_point"])
def test_an_experiment_cannot_take_the_name_of_another_result(name):
    with pytest.raises(InputError, match="go by that name"):
        Project.of(
            {"studies": {"s": STUDY}, "experiments": {name: {"regions": "free"}}}, Path(), ""
        )


def test_a_study_name_cannot_leave_the_data_folder():
    with pytest.raises(InputError, match="name"):
        Project.of({"studies": {"../s": STUDY}}, Path(), "conf")


def test_the_full_environment_has_the_papers_sizes_in_its_own_folder():
    project = ConfigLoader(str(ROOT / "conf"), "full", **CONFIG_LOADER_ARGS).project(ROOT)
    sets = project.simulations
    sizes = (sets["airnaca"].cases, 18 * sets["airdef"].bases, sets["nosepat"].n_cases)
    assert (*sizes, sets["nosereal"].n_cases) == (3025, 3600, 309, 10)
    assert all(study.cases.startswith("data/full/") for study in project.studies.values())
    assert project.studies["nosereal"].features == project.studies["nosepat"].features
