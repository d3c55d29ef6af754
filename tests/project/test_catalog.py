import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

from flowtell import InputError
from tests.commands.studies import succeed
from tests.projects import ROOT, airfoil_labels, make_project, run


def catalog_of(project, parameters=None, env=None):
    bootstrap_project(project)
    with KedroSession.create(project, env=env, runtime_params=parameters) as session:
        return session.load_context().catalog


def listed(project, parameters=None):
    run(project, parameters, to_outputs=["wings.listed_cases"])
    return catalog_of(project, parameters).load("wings.listed_cases")


def test_the_papers_data_loads_by_name():
    catalog = catalog_of(ROOT)
    flows = catalog.load("airnaca.cases")
    assert set(flows) == set(catalog.load("airnaca.labels")["case"])
    assert flows["0012"].dim == 2
    assert "nostril_left" in set(catalog.load("nosepat.landmarks")["landmark"])
    full = catalog_of(ROOT, env="full")
    for study, folder in {"airdef": "airdef", "airnaca_published": "airnaca"}.items():
        assert full[f"{study}.cases"].path == ROOT / f"data/full/01_raw/{folder}/cases/*.flow"


def test_a_path_in_the_settings_fills_the_entry_and_no_flow_is_read_before_its_use(tmp_path):
    (tmp_path / "{a}").mkdir()
    (tmp_path / "{a}/broken.flow").touch()
    (tmp_path / "mine.csv").write_text("My runs\ncase;gap\n007;1,5\n")
    paths = {"cases": str(tmp_path / "{a}/*.flow"), "labels": str(tmp_path / "mine.csv")}
    catalog = catalog_of(ROOT, {"studies": {"airnaca": paths}})
    assert catalog.load("airnaca.labels").to_dict("records") == [{"case": "007", "gap": "1,5"}]
    flows = catalog.load("airnaca.cases")
    assert list(flows) == ["broken"]
    with pytest.raises(InputError, match=r"broken\.flow"):
        flows["broken"]


def test_a_study_takes_its_labels_from_any_dataset_unless_its_settings_name_a_file(tmp_path):
    project, labels = make_project(tmp_path, 8), airfoil_labels(8)
    labels.assign(thickness=labels["thickness"] + "0").to_parquet(project / "other.parquet")
    entry = {"type": "pandas.ParquetDataset", "filepath": "other.parquet"}
    (project / "conf/base/catalog.yml").write_text(yaml.safe_dump({"{study}.labels": entry}))
    assert listed(project).labels.at["0012", "thickness"] == "12"
    parameters = project / "conf/base/parameters.yml"
    parameters.write_text(parameters.read_text().replace("labels: labels.csv", ""))
    assert listed(project).labels.at["0012", "thickness"] == "120"


def test_a_new_project_has_its_data_in_the_catalog_and_runs_as_a_package(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path, 8))
    succeed("new", "wings", "--cases", "runs/*", "--labels", "labels.csv")
    assert set(yaml.safe_load(Path("wings/conf/base/catalog.yml").read_text())) == {
        "wings.cases",
        "wings.labels",
    }
    command = [sys.executable, "-m", "flowtell_wings", "--conf-source", "../conf"]
    command += [
        "--to-outputs",
        "wings.listed_cases",
        "--params",
        "studies.wings.experiments=[ridge]",
    ]
    subprocess.run(command, cwd="wings/src", check=True)
    assert len(catalog_of(tmp_path / "wings").load("wings.listed_cases").cases) == 8
