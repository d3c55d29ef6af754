"""The quadratic through a cell's value that best fits its neighbours', by weighted least squares.

It is written in the cell's own coordinates, in which the cell is about a unit wide in every
direction, and in monomials scaled so that no result depends on how the mesh is turned.

The Hessian is the quadratic's. The gradient is that of a plane fitted to the face neighbours
alone, as in a finite-volume solver, whose values it therefore follows more closely; the quadratic
supplies only the directions that those neighbours leave open.

Cells are fitted LANES at a time, so each number in the formulas here stands for as many cells'.
"""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.kernels import kernel, step
from flowtell.flow.lanes import LANES, Lanes, as_lanes, if_above, lane_array, sqrt
from flowtell.flow.stencils import Stencils

ROUNDING = 1e-12
# The weight of the quadratic's gradient in the plane's, where a face neighbour weighs 1.
QUADRATIC_WEIGHT = 0.02
ROOT_HALF = 0.5**0.5


def n_monomials(dim: int) -> int:
    return dim * (dim + 3) // 2


def fit_quadratics(
    stencils: Stencils, centers: Floats, values: Floats, damping: float
) -> tuple[Floats, Floats, Floats]:
    """Fit each column of `values` around the first member of each stencil.

    Returns:
        Gradients (n_fields, dim, n), Hessians (n_fields, dim, dim, n), and how many times more
        than a finite-volume Laplacian the fitted one amplifies noise: infinite if it is singular.
    """
    dim, n_fields, n_batches = centers.shape[1], values.shape[1], len(stencils.touching)
    size, widest = n_monomials(dim), stencils.members.shape[1]
    # The normal matrices; under each a right side for each field, and one for the Laplacian itself.
    systems = (size + n_fields + 1, size), (dim + n_fields, dim)
    work = (dim, dim), (size, dim * dim), (size, widest), (n_fields, widest), (2, widest), *systems
    results = [lane_array(*rank, n_batches) for rank in ((n_fields, dim), (n_fields, dim**2), ())]
    _fit(*stencils, centers, values, damping, tuple(lane_array(*s) for s in work), *results)
    gradients, hessians, gains = (a.reshape(*a.shape[:-2], -1) for a in results)
    return gradients, hessians.reshape(n_fields, dim, dim, -1), gains


@kernel
def _fit(
    members: Ints,
    counts: Ints,
    touching: Floats,
    metrics: Floats,
    centers: Floats,
    values: Floats,
    damping: float,
    work: tuple[Floats, ...],
    gradients: Floats,
    hessians: Floats,
    gains: Floats,
) -> None:
    frame, curvatures, rows = as_lanes(work[0]), as_lanes(work[1]), as_lanes(work[2])
    changes, weights = as_lanes(work[3]), as_lanes(work[4])
    system, plane = as_lanes(work[5]), as_lanes(work[6])
    dim, size, last = len(frame), len(rows), len(system) - 1
    for batch in range(len(members)):
        m, near = counts[batch, 0], counts[batch, 1]
        _differences(centers, members[batch], m, work[2])
        _differences(values, members[batch], m, work[3])
        sharpness = _frame(as_lanes(metrics)[batch], frame, curvatures)

        for j in range(near):
            distance = 0.0
            for a in range(dim):
                distance += rows[a, j] * rows[a, j]
            weight = if_above(distance, 0.0, 1.0 / distance, 0.0)
            weights[0, j] = if_above(as_lanes(touching)[batch], j + 0.5, weight, 0.0)
        _normal_equations(rows, changes, weights, near, plane)

        _monomials(frame, sharpness, m, rows, weights)
        _normal_equations(rows, changes, weights, m, system)
        for k in range(size):
            laplacian = 0.0
            for a in range(dim if k >= dim else 0):
                laplacian += curvatures[k, a * dim + a]
            system[last, k] = laplacian / sharpness
        gain = _solve(system, dim, damping)
        # The magnitudes of the neighbours' coefficients in the fitted Laplacian.
        for j in range(m):
            total = 0.0
            for k in range(size):
                total += rows[k, j] * system[last, k]
            gain += weights[0, j] * if_above(total, 0.0, total, 0.0 - total)

        for f in range(len(changes)):
            for entry in range(dim * dim):
                total = 0.0
                for k in range(dim, size):
                    total += system[size + f, k] * curvatures[k, entry]
                as_lanes(hessians)[f, entry, batch] = total
            for a in range(dim):
                total = 0.0
                for k in range(dim):
                    total += system[size + f, k] * frame[k, a]
                plane[dim + f, a] += QUADRATIC_WEIGHT * total
        for a in range(dim):
            plane[a, a] += QUADRATIC_WEIGHT
        as_lanes(gains)[batch] = gain + _solve(plane, dim, damping)
        for f in range(len(changes)):
            for a in range(dim):
                as_lanes(gradients)[f, a, batch] = plane[dim + f, a]


@step
def _differences(values: Floats, members: Ints, m: int, out: Floats) -> None:
    """Each column's values at the `m` neighbours, less those at the cell."""
    for j in range(m + 1):
        for column in range(values.shape[1]):
            for i in range(LANES):
                out[column, j, i] = values[members[j, i], column]
    found = as_lanes(out)
    for column in range(values.shape[1]):
        own = found[column, 0]
        for j in range(m):
            found[column, j] = found[column, j + 1] - own


@step
def _frame(metric: Lanes, frame: Lanes, curvatures: Lanes) -> Lanes:
    """The cell's own axes, thinnest first, and the Hessian in space of each quadratic monomial.

    The axes are the pivoted Cholesky factor of the metric, which is used up. Returns its trace:
    the cell's sharpness, about the sum of 2 / width^2.
    """
    dim, sharpness = len(frame), 0.0
    for a in range(dim):
        sharpness += metric[a, a]
    for k in range(dim):
        pivot = -np.inf
        for a in range(dim):
            scale = 1.0 / sqrt(metric[a, a])
            for b in range(dim):
                frame[k, b] = if_above(metric[a, a], pivot, scale * metric[a, b], frame[k, b])
            pivot = if_above(metric[a, a], pivot, metric[a, a], pivot)
        for a in range(dim):
            for b in range(dim):
                metric[a, b] -= frame[k, a] * frame[k, b]
    k = dim
    for a in range(dim):
        for b in range(a + 1):
            for c in range(dim):
                for d in range(dim):
                    both = frame[a, c] * frame[b, d] + frame[a, d] * frame[b, c]
                    curvatures[k, c * dim + d] = both * (0.5 if a == b else ROOT_HALF)
            k += 1
    return sharpness


@step
def _monomials(frame: Lanes, sharpness: Lanes, m: int, rows: Lanes, weights: Lanes) -> None:
    """Turn each neighbour's offset into its linear and quadratic monomials, and weigh it.

    The weight falls with the squared distance both in the cell's coordinates and in space. The
    latter leaves the derivatives across a thin curved layer to the cells straight above and
    below: those alongside can be hundreds of cell heights off the tangent.
    """
    dim = len(frame)
    for j in range(m):
        x, y, z = rows[0, j], rows[1, j], rows[2, j] if dim == 3 else 0.0
        distance, own_distance = x * x + y * y + z * z, 0.0
        for a in range(dim):
            along = rows[a, j] = frame[a, 0] * x + frame[a, 1] * y + frame[a, dim - 1] * z
            own_distance += along * along
        weight = float(dim) / (own_distance * distance * sharpness)
        weights[0, j] = if_above(distance, 0.0, weight, 0.0)
    k = dim
    for a in range(dim):
        for b in range(a + 1):
            for j in range(m):
                rows[k, j] = rows[a, j] * rows[b, j] * (0.5 if a == b else ROOT_HALF)
            k += 1


@step
def _normal_equations(rows: Lanes, changes: Lanes, weights: Lanes, m: int, system: Lanes) -> None:
    """The lower triangle of the matrix, and under it each field's right side."""
    size = system.shape[1]
    for b in range(size):
        for j in range(m):
            weights[1, j] = weights[0, j] * rows[b, j]
        for a in range(b, size + len(changes)):
            left, total = rows[a] if a < size else changes[a - size], 0.0
            for j in range(m):
                total += left[j] * weights[1, j]
            system[a, b] = total


@step
def _solve(system: Lanes, dim: int, damping: float) -> Lanes:
    """Cholesky's method, in place, with the unknowns after the first `dim` damped.

    An undetermined unknown comes out as zero. Returns infinity if there is one, or else zero.
    """
    size, singular = system.shape[1], 0.0
    for b in range(size):
        pivot = system[b, b] + (damping if b >= dim else 0.0)
        for c in range(b):
            pivot -= system[b, c] * system[b, c]
        least = ROUNDING * system[b, b]
        singular += if_above(pivot, least, 0.0, np.inf)
        inverse = system[b, b] = if_above(pivot, least, 1.0 / sqrt(pivot), 0.0)
        for a in range(b + 1, len(system)):
            total = system[a, b]
            for c in range(b):
                total -= system[a, c] * system[b, c]
            system[a, b] = total * inverse
    for a in range(size - 1, -1, -1):
        for side in range(size, len(system)):
            total = system[side, a]
            for b in range(a + 1, size):
                total -= system[b, a] * system[side, b]
            system[side, a] = total * system[a, a]
    return singular
