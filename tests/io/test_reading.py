import gc
import resource
import subprocess
import sys
import weakref

import meshio
import numpy as np
import psutil
import pytest

from flowtell.base.errors import InputError
from flowtell.flow.terms import term_values
from flowtell.io.discovery import find_cases, source_files
from flowtell.io.labels import labels_from_names
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers
from tests.io.writers import ANY_MESH, WRITERS, assert_same

FLOW = meshes.smooth_flow(meshes.triangles(6))


def snapshot(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_flow_and_terms(tmp_path, name):
    path = WRITERS[name](tmp_path, FLOW)
    before = snapshot(tmp_path)
    tolerance = 1e-5 if "ensight" in name or name == "tecplot" else 1e-9
    for place in (path, tmp_path):
        flow = read(place, nu=None if "foam" in name or name == "fluent" else FLOW.nu)
        assert_same(flow, FLOW, tolerance)
    np.testing.assert_allclose(term_values(flow), term_values(FLOW), atol=100 * tolerance)
    assert snapshot(tmp_path) == before
    assert source_files(tmp_path) == sorted(file for file in before if file.is_file())


@pytest.mark.parametrize("name", WRITERS)
def test_a_mesh_is_freed_with_its_flow_and_waits_for_no_collection(tmp_path, name):
    path = WRITERS[name](tmp_path, FLOW)
    gc.disable()
    try:
        mesh = weakref.ref(read(path, nu=FLOW.nu).mesh)
        assert mesh() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ANY_MESH)
@pytest.mark.parametrize("build", [meshes.polygons, meshes.polyhedra])
def test_any_polygons_and_polyhedra(tmp_path, name, build):
    truth, _ = meshes.shuffled(meshes.smooth_flow(build(4)))
    assert_same(read(WRITERS[name](tmp_path, truth), nu=truth.nu), truth, 1e-8)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [None, 0.0, 0.4, 0.7])
def test_a_missing_or_truncated_file_is_refused_quietly(tmp_path, capfd, name, kept):
    path = WRITERS[name](tmp_path, FLOW)
    for file in source_files(path):
        if (
            "Properties" in file.name
            or file.name in ("controlDict", "boundary")
            or "Proc" in file.name
        ):
            continue
        data = file.read_bytes()
        file.unlink()
        if kept is not None:
            file.write_bytes(data[: int(kept * len(data))])
        with pytest.raises(InputError, match=tmp_path.name):
            read(path, nu=FLOW.nu)
        file.write_bytes(data)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "file", "count"),
    [
        ("vtk", "flow.vtk", b"POINTS 49"),
        ("vtk ascii", "flow.vtk", b"CELL_TYPES 72"),
        ("vtu", "flow.vtu", b'NumberOfPoints="49'),
        ("vtu ascii", "flow.vtu", b'NumberOfCells="72'),
        ("pvtu", "piece_1.vtu", b'NumberOfCells="44'),
        ("xdmf", "flow.xdmf", b'Dimensions="49'),
        ("ensight ascii", "flow.geo", b"coordinates\n        49"),
        ("openfoam", "100/p", b"\n72"),
        ("openfoam binary", "constant/polyMesh/points", b"\n98"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_under_a_memory_cap(tmp_path, name, file, count):
    path = WRITERS[name](tmp_path, FLOW)
    read(path, nu=FLOW.nu)
    data = (tmp_path / file).read_bytes()
    (tmp_path / file).write_bytes(data.replace(count, count + b"0000000", 1))
    limits = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + 200_000_000
    resource.setrlimit(resource.RLIMIT_AS, (cap, limits[1]))
    try:
        with pytest.raises(InputError, match="announces"):
            read(path, nu=FLOW.nu)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("name", ["openfoam", "vtu", "fluent"])
def test_the_limit_on_cells(tmp_path, monkeypatch, name):
    monkeypatch.setattr("flowtell.io.limits.MAX_CELLS", 71)
    with pytest.raises(InputError, match="72 cells, and the limit is 71"):
        read(WRITERS[name](tmp_path, FLOW), nu=FLOW.nu)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nu": -1}, "nu=.* above zero"),
        ({"rho": "air"}, "rho=.* a number"),
        ({"time": float("nan")}, "time=.* a number"),
        ({"turbulence": "dns"}, "rans, les or laminar"),
        ({"fields": "U"}, "must map"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read("flow.vtu", **options)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("flow.szplt", "binary Tecplot.*OUTPUT_FILES= PARAVIEW"),
        ("flow.plt", "binary Tecplot"),
        ("eddy0.f00012", "Nek5000.*visnek"),
        ("channel.fld", r"Nektar\+\+.*FieldConvert"),
        ("out.e.4.0", "Exodus.*ParaView"),
        ("wing.q", "Plot3D"),
        ("pipe.cas.gz", "Fluent's legacy"),
    ],
)
def test_another_format_is_named_and_told_how_to_export(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"#!TDV112")
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=cause):
            read(path)


def test_openfoam_cases_are_read_without_vtk(tmp_path):
    script = (
        "import sys; from flowtell.io.reading import read; read(sys.argv[1]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, writers.foam_case(tmp_path, FLOW)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"vtkmodules", "pandas", "h5py", "meshio"} & set(loaded)


def linear_fields(x):
    return {"U": 1.0 + x[:, :2] * [2.0, -2.0], "p": x[:, :2] @ [3.0, 4.0], "nut": 1.0 + x[:, 0]}


def assert_linear(flow):
    assert (flow.dim, flow.turbulence) == (2, "rans")
    for name, values in linear_fields(flow.centers).items():
        np.testing.assert_allclose(flow.fields[name], values, atol=1e-12)


def point_data_mesh():
    corners = writers.polygons(FLOW.mesh)[1].reshape(-1, 3)
    fields = linear_fields(FLOW.mesh.points)
    return meshio.Mesh(FLOW.mesh.points, [("triangle", corners)], point_data=fields)


def test_tecplot(tmp_path):
    point_data_mesh().write(tmp_path / "flow.dat")
    flow = read(tmp_path, nu=1.0)
    np.testing.assert_allclose(flow.fields["U"], linear_fields(flow.centers)["U"], atol=1e-5)


def test_a_time_in_an_xdmf_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mesh = point_data_mesh()
    with meshio.xdmf.TimeSeriesWriter("flow.xdmf") as writer:
        writer.write_points_cells(mesh.points, mesh.cells)
        for time in (0.1, 1.0, 2.0):
            writer.write_data(time, {name: time * v for name, v in mesh.point_data.items()})
    assert_linear(read("flow.xdmf", nu=1.0, time=1))
    last = read("flow.xdmf", nu=1.0, time="latest")
    assert last.info["time"] == 2.0
    np.testing.assert_allclose(last.fields["nut"], 2.0 + 2.0 * last.centers[:, 0])


def test_the_recipe_for_the_zenodo_airfoils(tmp_path):
    solid = writers.slab(FLOW, thickness=1.0)
    for name in ("0012", "2412"):
        (tmp_path / name / "VTK/airfoil").mkdir(parents=True)
        data = writers.grid(solid, at_points=True, **linear_fields(solid.mesh.points))
        data.save(tmp_path / name / f"VTK/{name}_1500.vtk")
        data.extract_surface(algorithm=None).save(tmp_path / name / "VTK/airfoil/airfoil_1500.vtk")
        writers.vtk_file(tmp_path / name / f"VTK/{name}_0.vtk", solid)
    cases = find_cases("*", tmp_path)
    labels = labels_from_names(cases, "*{camber:1}{position:1}{thickness:2}")
    assert labels.loc["2412"].tolist() == ["2", "4", "12"]
    assert_linear(read(cases["0012"], nu=1.48e-5))


def test_the_recipe_for_airfrans(tmp_path):
    name = "airFoil2D_SST_36.622_-1.319_3.941_5.424_16.283"
    (tmp_path / name).mkdir()
    (tmp_path / "manifest.json").write_text("{}")
    data = writers.grid(FLOW, at_points=True, **linear_fields(FLOW.mesh.points))
    data.translate([0, 0, 0.5]).save(tmp_path / name / f"{name}_internal.vtu")
    for patch in ("aerofoil", "freestream"):
        data.extract_feature_edges().save(tmp_path / name / f"{name}_{patch}.vtp")
    cases = find_cases("*", tmp_path)
    labels = labels_from_names(cases, "airFoil2D_SST_{speed}_{incidence}_*")
    assert labels.loc[name].tolist() == ["36.622", "-1.319"]
    assert_linear(read(cases[name], nu=1.55e-5))
