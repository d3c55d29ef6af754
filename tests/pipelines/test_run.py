"""A whole study through Kedro, then the reruns that follow each kind of change."""

import base64
import io
import json
import shutil
import sqlite3
from contextlib import closing

import mlflow
import pandas as pd
import pytest
from kedro_viz.integrations.kedro.data_loader import load_data
from PIL import Image

import flowtell
from flowtell.features.experiments import EXPERIMENTS
from flowtell.pipeline_registry import STAGES
from flowtell.pipelines import per_case
from flowtell.project.tracking import log, tracking_uri
from tests.projects import airfoil, airfoil_labels, change, make_project, reported, run, stamps

MEASURED = "0[23]_*/wings/*/*.npz"


def runs(project, query=""):
    client = mlflow.MlflowClient(tracking_uri(project / "data/09_tracking"))
    return client.search_runs([client.get_experiment_by_name("wings").experiment_id], query)


def features(project, experiment):
    return pd.read_parquet(project / f"data/04_feature/wings/{experiment}.parquet")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("all"), experiments=list(EXPERIMENTS))
    run(project)
    return project


@pytest.fixture
def small(tmp_path):
    """A project whose features have been made once."""
    project = make_project(tmp_path, 8, experiments=["hc", "prop_cr_fc", "morph_hc"])
    measure(project)
    return project


def measure(project):
    """Run up to the features, and say which kinds of result were computed anew, and how many."""
    before = stamps(project, MEASURED)
    run(project, pipeline_names=["preprocessing", "clustering", "morphing", "features"])
    new = [path.parent.name for path in stamps(project, MEASURED).keys() - before.keys()]
    return pd.Series(new, dtype=str).value_counts().to_dict()


def test_results_are_the_scores_of_the_held_out_predictions(finished):
    results, predictions = reported(finished), reported(finished, "predictions.csv")
    truth = airfoil_labels(13).astype(int).drop("0012")
    assert list(results["experiment"]) == list(EXPERIMENTS)
    for row in results.to_dict("records"):
        own = predictions[predictions["experiment"] == row["experiment"]].set_index("case")
        assert sorted(own.index) == sorted(truth.index)
        right = (own[["camber", "thickness"]] == truth.loc[own.index, ["camber", "thickness"]]).all(
            axis=1
        )
        assert (row["n_samples"], row["accuracy"]) == (12, pytest.approx(right.mean()))
        assert row["camber.mae"] == pytest.approx(
            (own["camber.value"] - truth["camber"]).abs().mean()
        )


def test_the_pipeline_and_the_transformers_give_the_same_features(finished):
    table = features(finished, "prop_cr_fc").loc["0012"]
    paths = pd.Series({name: airfoil(name) for name in table.index})
    direct = flowtell.ClusterFeatures(airfoil()).fit_transform(paths)
    pd.testing.assert_frame_equal(direct, table, check_names=False, rtol=1e-6)


def test_mlflow_has_a_run_for_each_experiment_with_its_folds_and_model(finished):
    (parent,) = runs(finished, "attributes.run_name = 'hc'")
    folds = runs(finished, f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    results = reported(finished).set_index("experiment")
    assert parent.data.metrics["camber.mae"] == pytest.approx(results.at["hc", "camber.mae"])
    assert parent.data.params["model.batch_size"] == "32"
    assert len(folds) == 3
    assert all({"accuracy", "validation_loss"} <= fold.data.metrics.keys() for fold in folds)
    model = mlflow.pyfunc.load_model(f"{parent.info.artifact_uri}/model")
    assert {"camber", "thickness"} <= set(model.predict([str(airfoil())]))
    assert {found.info.status for found in runs(finished)} == {"FINISHED"}


def test_a_run_names_its_data_and_its_model_can_be_registered(finished):
    (parent,) = runs(finished, "attributes.run_name = 'hc'")
    (used,) = parent.inputs.dataset_inputs
    assert used.dataset.name == "wings.cases"
    assert json.loads(used.dataset.source) == {"uri": str(finished / "runs/*.flow")}
    (model,) = json.loads(parent.data.tags["mlflow.log-model.history"])
    assert (model["run_id"], model["artifact_path"]) == (parent.info.run_id, "model")


def test_a_shared_store_takes_the_runs_and_other_peoples_stay_open(finished, tmp_path, monkeypatch):
    shutil.copy(finished / "data/09_tracking/mlflow.db", tmp_path / "team.db")
    team, before = mlflow.MlflowClient(f"sqlite:///{tmp_path}/team.db"), len(runs(finished))
    team.rename_experiment(team.get_experiment_by_name("wings").experiment_id, "earlier")
    wings = team.create_experiment("wings", (tmp_path / "artifacts").as_uri())
    live = [team.create_run(wings, tags=tags) for tags in ({}, {"flowtell.project": "another"})]
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", team.tracking_uri)
        run(finished, to_outputs=["wings.mlflow_runs"])
    logged = team.search_runs([wings], "tags.fingerprint LIKE '%'")
    assert {found.info.run_name for found in logged} == set(EXPERIMENTS)
    assert {team.get_run(found.info.run_id).info.status for found in live} == {"RUNNING"}
    assert len(runs(finished)) == before


def test_kedro_viz_has_previews_of_the_tables_and_figures(finished):
    catalog = load_data(finished)[0]
    for name in ("cases", "labels", "hc.features", "predictions"):
        table = catalog[f"wings.{name}"].preview()
        assert table["data"][0][table["columns"].index("case")] in airfoil_labels(13).index
    sheet = Image.open(io.BytesIO(base64.b64decode(catalog["wings.figures"].preview())))
    assert 0.5 < sheet.width / sheet.height < 4


def test_a_record_from_another_mlflow_is_not_called_a_failed_write(finished, tmp_path):
    copy = shutil.copy(finished / "data/09_tracking/mlflow.db", tmp_path)
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("update alembic_version set version_num = '451aebb31d03'")
    with pytest.raises(OSError, match=r"(?s)MLflow refused the results.*Move that folder away"):
        log([], tmp_path)


# A project without sensors has nothing in `sensing`.
@pytest.mark.parametrize("pipelines", [None, *([name] for name in STAGES if name != "sensing")])
def test_a_rerun_of_any_pipeline_writes_nothing(finished, pipelines):
    before, logged = stamps(finished, "0[2-8]_*/**/*.*[!n]"), len(runs(finished))
    run(finished, pipeline_names=pipelines)
    assert stamps(finished, "0[2-8]_*/**/*.*[!n]") == before
    assert len(runs(finished)) == logged


def test_a_seed_gives_the_same_results_in_another_place_on_one_worker(finished, tmp_path):
    names = ["free_cr_fc", "morph_fc", "auto"]
    run(make_project(tmp_path, experiments=names), {"execution": {"workers": 1}})
    first = reported(finished, "predictions.csv")
    first = first[first["experiment"].isin(names)].reset_index(drop=True)
    pd.testing.assert_frame_equal(reported(tmp_path, "predictions.csv"), first, check_exact=True)


def test_only_a_changed_or_added_case_is_measured_again(small):
    labels, old = airfoil_labels(10), features(small, "hc").loc["0012"]
    changed, removed, added, spare = labels.index[[1, 2, 8, 9]]
    shutil.copy(airfoil(spare), small / "runs" / f"{changed}.flow")
    shutil.copy(airfoil(added), small / "runs")
    (small / "runs" / f"{removed}.flow").unlink()
    labels.drop([removed, spare]).to_csv(small / "labels.csv")
    assert measure(small) == dict.fromkeys(
        ["surveys", "expert_averages", "cluster_averages", "morph_averages"], 2
    )
    new = features(small, "hc").loc["0012"]
    assert set(new.index) ^ set(old.index) == {removed, added}
    assert not new.loc[changed].equals(old.loc[changed])


def test_a_changed_setting_redoes_only_its_stage(small):
    change(
        small, features={"regions": {"line": {"kind": "lines"}}, "clustering": {"n_components": 3}}
    )
    assert measure(small) == {"reference_clusters": 1, "cluster_averages": 8}
    assert features(small, "prop_cr_fc").shape[1] <= 3 * 17


def test_a_changed_reference_or_release_redoes_what_depends_on_it(small, monkeypatch):
    other = airfoil_labels(2).index[1]
    change(small, references=[other])
    redone = measure(small)
    assert (redone["cluster_averages"], redone["morph_averages"]) == (8, 8)
    assert "surveys" not in redone
    assert set(features(small, "morph_hc").index.get_level_values("reference")) == {other}
    monkeypatch.setattr(per_case, "code_version", lambda *_: "the next release")
    assert measure(small)["surveys"] == 8
