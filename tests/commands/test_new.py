import shutil
from pathlib import Path

import pandas as pd
import pytest

from flowtell.features.experiments import EXPERIMENTS
from flowtell.io.discovery import find_cases
from flowtell.project.configuration import ConfigLoader
from flowtell.settings import CONFIG_LOADER_ARGS
from flowtell.study.cases import list_cases
from tests.commands.studies import CLASS, export_runs, refuse, settings_of, succeed
from tests.projects import DEMO, ROOT, airfoil, airfoil_labels

PLAIN = ("--cases", "runs/*", "--labels", "labels.csv")


def as_kedro_reads(folder):
    root = Path(folder).absolute()
    return ConfigLoader(str(root / "conf"), **CONFIG_LOADER_ARGS).project(root).studies


def copy_airfoils():
    Path("runs").mkdir()
    labels = airfoil_labels(10)
    for name in labels.index:
        shutil.copy(airfoil(name), "runs")
    labels.to_csv("labels.csv")
    return labels


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def labels():
    return copy_airfoils()


def test_every_choice_is_printed_and_read_back_by_kedro(tmp_path):
    table = export_runs(tmp_path)
    table.assign(solver="simpleFoam", remark=["again", "again", *[None] * 10]).to_csv("labels.csv")
    options = ("--group", "BATCH", "--condition", "speed", "--length", "length")
    printed = succeed("new", "étude 1", *PLAIN, *options, "--reference", "${x}")
    study = as_kedro_reads("étude 1")["etude_1"]
    assert study.targets == {CLASS: "class", "camber": "code", "t/c": "real"}
    assert (study.speed, study.length, study.conditions) == ("Speed", "length", ("Speed", "length"))
    assert (study.group, study.protocol.split, study.protocol.folds) == ("batch", "grouped", 4)
    assert study.references[0] == "${x}"
    assert table.loc[list(study.references), "batch"].nunique() == 2
    assert study.experiments == tuple(EXPERIMENTS)
    assert study.features.regions["line"].trailing_edge == pytest.approx((0.5, 0), abs=0.01)
    viscosities = {name: case.source.options.nu for name, case in list_cases(study).cases.items()}
    assert viscosities == pytest.approx(table["nu"].to_dict())
    for said in ("notes: it looks like", "solver: it is the same", "remark: it is mostly", CLASS):
        assert said in printed
    assert "cd 'étude 1' && kedro run" in printed


def test_the_reference_is_near_the_median_and_the_length_is_its_chord(labels):
    for name in labels.index[:2]:
        Path(f"runs/{name}.flow").write_text("not yet copied")
    succeed("new", "wings", *PLAIN)
    settings = settings_of(Path("wings"))
    thickness = labels["thickness"].astype(int)[2:]
    assert thickness.min() < thickness[settings["references"][0]] < thickness.max()
    assert settings["length"] == pytest.approx(1, abs=0.01)


def test_labels_come_from_names_and_targets_take_kinds(labels):
    pattern = ("--label-pattern", "{camber:1}{position:1}{thickness}")
    targets = ("--target", "Thickness:real", "--target", "camber")
    succeed("new", "2024", "--cases", "runs/*.flow", *pattern, *targets, "--reference", "12")
    study = list_cases(as_kedro_reads("2024")["2024"])
    assert [(t.name, t.kind) for t in study.targets] == [("thickness", "real"), ("camber", "code")]
    assert study.labels["thickness"].to_dict() == labels["thickness"].to_dict()
    assert study.references == ["0012"]


def test_a_case_without_a_row_is_listed_or_skipped_when_told(labels):
    blank, absent = labels.index[[3, 4]]
    labels.loc[blank, "camber"] = None
    labels.drop(absent).to_csv("labels.csv")
    assert absent in refuse("new", "wings", *PLAIN)
    printed = succeed("new", "wings", *PLAIN, "--skip-bad-cases")
    assert f"the case {absent}" in printed
    assert "camber (code, 8 cases)" in printed
    assert set(list_cases(as_kedro_reads("wings")["wings"]).left_out) == {absent}


def test_cases_but_no_project_may_lie_in_a_folder_with_brackets(tmp_path, monkeypatch):
    Path("mesh [fine]").mkdir()
    monkeypatch.chdir("mesh [fine]")
    labels = copy_airfoils()
    assert "Kedro cannot run" in refuse("new", "wings", *PLAIN)
    succeed("new", tmp_path / "wings", *PLAIN)
    study = as_kedro_reads(tmp_path / "wings")["wings"]
    assert set(find_cases(study.cases, study.root)) == set(labels.index)


def test_3d_cases_are_morphed_with_or_without_landmarks():
    labels = pd.read_csv(DEMO / "nosepat/labels.csv", index_col="case").dropna()
    labels = labels.groupby("pathology").head(4)
    Path("runs").mkdir()
    for name in labels.index:
        Path(f"runs/{name}.flow").symlink_to(DEMO / f"nosepat/cases/{name}.flow")
    labels.drop(columns="patient").to_csv("labels.csv")
    succeed("new", "without", *PLAIN)
    succeed("new", "with", *PLAIN, "--landmarks", DEMO / "nosepat/landmarks.csv")
    without, marked = (as_kedro_reads(name)[name] for name in ("without", "with"))
    assert (without.features.morph, marked.features.morph) == (True, True)
    assert without.features.pose
    assert marked.experiments == ("cr_hc", "free_cr_fc", "prop_cr_fc", "auto")
    assert "nostril_left" in list_cases(marked).frame.landmarks


def test_without_cases_the_paper_s_studies_are_set_up():
    assert "kedro run --pipelines simulation" in succeed("new", "paper")
    assert set(as_kedro_reads("paper")) == {"airnaca", "airdef", "nosepat", "nosereal", "airtaps"}
    for file in [*ROOT.glob("conf/base/*.yml"), *ROOT.glob("conf/full/*.yml")]:
        copy = "paper" / file.relative_to(ROOT)
        assert not copy.is_symlink()
        assert copy.read_text() == file.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--labels", "labels.csv"), "--cases"),
        (("--cases", "runs/*"), "--labels"),
        ((*PLAIN, "--label-pattern", "{a}"), "either"),
        (("--cases", "runs/0012.flow", "runs/2415.flow", *PLAIN[2:]), "in quotes"),
        (("--cases", "absent/*", *PLAIN[2:]), "matches no case"),
        ((*PLAIN[:3], "absent.csv"), "does not exist"),
        ((*PLAIN[:2], "--label-pattern", "naca{a}"), "does not fit"),
        ((*PLAIN, "--target", "lift"), "no column 'lift'"),
        ((*PLAIN, "--target", "camber:int"), "class, code, real"),
        ((*PLAIN, "--target", "camber", "--condition", "camber"), "both a target"),
        ((*PLAIN, "--target", "thickness:class"), "could not learn"),
        ((*PLAIN, "--group", "patient"), "no column 'patient'"),
        ((*PLAIN, "--speed", "-3"), "positive"),
        ((*PLAIN, "--speed", "camber"), "camber of 0012"),
        ((*PLAIN, "--reference", "9999"), "must be one of the cases"),
        ((*PLAIN, "--landmarks", "labels.csv"), "case,landmark,x,y,z"),
    ],
)
def test_a_refused_study_leaves_nothing(labels, options, cause):
    assert cause in refuse("new", "wings", *options)
    assert not Path("wings").exists()


def test_a_project_is_never_made_over_files_or_among_the_cases(tmp_path):
    export_runs(tmp_path)
    targets = ("--target", "camber", "--length", "length", "--reference", "u1")
    assert "not empty" in refuse("new", "runs", *PLAIN)
    assert "outside" in refuse("new", "runs/u1/wings", *PLAIN, *targets)
    assert "own files" in refuse("new", "runs/w", "--cases", "runs/**/*.vtu", *PLAIN[2:], *targets)
