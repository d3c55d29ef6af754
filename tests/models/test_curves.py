import numpy as np
import pandas as pd
import pytest

from flowtell.models.curves import smaller_models
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.kernels.discriminants import fit_discriminants
from flowtell.models.scores import score
from flowtell.models.training_set import TrainingSet
from tests.models.tables import study
from tests.models.test_training import fit


def test_errors_fall_as_whole_groups_are_added():
    table, labels, targets, groups = study(400, noise=0.5, n_groups=8)
    predictor = fit("auto", table[:48], labels, targets, groups=groups)
    data = TrainingSet.of(table[:48], labels, targets, groups, 0)
    sizes, smaller = zip(*smaller_models(predictor, data, 4000), strict=True)
    assert sizes == (12, 24)
    errors = [score(m.predict(table[48:]), labels, targets) for m in (smaller[0], predictor)]
    assert errors[0]["size.mae"] > 1.1 * errors[1]["size.mae"]


@pytest.mark.parametrize("kind", ["linear", "gaussian_process"])
def test_refitting_on_the_same_cases_changes_nothing(kind):
    table, labels, targets, _ = study(40, noise=0.3)
    predictor = fit(kind, table[:30], labels, targets[1:2])
    (model,), (readout,) = predictor.models, predictor.readouts
    again = model.refitted(table[:30], readout.head.encode(labels["size"][:30]))
    np.testing.assert_allclose(again(table), model(table), atol=1e-6)


def test_refitting_discriminants_on_the_same_cases_changes_nothing():
    table, labels, _, _ = study(40, noise=0.3)
    scaler, y = Scaler.fit(table), pd.get_dummies(labels["digit"]).to_numpy(float)
    for model, _ in fit_discriminants(scaler, scaler(table), y, np.arange(40) % 2):
        np.testing.assert_allclose(model.refitted(table, y)(table), model(table), atol=1e-9)


def test_a_target_with_too_few_labels_to_halve_gives_no_curve():
    table, labels, targets, _ = study(40)
    labels.loc[labels.index[2:], "size"] = None
    groups = pd.Series(np.arange(40) // 10, table.index)
    predictor = fit("linear", table, labels, targets)
    curves = [
        smaller_models(predictor, TrainingSet.of(table, labels, targets, groups, seed), 4000)
        for seed in range(8)
    ]
    assert {len(curve) for curve in curves} == {0, 2}
