"""Made-up readings along a line, whose causes are known."""

from functools import cache

import numpy as np
import pandas as pd

from flowtell.models.targets import make_targets
from flowtell.models.training_set import TrainingSet
from flowtell.sensors.fitting import fit_sensors
from flowtell.sensors.noise import Errors
from flowtell.sensors.settings import Sensor

KINDS = {"lift": "real", "bend": "real", "sign": "class"}


def line(count, noise=0.02, **settings):
    return [
        Sensor(name=f"s{i}", quantity="cp", point=(x, 0), noise=noise, unit="1", **settings)
        for i, x in enumerate(np.linspace(0, 1, count))
    ]


def cases(sensors, count, seed):
    """Clean readings and labels. A third cause, which is no label, disturbs them."""
    lift, bend, other = np.random.default_rng(seed).uniform(-1, 1, (3, count, 1))
    x = np.array([sensor.point[0] for sensor in sensors])
    clean = 1 + lift * np.cos(3 * x) + np.tanh(bend + lift * x) * x + 0.3 * other * np.sin(5 * x)
    labels = {
        "lift": lift[:, 0],
        "bend": bend[:, 0],
        "sign": np.where(lift[:, 0] > 0, "up", "down"),
    }
    return clean, pd.DataFrame(labels)


def noisy(sensors, count=500, seed=1):
    clean, labels = cases(sensors, count, seed)
    return Errors.of(sensors).read(clean, np.random.default_rng(seed + 100)), labels


def training_set(clean, labels):
    targets = make_targets(labels, {name: KINDS.get(name) for name in labels})
    return TrainingSet.of(pd.DataFrame(clean), labels, targets, None, 0)


@cache
def predictor(count=12, n_cases=150, **settings):
    sensors = line(count, **settings)
    data = training_set(*cases(sensors, n_cases, 0))
    return fit_sensors(data, data.table.to_numpy(), sensors, {})[0]


def covered(answers, labels, name):
    return labels[name].between(answers[f"{name}.low"], answers[f"{name}.high"]).mean()


def widths(answers, name):
    return answers[f"{name}.high"] - answers[f"{name}.low"]
