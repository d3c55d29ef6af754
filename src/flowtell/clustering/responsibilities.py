"""The mixture's pass over the rows, in blocks that stay in the processor's cache.

A Gaussian's log density is linear in the monomials z_a z_b of z = (1, x), and its sufficient
statistics are sums of the same monomials. So both steps of an iteration are matrix products.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.kernels import kernel, step, vector_kernel

# Rows at a time, for NumPy and for the compiled sweep.
BLOCK = 1024
LANES = 128
_upper = cache(np.triu_indices)


def expected_moments(
    rows: Floats, weights: Floats, center: Floats, forms: Floats
) -> tuple[Floats, float]:
    """Share the rows among components whose log densities are z^T form z, z = (1, row - center).

    Returns:
        Each component's weighted sum of z z^T, and the weighted entropy of the shares.
    """
    k, upper = len(forms), _upper(forms.shape[1])
    # The products take two components and four monomials at a time.
    coefficients = np.zeros((k + k % 2, len(upper[0]) + -len(upper[0]) % 4))
    coefficients[:k, : len(upper[0])] = _packed(forms)
    sums = np.zeros_like(coefficients)
    scratch = np.zeros((coefficients.shape[1], LANES)), np.zeros((len(coefficients) + 2, LANES))
    evidence = _sweep(np.ascontiguousarray(rows), weights, center, coefficients, k, *scratch, sums)
    moments = np.empty_like(forms)
    moments[:, *upper] = moments[:, *upper[::-1]] = sums[:k, : len(upper[0])]
    return moments, evidence - float(np.vdot(coefficients, sums))


def moments_of(rows: Floats, weights: Floats, center: Floats) -> Floats:
    """The weighted sum of z z^T over all rows."""
    size = rows.shape[1] + 1
    moments = np.zeros((size, size))
    for block, z in _blocks(rows, center, size):
        moments += (z * weights[block]) @ z.T
    return moments


def log_densities(rows: Floats, center: Floats, forms: Floats) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows, and z^T form z for each: (n, n_components)."""
    coefficients = _packed(forms)
    for block, monomials in _blocks(rows, center, coefficients.shape[1]):
        yield block, (coefficients @ monomials).T


def likeliest(rows: Floats, center: Floats, forms: Floats) -> Ints:
    """The component with the highest density at each row."""
    labels = np.empty(len(rows), np.intp)
    for block, densities in log_densities(rows, center, forms):
        densities.argmax(axis=1, out=labels[block])
    return labels


def _packed(forms: Floats) -> Floats:
    """The coefficient of each monomial in each symmetric form."""
    a, b = _upper(forms.shape[1])
    return np.ascontiguousarray(forms[:, a, b] * np.where(a == b, 1.0, 2.0))


def _blocks(rows: Floats, center: Floats, count: int) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows, and their first `count` monomials, (count, n). The first d + 1 are z."""
    monomials = np.empty((count, BLOCK))
    for start in range(0, len(rows), BLOCK):
        if len(rows) - start < BLOCK:
            monomials = np.empty((count, len(rows) - start))
        block = slice(start, start + BLOCK)
        _expand(np.ascontiguousarray(rows[block]), center, monomials)
        yield block, monomials


@kernel
def _sweep(
    rows: Floats,
    weights: Floats,
    center: Floats,
    coefficients: Floats,
    k: int,
    monomials: Floats,
    lines: Floats,
    sums: Floats,
) -> float:
    """Add each component's share of the monomials to `sums`, and return the log evidence."""
    shares, top, total, evidence = lines[2:], lines[0], lines[1], 0.0
    for start in range(0, len(rows), LANES):
        block, n = slice(start, start + LANES), min(LANES, len(rows) - start)
        _expand(rows[block], center, monomials)
        _evaluate(coefficients, monomials, n, shares)
        evidence += _normalise(shares[:k], weights[block], top, total)
        _accumulate(shares, monomials, n, sums)
    return evidence


@vector_kernel
def _evaluate(coefficients: Floats, monomials: Floats, n: int, out: Floats) -> None:
    """out = coefficients @ monomials. BLAS spends half its time copying such narrow matrices."""
    for k in range(len(out)):
        for i in range(n):
            out[k, i] = 0.0
    for m in range(0, len(monomials), 4):
        w, x, y, z = monomials[m], monomials[m + 1], monomials[m + 2], monomials[m + 3]
        for k in range(0, len(out), 2):
            first, second, a, b = out[k], out[k + 1], coefficients[k], coefficients[k + 1]
            aw, ax, ay, az = a[m], a[m + 1], a[m + 2], a[m + 3]
            bw, bx, by, bz = b[m], b[m + 1], b[m + 2], b[m + 3]
            for i in range(n):
                wi, xi, yi, zi = w[i], x[i], y[i], z[i]
                first[i] = first[i] + aw * wi + ax * xi + ay * yi + az * zi
                second[i] = second[i] + bw * wi + bx * xi + by * yi + bz * zi


@vector_kernel
def _accumulate(shares: Floats, monomials: Floats, n: int, sums: Floats) -> None:
    """sums += shares @ monomials.T, over the first `n` rows of the block."""
    for m in range(0, len(monomials), 4):
        w, x, y, z = monomials[m], monomials[m + 1], monomials[m + 2], monomials[m + 3]
        for k in range(0, len(shares), 2):
            a, b = shares[k], shares[k + 1]
            aw = ax = ay = az = bw = bx = by = bz = 0.0
            for i in range(n):
                aw, ax, ay, az = (
                    aw + a[i] * w[i],
                    ax + a[i] * x[i],
                    ay + a[i] * y[i],
                    az + a[i] * z[i],
                )
                bw, bx, by, bz = (
                    bw + b[i] * w[i],
                    bx + b[i] * x[i],
                    by + b[i] * y[i],
                    bz + b[i] * z[i],
                )
            for j, (first, second) in enumerate(((aw, bw), (ax, bx), (ay, by), (az, bz))):
                sums[k, m + j] += first
                sums[k + 1, m + j] += second


@kernel
def _expand(rows: Floats, center: Floats, monomials: Floats) -> None:
    n, n_columns = rows.shape
    for i in range(n):
        monomials[0, i] = 1.0
    for a in range(n_columns):
        line, middle = monomials[1 + a], center[a]
        for i in range(n):
            line[i] = rows[i, a] - middle
    m = 1 + n_columns
    if len(monomials) == m:
        return
    for a in range(1, n_columns + 1):
        for b in range(a, n_columns + 1):
            line, first, second = monomials[m], monomials[a], monomials[b]
            for i in range(n):
                line[i] = first[i] * second[i]
            m += 1


@vector_kernel
def _normalise(shares: Floats, weights: Floats, top: Floats, total: Floats) -> float:
    """Turn log densities into weighted shares, and return the weighted log of their sums."""
    n_components, n = len(shares), len(weights)
    for i in range(n):
        top[i], total[i] = shares[0, i], 0.0
    for k in range(n_components):
        line = shares[k]
        for i in range(n):
            top[i] = line[i] if line[i] > top[i] else top[i]
    for k in range(n_components):
        line = shares[k]
        for i in range(n):
            line[i] = _exp(line[i] - top[i])
            total[i] += line[i]
    evidence = 0.0
    for i in range(n):
        evidence += weights[i] * (top[i] + np.log(total[i]))
        total[i] = weights[i] / total[i]
    for k in range(n_components):
        line = shares[k]
        for i in range(n):
            line[i] *= total[i]
    return evidence


@step
def _exp(x: float) -> float:
    """exp(x) for x <= 0, within 1e-13, in arithmetic that vectorises as a library call does not."""
    y = (x if x > -40.0 else -40.0) * (1.0 / 256.0)
    series = 1.0 + y * (
        1.0 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720)))))
    )
    for _ in range(8):
        series *= series
    return series if x > -40.0 else 0.0
