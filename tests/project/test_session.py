"""`kedro run` passes over what is up to date, and over nothing else."""

import shutil

import pytest
from kedro.framework.project import settings
from kedro.framework.startup import bootstrap_project
from kedro.pipeline import Node

from flowtell.execution import user_code
from flowtell.project import session
from tests.projects import airfoil, airfoil_labels, make_project, reported

COUNT = 8
OWN = {"regions": "expert", "quantities": "hand_crafted", "model": "own_ridge.Ridge"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("session"), COUNT, skip_bad_cases=True)
    (folder / "src").mkdir()
    (folder / "src/own_ridge.py").write_text("from sklearn.linear_model import Ridge\n")
    return folder


@pytest.fixture
def run(project, monkeypatch):
    """Runs the project, which starts up to date, and gives the nodes that were called."""
    called, call = set(), Node.run
    monkeypatch.syspath_prepend(project / "src")
    monkeypatch.setattr(user_code, "in_use", {})
    monkeypatch.setattr(Node, "run", lambda node, *a: called.add(node.name) or call(node, *a))

    def run(**study):
        called.clear()
        bootstrap_project(project)
        parameters = {"experiments": {"hc": OWN}, "studies": {"wings": study}}
        with settings.SESSION_CLASS.create(project, runtime_params=parameters) as own:
            own.run()
        return {name.rpartition(".")[2] for name in called}

    run()
    return run


def test_with_nothing_changed_the_cases_are_only_listed(run, caplog):
    caplog.set_level("INFO", "flowtell")
    assert run() == {"list_cases"}
    assert not [own for own in caplog.records if own.name.startswith("flowtell")]


def test_a_lost_or_edited_result_is_made_again(project, run):
    report = project / "data/08_reporting/wings/report.html"
    page = report.read_bytes()
    report.write_text("mine")
    assert run() == {"list_cases", "write_report"}
    assert report.read_bytes() == page
    lost = next((project / "data/03_primary/wings/expert_averages").glob("*.npz"))
    lost.unlink()
    assert "average_regions" in run()
    assert lost.exists()


def test_changed_settings_code_and_labels_are_noticed(project, run, monkeypatch):
    assert "package_model" in run(note="Another note.")
    assert "package_model" in run()
    with monkeypatch.context() as patch:
        patch.setattr(session, "code_version", lambda *_: "the next release")
        assert "score_models" in run()
    run()
    (project / "src/own_ridge.py").write_text("from sklearn.linear_model import Lasso as Ridge\n")
    assert "score_models" in run()
    labels = airfoil_labels(COUNT)
    labels.assign(thickness=labels["thickness"].astype(int) + 100).to_csv(project / "labels.csv")
    run()
    assert reported(project, "predictions.csv")["thickness"].min() > 50


def test_a_case_that_failed_is_tried_again(project, run):
    case = project / "runs" / f"{airfoil_labels(2).index[1]}.flow"
    case.write_bytes(b"damaged")
    try:
        run()
        assert "survey_cases" in run()
    finally:
        shutil.copy(airfoil(case.stem), case)
