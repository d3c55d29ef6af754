"""First and second derivatives of cell values, from a quadratic fitted around each cell.

Rings of face neighbours are added until they determine the quadratic. Where they never do, as
across a passage two cells wide, its curvature is damped; linear fields stay exact.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.mesh import Mesh
from flowtell.flow.quadratic import fit_quadratics

BLOCK = 4096
# Extra rings, and the penalty on curvature, of each attempt. A face neighbour weighs about 0.2.
ATTEMPTS = ((0, 0.0), (1, 0.0), (2, 0.0), (0, 0.03))
# How many times more than a finite-volume Laplacian the fitted one may amplify noise.
MAX_GAIN = 3.0
MAX_STENCIL = 250


def derivatives(
    mesh: Mesh, values: Floats, cells: Ints | None = None
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Differentiate the columns of `values`, (n_cells, n_fields), in all cells or in some.

    Yields:
        Their rows, gradients (n_fields, dim, n) and Hessians (n_fields, dim, dim, n).
    """
    values = np.ascontiguousarray(values, dtype=np.float64)
    # Unsigned indices spare the compiled code a test for negative ones.
    offsets, faces, neighbours = (
        a.view(np.uint32) for a in (*mesh.cell_faces, mesh.cell_neighbours)
    )
    shapes = (offsets, faces, mesh.face_areas, mesh.volumes)
    seen = np.zeros(mesh.n_cells, np.uint32)
    unknowns = mesh.dim * (mesh.dim + 3) // 2

    def fit(cells: Ints, attempt: int) -> tuple[Floats, Floats]:
        rings, damping = ATTEMPTS[attempt]
        visit = 1 + attempt * mesh.n_cells
        stencils = _stencils(offsets, neighbours, cells, 1.5 * unknowns, rings, seen, visit)
        axes = (0,) * mesh.dim
        gradients, hessians, gains = fit_quadratics(
            axes, shapes, mesh.centers, values, *stencils, damping
        )
        unsound = np.flatnonzero(~(gains < MAX_GAIN))
        if len(unsound) and attempt + 1 < len(ATTEMPTS):
            gradients[..., unsound], hessians[..., unsound] = fit(cells[unsound], attempt + 1)
        return gradients, hessians

    wanted = np.arange(mesh.n_cells, dtype=np.uint32) if cells is None else cells.astype(np.uint32)
    for start in range(0, len(wanted), BLOCK):
        rows = slice(start, start + BLOCK)
        yield rows, *fit(wanted[rows], 0)


def gradient(mesh: Mesh, values: Floats) -> Floats:
    """The gradient of (n_cells, ...) values, as (n_cells, ..., dim)."""
    blocks = derivatives(mesh, values.reshape(mesh.n_cells, -1))
    gradients = np.concatenate([block.transpose(2, 0, 1) for _, block, _ in blocks])
    return gradients.reshape(*values.shape, mesh.dim)


@njit(cache=True)
def _stencils(
    offsets: Ints, neighbours: Ints, cells: Ints, enough: float, rings: int, seen: Ints, visit: int
) -> tuple[Ints, Ints, Ints]:
    """Each cell, then whole rings of neighbours until there are `enough`, then `rings` more.

    Returns:
        (starts, members) and the size of each first ring. Members are marked in `seen`, with
        numbers from `visit` on that it does not hold yet.
    """
    starts, members = (
        np.zeros(len(cells) + 1, np.uint32),
        np.empty(len(cells) * MAX_STENCIL, np.uint32),
    )
    touching = np.empty(len(cells), np.int64)
    one, end = np.uint64(1), np.uint64(0)
    for c, cell in enumerate(cells):
        start, mark = end, np.uint32(visit + cell)
        members[start], seen[cell] = cell, mark
        ring, end, rings_left = start, start + one, rings
        while ring < end and rings_left >= 0:
            ring_end = end
            for i in range(ring, ring_end):
                first, last = offsets[members[i]], offsets[members[i] + one]
                if end - start + last - first > MAX_STENCIL:
                    continue
                for j in range(first, last):
                    if seen[neighbours[j]] != mark:
                        members[end], seen[neighbours[j]] = neighbours[j], mark
                        end += one
            if ring == start:
                touching[c] = end - ring_end
            ring = ring_end
            if end - start > enough:
                rings_left -= 1
        starts[c + 1] = end
    return starts, members, touching
