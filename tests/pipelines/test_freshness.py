"""A part of the pipeline is current or refused, and only what has been replaced is deleted."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest
import yaml

import flowtell
from flowtell import InputError
from flowtell.execution import user_code
from flowtell.pipelines import per_case
from flowtell.project.tracking import tracking_uri
from tests.projects import airfoil, airfoil_labels, make_project, reported, run, stamps

COUNT = 8


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("fresh"), COUNT, experiments=["hc", "cr_hc"])


@pytest.fixture
def project(shared):
    """A project that is up to date with its first labels."""
    airfoil_labels(COUNT).to_csv(shared / "labels.csv")
    run(shared)
    return shared


def wings(**settings):
    return {"studies": {"wings": settings}}


def refused(project, stage, parameters=None, **part):
    before = stamps(project, "06_models/**/*")
    with pytest.raises(InputError, match=f"kedro run --pipelines {stage} --namespaces wings"):
        run(project, parameters, **(part or {"pipeline_names": ["modeling"]}))
    assert stamps(project, "06_models/**/*") == before


def test_a_later_stage_names_the_one_that_has_not_run(tmp_path):
    refused(make_project(tmp_path), "preprocessing", pipeline_names=["features"])


def test_a_part_after_changed_settings_or_code_names_the_stage_to_run(project, monkeypatch):
    marks = "case,landmark,x,y\n" + "".join(
        f"{name},nose,0,0\n{name},tail,1,0\n" for name in airfoil_labels(COUNT).index
    )
    (project / "marks.csv").write_text(marks)
    refused(project, "preprocessing", wings(landmarks="marks.csv"))
    refused(project, "preprocessing", wings(length=2))
    refused(project, "preprocessing", wings(length=2), from_nodes=["wings.hc.package_model"])
    refused(project, "clustering", wings(features={"clustering": {"n_components": 3}}))
    refused(project, "modeling", wings(model={"max_epochs": 2}), pipeline_names=["reporting"])
    tested = {"cases": "runs/*.flow", "labels": "labels.csv", "train_on": "wings"}
    both = {"studies": {"wings": {"length": 2}, "tested": tested}}
    refused(project, "preprocessing", both, namespaces=["tested"])
    monkeypatch.setattr(per_case, "code_version", lambda *_: "the next release")
    refused(project, "preprocessing")


@pytest.mark.parametrize(
    "part", [{"pipeline_names": ["modeling", "reporting"]}, {"only_missing_outputs": True}]
)
def test_a_part_after_changed_labels_learns_them_and_reads_no_case(project, part):
    before, labels = stamps(project, "0[23]_*/wings/*/*.npz"), airfoil_labels(COUNT)
    labels.assign(thickness=labels["thickness"].astype(int) + 100).to_csv(project / "labels.csv")
    refused(project, "modeling", pipeline_names=["reporting"])
    run(project, **part)
    model = flowtell.load_model(project / "data/06_models/wings/hc")
    assert model.predict(airfoil())["thickness"].item() > 100
    assert reported(project, "predictions.csv")["thickness"].min() > 100
    assert stamps(project, "0[23]_*/wings/*/*.npz") == before


def test_a_part_after_a_change_to_the_users_code_is_refused(project, monkeypatch):
    (src := project / "src").mkdir()
    (src / "my_ridge.py").write_text("from sklearn.linear_model import Ridge\n")
    monkeypatch.syspath_prepend(src)
    monkeypatch.setattr(user_code, "in_use", {})
    own = {"regions": "expert", "quantities": "hand_crafted", "model": "my_ridge.Ridge"}
    parameters = {"experiments": {"hc": own}}
    run(project, parameters, namespaces=["wings.hc"])
    run(project, parameters, node_names=["wings.hc.package_model"])
    (src / "my_ridge.py").write_text("from sklearn.linear_model import Lasso as Ridge\n")
    refused(project, "modeling", parameters, node_names=["wings.hc.package_model"])


def test_a_case_replaced_under_the_same_size_and_time_is_read_again(project):
    case = project / "runs" / f"{airfoil_labels(2).index[1]}.flow"
    old = case.stat()
    case.write_bytes(bytes(old.st_size))
    os.utime(case, ns=(old.st_atime_ns, old.st_mtime_ns))
    try:
        refused(project, "preprocessing")
        with pytest.raises(InputError, match=case.name):
            run(project)
    finally:
        shutil.copy(airfoil(case.stem), case)


def test_a_dropped_experiment_is_kept_and_marked_and_so_are_the_users_files(project):
    data, scratch = project / "data", project / "scratch"
    model, note = data / "06_models/wings/hc", data / "04_feature/wings/hc.parquet.DROPPED.txt"
    mine = [model / "notes.txt", data / "02_intermediate/wings/surveys/.partial-results.npz"]
    mine += [scratch / "flow_cache/mine.npz", data / "07_model_output/wings/hc/mine.npz"]
    for file in mine:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    run(project, wings(experiments=["cr_hc"]) | {"execution": {"scratch": "scratch"}})
    assert all(file.exists() for file in [*mine, model / "model.npz", model / "DROPPED.txt", note])
    assert list(reported(project)["experiment"]) == ["cr_hc"]
    assert "left out of a later run" in flowtell.load_model(model).caveat
    assert not (data / "06_models/wings/cr_hc/DROPPED.txt").exists()
    run(project)
    assert not list(data.rglob("*DROPPED*"))


def test_two_results_in_one_place_are_refused(tmp_path):
    entry = {"type": "flowtell.datasets.tasks.TasksDataset", "path": "mine"}
    catalog = {"wings.surveys": entry, "wings.references": dict(entry)}
    (make_project(tmp_path) / "conf/local/catalog.yml").write_text(yaml.safe_dump(catalog))
    with pytest.raises(InputError, match=r"keeps wings\.references and wings\.surveys in"):
        run(tmp_path)


def test_mlflow_predicts_from_the_command_line(project, tmp_path):
    model, out = project / "data/06_models/wings/hc", tmp_path / "answers.json"
    question = {"dataframe_records": [{"path": str(airfoil())}]}
    (tmp_path / "cases.json").write_text(json.dumps(question))
    command = [sys.executable, "-m", "mlflow", "models", "predict", "--env-manager", "local"]
    subprocess.run([*command, "-m", model, "-i", "cases.json", "-o", out], cwd=tmp_path, check=True)
    (answer,) = json.loads(out.read_text())["predictions"]
    expected = flowtell.load_model(model).predict(airfoil())["camber.value"].item()
    assert answer["camber.value"] == pytest.approx(expected)
    assert Path(mlflow.pyfunc.get_model_dependencies(str(model))).read_text().startswith("flowtell")


def test_a_moved_project_leaves_its_old_folder_and_keeps_its_models(project, tmp_path):
    moved = project.rename(tmp_path / "moved é")
    try:
        run(moved, wings(model={"max_epochs": 2}))
        assert not project.exists()
        client = mlflow.MlflowClient(tracking_uri(moved / "data/09_tracking"))
        experiment = client.get_experiment_by_name("wings").experiment_id
        runs = client.search_runs([experiment], "attributes.run_name = 'hc'")
        assert {found.data.params["model.max_epochs"] for found in runs} == {"2", "3"}
        for found in runs:
            model = mlflow.pyfunc.load_model(f"{found.info.artifact_uri}/model")
            assert "camber" in model.predict([str(airfoil())])
    finally:
        shutil.rmtree(project, ignore_errors=True)
        moved.rename(project)
