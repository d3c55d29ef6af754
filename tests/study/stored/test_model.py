"""`flowtell.load_model`, on a released model."""

import pandas as pd
import pytest

import flowtell
from tests.projects import ROOT, airfoil


@pytest.fixture(scope="module")
def model():
    return flowtell.load_model(ROOT / "tests/stored/version-1/auto.npz")


def test_a_case_may_come_in_any_form(model):
    path = airfoil("2513")
    expected = model.predict(path)
    assert list(expected.index) == [str(path)]
    assert expected["camber"].item() == 2
    glob = str(path.with_name("251[3].flow"))
    for cases in (glob, [path], iter([path]), flowtell.read(path), {"a": path}):
        pd.testing.assert_frame_equal(model.predict(cases).set_axis(expected.index), expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"cases": []}, "no case"),
        ({"cases": airfoil(), "conditions": {"speed": 1}}, "no condition 'speed'"),
        ({"cases": airfoil(), "viscosity": 1}, "viscosity: there is no such setting"),
        ({"cases": "absent.vtu"}, "absent.vtu does not exist"),
    ],
)
def test_bad_input_is_refused(model, arguments, cause):
    with pytest.raises(flowtell.InputError, match=cause):
        model.predict(**arguments)
