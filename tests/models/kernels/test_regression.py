from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Ridge

from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.regression import Kernel, held_out
from flowtell.models.kernels.tuning import negative_log_evidence, tune_matern
from tests.models.tables import study

TABLE, LABELS, _, _ = study(40)
SCALER = Scaler.fit(TABLE)
X = SCALER(TABLE)
Y = LABELS[["digit", "size"]].to_numpy(float)
NEW = study(10, seed=1)[0]
MATERN = Kernel(False, np.linspace(0.02, 0.3, X.shape[1]), 1e-3)


def fitted(kernel, rows=slice(None)):
    return kernel.model(SCALER, X[rows], Y[rows])


def test_the_gaussian_process_is_scikit_learns():
    peer = GaussianProcessRegressor(
        kernels.Matern(1 / MATERN.relevance, nu=2.5), alpha=1e-3, optimizer=None
    )
    np.testing.assert_allclose(fitted(MATERN)(NEW), peer.fit(X, Y).predict(SCALER(NEW)), atol=1e-8)


def test_ridge_regression_is_scikit_learns():
    def with_ones(x):
        return np.column_stack([x, np.ones(len(x))])

    peer = Ridge(0.1, fit_intercept=False).fit(with_ones(X), Y).predict(with_ones(SCALER(NEW)))
    np.testing.assert_allclose(fitted(Kernel(True, np.ones(X.shape[1]), 0.1))(NEW), peer, atol=1e-8)


def test_held_out_outputs_are_those_of_refitting():
    group_of = np.array([*range(10), *np.arange(30) % 3 + 12])
    outputs = held_out(MATERN.precision(X), Y, group_of)
    for group in set(group_of):
        out = group_of == group
        np.testing.assert_allclose(outputs[out], fitted(MATERN, ~out)(TABLE[out]), atol=1e-8)


def test_the_gradient_of_the_evidence_matches_differences():
    value, by_weight, by_noise = negative_log_evidence(MATERN, X, Y)
    step = 1e-6 * np.random.default_rng(0).normal(size=X.shape[1])
    moved = replace(MATERN, relevance=MATERN.relevance * np.exp(step / 2))
    assert negative_log_evidence(moved, X, Y)[0] - value == pytest.approx(by_weight @ step, 1e-3)
    noisier = replace(MATERN, noise=MATERN.noise * np.exp(1e-5))
    assert negative_log_evidence(noisier, X, Y)[0] - value == pytest.approx(by_noise * 1e-5, 1e-3)


def test_tuning_finds_the_region_that_matters():
    relevance = tune_matern(X, Y[:, 1:] - 1.5, SCALER.columns).relevance
    matters = np.char.startswith(SCALER.columns, "patch1")
    assert relevance[matters].max() > 10 * relevance[~matters].max()
