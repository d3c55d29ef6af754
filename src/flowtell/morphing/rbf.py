"""Interpolation by Wendland's C2 function and a linear polynomial: equations 3 to 5."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import KDTree

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.kernels import kernel, step
from flowtell.base.threads import in_blocks
from flowtell.flow.lanes import LANES, as_lanes, if_above, lane_array, sqrt
from flowtell.morphing.surface import in_space

_DENSE_UP_TO = 400
# Vectors of points in a block and in a group of blocks, each of which has its own near controls.
_BLOCK, _GROUP = 4, 128


def wendland(r: Floats) -> Floats:
    """Equation 4, of distance over support radius."""
    return np.square(np.square(np.maximum(1 - r, 0))) * (4 * r + 1)


@dataclass(frozen=True, eq=False)
class Displacement:
    """Equation 3: `sum(alpha * psi(|x - controls| / radius)) + [1, x - controls[0]] @ beta`."""

    controls: Floats
    radius: float
    alpha: Floats
    beta: Floats

    def scaled(self, share: float) -> Displacement:
        return replace(self, alpha=share * self.alpha, beta=share * self.beta)


def moved(points: Floats, displacements: Sequence[Displacement], order: Ints) -> Floats:
    """The points after each displacement in turn. In `order`, each should lie near the last."""
    points, order, dim = np.ascontiguousarray(points), unsigned(order), points.shape[1]
    controls = in_space(np.vstack([each.controls for each in displacements]))
    alphas = in_space(np.vstack([each.alpha for each in displacements]))
    starts = np.cumsum([0, *(len(each.controls) for each in displacements)])
    radii = np.array([each.radius for each in displacements], float)
    betas = np.zeros((len(radii), 4, 3))
    betas[:, : dim + 1, :dim] = [each.beta for each in displacements]
    is_global = np.array([each.beta.any() for each in displacements])
    known, result = (controls, alphas, starts, radii, betas, is_global), points.copy()

    def move(rows: slice) -> None:
        lists = np.arange(3 * len(controls))
        _move(result, order[rows], *known, lane_array(3, _GROUP + 2), lists)

    in_blocks(move, len(order))
    return result


def close_pairs(controls: Floats, radius: float) -> tuple[Ints, Ints, Floats]:
    """The pairs of controls that are within each other's support, and their distances."""
    i, j = KDTree(controls).query_pairs(radius, output_type="ndarray").T
    gaps = controls[i] - controls[j]
    return i, j, np.sqrt(np.einsum("ij,ij->i", gaps, gaps))


def fit(
    controls: Floats,
    values: Floats,
    radius: float,
    pairs: tuple[Ints, Ints, Floats],
    *,
    smoothing: float = 0.0,
    polynomial: bool = True,
) -> Displacement:
    """Solve equation 5.

    Args:
        controls: (n, dim).
        values: (n, dim) their displacements.
        radius: The support radius.
        pairs: Their `close_pairs`.
        smoothing: Added to the diagonal, so that the values are missed by `smoothing * alpha`.
        polynomial: Without it, nothing moves beyond the controls' supports.
    """
    n, dim = controls.shape
    basis = np.column_stack([np.ones(n), controls - controls[0]])
    solved = _solve(pairs, radius, smoothing, np.hstack([values, basis]) if polynomial else values)
    if not polynomial:
        return Displacement(controls, radius, solved, np.zeros((dim + 1, dim)))
    # Eliminating alpha leaves a system of dim + 1 rows, and lets the large one stay definite.
    beta = np.linalg.lstsq(basis.T @ solved[:, dim:], basis.T @ solved[:, :dim], rcond=1e-13)[0]
    return Displacement(controls, radius, solved[:, :dim] - solved[:, dim:] @ beta, beta)


def _solve(
    pairs: tuple[Ints, Ints, Floats], radius: float, smoothing: float, columns: Floats
) -> Floats:
    (i, j, distances), n = pairs, len(columns)
    psi = wendland(distances / radius)
    if n <= _DENSE_UP_TO:
        matrix = np.eye(n) * (1 + smoothing)
        matrix[i, j] = matrix[j, i] = psi
        return np.linalg.solve(matrix, columns)
    upper = sparse.csr_array((psi, (i, j)), shape=(n, n))
    lower = upper.T

    def product(flat: Floats) -> Floats:
        x = flat.reshape(columns.shape)
        return (upper @ x + lower @ x + (1 + smoothing) * x).ravel()

    # A smoothed fit misses its values anyway, so it need not be solved to rounding.
    operator = LinearOperator((columns.size,) * 2, product, dtype=float)
    return cg(operator, columns.ravel(), rtol=smoothing / 2 + 1e-12)[0].reshape(columns.shape)


@kernel
def _move(
    points: Floats,
    order: Ints,
    controls: Floats,
    alphas: Floats,
    starts: Ints,
    radii: Floats,
    betas: Floats,
    is_global: Bools,
    held: Floats,
    lists: Ints,
) -> None:
    """A group of points is `held` through all the displacements, the last filling it up.

    `lists` has three parts: all the controls, those near the group, and those near a block.
    """
    at, wide, narrow = as_lanes(held), len(controls), 2 * len(controls)
    for first in range(0, len(order), _GROUP * LANES):
        count = len(order) - first if len(order) - first < _GROUP * LANES else _GROUP * LANES
        size = -(-count // (_BLOCK * LANES)) * _BLOCK
        for i in range(size * LANES):
            p = order[first + (i if i < count else count - 1)]
            for d in range(3):
                held[d, i // LANES, i % LANES] = points[p, d] if d < points.shape[1] else 0.0
        for k in range(len(radii)):
            radius, own = radii[k], starts[k]
            stop = _near(held, np.int64(0), size, controls, radius, lists, own, starts[k + 1], wide)
            for block in range(0, size if stop > wide or is_global[k] else 0, _BLOCK):
                end = _near(
                    held, block, block + _BLOCK, controls, radius, lists, wide, stop, narrow
                )
                for v in range(block, block + _BLOCK):
                    x, y, z = at[0, v], at[1, v], at[2, v]
                    dx = dy = dz = 0.0
                    for j in range(narrow, end):
                        c = lists[j]
                        a, b, e = x - controls[c, 0], y - controls[c, 1], z - controls[c, 2]
                        r = sqrt(a * a + b * b + e * e) * (1.0 / radius)
                        rest = if_above(1.0, r, 1.0 - r, 0.0)
                        rest = rest * rest
                        psi = rest * rest * (4.0 * r + 1.0)
                        dx, dy = dx + psi * alphas[c, 0], dy + psi * alphas[c, 1]
                        dz = dz + psi * alphas[c, 2]
                    at[0, v], at[1, v], at[2, v] = x + dx, y + dy, z + dz
                    a, b, e = x - controls[own, 0], y - controls[own, 1], z - controls[own, 2]
                    for d in range(3 if is_global[k] else 0):
                        linear = a * betas[k, 1, d] + b * betas[k, 2, d] + e * betas[k, 3, d]
                        at[d, v] = at[d, v] + betas[k, 0, d] + linear
        for i in range(count):
            for d in range(points.shape[1]):
                points[order[first + i], d] = held[d, i // LANES, i % LANES]


@step
def _near(
    held: Floats,
    first: int | np.int64,
    last: int,
    controls: Floats,
    radius: float,
    lists: Ints,
    start: int,
    stop: int,
    end: int,
) -> int:
    """List from `end` on those of some controls that reach the box round some vectors of points.

    The box is kept in the two vectors beyond the group. Returns the new end.
    """
    at = as_lanes(held)
    for d in range(3):
        lows = highs = at[d, first]
        for v in range(first, last):
            lows = if_above(lows, at[d, v], at[d, v], lows)
            highs = if_above(highs, at[d, v], highs, at[d, v])
        at[d, _GROUP], at[d, _GROUP + 1] = lows, highs
        low, high = held[d, _GROUP, 0], held[d, _GROUP + 1, 0]
        for i in range(1, LANES):
            low = low if low < held[d, _GROUP, i] else held[d, _GROUP, i]
            high = high if high > held[d, _GROUP + 1, i] else held[d, _GROUP + 1, i]
        held[d, _GROUP, 0], held[d, _GROUP, 1] = (low + high) / 2, (high - low) / 2
    for j in range(start, stop):
        squared, control = 0.0, lists[j]
        for d in range(3):
            gap = abs(controls[control, d] - held[d, _GROUP, 0]) - held[d, _GROUP, 1]
            squared += gap * gap if gap > 0.0 else 0.0
        lists[end] = control
        end += squared < radius * radius
    return end
