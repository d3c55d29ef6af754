"""The example of docs/extending.md, in a study that also shows that there is one extractor."""

import os
import subprocess
import sys

import pandas as pd
import pytest
import yaml

import flowtell
from tests.projects import ROOT, airfoil, make_project, reported, start, write_parameters
from tests.stored.models import features_of
from tests.test_docs import blocks

PAGE = ROOT / "docs/extending.md"
TRUSTED = ["rings.Rings", "rings.vorticity"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("extended"), 13)
    (folder / "src").mkdir()
    (folder / "src/rings.py").write_text(*blocks(PAGE, "python"))
    own = yaml.safe_load(*blocks(PAGE, "yaml"))
    study = yaml.safe_load((folder / "conf/base/parameters.yml").read_text())["studies"]["wings"]
    own["studies"]["wings"] = study | own["studies"]["wings"]
    own["experiments"]["patches"] = {
        "regions": "patches",
        "quantities": "table_1",
        "model": "linear",
    }
    own["experiments"]["clusters"] = own["experiments"]["patches"] | {"regions": "propagated"}
    own["studies"]["wings"]["experiments"] = ["svr", "patches", "clusters"]
    write_parameters(folder, own)
    path = os.pathsep.join(filter(None, [str(folder / "src"), os.environ.get("PYTHONPATH")]))
    process = start(folder, env=os.environ | {"PYTHONPATH": path})
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    return folder


def features(project, experiment):
    return pd.read_parquet(project / f"data/04_feature/wings/{experiment}.parquet").loc["0012"]


def test_the_example_is_short_and_learns(project):
    assert len(blocks(PAGE, "python")[0].splitlines()) < 30
    assert list(features(project, "svr"))[:4] == [
        *(f"ring0.{name}" for name in ("speed", "p", "vorticity")),
        "ring1.speed",
    ]
    answers = reported(project, "predictions.csv").query("experiment == 'svr'")
    assert answers["camber.value"].corr(answers["camber.true"]) > 0.7


@pytest.mark.parametrize(
    ("experiment", "transformer"),
    [("patches", flowtell.MorphFeatures), ("clusters", flowtell.ClusterFeatures)],
)
def test_kedro_a_model_and_a_transformer_give_the_same_numbers(
    project, experiment, transformer, monkeypatch
):
    monkeypatch.syspath_prepend(project / "src")
    table = features(project, experiment)
    paths = pd.Series({name: airfoil(name) for name in table.index[:4]})
    model = flowtell.load_model(project / "data/06_models/wings" / experiment, TRUSTED)
    by_model = pd.DataFrame([features_of(model, path) for path in paths], paths.index)
    by_transformer = transformer(airfoil(), quantities="table_1").fit_transform(paths)
    for found in (by_model, by_transformer):
        pd.testing.assert_frame_equal(found, table[:4], check_names=False, check_exact=True)


def test_a_users_code_runs_only_where_the_caller_names_it(project, monkeypatch):
    monkeypatch.syspath_prepend(project / "src")
    monkeypatch.delitem(sys.modules, "rings", raising=False)
    folder = project / "data/06_models/wings/svr"
    with pytest.raises(flowtell.InputError, match=r"model\.npz.*give --trust rings\.vorticity,"):
        flowtell.load_model(folder, ["rings.Rings"])
    assert "rings" not in sys.modules
    found = features_of(flowtell.load_model(folder, TRUSTED), airfoil())
    assert found == features(project, "svr").loc["0012"].to_dict()


def test_the_command_finds_trusted_code_in_the_projects_folder(project):
    command = [sys.executable, "-c", "from flowtell.cli import main; main()", "predict"]
    command += ["data/06_models/wings/svr", "runs/*.flow", "--out", "answers.csv"]
    subprocess.run([*command, *(f"--trust={name}" for name in TRUSTED)], cwd=project, check=True)
    assert len(pd.read_csv(project / "answers.csv")) == 13
