import numpy as np
import pytest

from flowtell.sensors.predictor import SensorPredictor
from tests.sensors.rigs import covered, line, noisy, predictor, widths


def test_intervals_and_sets_cover_nine_in_ten_and_ordinary_rows_are_not_flagged():
    readings, labels = noisy(predictor().sensors)
    answers = predictor().answers(readings)
    assert (answers["lift"] - labels["lift"]).abs().mean() < 0.03
    assert (answers["sign"] == labels["sign"]).mean() > 0.93
    for name in ("lift", "bend"):
        assert 0.85 < covered(answers, labels, name) < 0.97
    assert answers["unlike_training"].mean() < 0.02
    assert set(answers["calibrated_on"]) == {"simulations only"}


def test_blank_sensors_widen_the_interval_which_still_covers():
    readings, labels = noisy(predictor().sensors)
    whole = predictor().answers(readings)
    readings[:, 5:] = np.nan
    answers = predictor().answers(readings)
    assert widths(answers, "bend").mean() > 1.5 * widths(whole, "bend").mean()
    assert covered(answers, labels, "bend") > 0.83
    assert answers["blank_sensors"][0] == " | ".join(f"s{i}" for i in range(5, 12))
    assert answers["unlike_training"].mean() < 0.02


def test_a_row_of_blanks_is_flagged_and_its_interval_spans_the_labels():
    answers = predictor().answers(np.full((1, 12), np.nan))
    assert answers["unlike_training"][0]
    assert widths(answers, "lift")[0] > 1.5


@pytest.mark.parametrize("fault", [lambda x: x + 0.4, lambda x: -9999, lambda x: 1e30])
def test_a_sensor_that_contradicts_the_others_is_named_and_left_out(fault):
    readings, _ = noisy(predictor().sensors, 100)
    broken, blank = readings.copy(), readings.copy()
    broken[:, 4], blank[:, 4] = fault(readings[:, 4]), np.nan
    answers = predictor().answers(broken)
    named = answers["suspect_sensors"] == "s4"
    assert named.mean() > 0.95
    assert np.allclose(answers["bend"][named], predictor().answers(blank)["bend"][named])


@pytest.mark.parametrize("change", [lambda x: 551 * x, lambda x: x / 1000, lambda x: x - 273.15])
def test_readings_in_another_unit_are_flagged(change):
    readings, _ = noisy(predictor().sensors, 100)
    assert predictor().answers(change(readings))["unlike_training"].all()


@pytest.mark.parametrize("shared", [{"offset": 0.3}, {"gain": 0.1}])
def test_a_shared_error_is_allowed_for_only_when_it_is_stated(shared):
    readings, labels = noisy(line(12, **shared))
    told, untold = predictor(**shared).answers(readings), predictor().answers(readings)
    assert covered(told, labels, "bend") > 0.85
    assert told["unlike_training"].mean() < 0.03
    assert covered(untold, labels, "bend") < 0.7


def test_thousands_of_sensors_with_gaps_and_spurious_vectors():
    model = predictor(3000, 60, noise=0.3)
    readings, labels = noisy(model.sensors, 12)
    readings[np.random.default_rng(0).random(readings.shape) < 0.1] = np.nan
    readings[:, 7::300] = 25
    answers = model.answers(readings)
    assert (answers["lift"] - labels["lift"]).abs().mean() < 0.05
    assert set(answers["suspect_sensors"]) == {" | ".join(f"s{i}" for i in range(7, 3000, 300))}
    assert not answers["unlike_training"].any()


def test_a_stored_predictor_gives_the_same_answers():
    readings, _ = noisy(predictor().sensors, 20)
    again = SensorPredictor.from_state(*predictor().to_state())
    assert again.answers(readings).equals(predictor().answers(readings))
