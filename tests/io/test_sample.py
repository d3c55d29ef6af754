import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.fields import FieldKind
from flowtell.flow.physics import Physics, RotatingFrame
from flowtell.io.reading import read
from flowtell.io.sample import sample_info, save_sample
from tests import meshes

FLOW = replace(meshes.smooth_flow(meshes.quadrilaterals(4)), info={"spec": {"é": [1, None]}})
MESH_ARRAYS = ("points", "face_offsets", "face_points", "owner", "neighbour")


@pytest.fixture
def path(tmp_path):
    save_sample(FLOW, tmp_path / "a.flow")
    return tmp_path / "a.flow"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for entry, data in (entries | {name: change(entries[name])}).items():
            archive.writestr(entry, data)


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_a_sample_is_exact_by_default(path, build):
    flow, _ = meshes.shuffled(meshes.smooth_flow(build(), "les"))
    flow = replace(flow, terms=np.tile(flow.fields["U"], 4))
    save_sample(flow, path)
    back = read(path)
    assert (back.nu, back.turbulence, back.source) == (flow.nu, "les", str(path))
    assert np.array_equal(back.terms, flow.terms)
    for name in MESH_ARRAYS:
        np.testing.assert_array_equal(
            getattr(back.mesh, name), getattr(flow.mesh, name), strict=True
        )
    for name, values in flow.fields.items():
        np.testing.assert_array_equal(back.fields[name], values, strict=True)


@pytest.mark.parametrize("bits", [6, 23])
def test_rounding_keeps_its_bounds_on_cells_a_millionth_thick(path, bits):
    flow = meshes.smooth_flow(meshes.ring(first=1e-6, outer=500.0))
    flow.fields["p"] *= np.geomspace(1e-9, 1e3, flow.mesh.n_cells)
    save_sample(flow, path, field_bits=bits, point_bits=10)
    back = read(path)
    np.testing.assert_allclose(back.volumes, flow.volumes, rtol=2 * 2**-10)
    for name, values in flow.fields.items():
        bound = 2.0 ** -(bits + 1) * np.maximum(abs(values), np.median(abs(values)))
        assert 0.2 < (abs(back.fields[name] - values) / bound).max() <= 1.0


def test_an_airfoil_of_5000_cells_is_small(path):
    save_sample(
        meshes.smooth_flow(meshes.ring(112, 45, 1e-3, 500.0)), path, field_bits=20, point_bits=12
    )
    assert path.stat().st_size < 95_000


def test_the_bytes_depend_on_the_flow_alone(path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 2e9)
    other = replace(FLOW, source="elsewhere", fields=dict(reversed(FLOW.fields.items())))
    save_sample(other, path.with_name("b.flow"))
    assert path.with_name("b.flow").read_bytes() == path.read_bytes()


def test_info_and_options(path):
    assert sample_info(path) == read(path).info == FLOW.info
    changed = read(path, nu=2.0, turbulence="laminar")
    assert (changed.nu, changed.turbulence, changed.fields["nut"].any()) == (2.0, "laminar", False)


@pytest.mark.parametrize("name", ["version-1.flow", "version-1-rounded.flow"])
def test_a_sample_of_the_first_release_still_loads(name):
    flow = read(Path(__file__).with_name(name))
    assert (flow.mesh.n_cells, flow.nu, flow.info) == (27, 0.01, {"solver": "none"})
    assert flow.volumes.sum() == pytest.approx(1.0, rel=1e-4)
    np.testing.assert_allclose(flow.fields["p"], np.cos(flow.centers.sum(axis=1)), atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "Upgrade flowtell"),
        ({"n_cells": 10**9}, "the limit"),
        ({"n_cells": 15}, "damaged"),
        ({"nu": "thick"}, "damaged"),
        ({"turbulence": "dns"}, "damaged"),
        ({"topology": {"sizes": 10**12}}, "smaller than announced"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(path, change, cause):
    rewrite(path, "flow.json", lambda text: json.dumps(json.loads(text) | change))
    with pytest.raises(InputError, match=cause):
        read(path)


@pytest.mark.parametrize("name", ["sizes", "owners", "neighbours", "slots", "new_points"])
def test_indices_that_point_nowhere_are_refused(path, name):
    rewrite(path, name, lambda data: b"\x7f" * len(data))
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_a_truncated_sample_is_refused(path):
    path.write_bytes(path.read_bytes()[:-30])
    for load in (read, sample_info):
        with pytest.raises(InputError, match=r"a\.flow is truncated"):
            load(path)


def test_fields_boundaries_and_physics_are_kept(path):
    faces, zone = FLOW.mesh.boundary[::-2], np.arange(16.0) % 2
    flow = replace(
        FLOW,
        nu=None,
        fields=FLOW.fields | {"a/b": zone, "stress": np.arange(64.0).reshape(16, 2, 2)},
        kinds={"a/b": FieldKind(role="geometry"), "stress": FieldKind((1, -1, -2, 0))},
        physics=Physics(frames=(RotatingFrame((0, 0, 2), zone="a/b"),), other_forces=("a fan",)),
        named_boundaries={"in": NamedFaces(faces, "inlet", {"p": 0.5 * faces})},
    )
    save_sample(flow, path)
    back = read(path)
    assert (back.nu, back.kinds, back.physics) == (None, flow.kinds, flow.physics)
    np.testing.assert_equal(back.fields, flow.fields)
    inlet = back.boundaries["in"]
    np.testing.assert_equal(
        (inlet.kind, inlet.faces, inlet.fields["p"]), ("inlet", faces, faces / 2)
    )
