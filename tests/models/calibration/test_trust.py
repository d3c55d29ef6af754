"""Beyond its training labels, an answer is flagged or honest. `benchmarks.trust` has real flows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flowtell.base.plugins import Plugin
from flowtell.models.calibration.heads import Head
from flowtell.models.targets import Target, make_targets
from tests.models.test_training import fit

FOREST = Plugin(type="sklearn.ensemble.ExtraTreesRegressor", parameters={"n_estimators": 10})


def ribs(positions, seed):
    """A row of regions, each of which feels a rib only while it is near."""
    rng = np.random.default_rng(seed)
    height = rng.uniform(3, 8, (len(positions), 1))
    wake = height * np.exp(-(((np.linspace(0, 100, 12) - np.c_[positions]) / 15) ** 2))
    table = pd.DataFrame(wake + 0.2 * rng.normal(size=wake.shape)).add_suffix(".p")
    return table, pd.DataFrame({"position": positions})


@pytest.mark.parametrize("kind", ["auto", "mlp", FOREST], ids=["auto", "mlp", "forest"])
def test_cases_beyond_the_range_are_flagged_or_covered_and_ordinary_ones_spared(kind):
    table, labels = ribs(np.random.default_rng(0).uniform(30, 70, 400), 1)
    predictor = fit(kind, table[:80], labels, make_targets(labels, {"position": "real"}))
    ordinary = predictor.predict(table[80:])
    assert ordinary["unlike_training"].mean() <= 0.05

    table, labels = ribs(np.repeat([10, 20, 25, 76, 82, 90], 10), 2)
    beyond = predictor.predict(table)
    inside = labels["position"].between(beyond["position.low"], beyond["position.high"])
    assert (inside | beyond["unlike_training"]).mean() >= 0.9
    usual, far = ((a["position.high"] - a["position.low"]).median() for a in (ordinary, beyond))
    assert usual < 20
    assert far > 2 * usual


def test_an_answer_well_outside_the_labels_is_flagged_though_its_case_is_usual():
    table, labels = ribs(np.linspace(30, 70, 40), 0)
    predictor = fit("linear", table, labels, make_targets(labels, {"position": "real"}))
    (model,) = predictor.models
    wild = replace(predictor, models=(replace(model, intercept=model.intercept + 5),))
    assert not predictor.predict(table)["unlike_training"].any()
    assert wild.predict(table)["unlike_training"].all()


def test_a_case_to_which_a_target_does_not_apply_is_ordinary():
    size = np.tile([0, 4, 4.5, 5], 30) + np.random.default_rng(0).normal(0, 0.05, 120)
    table, labels = (
        pd.DataFrame({"a.p": size}),
        pd.DataFrame({"size": size}).mask(size[:, None] < 1),
    )
    predictor = fit("linear", table[:60], labels, make_targets(labels, {"size": "real"}))
    assert predictor.predict(table[60:])["unlike_training"].mean() <= 0.05


def test_a_code_is_read_as_the_end_of_its_range_only_if_its_interval_allows_that():
    head = Head.fit(Target("x", "code"), pd.Series([31, 50, 69]))
    outputs = head.encode(pd.Series([50.2, 69.8, 76.1, 30.2]))
    for tolerance, expected in [(0.1, [50, 70, 76, 30]), (10, [50, 69, 76, 31])]:
        answers = replace(head, tolerance=tolerance).answers(outputs, np.ones(4))
        assert answers["x"].tolist() == expected


def test_another_meshers_errors_are_spared_and_other_speeds_and_units_flagged():
    rng = np.random.default_rng(0)
    shape = rng.uniform(-1, 1, (200, 2))
    smooth = 1 + 0.2 * np.tanh(shape @ rng.normal(size=(2, 30)))

    def table(speed=1.0, length=1.0, errors=0.0):
        fields, terms = (smooth * rng.normal(1, errors * k, smooth.shape) for k in (0.01, 0.3))
        parts = {
            "speed": speed * fields,
            "advection_x": speed**2 * terms / length,
            "laminar_diffusion_x": speed * terms / length**2,
        }
        return pd.concat((pd.DataFrame(v).add_suffix(f".{q}") for q, v in parts.items()), axis=1)

    labels = pd.DataFrame({"size": shape[:, 0]})
    novelty = fit("linear", table()[:100], labels, make_targets(labels, {"size": "real"})).novelty
    assert (novelty(table(errors=1)[100:])[0] > 1).mean() < 0.2
    for changed in (table(speed=0.8), table(speed=1.2), table(length=3.28), table(length=1e-3)):
        assert (novelty(changed[100:])[0] > 1).all()
