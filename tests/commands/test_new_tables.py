"""Tables that invite a wrong reading, for six cases named 1 to 6."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from flowtell.study.cases import list_cases
from tests.commands.studies import refuse, succeed
from tests.commands.test_new import as_kedro_reads
from tests.projects import airfoil, airfoil_labels

TABLES = Path(__file__).parent / "tables"


@pytest.fixture(autouse=True)
def six_cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flowtell.commands.reference._TRIAL_MORPHS", 0)
    Path("runs").mkdir()
    for i, name in enumerate(airfoil_labels(6).index, 1):
        shutil.copy(airfoil(name), f"runs/{i}.flow")


def command(table, *options):
    return "new", "s", "--cases", "runs/*", "--labels", TABLES / table, *options


def made(table, *options):
    printed = succeed(*command(table, *options))
    return list_cases(as_kedro_reads("s")["s"]), " ".join(printed.split())


def kinds(study):
    return {target.name: target.kind for target in study.targets}


def test_two_columns_that_disagree_are_refused_until_one_is_chosen():
    refusal = refuse(*command("row-numbers.csv"))
    assert all(part in refusal for part in ("'ID'", "'design'", "--case-column"))
    study, printed = made("row-numbers.csv", "--case-column", "design")
    assert list(kinds(study)) == ["defect"]
    assert list(study.labels["defect"]) == ["bump", "dent", "none"] * 2
    assert "the column design" in printed


@pytest.mark.parametrize(
    ("options", "sheet", "defects"),
    [
        ((), "labels", ["bump", "dent"] * 3),
        (("--sheet", "OLD"), "old", ["bump"] * 3 + ["dent"] * 3),
    ],
)
def test_a_hidden_sheet_is_read_only_by_name(options, sheet, defects):
    study, printed = made("hidden-sheet.xlsx", *options)
    assert list(study.labels["defect"]) == defects
    assert f"the column case of the sheet {sheet}" in printed


def test_a_nusselt_number_is_an_ordinary_column():
    study, _ = made("nusselt.csv")
    assert kinds(study) == {"Nu": "real"}
    assert {case.source.options.nu for case in study.cases.values()} == {None}


def test_a_viscosity_in_capitals_is_not_taken_for_a_target(tmp_path):
    table = pd.read_csv(TABLES / "nusselt.csv", index_col="case")
    pd.DataFrame({"y": table["Nu"], "NU": [1e-5, 2e-5] * 3}).to_csv("a.csv")
    assert "Rename it `nu`" in refuse(*command(tmp_path / "a.csv"))


def test_a_list_in_one_column_does_not_move_another_s_decimal_point():
    study, _ = made("decimal.csv")
    assert study.labels.loc["1"].to_dict() == {"gap": "1.125"}


@pytest.mark.parametrize("reference", ["1", "2"])
def test_a_blank_position_leaves_the_healthy_cases_their_class(reference):
    study, _ = made("blank-position.csv", "--reference", reference)
    assert study.labels.count().to_dict() == {"lesion": 6, "position": 3}


def test_each_odd_column_is_read_as_meant_or_refused_by_name(tmp_path):
    table = pd.read_csv(TABLES / "kinds.csv", dtype=str, index_col="case")
    assert "target 'novelty' is named like" in refuse(*command("kinds.csv"))
    table.drop(columns="novelty").to_csv("a.csv")
    assert "'size' has 'M', 'm'" in refuse(*command(tmp_path / "a.csv"))
    table.drop(columns=["novelty", "size"]).to_csv("a.csv")
    study, printed = made(tmp_path / "a.csv")
    assert kinds(study) == {"position": "real"}
    assert "job_id: it is an identifier" in printed
    named = as_kedro_reads("s")["s"].model_copy(update={"group": "patient", "find_groups": False})
    assert list(list_cases(named).groups) == ["1", "1", "1", "2", "2", "2"]
