"""Small Kedro projects on copies of the bundled airfoils, and ways to run them."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "data" / "01_raw"
PYPROJECT = """[tool.kedro]
package_name = "flowtell"
project_name = "test"
kedro_init_version = "1.7.0"
source_dir = "conf"
"""


def airfoil(name="0012"):
    return DEMO / "airnaca" / "cases" / f"{name}.flow"


def airfoil_labels(count):
    """The reference and the first other bundled airfoils."""
    labels = pd.read_csv(DEMO / "airnaca" / "labels.csv", dtype=str).set_index("case")
    return labels.loc[["0012", *labels.index.drop("0012")[: count - 1]]]


def make_project(folder, count=13, **settings):
    """A project with one study, `wings`, whose networks stop after three epochs."""
    (folder / "runs").mkdir(parents=True)
    labels = airfoil_labels(count)
    for name in labels.index:
        shutil.copy(airfoil(name), folder / "runs")
    labels.to_csv(folder / "labels.csv")
    for environment in ("base", "local"):
        (folder / "conf" / environment).mkdir(parents=True)
    shutil.copy(ROOT / "conf" / "logging.yml", folder / "conf")
    (folder / "pyproject.toml").write_text(PYPROJECT)
    study = {
        "cases": "runs/*.flow",
        "labels": "labels.csv",
        "targets": {"camber": "code", "thickness": "code"},
        "references": ["0012"],
        "features": {"regions": {"line": {"kind": "lines"}}},
        "experiments": ["hc"],
        "protocol": {"folds": 3},
        "model": {"max_epochs": 3},
    }
    write_parameters(folder, {"studies": {"wings": study | settings}})
    return folder


def write_parameters(project, parameters):
    (project / "conf/base/parameters.yml").write_text(yaml.safe_dump(parameters))


def change(project, **settings):
    parameters = yaml.safe_load((project / "conf/base/parameters.yml").read_text())
    parameters["studies"]["wings"] |= settings
    write_parameters(project, parameters)


def run(project, parameters=None, **options):
    bootstrap_project(project)
    with KedroSession.create(project, runtime_params=parameters) as session:
        session.run(**options)


def start(project, *arguments, **options):
    """`kedro run` as a user starts it, in a process group of its own."""
    command = [sys.executable, "-m", "kedro", "run", *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, cwd=project, start_new_session=True, **output, **options)


def reported(project, name="results.csv", study="wings"):
    return pd.read_csv(project / "data/08_reporting" / study / name, dtype={"case": str})


def stamps(project, pattern):
    """When each matching file under `data` was last written."""
    return {path: path.stat().st_mtime_ns for path in (project / "data").glob(pattern)}
