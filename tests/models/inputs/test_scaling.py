import numpy as np
import pandas as pd

from flowtell.models.inputs.scaling import Scaler, column_quantile
from tests.models.tables import study


def test_units_do_not_matter_and_useless_columns_go():
    table = study()[0]
    scaler = Scaler.fit(table)
    assert set(table) - set(scaler.columns) == {"patch4.p", "patch4.U_x"}
    x = scaler(table)
    np.testing.assert_allclose([x.mean(axis=0), x.std(axis=0) - 1], 0, atol=1e-12)
    np.testing.assert_allclose(Scaler.fit(table * 1e-12)(table * 1e-12), x, atol=1e-9)


def test_a_missing_value_becomes_the_training_median():
    scaler = Scaler.fit(pd.DataFrame({"a.p": [1.0, 2, 9, np.nan]}))
    x = scaler(pd.DataFrame({"a.p": [np.nan, np.inf, 2, 100]}))[:, 0]
    assert x[0] == x[1] == x[2] < x[3]


def test_one_wild_case_does_not_flatten_the_others():
    table = pd.DataFrame({"a.p": [*np.linspace(0, 1, 99), 1e9]})
    assert np.ptp(Scaler.fit(table)(table)[:99]) > 0.3


def test_quantiles_are_numpys():
    values = study()[0].drop(columns="patch4.p").to_numpy()
    expected = np.nanquantile(values, 0.8, axis=0, method="midpoint")
    np.testing.assert_allclose(column_quantile(values, 0.8), expected)
