"""The page and the summary, from a table of features whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from flowtell.commands.answers import show_answers
from flowtell.io.options import ReadOptions
from flowtell.models.scores import score
from flowtell.reporting.findings.checks import checks
from flowtell.reporting.findings.learning import learning
from flowtell.reporting.illustrations import Illustrations
from flowtell.reporting.pages import index_page, report_page
from flowtell.reporting.summary import print_answers, print_study
from flowtell.study.evaluation import Evaluation
from flowtell.study.source import Source
from tests.reporting.test_report import Page
from tests.study.test_evaluation import outcome_of, study_of

N = 60
CLASSES = np.array(["正常", "تضيق"])
NOISE = [f"шум {i}" for i in range(27)]


@pytest.fixture(scope="module")
def outcome():
    """`厚さ` errs at high speeds and improves with more cases; `level` does neither."""
    rng = np.random.default_rng(0)
    speed, ids = np.linspace(1, 2, N), pd.Index([f"case{i:02d}" for i in range(N)])
    numbers = pd.DataFrame(rng.normal(size=(N, 29)), ids, ["厚さ", "level", *NOISE])
    kinds = CLASSES[np.arange(N) % 2]
    labels = numbers.astype(str).assign(kind=kinds)
    study = study_of(labels, dict.fromkeys(numbers, "real") | {"kind": "class"}, speed)
    errors = rng.choice([-1, 1], (N, 2)) * np.c_[np.where(speed > 1.67, 0.5, 0.02), [0.1] * N]

    def answers(factor):
        values = 0.1 * numbers.sample(frac=1, random_state=0).set_axis(ids)
        values[["厚さ", "level"]] = numbers[["厚さ", "level"]] + errors * (factor, 1)
        given = np.append(CLASSES[1], kinds[1:])
        chances = {f"kind.p.{name}": 1.0 * (given == name) for name in CLASSES}
        table = pd.concat([values, values.add_suffix(".value")], axis=1)
        return table.assign(kind=given, **chances, unlike_training=False)

    fold = {"split": "shuffled", "fold": 1, "n_train": 48}
    fold |= {"predictions": answers(1).to_dict("split")}
    fold |= {"curve": [(24, answers(2).to_dict("split"))]}
    importance = pd.DataFrame(1.0, ["patch01_1"], labels.columns).to_dict("split")
    final = {"importance": importance, "description": dict.fromkeys(labels, "A model")}
    scores = score(answers(1), labels, study.targets)
    for name, case in study.cases.items():
        study.cases[name] = replace(case, source=Source(name, ReadOptions()))
    return outcome_of(study, Evaluation("auto", "", scores, [fold], final))


def test_each_target_has_its_own_verdict(outcome):
    learned = [v.target.name for v in outcome.answer if v.word == "learned"]
    assert learned == ["厚さ", "level", "kind"]
    assert {v.word for v in outcome.answer[2:-1]} == {"not learned"}


def test_the_worst_case_is_the_one_that_was_misjudged(outcome):
    ((name, mistakes),) = outcome.worst_cases(1).items()
    assert (name, mistakes) == ("case00", ["kind is 正常, answered تضيق with p = 1.00"])


def test_the_curve_says_whether_and_where_cases_would_help(outcome):
    thickness, level, _ = learning(outcome)
    assert thickness.advice == "Yes: going from 24 to 48 cases cut the error by 50%."
    assert thickness.needs[0].startswith("speed is 1.68 to 2 (20 of 60 cases")
    assert (level.advice[:7], level.needs) == ("No sign", [])


def test_a_sound_study_fails_no_check(outcome):
    assert [check.failed for check in checks(outcome) if check.findings] == []


def test_thirty_targets_fit_the_terminal(outcome, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    print_study(outcome)
    print_answers([outcome], tmp_path / "report.html", tmp_path / "auto")
    lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= 100
    assert sum(line.startswith("шум") for line in lines) == len(NOISE)


def test_thirty_answers_fit_the_terminal_and_name_those_at_chance(outcome, capsys):
    numbers = outcome.study.targets[:-1]
    values = outcome.answers["auto"][[target.name for target in numbers]][:2]
    answers = pd.concat([values, values.add_suffix(".low"), values.add_suffix(".high")], axis=1)
    recipe = {"study": "a", "experiment": "auto", "note": "", "unlearned": {"шум 3": "unproven"}}
    show_answers(answers, numbers, {"flow": ["ordinary"] * 2}, recipe)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert sum(line.startswith("шум") for line in lines) == 2 * len(NOISE)
    assert lines[-1].endswith("no better than luck: шум 3.")


def test_the_page_opens_with_the_answer_and_leaves_every_script_to_the_browser(outcome):
    rows = {name: [] for name in ("flow", "clusters", "regions", "importance")}
    drawn = {"reference": Illustrations(rows), "worst": Illustrations({})}
    page = report_page(outcome, drawn, {})
    opening = Page(page[: page.index("<h2>")]).text
    assert "30 targets: 3 learned, 27 not learned." in opening
    assert all(name in opening for name in outcome.truth)
    assert all(name in Page(page).text for name in CLASSES)
    assert "answered \u2067تضيق\u2069 with" in Page(page).text
    assert "no map for шум 0" in Page(page).text
    assert len(page) < 300_000


def test_the_index_links_each_report_and_repeats_its_doubts(outcome):
    doubted = replace(outcome, study=replace(outcome.study, left_out={"<i>7": "It is empty."}))
    page = Page(index_page({"a": "a/report.html", "b #": "b #/report.html"}, {"a": doubted}))
    assert page.links[1:] == ["a/report.html", "b%20%23/report.html"]
    assert "Cases were left out (<i>7)" in page.text
