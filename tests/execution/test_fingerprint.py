import shutil

import pytest

from flowtell.execution import fingerprint
from tests.projects import ROOT


@pytest.mark.parametrize(
    "file", ["features/experiments.yml", "base/arrays.py", "execution/storage.py"]
)
def test_the_code_version_covers_what_a_package_rests_on(tmp_path, monkeypatch, file):
    for package in ("features", "base", "execution"):
        shutil.copytree(ROOT / "src/flowtell" / package, tmp_path / package)
    monkeypatch.setattr(fingerprint, "_ROOT", tmp_path)
    before = fingerprint.code_version.__wrapped__("features")
    (tmp_path / file).write_text("")
    assert fingerprint.code_version.__wrapped__("features") != before
