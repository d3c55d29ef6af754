"""The formats that VTK reads for us. Any complaint of VTK's is a refusal, never a partial read."""

import locale
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow, vtkVersion
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

from flowtell.base.arrays import Ints
from flowtell.base.errors import InputError
from flowtell.io.grids.cells import Cells
from flowtell.io.grids.unstructured import Loader, grid_solution
from flowtell.io.limits import check_cell_count
from flowtell.io.refusals import damaged
from flowtell.io.solution import Solution, Statements, choose_time

_READERS = {
    ".vtu": "vtkIOXML.vtkXMLUnstructuredGridReader",
    ".pvtu": "vtkIOXML.vtkXMLPUnstructuredGridReader",
    ".vtm": "vtkIOXML.vtkXMLMultiBlockDataReader",
    ".vtp": "vtkIOXML.vtkXMLPolyDataReader",
    ".vts": "vtkIOXML.vtkXMLStructuredGridReader",
    ".vtr": "vtkIOXML.vtkXMLRectilinearGridReader",
    ".vti": "vtkIOXML.vtkXMLImageDataReader",
    ".vtk": "vtkIOLegacy.vtkDataSetReader",
    ".cgns": "vtkIOCGNSReader.vtkCGNSReader",
    ".xdmf": "vtkIOXdmf2.vtkXdmfReader",
    ".xmf": "vtkIOXdmf2.vtkXdmfReader",
    ".dat": "vtkIOGeometry.vtkTecplotReader",
    ".tec": "vtkIOGeometry.vtkTecplotReader",
}
# What a reader needs to be told before it hands over every array of the volume.
_SWITCHES = {
    "vtkDataSetReader": ("ReadAllScalarsOn", "ReadAllVectorsOn", "ReadAllFieldsOn"),
    "vtkCGNSReader": ("EnableAllBases", "EnableAllCellArrays", "EnableAllPointArrays"),
}
_DUPLICATE_OR_HIDDEN = 1 | 32  # bits of vtkGhostType
_IS_BEFORE_9_6 = (vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()) < (9, 6)


def read_grid(file: Path, time: float | None) -> Solution:
    """The file's volume at a time, or at its last."""
    with _complaints_refused(file):
        data, time = _read(file, time)
    with _complaints_refused(file):
        grid = _one_grid(data)
    faces = {}
    if grid.GetPolyhedronFaces() is not None and grid.GetPolyhedronFaceLocations() is not None:
        faces["cell_faces"] = _lists(grid.GetPolyhedronFaceLocations())
        faces["faces"] = _lists(grid.GetPolyhedronFaces())
    cells = Cells(
        np.array(vtk_to_numpy(grid.GetPoints().GetData()), np.float64),
        vtk_to_numpy(grid.GetCellTypesArray() if _IS_BEFORE_9_6 else grid.GetCellTypes()),
        _lists(grid.GetCells()),
        **faces,
    )
    stated = Statements(info={} if time is None else {"time": time})
    at_cells, at_points = _arrays(grid.GetCellData()), _arrays(grid.GetPointData())
    ghosts: Ints = np.zeros(len(cells.shapes), np.uint8)
    if "vtkGhostType" in at_cells:
        ghosts = at_cells.pop("vtkGhostType")().astype(np.uint8) & _DUPLICATE_OR_HIDDEN
    return grid_solution(file, cells, at_cells, at_points, stated, ghosts)


def _read(file: Path, time: float | None) -> tuple[Any, float | None]:
    module, name = _READERS[file.suffix.lower()].split(".")
    reader = getattr(import_module(f"vtkmodules.{module}"), name)()
    reader.SetFileName(str(file))
    reader.UpdateInformation()
    for switch in _SWITCHES.get(name, ()):
        getattr(reader, switch)()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    if not any(times or ()):  # Some readers report the time 0 of a file that has none.
        reader.Update()
        return reader.GetOutputDataObject(0), None
    time = choose_time(times, time)
    reader.UpdateTimeStep(time)
    return reader.GetOutputDataObject(0), float(f"{time:.7g}")


@contextmanager
def _complaints_refused(file: Path) -> Iterator[None]:
    window, former = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    language = locale.setlocale(locale.LC_ALL)  # Before 9.6, VTK's legacy reader resets it.
    vtkOutputWindow.SetInstance(window)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, language)
        vtkOutputWindow.SetInstance(former)
        vtkLogger.SetStderrVerbosity(verbosity)
    if complaints := window.GetOutput():
        if isinstance(complaints, bytes):
            complaints = complaints.decode(errors="replace")
        first = complaints.strip().splitlines()[:2][-1]
        raise damaged(file, "VTK says: " + re.sub(r"^\w+ \(0x\w+\): ", "", first).strip(" .")[:200])


def _blocks(data: Any) -> Iterator[Any]:
    if data is not None and data.IsA("vtkCompositeDataSet"):
        walk = data.NewIterator()
        walk.GoToFirstItem()
        while not walk.IsDoneWithTraversal():
            yield from _blocks(walk.GetCurrentDataObject())
            walk.GoToNextItem()
    elif data is not None and data.IsA("vtkDataSet") and data.GetNumberOfCells():
        yield data


def _one_grid(data: Any) -> Any:
    """The blocks of the highest dimension as one unstructured grid; boundary patches fall away."""
    blocks = list(_blocks(data))
    if not blocks:
        raise InputError("it has no cells. Export the volume solution, with its mesh.")
    check_cell_count(sum(block.GetNumberOfCells() for block in blocks))
    if len(blocks) > 1:
        dimensions = [block.GetMaxSpatialDimension() for block in blocks]
        blocks = [b for b, dim in zip(blocks, dimensions, strict=True) if dim == max(dimensions)]
        blocks = _without_repeats(blocks)
    if len(blocks) == 1 and blocks[0].IsA("vtkUnstructuredGrid"):
        return blocks[0]
    append = import_module("vtkmodules.vtkFiltersCore").vtkAppendFilter()
    append.SetOutputPointsPrecision(append.DOUBLE_PRECISION)
    for block in blocks:
        append.AddInputData(block)
    append.Update()
    return append.GetOutput()


def _without_repeats(blocks: list[Any]) -> list[Any]:
    """XDMF may list one mesh for its time series and again for itself, or once for each field."""
    distinct: dict[tuple[Any, ...], Any] = {}
    for block in blocks:
        n_cells = block.GetNumberOfCells()
        ends = (block.GetCell(cell).GetBounds() for cell in (0, n_cells - 1))
        first = distinct.setdefault((n_cells, block.GetBounds(), *ends), block)
        for place in ("GetCellData", "GetPointData"):
            kept, more = getattr(first, place)(), getattr(block, place)()
            for i in range(more.GetNumberOfArrays()):
                if not kept.HasArray(more.GetArrayName(i)):
                    kept.AddArray(more.GetAbstractArray(i))
    return list(distinct.values())


def _lists(cell_array: Any) -> tuple[Ints, Ints]:
    arrays = (cell_array.GetOffsetsArray(), cell_array.GetConnectivityArray())
    offsets, items = (vtk_to_numpy(array) for array in arrays)
    return offsets, items


def _arrays(attributes: Any) -> dict[str, Loader]:
    arrays = (attributes.GetArray(i) for i in range(attributes.GetNumberOfArrays()))
    return {
        str(array.GetName()): partial(vtk_to_numpy, array)
        for array in arrays
        if array is not None and not array.IsA("vtkBitArray")
    }
