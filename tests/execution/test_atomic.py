import os

import pytest

from flowtell.execution.atomic import replacing


def write(path, text, fail=False):
    with replacing(path) as scratch:
        scratch.write_text(text)
        if fail:
            raise OSError("No space left on device")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "a.txt", "old")
    with pytest.raises(OSError, match=r"a\.txt could not be written \(No space"):
        write(tmp_path / "a.txt", "new", fail=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_only_new_bytes_replace_a_file(tmp_path):
    path = tmp_path / "a.txt"
    write(path, "old")
    os.utime(path, (1, 1))
    write(path, "old")
    assert path.stat().st_mtime == 1
    write(path, "new")
    assert path.read_text() == "new"


def test_a_failure_within_another_write_is_worded_once(tmp_path):
    with pytest.raises(OSError) as caught, replacing(tmp_path / "outer.txt"):
        write(tmp_path / "a.txt", "new", fail=True)
    assert str(caught.value).count("could not be written") == 1
