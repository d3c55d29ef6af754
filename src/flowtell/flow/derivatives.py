"""First and second derivatives of cell values, from a quadratic fitted around each cell.

Rings of face neighbours are added until they determine the quadratic. Where they never do, as
across a passage two cells wide, its curvature is damped; linear fields stay exact.
"""

from collections.abc import Callable

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import in_blocks
from flowtell.flow.mesh import Mesh
from flowtell.flow.quadratic import fit_quadratics, n_monomials
from flowtell.flow.stencils import stencils

BLOCK = 8192
# Extra rings, and the penalty on curvature, of each attempt. A face neighbour weighs about 0.2.
ATTEMPTS = ((0, 0.0), (1, 0.0), (2, 0.0), (0, 0.03))
# How many times more than a finite-volume Laplacian the fitted one may amplify noise.
MAX_GAIN = 3.0


def differentiate(
    mesh: Mesh,
    values: Floats,
    use: Callable[[slice, Floats, Floats], None],
    cells: Ints | None = None,
) -> None:
    """Differentiate the columns of `values`, (n_cells, n_fields), in all cells or in some.

    Args:
        use: Is given a block's rows, gradients (n_fields, dim, n) and Hessians
            (n_fields, dim, dim, n). Several threads may call it at once.
    """
    values = np.require(values, np.float64, ["C", "W"])
    _ = mesh.face_areas, mesh.centers, mesh.cell_neighbours  # Here, and not by each thread.

    def block(rows: slice) -> None:
        own = np.arange(rows.start, rows.stop) if cells is None else cells[rows]
        use(rows, *_fitted(mesh, values, own))

    in_blocks(block, mesh.n_cells if cells is None else len(cells), BLOCK)


def _fitted(mesh: Mesh, values: Floats, cells: Ints, attempt: int = 0) -> tuple[Floats, Floats]:
    rings, damping = ATTEMPTS[attempt]
    around = stencils(mesh, cells, 1.5 * n_monomials(mesh.dim), rings)
    found = fit_quadratics(around, mesh.centers, values, damping)
    gradients, hessians, gains = (array[..., : len(cells)] for array in found)
    unsound = np.flatnonzero(~(gains < MAX_GAIN))
    if len(unsound) and attempt + 1 < len(ATTEMPTS):
        again = _fitted(mesh, values, cells[unsound], attempt + 1)
        gradients[..., unsound], hessians[..., unsound] = again
    return gradients, hessians


def gradient(mesh: Mesh, values: Floats, cells: Ints | None = None) -> Floats:
    """The gradient of (n_cells, ...) values, as (n, ..., dim), in all cells or in some."""
    columns = values.reshape(mesh.n_cells, -1)
    gradients = np.empty((len(values if cells is None else cells), columns.shape[1], mesh.dim))

    def keep(rows: slice, slopes: Floats, _: Floats) -> None:
        gradients[rows] = slopes.transpose(2, 0, 1)

    differentiate(mesh, columns, keep, cells)
    return gradients.reshape(-1, *values.shape[1:], mesh.dim)
