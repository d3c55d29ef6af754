import io
import json
import zipfile

import numpy as np
import pytest

from flowtell import InputError
from flowtell.execution.bundle import Bundle


def test_nested_bundles_come_back_whole_whatever_their_names(tmp_path):
    inner = Bundle.of({"a/b": Bundle({"x": 1}, {"v": np.arange(3)}), "../c": Bundle({"x": 2})})
    Bundle.of({"é": inner}, top=True).save(tmp_path / "b.npz")
    loaded = Bundle.load(tmp_path / "b.npz")
    parts = loaded.parts["é"].parts
    assert loaded.meta["top"]
    assert {name: part.meta["x"] for name, part in parts.items()} == {"a/b": 1, "../c": 2}
    assert parts["a/b"].arrays["v"].tolist() == [0, 1, 2]


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "b.npz", "w") as archive:
        archive.writestr("meta.json", json.dumps({"format_version": 2, "meta": {}}))
    with pytest.raises(InputError, match=r"b\.npz.*version 2.*Upgrade"):
        Bundle.load(tmp_path / "b.npz")


def test_a_pickled_array_is_refused_and_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    Bundle().save(tmp_path / "b.npz")
    pickled = io.BytesIO()
    np.save(pickled, np.array([Marker()], dtype=object), allow_pickle=True)
    with zipfile.ZipFile(tmp_path / "b.npz", "a") as archive:
        archive.writestr("v.npy", pickled.getvalue())
    with pytest.raises(InputError, match="not written by flowtell"):
        Bundle.load(tmp_path / "b.npz")
    assert not (tmp_path / "ran").exists()


def test_a_truncated_file_is_refused(tmp_path):
    path = tmp_path / "b.npz"
    Bundle({}, {"v": np.arange(1000)}).save(path)
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match="damaged"):
        Bundle.load(path)
