"""The quadratic through a cell's value that best fits its neighbours', by weighted least squares.

It is written in the cell's own coordinates, in which the cell is about a unit wide in every
direction, and in monomials scaled so that no result depends on how the mesh is turned.

The Hessian is the quadratic's. The gradient is that of a plane fitted to the face neighbours
alone, as in a finite-volume solver, whose values it therefore follows more closely; the quadratic
supplies only the directions that those neighbours leave open.

Cells are fitted LANES at a time. They are the last axis of every work array and the innermost
long loop of every step, which the compiler turns into vector instructions.
"""

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints

LANES = 32
# Neighbours are summed this many at a time, in registers.
CHUNK = 4
ROUNDING = 1e-12
# The weight of the quadratic's gradient in the plane's, where a face neighbour weighs 1.
QUADRATIC_WEIGHT = 0.02
ROOT_HALF = 0.5**0.5

# Cell offsets into faces, faces, face areas and cell volumes.
Shapes = tuple[Ints, Ints, Floats, Floats]
_step = njit(inline="always")


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
def fit_quadratics(
    axes: tuple[int, ...],
    shapes: Shapes,
    centers: Floats,
    values: Floats,
    starts: Ints,
    members: Ints,
    touching: Ints,
    damping: float,
) -> tuple[Floats, Floats, Floats]:
    """Fit each column of `values` around the first of each stencil's `members`.

    The next `touching` members share a face with it.
    `axes` has an item per axis: a tuple's length is known when compiling, so small loops unroll.

    Returns:
        Gradients (n_fields, dim, n), Hessians (n_fields, dim, dim, n), and how many times more
        than a finite-volume Laplacian the fitted one amplifies noise: infinite if it is singular.
    """
    dim, n_fields, n_cells = len(axes), values.shape[1], len(starts) - 1
    size, widest = dim * (dim + 3) // 2, 0
    for c in range(n_cells):
        widest = max(widest, starts[c + 1] - starts[c] + CHUNK)
    gradients = np.empty((n_fields, dim, n_cells))
    hessians, gains = np.empty((n_fields, dim, dim, n_cells)), np.zeros(n_cells)
    metric, frame = np.empty((dim, dim, LANES)), np.empty((dim, dim, LANES))
    sharpness = np.empty(LANES)
    rows, changes = np.empty((widest, size + 1, LANES)), np.empty((widest, n_fields, LANES))
    # The normal matrix; under it a right side for each field, and one for the Laplacian itself.
    system = np.empty((size + n_fields + 1, size, LANES))
    plane = np.empty((dim + n_fields, dim, LANES))
    for first in range(0, n_cells, LANES):
        n = min(LANES, n_cells - first)
        lanes = slice(first, first + n)
        _frames(dim, n, shapes, starts[first:], members, metric, frame, sharpness)
        m = _gather(dim, n, centers, values, starts[first:], members, rows, changes)
        _plane_equations(dim, n, touching[first:], rows, changes, plane)
        _monomials(dim, size, n, m, frame, sharpness, rows)
        _normal_equations(size, n, m, rows, changes, system)
        _laplacian(dim, n, frame, sharpness, system)
        _factorise(dim, size, n, damping, system, gains[lanes])
        _solve(size, n, system, system[size:])
        _gains(size, n, m, rows, system, gains[lanes])
        for f in range(n_fields):
            _to_space(dim, n, frame, system, size + f, metric, plane[dim + f], hessians[f], first)
        _solve_plane(dim, n, plane, gains[lanes], gradients, first)
    return gradients, hessians, gains


@_step
def _frames(
    dim: int,
    n: int,
    shapes: Shapes,
    starts: Ints,
    members: Ints,
    metric: Floats,
    frame: Floats,
    sharpness: Floats,
) -> None:
    """Each cell's own axes, thinnest first, and its sharpness, about the sum of 2 / width^2.

    They are the pivoted Cholesky factor, and the trace, of the sum of S S^T / V^2 over its faces.
    """
    offsets, faces, areas, volumes = shapes
    z = dim - 1
    for i in range(n):
        cell = members[starts[i]]
        xx = xy = yy = xz = yz = zz = 0.0
        for j in range(offsets[cell], offsets[cell + 1]):
            sx, sy, sz = areas[faces[j], 0], areas[faces[j], 1], areas[faces[j], z]
            xx, xy, yy = xx + sx * sx, xy + sx * sy, yy + sy * sy
            xz, yz, zz = xz + sx * sz, yz + sy * sz, zz + sz * sz
        scale = 1.0 / volumes[cell] ** 2
        metric[0, 0, i], metric[1, 1, i], metric[z, z, i] = scale * xx, scale * yy, scale * zz
        metric[0, z, i] = metric[z, 0, i] = scale * xz
        metric[1, z, i] = metric[z, 1, i] = scale * yz
        metric[0, 1, i] = metric[1, 0, i] = scale * xy
    for i in range(n):
        sharpness[i] = metric[0, 0, i] + metric[1, 1, i] + (dim - 2) * metric[z, z, i]
    for k in range(dim):
        for i in range(n):
            pivot = metric[0, 0, i]
            for a in range(dim):
                pivot = max(pivot, metric[a, a, i])
            scale = 1.0 / np.sqrt(pivot)
            for b in range(dim):
                entry = metric[0, b, i]
                for a in range(dim):
                    other = metric[a, b, i]
                    entry = other if metric[a, a, i] == pivot else entry
                frame[k, b, i] = scale * entry
        for i in range(n):
            for a in range(dim):
                for b in range(dim):
                    metric[a, b, i] -= frame[k, a, i] * frame[k, b, i]


@_step
def _gather(
    dim: int,
    n: int,
    centers: Floats,
    values: Floats,
    starts: Ints,
    members: Ints,
    rows: Floats,
    changes: Floats,
) -> int:
    """Neighbours' offsets and changes of value, and their count: the cell itself pads it out."""
    m = 0
    for i in range(n):
        m = max(m, (starts[i + 1] - starts[i] + CHUNK - 2) // CHUNK * CHUNK)
    padded = np.empty(m, np.uint32)
    for i in range(n):
        cell, others = members[starts[i]], members[starts[i] + 1 : starts[i + 1]]
        for j in range(m):
            other = padded[j] = others[j] if j < len(others) else cell
            for a in range(dim):
                rows[j, a, i] = centers[other, a] - centers[cell, a]
        for f in range(values.shape[1]):
            own = values[cell, f]
            for j in range(m):
                changes[j, f, i] = values[padded[j], f] - own
    return m


@_step
def _plane_equations(
    dim: int, n: int, touching: Ints, rows: Floats, changes: Floats, plane: Floats
) -> None:
    """The normal equations of the face neighbours' offsets, weighted by 1 / distance^2."""
    m = 0
    for i in range(n):
        m = max(m, (touching[i] + CHUNK - 1) // CHUNK * CHUNK)
    for j in range(m):
        for i in range(n):
            distance = 0.0
            for a in range(dim):
                distance += rows[j, a, i] * rows[j, a, i]
            weight = 1.0 / distance
            rows[j, dim, i] = weight if (j < touching[i]) & (distance > 0.0) else 0.0
    _normal_equations(dim, n, m, rows, changes, plane)
    for a in range(dim):
        for i in range(n):
            plane[a, a, i] += QUADRATIC_WEIGHT


@_step
def _solve_plane(
    dim: int, n: int, plane: Floats, gains: Floats, gradients: Floats, first: int
) -> None:
    _factorise(dim, dim, n, 0.0, plane, gains)
    _solve(dim, n, plane, plane[dim:])
    for f in range(len(gradients)):
        for a in range(dim):
            out = gradients[f, a, first:]
            for i in range(n):
                out[i] = plane[dim + f, a, i]


@_step
def _monomials(
    dim: int, size: int, n: int, m: int, frame: Floats, sharpness: Floats, rows: Floats
) -> None:
    """Turn each neighbour's offset into its linear and quadratic monomials, and then its weight.

    The weight falls with the squared distance both in the cell's coordinates and in space. The
    latter leaves the derivatives across a thin curved layer to the cells straight above and
    below: those alongside can be hundreds of cell heights off the tangent.
    """
    for j in range(m):
        for i in range(n):
            offset = (rows[j, 0, i], rows[j, 1, i], rows[j, dim - 1, i])
            distance = own_distance = 0.0
            for a in range(dim):
                along = 0.0
                for b in range(dim):
                    along += frame[a, b, i] * offset[b]
                rows[j, a, i] = along
                own_distance += along * along
                distance += offset[a] * offset[a]
            weight = dim / (own_distance * distance * sharpness[i])
            rows[j, size, i] = weight if distance > 0.0 else 0.0
        for i in range(n):
            for a in range(dim):
                for b in range(dim):
                    if b <= a:
                        product = rows[j, a, i] * rows[j, b, i]
                        rows[j, _column(dim, a, b), i] = product * (0.5 if a == b else ROOT_HALF)


@_step
def _column(dim: int, a: int, b: int) -> int:
    """Where the monomial x_a x_b stands."""
    return dim + max(a, b) * (max(a, b) + 1) // 2 + min(a, b)


@_step
def _normal_equations(
    size: int, n: int, m: int, rows: Floats, changes: Floats, system: Floats
) -> None:
    for a in range(len(system)):
        for b in range(size):
            for i in range(n):
                system[a, b, i] = 0.0
    for j in range(0, m, CHUNK):
        # Only the lower triangle is needed, of which the upper rows have little.
        half = size // 2 + 1
        for a in range(half):
            _add_products(size, half, n, rows, j, rows, a, system, a)
        for a in range(half, size):
            _add_products(size, size, n, rows, j, rows, a, system, a)
        for f in range(changes.shape[1]):
            _add_products(size, size, n, rows, j, changes, f, system, size + f)


@_step
def _add_products(
    size: int,
    width: int,
    n: int,
    rows: Floats,
    j: int,
    left: Floats,
    column: int,
    system: Floats,
    a: int,
) -> None:
    """To row `a`, add a column of `left` times the weighted monomials, over a chunk from `j`."""
    for i in range(n):
        w = left[j, column, i] * rows[j, size, i]
        x = left[j + 1, column, i] * rows[j + 1, size, i]
        y = left[j + 2, column, i] * rows[j + 2, size, i]
        z = left[j + 3, column, i] * rows[j + 3, size, i]
        for b in range(width):
            first_two = w * rows[j, b, i] + x * rows[j + 1, b, i]
            system[a, b, i] += first_two + y * rows[j + 2, b, i] + z * rows[j + 3, b, i]


@_step
def _laplacian(dim: int, n: int, frame: Floats, sharpness: Floats, system: Floats) -> None:
    """As the last right side: each monomial's Laplacian in space, over the cell's sharpness."""
    last = len(system) - 1
    for a in range(dim):
        for b in range(a + 1):
            column, scale = _column(dim, a, b), 1.0 if a == b else 2.0 * ROOT_HALF
            for i in range(n):
                total = 0.0
                for c in range(dim):
                    total += frame[a, c, i] * frame[b, c, i]
                system[last, column, i] = scale * total / sharpness[i]


@_step
def _factorise(dim: int, size: int, n: int, damping: float, system: Floats, gains: Floats) -> None:
    """Cholesky's method, with the diagonal inverted. An undetermined unknown comes out as zero."""
    least = np.empty(LANES)
    for a in range(size):
        for i in range(n):
            least[i] = ROUNDING * system[a, a, i]
            system[a, a, i] += damping if a >= dim else 0.0
        for b in range(a + 1):
            for c in range(b):
                for i in range(n):
                    system[a, b, i] -= system[a, c, i] * system[b, c, i]
            if b < a:
                for i in range(n):
                    system[a, b, i] *= system[b, b, i]
        for i in range(n):
            determined = system[a, a, i] > least[i]
            inverse = 1.0 / np.sqrt(system[a, a, i])
            system[a, a, i] = inverse if determined else 0.0
            gains[i] += 0.0 if determined else np.inf


@_step
def _solve(size: int, n: int, factor: Floats, sides: Floats) -> None:
    """Substitute forwards and back. Only loops of a fixed length unroll, hence the tests of `b`."""
    for side in range(len(sides)):
        for i in range(n):
            for a in range(size):
                total = sides[side, a, i]
                for b in range(size):
                    if b < a:
                        total -= factor[a, b, i] * sides[side, b, i]
                sides[side, a, i] = total * factor[a, a, i]
        for i in range(n):
            for back in range(size):
                a = size - 1 - back
                total = sides[side, a, i]
                for b in range(size):
                    if b > a:
                        total -= factor[b, a, i] * sides[side, b, i]
                sides[side, a, i] = total * factor[a, a, i]


@_step
def _gains(size: int, n: int, m: int, rows: Floats, system: Floats, gains: Floats) -> None:
    """Add up the magnitudes of the neighbours' coefficients in the fitted Laplacian."""
    last = len(system) - 1
    for j in range(m):
        for i in range(n):
            total = 0.0
            for a in range(size):
                total += rows[j, a, i] * system[last, a, i]
            gains[i] += rows[j, size, i] * abs(total)


@_step
def _to_space(
    dim: int,
    n: int,
    frame: Floats,
    system: Floats,
    side: int,
    half: Floats,
    plane_side: Floats,
    hessian: Floats,
    first: int,
) -> None:
    """Turn a field's coefficients into its Hessian, and add its gradient to the plane's fit."""
    for a in range(dim):
        for i in range(n):
            total = 0.0
            for k in range(dim):
                total += system[side, k, i] * frame[k, a, i]
            plane_side[a, i] += QUADRATIC_WEIGHT * total
        for i in range(n):
            for k in range(dim):
                total = 0.0
                for c in range(dim):
                    scale = 1.0 if k == c else ROOT_HALF
                    total += scale * system[side, _column(dim, k, c), i] * frame[c, a, i]
                half[0, k, i] = total
        for b in range(dim):
            out = hessian[a, b, first:]
            for i in range(n):
                total = 0.0
                for k in range(dim):
                    total += frame[k, b, i] * half[0, k, i]
                out[i] = total
