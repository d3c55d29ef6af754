import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from flowtell.simulation import openfoam
from tests.commands.studies import succeed
from tests.projects import ROOT
from tests.test_docs import blocks

pytestmark = [
    pytest.mark.openfoam,
    pytest.mark.skipif(not openfoam.available(), reason="OpenFOAM is not installed"),
]


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.check_output(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, text=True
    )


def test_the_tutorial_s_commands_run_on_fewer_cases(tmp_path, monkeypatch):
    script = "".join(blocks(ROOT / "docs/tutorial.md", "sh"))
    quicker = {
        "~/step 40": f"'{tmp_path}' 14",
        "~/step": f"'{tmp_path}'",
        "kedro run": "kedro run --params studies.ribs.model.max_epochs=3",
    }
    for written, used in quicker.items():
        assert written in script
        script = script.replace(written, used)
    printed = shell(script, ROOT)
    assert "With nu = 1.5e-05 it would be" in printed
    assert "wall (class), position (real), height (real)" in printed
    assert "13 cases scored, 0 unconverged" in printed
    assert re.search(r"new/a +floor", printed)
    assert re.search(r"new/b +ceiling", printed)

    monkeypatch.syspath_prepend(ROOT / "examples")
    write = runpy.run_path(str(ROOT / "examples/step.py"))["write"]
    write(early := tmp_path / "early", "floor", position=42.5, height=6.5, speed=0.1)
    controls = early / "system/controlDict"
    controls.write_text(controls.read_text().replace("2000", "12"))
    openfoam.run("simpleFoam", early)
    predict = ("predict", tmp_path / "ribs/data/06_models/ribs", early, "--condition", "speed=0.1")
    assert "ordinary" not in succeed(*predict)
    # Without its log, only its residual tells.
    for log in early.glob("log*"):
        log.unlink()
    assert "momentum residual" in succeed(*predict)

    monkeypatch.chdir(tmp_path / "ribs")
    (tmp_path / "new").rename("new")
    page = ROOT / "docs/predicting.md"
    for example in blocks(page, "python"):
        exec(example, names := {})
        assert names["answers"]["wall"].iloc[0] == "floor"
    shell("".join(blocks(page, "sh")), ".")
    assert Path("answers.csv").exists() and Path("why.html").exists()
