"""Interpolation by Wendland's C2 function and a linear polynomial: equations 3 to 5."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.surface import in_space

_DENSE_UP_TO = 400
_BLOCK = 64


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

    def scaled(self, share: float) -> "Displacement":
        return replace(self, alpha=share * self.alpha, beta=share * self.beta)

    def move(self, coordinates: Floats) -> None:
        """Add the displacement to points held as three rows of x, y and z.

        This is quickest when points that follow one another lie together.
        """
        beta = np.zeros((4, 3))
        beta[: len(self.beta)] = in_space(self.beta)
        _move(coordinates, in_space(self.controls), self.radius, in_space(self.alpha), beta)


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


@njit(cache=True, fastmath=True, error_model="numpy")
def _move(
    coordinates: Floats, controls: Floats, radius: float, alpha: Floats, beta: Floats
) -> None:
    """Each block of points meets only the controls near its bounding box, in a vectorised loop."""
    box = np.empty((2, 3))
    dx, dy, dz = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    inverse = 1.0 / radius
    for start in range(0, coordinates.shape[1], _BLOCK):
        x = coordinates[0, start : start + _BLOCK]
        y = coordinates[1, start : start + _BLOCK]
        z = coordinates[2, start : start + _BLOCK]
        for d in range(3):
            low = high = coordinates[d, start]
            for i in range(start, start + len(x)):
                low, high = min(low, coordinates[d, i]), max(high, coordinates[d, i])
            box[0, d], box[1, d] = low, high
        for i in range(len(x)):
            u, v, w = x[i] - controls[0, 0], y[i] - controls[0, 1], z[i] - controls[0, 2]
            dx[i] = beta[0, 0] + u * beta[1, 0] + v * beta[2, 0] + w * beta[3, 0]
            dy[i] = beta[0, 1] + u * beta[1, 1] + v * beta[2, 1] + w * beta[3, 1]
            dz[i] = beta[0, 2] + u * beta[1, 2] + v * beta[2, 2] + w * beta[3, 2]
        for c in range(len(controls)):
            gap = 0.0
            for d in range(3):
                gap += max(box[0, d] - controls[c, d], controls[c, d] - box[1, d], 0.0) ** 2
            if gap >= radius * radius:
                continue
            cx, cy, cz = controls[c, 0], controls[c, 1], controls[c, 2]
            ax, ay, az = alpha[c, 0], alpha[c, 1], alpha[c, 2]
            for i in range(len(x)):
                r = np.sqrt((x[i] - cx) ** 2 + (y[i] - cy) ** 2 + (z[i] - cz) ** 2) * inverse
                rest = max(1.0 - r, 0.0) ** 2
                psi = rest * rest * (4.0 * r + 1.0)
                dx[i] += psi * ax
                dy[i] += psi * ay
                dz[i] += psi * az
        for i in range(len(x)):
            x[i] += dx[i]
            y[i] += dy[i]
            z[i] += dz[i]
