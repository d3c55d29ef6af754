import numpy as np
import pytest
from scipy.spatial.distance import cdist

from flowtell.morphing import rbf
from tests.morphing.shapes import turning


def moved(points, controls, values, radius, **options):
    displacement = rbf.fit(controls, values, radius, rbf.close_pairs(controls, radius), **options)
    return rbf.moved(points, [displacement], np.arange(len(points))[::-1])


@pytest.mark.parametrize(("dim", "n"), [(2, 50), (3, 50), (3, 600)])
def test_it_equals_the_papers_equations_solved_densely(dim, n):
    rng = np.random.default_rng(0)
    controls, points, radius = rng.random((n, dim)), rng.uniform(-1, 2, (999, dim)), 0.3
    values = np.sin(4 * controls)

    def rows(x):
        r = cdist(x, controls) / radius
        return np.column_stack([(r <= 1) * (1 - r) ** 4 * (4 * r + 1), np.ones(len(x)), x])

    system = np.vstack([rows(controls), np.pad(rows(controls)[:, n:].T, [(0, 0), (0, dim + 1)])])
    solution = np.linalg.solve(system, np.pad(values, [(0, dim + 1), (0, 0)]))
    expected = points + rows(points) @ solution
    np.testing.assert_allclose(moved(points, controls, values, radius), expected, atol=1e-8)


@pytest.mark.parametrize("dim", [2, 3])
def test_rigid_motions_are_recovered_to_rounding(dim):
    rng = np.random.default_rng(0)
    controls, points = rng.random((40, dim)), rng.uniform(-5, 5, (100, dim))
    values = controls @ turning(dim).T + 2 - controls
    result = moved(points, controls, values, 0.5, smoothing=0.02)
    np.testing.assert_allclose(result, points @ turning(dim).T + 2, atol=1e-12)
