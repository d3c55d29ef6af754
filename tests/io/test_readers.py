import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
import pyvista
from vtkmodules.vtkIOHDF import vtkHDFWriter

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, locate, source_files
from flowtell.io.readers import read_solution
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers
from tests.io.writers import assert_same

FLOW = meshes.smooth_flow(meshes.triangles(4))
TIMES = [0.5, 1.0, 1.5]


def scaled(factor, flow=FLOW):
    return replace(flow, fields={name: factor * values for name, values in flow.fields.items()})


def numbered(folder, pattern="out_{}.vtu", times=TIMES, states_time=False):
    folder.mkdir(exist_ok=True)
    files = {}
    for step, time in enumerate(times, start=1):
        grid, files[time] = writers.grid(scaled(time)), pattern.format(10 * step)
        if states_time:
            grid.field_data["TimeValue"] = [time]
        grid.save(folder / files[time])
    return files


def pvd(folder, name="out"):
    rows = (f'<DataSet timestep="{t}" file="{f}"/>' for t, f in numbered(folder).items())
    text = f'<VTKFile type="Collection"><Collection>{"".join(rows)}</Collection></VTKFile>'
    (folder / f"{name}.pvd").write_text(text)


def series_file(folder):
    files = [{"name": name, "time": time} for time, name in numbered(folder).items()]
    (folder / "out.vtu.series").write_text(json.dumps({"files": files}))


def ensight(folder):
    for step, time in enumerate(TIMES):
        case = writers.ensight(folder / "a.case", scaled(time))
        (folder / "flow.velocity").rename(folder / f"flow.velocity{step}")
    times = (
        "TIME\ntime set: 1\nnumber of steps: 3\nfilename numbers: 0 1 2\ntime values: .5 1 1.5\n"
    )
    case.write_text(case.read_text().replace("flow.velocity", "flow.velocity*") + times)


def vtkhdf(folder):
    grid = writers.grid(FLOW)
    with h5py.File(folder / "a.vtkhdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[2, 0], Type=np.bytes_("UnstructuredGrid"))
        root.update(Points=grid.points, Types=grid.celltypes, Connectivity=grid.cell_connectivity)
        root.update(Offsets=3 * np.arange(grid.n_cells + 1), NumberOfCells=[grid.n_cells])
        root.update(NumberOfPoints=[grid.n_points], NumberOfConnectivityIds=[3 * grid.n_cells])
        root["CellData/U"] = np.concatenate([time * grid["U"] for time in TIMES])
        root["Steps/Values"], root["Steps/NumberOfParts"] = TIMES, [1] * 3
        root["Steps/CellDataOffsets/U"] = grid.n_cells * np.arange(3)
        for name in ("Part", "Point", "Cell", "ConnectivityId"):
            root[f"Steps/{name}Offsets"] = [0] * 3
        root["Steps"].attrs["NSteps"] = 3


@pytest.mark.parametrize(
    "write",
    [
        pvd,
        series_file,
        ensight,
        vtkhdf,
        lambda folder: writers.cgns(folder / "a.cgns", FLOW, TIMES),
    ],
)
def test_a_series_has_each_time_on_one_mesh(tmp_path, write):
    write(tmp_path)
    last = read_solution(locate(tmp_path))
    assert last.series.times == TIMES
    assert all(last.series.at(time).mesh is last.mesh for time in TIMES)
    for time in (*TIMES, "latest"):
        factor = TIMES[-1] if time == "latest" else time
        velocity = read(tmp_path, nu=1.0, time=time).fields["U"]
        np.testing.assert_allclose(velocity, factor * FLOW.fields["U"], rtol=1e-6)
    mean = read(tmp_path, nu=1.0)
    assert mean.info["time_kind"] == "mean"
    assert 1.0 - 1e-6 < mean.fields["U"][0, 0] / FLOW.fields["U"][0, 0] < 1.4
    assert source_files(tmp_path) == sorted(tmp_path.iterdir())


def test_numbers_alone_make_no_steps(tmp_path):
    numbered(tmp_path)
    with pytest.raises(InputError, match="its steps in time or separate cases"):
        read(tmp_path, nu=1.0)
    assert len(find_cases(tmp_path)) == 3
    assert_same(read(tmp_path, nu=FLOW.nu, time=20), FLOW)
    assert read(tmp_path, nu=1.0, time="mean").info["time_kind"] == "mean"


def test_times_in_proportion_to_the_numbers_do(tmp_path):
    numbered(tmp_path / "steps", states_time=True)
    assert read_solution(locate(tmp_path / "steps")).series.times == [10, 20, 30]
    numbered(tmp_path / "cases", times=[1.0, 1.2, 1.7], states_time=True)
    with pytest.raises(InputError, match="its steps in time or separate cases"):
        read(tmp_path / "cases", nu=1.0)


@pytest.mark.parametrize("pattern", ["VTK/a_{}.vtk", "run/flow_0000{}.vtu"])
def test_a_steady_runs_iterations_give_the_last(tmp_path, pattern):
    folder, name = pattern.split("/")
    numbered(tmp_path / folder, name)
    assert_same(read(tmp_path, nu=FLOW.nu), scaled(TIMES[-1]))


def test_a_moving_mesh_gives_its_last_time(tmp_path):
    pvd(tmp_path)
    moved = writers.grid(FLOW).translate([1.0, 0.0, 0.0])
    moved.save(tmp_path / "out_30.vtu")
    flow = read(tmp_path, nu=1.0)
    assert flow.info["time_kind"] == "snapshot"
    np.testing.assert_allclose(flow.centers, FLOW.centers + np.array([1.0, 0.0]))


@pytest.mark.parametrize("name", ["{}.vtu", "{}.vtk", "{}_0040.vtu"])
def test_a_file_for_each_field(tmp_path, name):
    (tmp_path / "a").mkdir()
    for field, values in FLOW.fields.items():
        writers.grid(FLOW, **{field: values}).save(tmp_path / "a" / name.format(field))
    assert_same(read(tmp_path / "a", nu=FLOW.nu), FLOW)
    assert len(source_files(tmp_path / "a")) == 3
    assert find_cases("*/*", tmp_path) == {"a": tmp_path / "a"}


def test_fields_of_different_orders(tmp_path):
    linear = writers.to_pyvista(FLOW.mesh)
    corners = linear.cells_dict[5]
    middles = (linear.points[corners] + linear.points[np.roll(corners, -1, axis=1)]).reshape(
        -1, 3
    ) / 2
    cells = np.hstack([corners + len(middles), np.arange(len(middles)).reshape(-1, 3)])
    quadratic = pyvista.UnstructuredGrid({22: cells}, np.vstack([middles, linear.points]))
    quadratic["U"], linear["p"] = quadratic.points * [1, -1, 0], linear.points[:, 0]
    quadratic.save(tmp_path / "U.vtu")
    linear.save(tmp_path / "p.vtu")
    flow = read(tmp_path, nu=1.0)
    np.testing.assert_allclose(flow.fields["U"], flow.centers * [1, -1], atol=1e-12)
    np.testing.assert_allclose(flow.fields["p"], flow.centers[:, 0], atol=1e-12)


def test_fields_on_different_cells_are_refused(tmp_path):
    other = meshes.smooth_flow(meshes.triangles(3))
    writers.grid(FLOW, U=FLOW.fields["U"]).save(tmp_path / "U.vtu")
    writers.grid(other, p=other.fields["p"]).save(tmp_path / "p.vtu")
    with pytest.raises(InputError, match="different cells"):
        read(tmp_path, nu=1.0)


def test_vtkhdf(tmp_path):
    writer = vtkHDFWriter()
    writer.SetFileName(str(tmp_path / "flow.vtkhdf"))
    writer.SetInputData(writers.grid(FLOW))
    writer.Write()
    del writer
    assert_same(read(tmp_path, nu=FLOW.nu), FLOW)
    (tmp_path / "cut.hdf").write_bytes((tmp_path / "flow.vtkhdf").read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "cut.hdf")


@pytest.mark.parametrize("build", [writers.grid, writers.blocks])
def test_a_mesh_in_memory_is_read_and_left_alone(build):
    data = build(scaled(1.0))
    before = data.copy()
    flow = read(data, nu=FLOW.nu)
    assert data == before
    for block in pyvista.MultiBlock([data]).recursive_iterator():
        block["p"][:] = 0.0
        block.points[:] = 0.0
    assert_same(flow, FLOW)


def test_a_solid_block_is_left_out():
    solid = writers.grid(FLOW, T=FLOW.fields["p"]).translate([1.0, 0.0, 0.0])
    assert_same(read(pyvista.MultiBlock([solid, writers.grid(FLOW)]), nu=FLOW.nu), FLOW)


@pytest.mark.parametrize("data", [3, pyvista.Table(), pyvista.MultiBlock(), pyvista.PolyData()])
def test_what_is_no_mesh_is_refused(data):
    with pytest.raises(InputError, match=r"PyVista mesh is needed|no cells"):
        read(data)
