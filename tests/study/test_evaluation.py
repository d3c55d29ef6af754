from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from flowtell.execution import storage
from flowtell.execution.tasks import Results
from flowtell.features.preparation import Frame
from flowtell.models.predictor import Predictor
from flowtell.models.scores import score
from flowtell.models.settings import Protocol
from flowtell.models.targets import make_targets
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.tables import answer_table, experiments_table, results_table
from flowtell.study.cases import Case, Study
from flowtell.study.evaluation import Evaluation, baselines, evaluate
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import final_state, plan_trainings, train
from tests.models import tables
from tests.models.test_training import QUICK

SETTINGS = SimpleNamespace(protocols=[Protocol()], train_on=None, seed=0)


def study_of(labels, kinds, speed=None, solver=None, drop=None, groups=None):
    cases, survey = {}, {}
    for i, (name, row) in enumerate(labels.to_dict("index").items()):
        group = None if groups is None else groups[name]
        cases[name] = Case(None, row, group, {} if speed is None else {"speed": speed[i]})
        survey[name] = {"turbulence_model": None, "cells": 100, "converged": True, "residual": 0.1}
        survey[name]["solver"] = "simpleFoam" if solver is None else solver[i]
        survey[name]["statistics"] = {} if drop is None else {"p range": drop[i]}
    first = [labels.index[0]]
    return Study(cases, make_targets(labels, kinds), first, first, Frame(), {}, survey)


def outcome_of(study, scored):
    name = scored.experiment
    settings = StudySettings(
        name="study",
        cases="runs/*",
        labels="labels.csv",
        targets={target.name: target.kind for target in study.targets},
        references=study.references,
        experiments=[name],
        declared={name: {"regions": "propagated"}},
    )
    return Outcome(settings, study, {name: scored}, baselines(study, SETTINGS, study))


def trained(kind, table, study, folder, settings=SETTINGS):
    features = pd.concat(dict.fromkeys(study.references, table))
    plan = plan_trainings(study, settings, study)
    known = (study.labels, study.groups, study.targets)
    parts = train(kind, plan, features, features, *known, QUICK, 0.2)
    storage.save(parts, folder / "0.npz")
    return Results(folder, {"all": "0"})


def test_a_small_study_borrows_the_errors_of_other_folds_alone(tmp_path):
    table, labels, _, _ = tables.study(30)
    study = study_of(labels, tables.KINDS)
    results = trained("mlp", table, study, tmp_path)
    metas = results.meta("all")
    evaluation = evaluate("", "", metas, study)
    answers = evaluation.predictions()
    assert np.isfinite(answers["size.high"]).all()
    assert 0.8 < evaluation.scores["size.coverage"] < 1

    final = Predictor.from_state(*final_state(results))
    sizes = [meta["held_out"][1] for meta in metas.values() if "held_out" in meta]
    errors = [s["head"]["deviation"] * np.divide(s["losses"], s["widening"]) for s in sizes]
    assert final.readouts[1].head.tolerance == pytest.approx(np.sort(np.concatenate(errors))[26])

    sizes[0]["losses"] = [3.0] * len(sizes[0]["losses"])
    moved = evaluate("", "", metas, study).predictions()["size.high"] != answers["size.high"]
    assert moved.groupby(answers[".fold"]).any().tolist() == [False, True, True, True, True]


def test_a_network_of_few_groups_is_bounded_by_its_errors_on_new_groups(tmp_path):
    table, labels, _, groups = tables.study(180, n_groups=6)
    anatomy = np.random.default_rng(0).normal(size=(6, table.shape[1]))
    table += 2 * table.std().to_numpy() * anatomy[groups.factorize()[0]]
    study = study_of(labels[["size"]], {"size": "real"}, groups=groups)
    study = replace(study, references=["case00000", "case00001"])
    settings = SimpleNamespace(
        protocols=[Protocol(split="leave_one_group_out")], train_on=None, seed=0
    )
    metas = trained("mlp", table, study, tmp_path, settings).meta("all")
    assert 0.75 < evaluate("", "", metas, study).scores["size.coverage"] < 1


def test_a_study_too_small_to_bound_its_error_has_no_coverage(tmp_path):
    table, labels, _, _ = tables.study(9)
    study = study_of(labels, tables.KINDS)
    scores = evaluate("", "", trained("linear", table, study, tmp_path).meta("all"), study).scores
    assert np.isnan([scores[f"{name}.coverage"] for name in tables.KINDS]).all()


def test_a_target_that_follows_a_condition_is_physics_and_one_that_follows_the_solver_is_not():
    speed = np.random.default_rng(0).uniform(1, 2, 40)
    labels = pd.DataFrame({"drop": speed**2}).astype(str).rename("case{}".format)
    for solver, confounded in [(None, []), (np.where(speed > 1.5, "SU2", "Fluent"), ["drop"])]:
        study = study_of(labels, {"drop": "real"}, speed, solver)
        found = baselines(study, SETTINGS, study)
        assert (found["confounded"], found["conditioned"]) == (confounded, ["drop"])


def test_a_bad_target_does_not_hide_a_good_one(tmp_path):
    table, labels, _, _ = tables.study(30)
    labels["job"] = np.random.default_rng(1).integers(1000, 9999, 30).astype(str)
    study = study_of(labels, {"side": "class", "job": "code"})
    scored = evaluate("linear", "", trained("linear", table, study, tmp_path).meta("all"), study)
    outcome = outcome_of(study, scored)
    results, shown = results_table(outcome), answer_table(outcome)
    assert experiments_table(outcome).at["linear", "all right"] == "0.0%"
    assert shown["verdict"].tolist() == ["learned", "not learned"]
    assert shown.at["side", "on held-out cases"] == "100.0% right"
    assert results["n_samples"].dtype == int
    assert results["side.accuracy.baseline"].item() == pytest.approx(0.5, abs=0.2)


def test_the_plain_forest_learns_from_the_whole_flow_and_has_a_row():
    labels = tables.study(60)[1]
    study = study_of(labels, {"size": "real"}, drop=labels["size"].astype(float).to_numpy() ** 3)
    scores = baselines(study, SETTINGS, study)
    assert scores["plain"]["size.mae"] < scores["most_frequent"]["size.mae"] / 4
    answers = {"predictions": pd.DataFrame({"size": 1.5}, study.scored.index).to_dict("split")}
    scored = Evaluation("auto", "", {}, [{"split": "shuffled", "fold": 1} | answers], {})
    assert (
        answer_table(outcome_of(study, scored)).at["size", "plain forest"]
        == f"off by {scores['plain']['size.mae']:.3g}"
    )


def test_the_learning_curve_answers_every_case_at_every_size_and_ends_in_the_score(tmp_path):
    table, labels, _, _ = tables.study(41, noise=0.5)
    study = study_of(labels, {"size": "real"})
    evaluation = evaluate("", "", trained("linear", table, study, tmp_path).meta("all"), study)
    curve = evaluation.learning_curve()
    errors = [score(answers, labels, study.targets)["size.mae"] for answers in curve.values()]
    assert list(curve) == [9, 17, 33]
    assert {len(answers) for answers in curve.values()} == {40}
    assert errors[0] > errors[1] > errors[2] == pytest.approx(evaluation.scores["size.mae"])
