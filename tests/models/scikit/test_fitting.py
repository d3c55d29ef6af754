import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

from flowtell.base.errors import InputError
from flowtell.base.plugins import Plugin
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.predictor import Predictor
from flowtell.models.scores import score
from tests.models.tables import study
from tests.models.test_training import fit

TABLE, LABELS, TARGETS, _ = study(600, noise=0.1)
RIDGE = Plugin(type="sklearn.linear_model.Ridge", parameters={"alpha": 3})


class Mean(RegressorMixin, BaseEstimator):
    built = 0

    def __setstate__(self, state):
        Mean.built += 1
        super().__setstate__(state)

    def fit(self, x, y):
        self.mean_ = y.mean()
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)


def trained(path, targets=TARGETS, **parameters):
    return fit(Plugin(type=path, parameters=parameters), TABLE[:150], LABELS, targets)


@pytest.mark.parametrize(
    "name", ["linear_model.Ridge", "linear_model.LogisticRegression", "svm.SVR", "svm.LinearSVC"]
)
def test_classifiers_and_regressors_answer_every_kind_of_target(name):
    predictor = Predictor.from_state(*trained(f"sklearn.{name}").to_state())
    scores = score(predictor.predict(TABLE[150:]), LABELS, TARGETS)
    assert scores["accuracy"] > 0.9
    assert scores["size.r2"] > 0.6
    assert 0.82 < scores["size.coverage"] < 0.98  # Two deviations, for 150 and 90 cases.
    assert scores["flagged"] <= 0.05
    assert predictor.region_importance()["side"].idxmax() == "patch2"


def test_an_estimator_gives_its_own_answers_from_scaled_and_imputed_features():
    scaler = Scaler.fit(TABLE[:150])
    peer = Ridge(3).fit(scaler(TABLE[:150]), LABELS["size"][:150].astype(float))
    answers = fit(RIDGE, TABLE[:150], LABELS, TARGETS).predict(TABLE)
    np.testing.assert_allclose(answers["size"], peer.predict(scaler(TABLE)))


def test_a_forest_is_seeded():
    first, again = (
        trained("sklearn.ensemble.ExtraTreesRegressor", TARGETS[1:2], n_estimators=2) for _ in "12"
    )
    pd.testing.assert_frame_equal(first.predict(TABLE), again.predict(TABLE))


def test_a_users_class_loads_only_when_trusted():
    path = f"{__name__}.Mean"
    state, before = trained(path, TARGETS[1:2]).to_state(), Mean.built
    with pytest.raises(InputError, match=f"--trust {path}"):
        Predictor.from_state(*state, trusted=["another.Class"])
    assert Mean.built == before
    answers = Predictor.from_state(*state, trusted=[path]).predict(TABLE)
    np.testing.assert_allclose(answers["size"], LABELS["size"][:150].astype(float).mean())
    assert Mean.built == before + 1


@pytest.mark.parametrize(
    ("path", "parameters", "message"),
    [
        ("sklearn.cluster.KMeans", {}, "neither a scikit-learn classifier nor a regressor"),
        ("sklearn.linear_model.Ridge", {"alfa": 1}, "Ridge cannot be trained.*alfa"),
        ("sklearn.linear_model.Ridge", {"alpha": -1}, "Ridge cannot be trained.*alpha"),
        ("sklearn.linear_model.Rige", {}, "cannot be imported"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_name(path, parameters, message):
    with pytest.raises(InputError, match=message):
        trained(path, **parameters)
