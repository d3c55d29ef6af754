"""From VTK's datasets, read from a file or handed over in memory, to blocks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet

from flowtell.base.arrays import Ints
from flowtell.base.errors import InputError
from flowtell.io.grids.blocks import Block, Loader
from flowtell.io.grids.cells import GHOST, Cells
from flowtell.io.limits import check_cell_count

_DUPLICATE_OR_HIDDEN = 1 | 32  # bits of vtkGhostType


def blocks_of(data: Any, file: Path, name: str = "") -> list[Block]:
    """A block for each dataset that has cells. They share its arrays, and never write to them."""
    return [_block(dataset, file, name) for name, dataset in _leaves(data, name)]


def _leaves(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    if data is None:
        return
    if data.IsA("vtkUniformGridAMR") or data.IsA("vtkHyperTreeGrid"):
        raise InputError(
            "its grid has levels of refinement that do not share their faces. Apply ParaView's "
            "Resample To Image filter, and save the result as .vti."
        )
    if data.IsA("vtkDataObjectTree"):
        walk = data.NewTreeIterator()
        walk.VisitOnlyLeavesOff()
        walk.TraverseSubTreeOff()
        walk.GoToFirstItem()
        while not walk.IsDoneWithTraversal():
            own = walk.HasCurrentMetaData() and walk.GetCurrentMetaData().Get(
                vtkCompositeDataSet.NAME()
            )
            yield from _leaves(walk.GetCurrentDataObject(), own or name)
            walk.GoToNextItem()
    elif data.IsA("vtkDataSet") and data.GetNumberOfCells():
        yield name, data


def _block(grid: Any, file: Path, name: str) -> Block:
    check_cell_count(grid.GetNumberOfCells())
    if not grid.IsA("vtkUnstructuredGrid"):
        from vtkmodules.vtkFiltersCore import vtkAppendFilter

        append = vtkAppendFilter()
        append.SetOutputPointsPrecision(append.DOUBLE_PRECISION)
        append.AddInputData(grid)
        append.Update()
        grid = append.GetOutput()
    shapes = vtk_to_numpy(grid.GetCellTypes())
    if (ghosts := grid.GetCellGhostArray()) is not None:
        shapes = np.where(vtk_to_numpy(ghosts) & _DUPLICATE_OR_HIDDEN, GHOST, shapes)
    faces = {}
    if grid.GetPolyhedronFaces() is not None and grid.GetPolyhedronFaceLocations() is not None:
        faces["cell_faces"] = _lists(grid.GetPolyhedronFaceLocations())
        faces["faces"] = _lists(grid.GetPolyhedronFaces())
    points = np.array(vtk_to_numpy(grid.GetPoints().GetData()), np.float64)
    cells = Cells(points, shapes, _lists(grid.GetCells()), **faces)
    return Block(file, cells, _arrays(grid.GetCellData()), _arrays(grid.GetPointData()), name)


def _lists(cell_array: Any) -> tuple[Ints, Ints]:
    arrays = (cell_array.GetOffsetsArray(), cell_array.GetConnectivityArray())
    offsets, items = (vtk_to_numpy(array) for array in arrays)
    return offsets, items


def _arrays(attributes: Any) -> dict[str, Loader]:
    """The numeric arrays, without VTK's own bookkeeping."""
    arrays = (attributes.GetArray(i) for i in range(attributes.GetNumberOfArrays()))
    return {
        str(array.GetName()): partial(vtk_to_numpy, array)
        for array in arrays
        if array is not None
        and not array.IsA("vtkBitArray")
        and not str(array.GetName()).startswith("vtk")
    }
