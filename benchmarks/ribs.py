"""The tutorial's study, with further ribs to try its models on. Each is solved once."""

import sys
from importlib import import_module
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.stored import ROOT
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.io.reading import read

# The examples are scripts, which import their neighbours.
sys.path.append(str(ROOT / "examples"))
step = import_module("step")

EXPERIMENT_NAMES = ("cr_hc", "free_cr_fc", "prop_cr_fc", "auto")
REFERENCE = "run28"
LENGTH = 0.178
WALLS = ("floor", "ceiling")
POSITIONS = (10, 15, 20, 25, 76, 82, 90, 110)
HEIGHTS = (1.0, 2.0, 9.0, 11.0)
CHANNELS = {
    "low step": {"STEP": 2},
    "high step": {"STEP": 15},
    "wide channel": {"CEILING": 30},
    "short channel": {"OUTLET": 100},
}


def plan():
    """A row for each case. The trial `study` is what `examples/step.py` solves."""
    rows = {}

    def add(trial, name, random, **given):
        drawn = {
            "position": round(random.uniform(30, 70), 1),
            "height": round(random.uniform(3, 8), 1),
            "speed": round(random.uniform(0.08, 0.14), 3),
        }
        rows[name] = {"trial": trial, "wall": WALLS[len(rows) % 2]} | drawn | given

    random = np.random.default_rng(0)
    for i in range(1, 141):
        add("study" if i <= 40 else "ordinary", f"run{i:02d}", random)
    for name, values in {"position": POSITIONS, "height": HEIGHTS}.items():
        for value, i in product(values, range(4)):
            add(f"{name} beyond", f"{name}{value:g}_{i}", random, **{name: value})
    for channel, i in product(CHANNELS, range(4)):
        add(channel, f"{channel.replace(' ', '_')}{i}", random)
    # Forty ribs, each made three times to within a tolerance and run at a speed of its own.
    for wall, x, y, i in product(WALLS, range(30, 71, 10), (3, 4.5, 6, 7.5), range(3)):
        position, height = x + random.uniform(-2, 2), y + random.uniform(-0.3, 0.3)
        rib = {"wall": wall, "position": round(position, 1), "height": round(height, 1)}
        add("classes", f"{wall}{x}_{y}_{i}", random, rib=f"{wall} {x} {y}", **rib)
    return pd.DataFrame.from_dict(rows, orient="index")


def features(folder):
    """The feature table of each of the tutorial's experiments, for all the planned cases."""
    files = {name: folder / f"{name}.parquet" for name in EXPERIMENT_NAMES}
    if not all(file.exists() for file in files.values()):
        cases, settings = plan(), FeatureSettings(morph="walls", stations=True)
        reference = _prepared(folder / REFERENCE, cases.loc[REFERENCE], None)
        extractors = {n: Extractor.fit(reference, EXPERIMENTS[n], settings, 0) for n in files}
        rows = {name: [] for name in files}
        for case, row in cases.iterrows():
            flow = _prepared(folder / case, row, reference.frame)
            for name, extractor in extractors.items():
                rows[name].append(extractor(flow) | {"condition.speed": row["speed"]})
        for name, file in files.items():
            pd.DataFrame(rows[name], cases.index).to_parquet(file)
    return {name: pd.read_parquet(file) for name, file in files.items()}


def _prepared(path, row, frame):
    if not path.exists():
        with mock.patch.dict(vars(step), CHANNELS.get(row["trial"], {})):
            step.solve(path, row["wall"], *map(float, row[["position", "height", "speed"]]))
    return prepare(read(path), frame, length=LENGTH, speed=row["speed"])
