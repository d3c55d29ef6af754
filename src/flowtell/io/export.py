"""Meshes and cell values for other tools: ParaView, PyVista and plotting libraries."""

import html
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from flowtell.base.arrays import Ints
from flowtell.execution.atomic import replacing
from flowtell.flow.fields import rank
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.grids.cells import POLYGON, POLYHEDRON
from flowtell.io.grids.stitching import reversed_lists


def write_vtu(
    flow_or_mesh: Flow | Mesh, cell_arrays: Mapping[str, np.ndarray], path: str | Path
) -> None:
    """Write the cells, in their order, with a flow's fields and `cell_arrays`, a row per cell."""
    mesh = flow_or_mesh.mesh if isinstance(flow_or_mesh, Flow) else flow_or_mesh
    fields = flow_or_mesh.fields if isinstance(flow_or_mesh, Flow) else {}
    arrays = {}
    for name, values in {**fields, **cell_arrays}.items():
        values = np.asarray(values)
        if len(values) != mesh.n_cells:
            raise ValueError(f"{name} has {len(values)} rows for {mesh.n_cells} cells")
        values = values.astype(np.uint8) if values.dtype == bool else values
        # Neither writer escapes a name for XML.
        arrays[html.escape(name)] = _in_3d(values)
    with replacing(path) as scratch:
        (_write_polygons if mesh.dim == 2 or mesh.is_surface else _write_polyhedra)(
            mesh, arrays, scratch
        )


def to_pyvista(mesh: Mesh) -> Any:
    """The mesh as a `pyvista.UnstructuredGrid`, cells in order."""
    import pyvista

    return pyvista.wrap(_to_vtk(mesh))


def polygons(mesh: Mesh) -> tuple[Ints, Ints]:
    """Each polygon's points in turn, anticlockwise in 2D, as (offsets, points)."""
    offsets, _ = mesh.cell_faces
    return offsets, _chained(offsets, _outward_faces(mesh)[1].reshape(-1, 2))


def _write_polygons(mesh: Mesh, arrays: dict[str, np.ndarray], path: Path) -> None:
    import meshio

    offsets, points = polygons(mesh)
    sizes = np.diff(offsets)
    # meshio holds cells in blocks of one size; a block for each run keeps their order.
    starts = np.flatnonzero(np.diff(sizes)) + 1
    blocks = [
        ({3: "triangle", 4: "quad"}.get(size, "polygon"), run.reshape(-1, size))
        for size, run in zip(
            sizes[np.append(0, starts)], np.split(points, offsets[starts]), strict=True
        )
    ]
    cell_data = {name: np.split(values, starts) for name, values in arrays.items()}
    meshio.Mesh(_in_3d(mesh.points), blocks, cell_data=cell_data).write(path, "vtu")


def _write_polyhedra(mesh: Mesh, arrays: dict[str, np.ndarray], path: Path) -> None:
    """meshio would regroup polyhedra by their number of points, so VTK writes them."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    grid = _to_vtk(mesh)
    for name, values in arrays.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        grid.GetCellData().AddArray(array)
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(grid)
    # Zlib and base 64, the defaults, take several times as long.
    writer.SetCompressorTypeToLZ4()
    writer.EncodeAppendedDataOff()
    if not writer.Write() or writer.GetErrorCode():
        raise OSError("VTK gave up")


def _to_vtk(mesh: Mesh) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkUnstructuredGrid

    def lists(*offsets_and_items: Ints) -> Any:
        cells, kind = vtkCellArray(), np.int32 if offsets_and_items[0][-1] < 2**31 else np.int64
        cells.SetData(*(numpy_to_vtk(np.asarray(a, kind), deep=True) for a in offsets_and_items))
        return cells

    grid, points = vtkUnstructuredGrid(), vtkPoints()
    points.SetData(numpy_to_vtk(_in_3d(mesh.points), deep=True))
    grid.SetPoints(points)
    if mesh.dim == 2 or mesh.is_surface:
        offsets, corners = polygons(mesh)
        shapes = np.select([np.diff(offsets) == 3, np.diff(offsets) == 4], [5, 9], POLYGON)
        grid.SetCells(numpy_to_vtk(shapes.astype(np.uint8), deep=True), lists(offsets, corners))
    else:
        offsets, faces = mesh.cell_faces
        grid.SetPolyhedralCells(
            numpy_to_vtk(np.full(mesh.n_cells, POLYHEDRON, np.uint8), deep=True),
            lists(*mesh.cell_points),
            lists(offsets, np.arange(len(faces))),
            lists(*_outward_faces(mesh)),
        )
    return grid


def _in_3d(values: np.ndarray) -> np.ndarray:
    """2D vectors and tensors padded with zeros, and a tensor's components in one row."""
    if rank(values, 2):
        values = np.pad(values, [(0, 0)] + [(0, 1)] * rank(values, 2))
    return values.reshape(len(values), -1) if values.ndim > 2 else values


def _outward_faces(mesh: Mesh) -> tuple[Ints, Ints]:
    """Each cell's faces in turn, all facing out of it."""
    cell_offsets, faces = mesh.cell_faces
    cells = np.repeat(np.arange(mesh.n_cells, dtype=np.int32), np.diff(cell_offsets))
    offsets, points = take_lists(mesh.face_offsets, mesh.face_points, faces)
    return offsets, reversed_lists(offsets, points, mesh.owner[faces] != cells)


@njit(cache=True)
def _chained(offsets: Ints, edges: Ints) -> Ints:
    """The start of each of a cell's edges, once they are put head to tail."""
    starts, ends = edges[:, 0].copy(), edges[:, 1].copy()
    for cell in range(len(offsets) - 1):
        for i in range(offsets[cell] + 1, offsets[cell + 1]):
            for j in range(i, offsets[cell + 1]):
                if ends[j] == ends[i - 1] and (starts[i : offsets[cell + 1]] != ends[j]).all():
                    starts[j], ends[j] = ends[j], starts[j]  # A surface's edges run either way.
                if starts[j] == ends[i - 1]:
                    starts[i], starts[j] = starts[j], starts[i]
                    ends[i], ends[j] = ends[j], ends[i]
                    break
    return starts
