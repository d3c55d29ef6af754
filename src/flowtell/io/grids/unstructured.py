"""From a file's unstructured grid and its arrays, at cells or at points, to a `Solution`."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.cells import DIMENSIONS, POLYHEDRON, Cells, polygons_of, solid_mesh
from flowtell.io.grids.planar import check_points, flatten_slab, sheet_axes
from flowtell.io.grids.stitching import are_lists, stitch
from flowtell.io.limits import check_cell_count
from flowtell.io.refusals import damaged
from flowtell.io.solution import Array, Solution, Statements

Loader = Callable[[], np.ndarray]


def grid_solution(
    file: Path,
    cells: Cells,
    cell_arrays: Mapping[str, Loader],
    point_arrays: Mapping[str, Loader],
    stated: Statements,
    ghosts: Ints,
) -> Solution:
    """The cells of the highest dimension, ghosts aside. Cell data win over point data."""
    _check_cells(file, cells)
    n_cells, n_points = len(cells.shapes), len(cells.points)
    dimensions = DIMENSIONS[cells.shapes]
    chosen = np.flatnonzero((dimensions == dimensions.max()) & (ghosts == 0))
    if dimensions.max() < 2 or len(chosen) == 0:
        raise InputError("it has only points or lines, no cells. Export the volume solution.")
    is_sheet = bool(dimensions.max() == 2)
    point_ids: Ints
    if is_sheet:
        axes, point_ids = sheet_axes(cells.points), np.arange(n_points)
        mesh = Mesh.from_polygons(cells.points @ axes.T, *polygons_of(cells, chosen))
    else:
        mesh, axes, point_ids = flatten_slab(solid_mesh(cells, chosen))
    mesh, kept = stitch(mesh, mesh.neighbour < 0)
    point_ids = point_ids[kept]

    def rows(name: str, load: Loader, expected: int, wanted: Ints) -> Floats:
        values = load()
        if len(values) != expected:
            raise damaged(file, f"{name} has {len(values):,} values where {expected:,} are due")
        return np.take(values, wanted, axis=0).astype(np.float64, copy=False)

    weights = cache(lambda: _centroid_weights(*mesh.cell_points, mesh.points, mesh.centers))

    def at_centroids(name: str, load: Loader) -> Floats:
        values = rows(name, load, n_points, point_ids)
        sums = _weighted_sums(*mesh.cell_points, weights(), values.reshape(len(values), -1))
        return sums.reshape(-1, *values.shape[1:])

    arrays = {
        name: Array(partial(at_centroids, name, load), at_points=True)
        for name, load in point_arrays.items()
    }
    for name, load in cell_arrays.items():
        arrays[name] = Array(partial(rows, name, load, n_cells, chosen))
    return Solution(mesh, axes, arrays, stated, is_sheet)


def _check_cells(file: Path, cells: Cells) -> None:
    n_cells, n_points = len(cells.shapes), len(cells.points)
    check_cell_count(n_cells)
    if n_cells == 0:
        raise InputError("it has no cells. Export the volume solution, with its mesh.")
    sound = len(cells.corners[0]) == n_cells + 1 and are_lists(*cells.corners, n_points)
    if (cells.shapes == POLYHEDRON).any():
        sound &= len(cells.cell_faces[0]) == n_cells + 1 and are_lists(*cells.faces, n_points)
        sound &= are_lists(*cells.cell_faces, len(cells.faces[0]) - 1)
    if not sound:
        raise damaged(file, "its cells name points that it does not have")
    unknown = cells.shapes[DIMENSIONS[cells.shapes] < 0]
    if len(unknown):
        raise InputError(
            f"it has cells of VTK type {unknown[0]}, which are not read. "
            "Apply ParaView's Tetrahedralize filter, and save the result as .vtu."
        )
    check_points(cells.points)


@njit(cache=True)
def _centroid_weights(offsets: Ints, cell_points: Ints, points: Floats, centers: Floats) -> Floats:
    """Weights that evaluate, at each centroid, the least-squares plane through the cell's points.

    A plain mean is the value at the mean point, and that error would not vanish from gradients.
    Gram-Schmidt on the coordinates keeps very thin cells accurate.
    """
    dim, most = points.shape[1], 0
    for cell in range(len(offsets) - 1):
        most = max(most, offsets[cell + 1] - offsets[cell])
    weights = np.empty(len(cell_points))
    basis = np.empty((dim + 1, most + 1))  # A row per function; the last column is the centroid.
    norms = np.empty(dim + 1)
    for cell in range(len(offsets) - 1):
        start, n = offsets[cell], offsets[cell + 1] - offsets[cell]
        for i in range(n + 1):
            basis[0, i] = 1.0
            for d in range(dim):
                basis[d + 1, i] = (
                    points[cell_points[start + i], d] - centers[cell, d] if i < n else 0.0
                )
        for i in range(n):
            weights[start + i] = 0.0
        for row in range(dim + 1):
            for earlier in range(row + 1):
                overlap = 0.0
                for i in range(n):
                    overlap += basis[row, i] * basis[earlier, i]
                if earlier == row:
                    norms[row] = overlap if overlap > 0.0 else np.inf
                else:
                    for i in range(n + 1):
                        basis[row, i] -= overlap / norms[earlier] * basis[earlier, i]
            for i in range(n):
                weights[start + i] += basis[row, i] * basis[row, n] / norms[row]
    return weights


@njit(cache=True)
def _weighted_sums(offsets: Ints, cell_points: Ints, weights: Floats, values: Floats) -> Floats:
    """The weights add up to one, so summing differences keeps a constant exactly constant."""
    sums = np.empty((len(offsets) - 1, values.shape[1]))
    for cell in range(len(offsets) - 1):
        for column in range(values.shape[1]):
            base, total = values[cell_points[offsets[cell]], column], 0.0
            for i in range(offsets[cell], offsets[cell + 1]):
                total += weights[i] * (values[cell_points[i], column] - base)
            sums[cell, column] = base + total
    return sums
