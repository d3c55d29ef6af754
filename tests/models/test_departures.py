import numpy as np
import pandas as pd
import pytest

from flowtell.models.inputs.departures import Departures
from flowtell.models.predictor import Predictor
from flowtell.models.settings import ModelSettings
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many


def lesions(count, seed=0):
    """A rise or a fall of any size and place, on a profile whose level is each case's own."""
    rng, stations = np.random.default_rng(seed), np.arange(64)
    size = rng.uniform(0.2, 0.6, count) * rng.choice([-1, 1], count)
    place, level = rng.uniform(4, 60, count), rng.normal(size=count)
    bumps = size[:, None] * np.exp(-(((stations - place[:, None]) / 1.5) ** 2))
    values = np.exp(level[:, None] + np.sin(stations / 9) + bumps)
    names = [f"case{i}" for i in range(count)]
    table = pd.DataFrame(values, names, [f"limb0_at{i:02d}.speed" for i in stations])
    return table, pd.DataFrame({"size": size, "place": place}, names)


def test_the_extremes_and_their_places_are_the_lesions():
    table, truth = lesions(200)
    pooled = Departures.fit(table)(table)
    rising = truth["size"] > 0
    extreme = pooled["limb_q100.speed"].where(rising, pooled["limb_q0.speed"])
    place = pooled["limb_rise_place.speed"].where(rising, pooled["limb_fall_place.speed"])
    assert extreme.corr(truth["size"]) > 0.98
    assert (place - truth["place"]).abs().median() < 0.5


def test_a_ripple_is_found_beneath_far_larger_slow_changes():
    rng, stations = np.random.default_rng(0), np.arange(128)
    place = rng.uniform(15, 113, 200)
    slow = rng.normal(size=(200, 3)) @ np.cos(np.outer([1, 2, 3], stations) * np.pi / 128)
    values = slow + 0.1 * np.exp(-(((stations - place[:, None]) / 2) ** 2))
    values += rng.normal(0, 0.002, values.shape)
    table = pd.DataFrame(values, columns=[f"body0_at{i:02d}.p" for i in stations])
    pooled = Departures.fit(table)(table)
    assert (pooled["body_ripple_place.p"] - place).abs().median() < 1.5
    assert (pooled["body_rise_place.p"] - place).abs().median() > 10


def test_a_table_without_stations_is_left_as_it_is():
    table = pd.DataFrame({"patch01_1.speed": [1.0, 2.0]})
    assert Departures.fit(table)(table) is table


def test_auto_follows_a_moving_fault_and_so_does_its_stored_form():
    table, truth = lesions(90)
    targets = make_targets(truth, {"size": "real"})
    errors = {}
    for kind in ("gaussian_process", "auto"):
        (model,) = fit_many(kind, [table[:40]], truth, targets, None, ModelSettings(), [0])
        answers = model.predict(table[40:])
        errors[kind] = (answers["size"] - truth["size"][40:]).abs().mean()
    assert errors["auto"] < errors["gaussian_process"] / 3
    again = Predictor.from_state(*model.to_state())
    pd.testing.assert_frame_equal(again.predict(table[40:]), answers)
    assert again.predict(table[45:46])["size"].item() == pytest.approx(answers["size"].iloc[5])
