import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flowtell
from flowtell.execution import storage
from flowtell.features.experiments import EXPERIMENTS
from flowtell.io.options import ReadOptions
from flowtell.models.targets import Target
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.explanation import explain
from flowtell.reporting.words import answers_in_words
from flowtell.simulation.airfoil.meshes import slab_mesh
from flowtell.simulation.openfoam import Patch, write_poly_mesh
from flowtell.study.stored.model import NewCase
from tests.commands.studies import CLASS, NAMES, THIN, export, refuse, snapshot, succeed, trained
from tests.io.writers import foam_case
from tests.projects import DEMO, airfoil
from tests.stored.models import features_of

UNIT_SCALES = ("--condition", "speed=1", "--condition", "LENGTH=1", "--nu", 1.48e-5)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return trained(tmp_path_factory.getbasetemp())


def test_an_airfoil_study_runs_every_experiment_and_leaves_its_cases_alone(study):
    assert set(study.features) == set(EXPERIMENTS)
    assert study.untouched


def test_a_run_ends_with_the_command_to_predict(study):
    assert "flowtell predict data/06_models/wings/auto CASE" in study.printed
    assert all(f"--condition {name}=VALUE" in study.printed for name in ("Speed", "length", "nu"))


def test_names_stay_text_through_a_study(study):
    assert set(study.features["auto"].index) == set(NAMES)
    assert "'=1+1" in set(study.held_out["case"])
    assert f"\n{CLASS}  " in study.printed
    assert "<script>b" not in study.report
    assert CLASS not in study.report


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_moved_model_computes_exactly_the_features_of_training(study, experiment):
    model = flowtell.load_model(study.models / experiment)
    for name in NAMES[:3]:
        features = pd.Series(features_of(model, study.case(name), study.labels.loc[name].to_dict()))
        expected = study.features[experiment].loc[name]
        pd.testing.assert_series_equal(features, expected, check_exact=True, check_names=False)


@pytest.mark.parametrize("experiment", ["hc", "free_cr_fc", "prop_cr_fc", "morph_fc"])
def test_each_kind_of_region_explains_an_answer(study, experiment):
    model = flowtell.load_model(study.models / experiment)
    model = replace(model, recipe=replace(model.recipe, unlearned={}))
    path, row = study.case(NAMES[1]), study.labels.loc[NAMES[1]].to_dict()
    source = model.source(NewCase(path, row, {}, ReadOptions()))
    features = features_of(model, path, row)
    answers = model.predictor.predict(pd.DataFrame([features]))
    case = source.prepared(model.extractor.frame)
    reasons, arrays = explain(model, case, Scene(source.read()), features, answers)
    assert all(reason.figures for reason in reasons)
    assert max(own.max() for name, own in arrays.items() if name.startswith("importance")) > 0


def test_speed_and_length_make_the_features_dimensionless(study, tmp_path):
    model, rows = flowtell.load_model(study.models / "morph_fc"), []
    for length, speed in [(1, 1), (4, 0.5)]:
        nu = export("2415", tmp_path / "flow.vtu", length, speed)
        rows.append(features_of(model, tmp_path, {"speed": speed, "length": length, "nu": nu}))
    unit, scaled = pd.DataFrame(rows).drop(columns=["condition.Speed", "condition.length"]).values
    np.testing.assert_allclose(scaled, unit, rtol=1e-6, atol=1e-9)
    assert rows[1]["condition.length"] == 4


def test_a_table_gives_each_case_its_own_conditions(study, tmp_path):
    before, out = snapshot(study.runs), tmp_path / "answers.csv"
    pattern = study.runs / "*/flow.vtu"
    printed = succeed(
        "predict", study.models, pattern, "--conditions", study.labels_file, "--out", out
    )
    answers = pd.read_csv(out, index_col="case").loc[[str(study.case(name)) for name in NAMES]]
    expected = flowtell.load_model(study.models).predictor.predict(
        study.features["auto"].loc[NAMES]
    )
    np.testing.assert_allclose(answers["t/c"], expected["t/c"], rtol=1e-9)
    assert list(answers[CLASS]) == ["'=thick" if c != THIN else THIN for c in expected[CLASS]]
    assert all(text in printed for text in [*NAMES, CLASS, THIN])
    assert snapshot(study.runs) == before


def test_an_openfoam_case_gets_the_answer_of_its_vtu(study, tmp_path):
    flow = flowtell.read(airfoil("2511"))
    case, (mesh, (*_, sides)) = foam_case(tmp_path / "foam", flow), slab_mesh(flow.mesh)
    wall, far = (flow.boundaries[name].faces for name in ("wall", "far field"))
    write_poly_mesh(
        case, mesh, [Patch("wing", "wall", wall), Patch("farField", "patch", far), sides]
    )
    velocity = case / "100/U"
    velocity.write_text(velocity.read_text().replace("side0 { type slip", "wing { type noSlip"))
    export("2511", tmp_path / "a.vtu")
    cases, out = (tmp_path / "foam", tmp_path / "a.vtu"), tmp_path / "out.csv"
    succeed("predict", study.models, *cases, *UNIT_SCALES, "--out", out)
    first, second = pd.read_csv(out)["t/c"]
    assert first == pytest.approx(second, rel=1e-4)


def test_bad_cases_are_listed_together_after_the_good_are_answered(study, tmp_path):
    (tmp_path / "cut.vtu").write_bytes(study.case("u1").read_bytes()[:5000])
    cases = (tmp_path / "cut.vtu", airfoil("2511"), tmp_path / "absent")
    message = refuse("predict", study.models, *cases, *UNIT_SCALES, "--out", tmp_path / "out.csv")
    assert "cut.vtu" in message
    assert "absent does not exist" in message
    assert list(pd.read_csv(tmp_path / "out.csv")["case"]) == [str(airfoil("2511"))]


def test_another_dimension_or_turbulence_is_refused(study):
    nose = DEMO / "nosepat/cases/p1_healthy.flow"
    assert "a 3D les flow" in refuse("predict", study.models, nose, *UNIT_SCALES)
    message = refuse("predict", study.models, airfoil(), *UNIT_SCALES, "--turbulence", "laminar")
    assert "a 2D laminar flow, where the reference is 2D rans" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--condition Speed=VALUE --condition length=VALUE --condition nu=VALUE"),
        (UNIT_SCALES[:4], "needs each case's nu"),
        ((*UNIT_SCALES, "--condition", "sped=1"), "no condition 'sped'"),
        ((*UNIT_SCALES, "--condition", "speed=fast"), "'fast'. Give a number"),
        ((*UNIT_SCALES, "--condition", "speed=0"), "Give a positive number"),
        (("--condition", "speed"), "NAME=VALUE"),
        (("--conditions", "absent.csv"), "absent.csv does not exist"),
    ],
)
def test_missing_or_wrong_conditions_are_refused(study, options, cause):
    assert cause in refuse("predict", study.models, airfoil(), *options)


def test_answers_never_overwrite_a_case_or_the_model(study):
    case, conditions = study.runs / "u1", study.conditions("u1")
    for out in (case / "answers.csv", study.models / "auto/model.npz"):
        assert "outside" in refuse("predict", study.models, case, *conditions, "--out", out)


def test_a_model_of_other_feature_code_says_so(study, tmp_path):
    stored, case = storage.load(study.models / "hc/model.npz"), (airfoil(), *UNIT_SCALES)
    storage.save(stored | {"code": "older"}, tmp_path / "model.npz")
    assert "another release" in succeed("predict", tmp_path, *case)
    assert "another release" not in succeed("predict", study.models / "hc", *case)


def test_a_path_that_is_no_model_is_refused(study, tmp_path):
    assert "no model here" in refuse("predict", tmp_path / "absent", airfoil())
    shutil.copytree(study.models / "hc", tmp_path / "data/06_models/wings/hc")
    assert f"{tmp_path}/data/06_models/wings/hc" in refuse("predict", tmp_path, airfoil())
    assert "damaged" in refuse("predict", study.labels_file, airfoil())
    storage.save({"other": 1}, tmp_path / "other.npz")
    assert "not a flowtell model" in refuse("predict", tmp_path / "other.npz", airfoil())


@pytest.mark.parametrize("experiment", ["auto", "free_cr_fc"])
def test_predicting_imports_no_training_library(study, experiment):
    arguments = ["predict", study.models / experiment, study.case("u1"), *study.conditions("u1")]
    script = (
        "import sys, flowtell.cli; flowtell.cli.main(standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert "t/c" in printed
    heavy = {"torch", "pytorch_lightning", "mlflow", "kedro", "matplotlib"}
    assert not heavy.intersection(printed.split())


def test_a_printed_interval_holds_a_code_that_was_kept_in_range():
    answers = pd.DataFrame({"cut": [0, 1], "cut.low": [-1.2, 0.3], "cut.high": [-0.8, 1.2]})
    assert answers_in_words(answers, Target("cut", "code")) == ["0 [-1 to 0]", "1 [0 to 1]"]
