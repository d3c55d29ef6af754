"""Placed sensors against evenly spaced ones and PySensors', with the same model on top.

    python -m benchmarks.placement 'CASES' LABELS [--quantity cp=0.01]... [--boundary 'rod*']...
    python -m benchmarks.placement --speed

The first case of the labels is the reference. It needs `pip install -e .[benchmarks]`.
"""

import argparse
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from pysensors import SSPOC, SSPOR
from pysensors.basis import SVD
from scipy.spatial.distance import cdist

import flowtell
from benchmarks.timing import timed
from flowtell.features.experiments import BUILT_IN
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.io.discovery import find_cases
from flowtell.models.scores import score
from flowtell.models.settings import Protocol
from flowtell.models.targets import make_targets
from flowtell.models.training_set import TrainingSet
from flowtell.models.validation import make_folds
from flowtell.sensors.fitting import fit_sensors
from flowtell.sensors.noise import Errors
from flowtell.sensors.placement import place
from flowtell.sensors.settings import Placement, Sensor

COUNTS = (4, 8)
DRAWS = 10
PHASES = (0.125, 0.375, 0.625, 0.875)


def readings(paths, names, placement):
    """The candidates on the first case's walls, and what they read in each case."""
    reference = prepare(flowtell.read(paths[names[0]]))
    settings = FeatureSettings(placement=placement)
    extractor = Extractor.fit(reference, BUILT_IN["sensors"], settings, 0)
    flows = (flowtell.read(paths[name]) for name in names)
    rows = [extractor(prepare(flow, reference.frame)) for flow in flows]
    return extractor.methods[0].sensors, pd.DataFrame(rows, names)


def along_walls(points):
    """The places from neighbour to neighbour, and the length of wall up to each."""
    gaps = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    sizes, order = gaps.min(axis=1), [0]
    for _ in points[1:]:
        gaps[:, order[-1]] = np.inf
        order.append(gaps[order[-1]].argmin())
    return np.array(order), sizes[order].cumsum()


def evenly(order, arcs, count, phase):
    return order[np.searchsorted(arcs, (np.arange(count) + phase) / count * arcs[-1])]


def by_pysensors(x, data, n_places, count):
    """Its places for reconstruction and, with classes, for classification, in units of noise."""
    x = x - x.mean(axis=0)
    basis = SVD(n_basis_modes=count * x.shape[1] // n_places, random_state=0)
    rankings = {"PySensors, SSPOR": [SSPOR(basis).fit(x, seed=0).ranked_sensors_]}
    for head in (head for head in data.heads if head.target.classes):
        model = SSPOC(SVD(n_basis_modes=20, random_state=0), n_sensors=count)
        model.fit(x / x.std(), data.truth[head.target.name].to_numpy(str), quiet=True, refit=False)
        weights = np.abs(model.sensor_coef_).reshape(x.shape[1], -1).max(axis=1)
        rankings.setdefault("PySensors, SSPOC", []).append(np.argsort(-weights))
    return {
        name: pd.unique(np.array([*chain(*zip_longest(*own))]) % n_places)[:count]
        for name, own in rankings.items()
    }


def compare(sensors, table, labels):
    """Held-out errors by count and method: a number's mean error, or the share of wrong classes."""
    targets = make_targets(labels, dict.fromkeys(labels))
    points = np.array(list(dict.fromkeys(sensor.point for sensor in sensors)))
    errors, walls, answers = Errors.of(sensors), along_walls(points), {}
    for fold, (train, test) in enumerate(make_folds(labels, targets, Protocol(), None, 0)):
        data = TrainingSet.of(table.loc[train], labels, targets, None, fold)
        clean, asked = data.table.to_numpy(), table.loc[np.repeat(test, DRAWS)]
        noisy = errors.read(asked.to_numpy(), np.random.default_rng(fold))
        for count, ours in place(data, sensors, COUNTS).items():
            layouts = [("flowtell", ours[ours < len(points)])]
            layouts += [("even spacing", evenly(*walls, count, phase)) for phase in PHASES]
            layouts += by_pysensors(clean / errors.noise, data, len(points), count).items()
            for method, places in layouts:
                columns = np.arange(len(sensors)).reshape(-1, len(points))[:, places].ravel()
                model = fit_sensors(data, clean[:, columns], [sensors[i] for i in columns], {})[0]
                own = model.answers(noisy[:, columns]).set_axis(asked.index)
                answers.setdefault((count, method), []).append(own)
    rows = {}
    for key, parts in answers.items():
        scores = score(pd.concat(parts), labels, targets)
        own = {
            t.name: scores.get(f"{t.name}.mae") or 1 - scores[f"{t.name}.accuracy"] for t in targets
        }
        spreads = [1 if t.classes else labels[t.name].std() for t in targets]
        coverage = np.mean([scores[f"{t.name}.coverage"] for t in targets])
        rows[key] = own | {"error": np.mean(np.divide([*own.values()], spreads))}
        rows[key] |= {"coverage": coverage, "flagged": scores["flagged"]}
    found = pd.DataFrame.from_dict(rows, orient="index")
    rivals = found["error"].drop("flowtell", level=1).groupby(level=0).min()
    return found.assign(ratio=found["error"].div(rivals, level=0))


def speed(classes, n_cases=1000, n_places=10_000, count=16):
    """The seconds that a choice takes. The readings are made up, since only their number counts."""
    random, along = np.random.default_rng(0), np.linspace(0, 1, n_places)
    causes = random.normal(size=(n_cases, 30))
    clean = np.tanh(causes / np.arange(1, 31) @ np.cos(np.outer(np.arange(30), np.pi * along)))
    labels = pd.DataFrame(causes[:, :3], columns=["a", "b", "c"])
    if classes:
        labels = pd.qcut(labels["a"], 7, labels=[*"abcdefg"]).astype(str).to_frame()
    targets = make_targets(labels, dict.fromkeys(labels))
    data = TrainingSet.of(pd.DataFrame(clean), labels, targets, None, 0)
    sensors = [
        Sensor(name="-", quantity="cp", point=(x, 0), noise=0.01, placed=True) for x in along
    ]
    return timed(lambda: place(data, sensors, [count]))[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="?")
    parser.add_argument("labels", nargs="?")
    parser.add_argument("--quantity", action="append", metavar="NAME=NOISE")
    parser.add_argument("--boundary", action="append", default=[])
    parser.add_argument("--speed", action="store_true", help="time 16 of 10,000 places")
    arguments = parser.parse_args()
    if arguments.speed:
        print("16 of 10,000 places, from 1,000 cases:")
        print(f"  three numbers {speed(False):.1f} s, seven classes {speed(True):.1f} s")
    if arguments.labels:
        pairs = (text.split("=") for text in arguments.quantity or ["cp=0.01"])
        quantities = {name: float(noise) for name, noise in pairs}
        placement = Placement(count=8, quantities=quantities, boundaries=arguments.boundary)
        labels = pd.read_csv(arguments.labels, dtype={"case": str}).set_index("case")
        sensors, table = readings(find_cases(arguments.cases), labels.index, placement)
        print(compare(sensors, table, labels[1:]).round(3).to_string())
