import io
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from flowtell import InputError
from flowtell.base.arrays import Ints
from flowtell.execution import storage


@dataclass
class Leaf:
    values: Ints
    limits: tuple[float, ...]


@dataclass
class Other:
    values: Ints
    limits: tuple[float, ...]
    name: str = ""


def test_a_tree_comes_back_whole_whatever_its_names(tmp_path):
    values = np.arange(3, dtype=np.int16)
    tree = {"a/b": Leaf(values, (np.inf, np.float32(0.5))), "../é": Other(values, (), "array")}
    storage.save(tree, tmp_path / "b.npz")
    leaf, other = storage.load(tmp_path / "b.npz", dict[str, Leaf | Other]).values()
    assert (type(leaf), leaf.limits, type(other), other.name) == (
        Leaf,
        (np.inf, 0.5),
        Other,
        "array",
    )
    np.testing.assert_array_equal(leaf.values, values, strict=True)
    assert storage.load(tmp_path / "b.npz", with_arrays=False)["../é"]["values"] is None


def test_a_file_of_another_type_is_refused(tmp_path):
    storage.save({"values": 1}, tmp_path / "b.npz")
    with pytest.raises(InputError, match=r"b\.npz: damaged"):
        storage.load(tmp_path / "b.npz", Leaf)


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "b.npz", "w") as archive:
        archive.writestr("meta.json", json.dumps({"format_version": 3, "meta": {}}))
    with pytest.raises(InputError, match=r"b\.npz.*version 3.*Upgrade"):
        storage.load(tmp_path / "b.npz")


def test_a_pickled_array_is_refused_and_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    storage.save({}, tmp_path / "b.npz")
    pickled = io.BytesIO()
    np.save(pickled, np.array([Marker()], dtype=object), allow_pickle=True)
    with zipfile.ZipFile(tmp_path / "b.npz", "a") as archive:
        archive.writestr("v.npy", pickled.getvalue())
    with pytest.raises(InputError, match="not written by flowtell"):
        storage.load(tmp_path / "b.npz")
    assert not (tmp_path / "ran").exists()


def test_a_truncated_file_is_refused(tmp_path):
    path = tmp_path / "b.npz"
    storage.save(np.arange(1000), path)
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match="damaged"):
        storage.load(path)
