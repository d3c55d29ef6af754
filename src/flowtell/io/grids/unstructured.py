"""From a file's blocks of cells and their arrays, at cells or at points, to a `Solution`."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from flowtell.base.arrays import Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics
from flowtell.io.grids.blocks import Block, Loader
from flowtell.io.grids.cells import DIMENSIONS
from flowtell.io.grids.faces import polygons_of, solid_mesh
from flowtell.io.grids.patches import match_faces, named_patches
from flowtell.io.grids.planar import Flattened, check_points, flatten, sheet_axes
from flowtell.io.grids.stitching import list_means, stitch
from flowtell.io.solution import Array, Solution, Statements


class Grid:
    """The mesh of a volume's cells of the highest dimension, and where the file's rows lie in it.

    It holds no values, so that it serves every time of a series.
    """

    def __init__(self, volume: Block, sides: Sequence[Block]) -> None:
        cells = volume.cells
        self._cells = np.flatnonzero(DIMENSIONS[cells.shapes] == volume.dimension)
        self._is_sheet = volume.dimension == 2
        check_points(cells.points)
        if self._is_sheet:
            axes = sheet_axes(cells.points)
            mesh = Mesh.from_polygons(cells.points @ axes.T, *polygons_of(cells, self._cells))
            flat = Flattened(mesh, axes, np.arange(len(cells.points)))
        else:
            flat = flatten(solid_mesh(cells, self._cells))
        self.mesh, kept = stitch(flat.mesh, flat.mesh.neighbour < 0)
        self._points, self._axes, self._axis = flat.points[kept], flat.axes, flat.axis
        self._matches = match_faces(self.mesh, sides, flat.placed)

    def solution(self, volume: Block, sides: Sequence[Block]) -> Solution:
        """With the arrays of blocks like those that it was made of. Cell data win."""
        at_points = {
            name: partial(_rows, load, self._points) for name, load in volume.point_arrays.items()
        }
        arrays = {
            name: Array(partial(self._at_centroids, load), at_points=True)
            for name, load in at_points.items()
        }
        for name, load in volume.cell_arrays.items():
            arrays[name] = Array(partial(_rows, load, self._cells))
        physics = Physics(axis=self._axis)
        if self.mesh.is_surface:
            physics = replace(physics, extent="surface")
        return Solution(
            self.mesh,
            self._axes,
            arrays,
            Statements(physics=physics),
            self._is_sheet and not self.mesh.is_surface,
            named_patches(self.mesh, sides, self._matches, at_points),
        )

    @cached_property
    def _weights(self) -> Floats:
        (offsets, points), mesh = map(unsigned, self.mesh.cell_points), self.mesh
        weights, centers, most = np.zeros(len(points)), mesh.centers, np.diff(offsets).max()

        def weigh(rows: slice) -> None:
            work = np.empty((mesh.dim + 1, most + 1)), np.empty(mesh.dim + 1)
            own = offsets[rows.start :], points, mesh.points, centers[rows]
            _centroid_weights(*own, *work, weights)

        in_blocks(weigh, mesh.n_cells)
        return weights

    def _at_centroids(self, load: Loader) -> Floats:
        values, lists = load(), self.mesh.cell_points
        if self.mesh.is_surface:
            return list_means(*lists, values)
        offsets, points = map(unsigned, lists)
        given = points, self._weights, values.reshape(len(values), -1)
        sums = np.empty((self.mesh.n_cells, values[0].size))
        in_blocks(lambda rows: _weighted_sums(offsets[rows.start :], *given, sums[rows]), len(sums))
        return sums.reshape(-1, *values.shape[1:])


def signature(volume: Block, sides: Sequence[Block]) -> list[int]:
    """Equal for blocks that share a `Grid`."""
    arrays = (volume.cells.points, volume.cells.corners[1], volume.cells.faces[1])
    sums = [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays]
    return sums + [len(side.cells.shapes) for side in sides]


def _rows(load: Loader, rows: Ints) -> Floats:
    return np.take(load(), rows, axis=0).astype(np.float64, copy=False)


@kernel
def _centroid_weights(
    offsets: Ints,
    cell_points: Ints,
    points: Floats,
    centers: Floats,
    basis: Floats,
    norms: Floats,
    weights: Floats,
) -> None:
    """Weights that evaluate, at each centroid, the least-squares plane through the cell's points.

    A plain mean is the value at the mean point, and that error would not vanish from gradients.
    Gram-Schmidt on the coordinates keeps very thin cells accurate. `basis` has a row for each
    function, and a column for each point and then the centroid.
    """
    dim = points.shape[1]
    for cell in range(len(centers)):
        start, n = offsets[cell], np.int64(offsets[cell + 1]) - offsets[cell]
        for i in range(n + 1):
            basis[0, i] = 1.0
            for d in range(dim):
                basis[d + 1, i] = (
                    points[cell_points[start + i], d] - centers[cell, d] if i < n else 0.0
                )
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


@kernel
def _weighted_sums(
    offsets: Ints, cell_points: Ints, weights: Floats, values: Floats, sums: Floats
) -> None:
    """The weights add up to one, so summing differences keeps a constant exactly constant."""
    for cell in range(len(sums)):
        for column in range(values.shape[1]):
            base, total = values[cell_points[offsets[cell]], column], 0.0
            for i in range(offsets[cell], offsets[cell + 1]):
                total += weights[i] * (values[cell_points[i], column] - base)
            sums[cell, column] = base + total
