import h5py
import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, source_files
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers
from tests.io.writers import node

FLOW = meshes.smooth_flow(meshes.hexahedra(3))


def assert_back(path):
    side = read(path, nu=1.0).boundaries["Back"]
    assert (side.kind, side.areas.sum()) == ("outlet", pytest.approx(1.0))
    np.testing.assert_allclose(side.centers[:, 0], 1.0)


def test_a_condition_on_points(tmp_path):
    with h5py.File(writers.cgns(tmp_path / "a.cgns", FLOW), "a") as file:
        condition = file["Base/Zone/ZoneBC/Back"]
        del condition["GridLocation"], condition["PointRange"]
        points = np.flatnonzero(FLOW.mesh.points[:, 0] == 1.0) + 1
        node(condition, "PointList", "IndexArray_t", np.int32(points)[:, None])
    assert_back(tmp_path)


def test_a_section_of_mixed_faces(tmp_path):
    with h5py.File(writers.cgns(tmp_path / "a.cgns", FLOW), "a") as file:
        section = file["Base/Zone/Back faces"]
        quads = section.pop("ElementConnectivity")[" data"][()].reshape(-1, 4)
        section[" data"][0] = 20
        node(section, "ElementConnectivity", "DataArray_t", np.insert(quads, 0, 7, axis=1).ravel())
        node(section, "ElementStartOffset", "DataArray_t", np.int32(5 * np.arange(10)))
    assert_back(tmp_path)


def test_a_structured_zone(tmp_path):
    with h5py.File(writers.cgns(tmp_path / "a.cgns", FLOW), "a") as file:
        del file["Base/Zone"]
        zone = node(file["Base"], "Zone", "Zone_t", np.int32([[5, 4, 3], [4, 3, 2], [0, 0, 0]]))
        node(zone, "ZoneType", "ZoneType_t", "Structured")
        grid = node(zone, "GridCoordinates", "GridCoordinates_t")
        solution = node(zone, "Solution", "FlowSolution_t")
        for axis, values, size in zip("ZYX", np.indices((3, 4, 5)), (2, 3, 4), strict=True):
            node(grid, f"Coordinate{axis}", "DataArray_t", values / size)
            node(solution, f"Velocity{axis}", "DataArray_t", values / size)
        condition = node(node(zone, "ZoneBC", "ZoneBC_t"), "Back", "BC_t", "BCOutflow")
        node(condition, "PointRange", "IndexRange_t", np.int32([[5, 1, 1], [5, 4, 3]]))
    assert_back(tmp_path)


def test_a_mesh_in_a_linked_file(tmp_path):
    writers.cgns(tmp_path / "grid.cgns", FLOW)
    with h5py.File(writers.cgns(tmp_path / "a.cgns", FLOW), "a") as file:
        del file["Base/Zone/GridCoordinates"]
        link = node(file["Base/Zone"], "GridCoordinates", "")
        link.attrs["type"] = np.array("LK", "S3")
        link[" link"] = h5py.ExternalLink("grid.cgns", "/Base/Zone/GridCoordinates")
        for name, text in ((" file", b"grid.cgns\0"), (" path", b"/Base/Zone/GridCoordinates\0")):
            link[name] = np.frombuffer(text, np.int8)
    assert_back(tmp_path)
    assert source_files(tmp_path) == sorted(tmp_path.iterdir())
    assert list(find_cases("*", tmp_path)) == ["a"]
    (tmp_path / "grid.cgns").unlink()
    with pytest.raises(InputError, match=r"grid\.cgns is missing"):
        read(tmp_path, nu=1.0)
