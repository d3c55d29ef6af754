import pandas as pd

from flowtell.models.targets import make_targets
from flowtell.sensors.predictor import feature_columns
from flowtell.sensors.settings import Placement
from flowtell.study.sensors import Instruments, train_sensors
from flowtell.study.trainings import Training
from tests.sensors.rigs import cases, line


def test_no_held_out_label_or_reading_reaches_a_fold_s_placement():
    sensors = line(15, placed=True)
    clean, labels = cases(sensors, 60, 0)
    labels = labels[["lift"]].rename(str)
    table = pd.DataFrame(clean, labels.index, feature_columns(sensors, {}))
    train, test = list(labels.index[:30]), list(labels.index[30:])
    fold = Training("shuffled", 1, "reference", train, test, False, 0)

    def first_answer():
        features = pd.concat({"reference": table})
        instruments = Instruments(tuple(sensors), {}, Placement(count=2))
        targets = make_targets(labels, {"lift": "real"})
        parts = train_sensors(instruments, [fold], features, features, labels, None, targets)
        return parts[fold.name]["predictions"]["data"][0]

    before = first_answer()
    labels.loc[test, "lift"] *= -50
    table.loc[test[1:]] = 0.0
    table.loc[test[1:], "s7.reading"] = labels["lift"]
    assert first_answer() == before
