import os
import shutil
import subprocess
import sys

import pytest

from flowtell.execution.caches import _private_folder
from tests.projects import ROOT

USE = """
import numba
import flowtell.flow.topology, matplotlib
print(flowtell.__file__, matplotlib.get_cachedir())
"""


def test_a_read_only_install_needs_no_home(tmp_path):
    # A file in a folder's place stops even root from writing there.
    package = tmp_path / "site/flowtell"
    shutil.copytree(ROOT / "src/flowtell", package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in [
        tmp_path / "home",
        *(f.with_name("__pycache__") for f in package.rglob("*.py")),
    ]:
        blocked.touch()
    variables = {"HOME": tmp_path / "home", "PYTHONPATH": package.parent, "TMPDIR": tmp_path}
    done = subprocess.run(
        [sys.executable, "-c", USE], env=variables, capture_output=True, text=True
    )
    assert done.stderr == ""
    cache = tmp_path / f"flowtell-cache-{os.getuid()}"
    assert done.stdout.split() == [str(package / "__init__.py"), str(cache / "matplotlib")]
    assert any((cache / "numba").iterdir())


@pytest.mark.parametrize(("mode", "used"), [(0o700, True), (0o777, False)])
def test_a_cache_that_others_may_write_in_is_not_used(tmp_path, monkeypatch, mode, used):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = tmp_path / f"flowtell-cache-{os.getuid()}"
    folder.mkdir()
    folder.chmod(mode)
    assert (_private_folder() == folder) == used
