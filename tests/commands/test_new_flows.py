"""What `flowtell new` and a run make of the flows themselves: fields, balance and geometry."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flowtell
from flowtell import InputError
from flowtell.io.sample import save_sample
from tests.commands.studies import refuse, settings_of, succeed
from tests.projects import airfoil, airfoil_labels, make_project, reported, run

NEW = ("new", "s", "--cases", "runs/*", "--labels", "labels.csv")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flowtell.commands.reference._TRIAL_MORPHS", 0)


def save_runs(changed, count=6):
    """Bundled airfoils, each as `changed` makes it."""
    Path("runs").mkdir(exist_ok=True)
    labels = airfoil_labels(count)[["thickness"]]
    for name in labels.index:
        save_sample(changed(flowtell.read(airfoil(name))), f"runs/{name}.flow")
    labels.to_csv("labels.csv")


def with_fields(**makers):
    def changed(flow):
        return replace(
            flow, fields={**flow.fields, **{k: f(flow.fields) for k, f in makers.items()}}
        )

    return changed


def test_pressure_in_pascals_stops_the_command_and_a_run_with_its_cause(tmp_path):
    make_project(tmp_path, count=6, targets={"thickness": "code"}, protocol={"folds": 5})
    save_runs(with_fields(p=lambda fields: 998 * fields["p"]))
    assert "With the pressure divided by" in refuse(*NEW)
    with pytest.raises(InputError, match="With the pressure divided by"):
        run(tmp_path, pipeline_names=["preprocessing"])
    succeed(*NEW, "--no-check-balance")
    assert settings_of(Path("s"))["check_balance"] is False


def test_a_flow_without_pressure_is_taken_and_that_is_said():
    save_runs(lambda f: replace(f, fields={k: v for k, v in f.fields.items() if k != "p"}))
    assert "the pressure: the cases have none" in succeed(*NEW)


@pytest.mark.parametrize(
    ("options", "fields"),
    [((), ["T", "dye"]), (("--extra-field", "dye"), ["dye"]), (("--extra-field", "none"), [])],
)
def test_further_fields_are_taken_unless_they_may_hold_a_target(options, fields):
    def solved(fields):
        return 300 + fields["p"]

    save_runs(with_fields(T=solved, dye=solved, Thickness=solved, Re=lambda f: 0 * f["p"] + 0.5))
    assert f"extra fields {', '.join(fields) or 'none'}\n" in succeed(*NEW, *options)
    assert settings_of(Path("s"))["features"]["fields"] == fields


@pytest.mark.parametrize(
    ("field", "cause"), [("Q", "do not all have"), ("Thickness", "like a target")]
)
def test_a_field_that_cannot_be_used_is_refused(field, cause):
    save_runs(with_fields(Thickness=lambda fields: fields["p"]))
    assert cause in refuse(*NEW, "--extra-field", field)


@pytest.mark.parametrize(("kind", "words"), [("mean", "mean after"), ("snapshot", "snapshots")])
def test_it_is_said_how_unsteady_cases_are_read(kind, words):
    save_runs(lambda flow: replace(flow, info=flow.info | {"time_kind": kind}))
    assert words in succeed(*NEW)


def test_a_column_of_patients_becomes_the_group():
    save_runs(lambda flow: flow, 8)
    pd.read_csv("labels.csv", dtype=str).assign(Patient=[1, 2, 3, 4] * 2).to_csv("labels.csv")
    assert "keeping each Patient on one side" in succeed(*NEW)
    assert list(settings_of(Path("s"))["targets"]) == ["thickness"]


def test_twelve_geometries_at_three_speeds_with_random_diagnoses_score_near_chance(tmp_path):
    settings = {"targets": {"diagnosis": "class"}, "conditions": ["u"], "experiments": ["auto"]}
    make_project(tmp_path, 1, references=["0012_1"], features={"morph": False}, **settings)
    Path("runs/0012.flow").unlink()
    rows, drawn = [], np.random.default_rng(0).permutation(["ill", "well"] * 6)
    for name, diagnosis in zip(airfoil_labels(12).index, drawn, strict=True):
        for i, speed in enumerate((1.0, 1.002, 1.004), 1):
            # At one Reynolds number, a solution scales exactly with its speed.
            flow = flowtell.read(airfoil(name)).transformed(np.eye(2), np.zeros(2), 1, 1 / speed)
            save_sample(flow, f"runs/{name}_{i}.flow")
            rows.append({"case": f"{name}_{i}", "diagnosis": diagnosis, "u": speed})
    pd.DataFrame(rows).to_csv("labels.csv", index=False)
    assert "36 cases, in 12 groups" in succeed(*NEW, "--condition", "u")
    run(tmp_path)
    assert reported(tmp_path)["accuracy"][0] < 0.75
    answers = reported(tmp_path, "predictions.csv")
    assert answers.groupby(answers["case"].str[:4])["fold"].nunique().max() == 1


@pytest.mark.parametrize(("step", "taken"), [(0.0, False), (0.2, True)])
def test_free_streams_that_differ_become_the_unit_of_speed(step, taken):
    factors = itertools.count(1, step)
    save_runs(lambda flow: flow.transformed(np.eye(2), np.zeros(2), speed=next(factors)))
    assert ("each case's free stream" in succeed(*NEW)) is taken
    assert settings_of(Path("s"))["features"]["free_stream"] is taken
    if taken:
        run(
            Path("s").absolute(),
            pipeline_names=["preprocessing", "clustering", "morphing", "features"],
        )
        table = pd.read_parquet("s/data/04_feature/s/hc.parquet").droplevel(0)
        speeds = table.loc[airfoil_labels(6).index, "condition.free_stream"]
        assert speeds.tolist() == pytest.approx(30 / (1 + step * np.arange(6)), rel=0.01)
        assert table["line1_1.speed"].tolist() == pytest.approx([1] * 6, rel=0.01)
