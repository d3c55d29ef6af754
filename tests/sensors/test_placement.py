import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from flowtell import InputError
from flowtell.sensors.placement import place
from tests.sensors.rigs import cases, line, training_set

RANDOM = np.random.default_rng


def test_it_takes_what_tells_and_what_cancels_a_disturbance_not_what_varies_most():
    lift, other = RANDOM(0).normal(size=(2, 200))
    clean = 10 * RANDOM(1).normal(size=(200, 30))
    clean[:, 7], clean[:, 21] = 0.5 * (lift + other), 0.5 * other
    data = training_set(clean, pd.DataFrame({"lift": lift}))
    assert place(data, line(30, placed=True), [2])[2].tolist() == [7, 21]


def test_it_finds_a_fault_that_shifts_a_reading_either_way():
    faulty = np.arange(120) % 2 == 0
    clean = RANDOM(0).normal(size=(120, 20))
    clean[:, 13] = faulty * RANDOM(1).choice([-0.3, 0.3], 120)
    data = training_set(clean, pd.DataFrame({"sign": np.where(faulty, "bad", "good")}))
    assert place(data, line(20, placed=True), [1])[1].tolist() == [13]


def test_it_keeps_its_distance_and_does_not_repeat_a_sensor_that_is_there():
    sensors = line(60, placed=True)
    clean, labels = cases(sensors, 100, 0)
    (best,) = place(training_set(clean, labels[["bend"]]), sensors, [1])[1]
    given = sensors[best].model_copy(update={"placed": False})
    data = training_set(np.column_stack([clean, clean[:, best]]), labels[["bend"]])
    assert abs(place(data, [*sensors, given], [1])[1][0] - best) > 5
    chosen = place(data, [*sensors, given], [4], spacing=0.15)[4]
    assert pdist([sensors[i].point for i in (*chosen, best)]).min() >= 0.15
    with pytest.raises(InputError, match="find room"):
        place(data, [*sensors, given], [4], spacing=0.4)


def test_several_quantities_at_a_place_count_once():
    taps = line(10, placed=True)
    sensors = [*taps, *(tap.model_copy(update={"quantity": "T"}) for tap in taps)]
    lift, other = RANDOM(0).normal(size=(2, 150))
    clean = RANDOM(1).normal(size=(150, 20))
    clean[:, 0], clean[:, 10] = lift + other, other
    clean[:, 5] += 2 * lift
    data = training_set(clean, pd.DataFrame({"lift": lift}))
    assert place(data, sensors, [1])[1].tolist() == [0, 10]


def test_a_place_that_some_case_lacks_is_never_chosen():
    lift = RANDOM(0).normal(size=60)
    clean = np.outer(lift, [0.01, 1, 0.02])
    clean[3, 1] = np.nan
    data = training_set(clean, pd.DataFrame({"lift": lift}))
    assert place(data, line(3, placed=True), [1])[1].tolist() == [2]
