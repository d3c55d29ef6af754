import numpy as np
import pytest

from flowtell import InputError
from flowtell.sensors.recalibration import recalibrated
from flowtell.sensors.tables import Readings
from tests.sensors.rigs import covered, noisy, predictor, widths


def measured(count, seed):
    """Readings of a rig that the simulations do not quite describe."""
    readings, labels = noisy(predictor().sensors, count, seed)
    return Readings(1.08 * readings + 0.1 * np.linspace(0, 1, 12), labels.astype(str)), labels


def test_a_few_labelled_measurements_restore_the_coverage():
    real, labels = measured(400, 1)
    before = predictor().answers(real.values)
    after = [
        recalibrated(predictor(), measured(6, s)[0]).answers(real.values) for s in range(2, 12)
    ]
    assert covered(before, labels, "bend") < 0.5
    assert np.mean([covered(own, labels, "bend") for own in after]) > 0.85
    assert np.mean([widths(own, "bend").mean() for own in after]) < 1
    assert set(after[0]["calibrated_on"]) == {"6 real measurements"}


def test_an_error_in_proportion_to_the_answer_is_taken_out():
    readings, labels = noisy(predictor().sensors, 300)
    labels["lift"] *= 1.4
    model = recalibrated(predictor(), Readings(readings[:8], labels[:8].astype(str)))
    answers = model.answers(readings)
    assert (answers["lift"] - labels["lift"]).abs().mean() < 0.04
    assert covered(answers, labels, "lift") > 0.8


def test_measurements_of_one_sound_rig_do_not_blind_the_model():
    real, labels = measured(400, 1)
    sound = (labels["bend"].abs() < 0.1).to_numpy()
    known = Readings(real.values[sound], real.labels[sound].assign(bend="0"))
    answers = recalibrated(predictor(), known).answers(real.values)
    assert answers["bend"].std() > 0.8 * labels["bend"].std()


def test_lucky_measurements_narrow_no_interval():
    readings, _ = noisy(predictor().sensors, 5)
    before = predictor().answers(readings)
    exact = Readings(readings, before[["lift", "bend", "sign"]].astype(str))
    after = recalibrated(predictor(), exact).answers(readings)
    assert np.allclose(widths(after, "lift"), widths(before, "lift"))


def test_what_cannot_calibrate_is_refused():
    real, _ = measured(5, 1)
    with pytest.raises(InputError, match="Fewer than 3"):
        recalibrated(predictor(), measured(2, 1)[0])
    with pytest.raises(InputError, match="label for 'bend'"):
        recalibrated(predictor(), Readings(real.values, real.labels.drop(columns="bend")))
    with pytest.raises(InputError, match="Check their units"):
        recalibrated(predictor(), Readings(500 * real.values, real.labels))
    with pytest.raises(InputError, match="already"):
        recalibrated(recalibrated(predictor(), real), real)
