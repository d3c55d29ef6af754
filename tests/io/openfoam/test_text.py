import numpy as np
import pytest

from flowtell.io.openfoam.text import parse_numbers


def parsed(text, room=5000):
    return parse_numbers(memoryview(text.encode()), np.empty(room))


@pytest.mark.parametrize(
    ("form", "decades", "tolerance"),
    [("%g", 15, 0.0), ("%+.12E", 9, 0.0), ("%.17g", 280, 5e-16), ("%.30f", 25, 5e-16)],
)
def test_numbers_are_pythons(form, decades, tolerance):
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10 ** rng.uniform(-decades, decades, 5000)
    words = [form % value for value in values[abs(values) > 10.0**-decades]]
    np.testing.assert_allclose(parsed(" ".join(words)), list(map(float, words)), rtol=tolerance)


def test_brackets_separate_and_what_is_not_finite_stays_so():
    np.testing.assert_array_equal(parsed("(1 -.5)\r\n(2. -nan inf)"), [1, -0.5, 2, np.nan, np.nan])
    assert parsed("1e999 1e-999").tolist() == [np.inf, 0.0]


@pytest.mark.parametrize("text", ["1 x", "1.2.3", "1-2", "-", "1e", "1,5", "1 2 3 4"])
def test_anything_else_is_no_list(text):
    assert parsed(text, room=3) is None
