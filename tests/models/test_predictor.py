import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.models.predictor import Predictor
from tests.models.test_training import KINDS, fit, study_for


@cache
def trained(kind):
    table, labels, targets = study_for(kind, 500)
    table["condition.speed"] = np.linspace(10, 20, 100).tolist() * 5
    table["condition.angle"] = 10.0
    return fit(kind, table[:100], labels, targets), table[100:]


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_predictor_gives_the_same_answers(kind, tmp_path):
    predictor, table = trained(kind)
    state, arrays = predictor.to_state()
    np.savez(tmp_path / "arrays.npz", allow_pickle=False, **arrays)
    with np.load(tmp_path / "arrays.npz") as stored:
        loaded = Predictor.from_state(json.loads(json.dumps(state, allow_nan=False)), stored)
    pd.testing.assert_frame_equal(loaded.predict(table), predictor.predict(table), check_exact=True)
    pd.testing.assert_frame_equal(loaded.history, predictor.history)
    assert loaded.targets == predictor.targets
    assert loaded.history.empty == (kind not in ("mlp", "point_transformer"))


def test_newer_and_damaged_states_are_refused():
    state, arrays = trained("linear")[0].to_state()
    with pytest.raises(InputError, match="format 3"):
        Predictor.from_state(state | {"format": 3}, arrays)
    with pytest.raises(InputError, match="damaged"):
        Predictor.from_state(state, {})
    with pytest.raises(InputError, match="damaged"):
        Predictor.from_state(state | {"predictor": {"type": "Path", "fields": {}}}, arrays)


def test_predicting_imports_nothing_heavy():
    code = "import sys, flowtell.models.predictor; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pytorch_lightning", "sklearn", "skops", "mlflow", "numba"} & set(modules)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_an_answer_depends_on_its_own_row_alone(kind):
    predictor, table = trained(kind)
    alone = predictor.predict(table.iloc[3:4, ::-1])
    pd.testing.assert_frame_equal(alone, predictor.predict(table)[3:4], atol=1e-7)
    with pytest.raises(InputError, match=r"lack 'condition\.speed'"):
        predictor.predict(table.drop(columns="condition.speed"))


@pytest.mark.parametrize("kind", ["auto", "point_transformer"])
def test_unlike_cases_are_flagged_and_ordinary_ones_spared(kind):
    predictor, table = trained(kind)

    def flagged(changed):
        return predictor.predict(changed)["unlike_training"].mean()

    flow = table.filter(regex="^(patch|cluster)")
    assert flagged(table) <= 0.05
    assert flagged(table.assign(**flow * 10)) >= 0.95
    assert flagged(table.assign(**flow * np.nan)) == 1
    assert flagged(table.assign(**{"condition.speed": 22.0})) == 1
    assert flagged(table.assign(**{"condition.angle": 11.0})) == 1


@pytest.mark.parametrize("kind", ["mlp", "auto", "linear"])
def test_each_target_lights_up_its_own_region(kind):
    predictor, table = trained(kind)
    expected = {"digit": "patch0", "size": "patch1", "side": "patch2"}
    importance = predictor.region_importance()
    assert importance.idxmax().to_dict() == expected
    assert importance.max().min() > 0.7
    np.testing.assert_allclose(importance.sum(), 1)
    one_case = table.loc[[table["patch0.U_x"].idxmax()]]
    assert predictor.region_importance(one_case)["digit"].idxmax() == "patch0"
