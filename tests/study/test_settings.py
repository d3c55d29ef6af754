from flowtell.clustering.settings import PAPER as CLUSTERS
from flowtell.models.settings import PAPER as NETWORKS
from flowtell.models.settings import ModelSettings
from flowtell.study.settings import StudySettings

STUDY = {
    "name": "wings",
    "cases": "runs/*",
    "labels": "labels.csv",
    "targets": {"camber": "code"},
    "references": ["0012"],
    "experiments": ["prop_cr_fc"],
}


def test_one_setting_gives_the_published_method():
    study = StudySettings(**STUDY, as_published=True)
    assert (study.features.clustering, study.model) == (CLUSTERS, NETWORKS)
    assert StudySettings(**STUDY).model == ModelSettings() != NETWORKS


def test_a_given_setting_wins_over_the_published_one():
    study = StudySettings(
        **STUDY,
        as_published=True,
        features={"clustering": {"n_components": 4}},
        model={"patience": 3},
    )
    assert (study.features.clustering.n_components, study.features.clustering.scaling) == (4, "raw")
    assert (study.model.patience, study.model.inputs) == (3, "standard")
