"""`python -m benchmarks.growth [PART...]`: time and memory at a usual size and at ten times it.

In Python, memory is the peak of what Python and NumPy allocate. For a command it is the peak of
all its processes, and its time includes that of its workers.
"""

import os
import subprocess
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

import flowtell
from benchmarks import flows, readers
from benchmarks.scaling import many_airfoils, peak_memory
from benchmarks.timing import timed
from flowtell.features.experiments import BUILT_IN, Experiment
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.flow.wall_values import wall_values
from flowtell.io.labels import read_labels
from flowtell.sensors.settings import Sensor

CELLS, SIDES, ROWS, CASES = (30_000, 300_000), (20, 43), (1000, 10_000), (20, 200)
STATIONS = Experiment(regions=("stations", "walls", "totals"))
SENSORS = (
    Sensor(name="top", quantity="cp", point=(0.3, 0.06), noise=0.01),
    Sensor(name="wake", quantity="speed", point=(1.2, 0.05), noise=0.1),
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["flows", "formats", "tables", "commands"]))
def main(parts):
    measures = {"flows": _flows, "formats": _formats, "tables": _tables, "commands": _commands}
    print("| Work | Sizes | Seconds | Growth | Peak MB | Growth |\n|---|---|--:|--:|--:|--:|")
    for part in parts or measures:
        with tempfile.TemporaryDirectory() as folder:
            sizes, small, large = measures[part](Path(folder))
        for name in small:
            (a, b), (c, d) = small[name], large[name]
            figures = f"{a:.2g}, {c:.2g} | {c / a:.1f}x | {b:.0f}, {d:.0f} | {d / b:.1f}x"
            print(f"| {name} | {sizes} | {figures} |", flush=True)


def _flows(_):
    def measured(n_cells):
        flow, settings = flows.airfoil(n_cells), FeatureSettings(stations=True, sensors=SENSORS)
        case, other = prepare(flow), prepare(flows.airfoil(n_cells, 1))

        def regions(experiment):
            measure = Extractor.fit(case, experiment, settings, 0).measure
            return lambda: measure(replace(other, flow=replace(other.flow)))

        works = {
            "Inferring boundaries": lambda: replace(flow).boundaries,
            "Wall values": lambda: wall_values(flow, flow.walls.faces),
            "Stations, walls and totals": regions(STATIONS),
            "Reading sensors": regions(BUILT_IN["sensors"]),
        }
        return {name: _in_python(work) for name, work in works.items()}

    return f"{CELLS[0]:,} and {CELLS[1]:,} cells", *map(measured, CELLS)


def _formats(_):
    def measured(side):
        paths = {f"Reading {name}": readers.written(name, side) for name in readers.FORMATS}
        return {name: _in_python(partial(flowtell.read, p, nu=0.01)) for name, p in paths.items()}

    return f"{SIDES[0] ** 3:,} and {SIDES[1] ** 3:,} cells", *map(measured, SIDES)


def _tables(folder):
    def measured(count):
        names = [f"run_{i:05d}" for i in range(count)]
        table = pd.DataFrame(np.random.default_rng(0).random((count, 5)), names, list("abcde"))
        table.to_csv(text := folder / "labels.csv", sep=";", decimal=",", index_label="case")
        table.to_excel(workbook := folder / "labels.xlsx", index_label="case")
        return {
            f"Labels in {path.suffix}": _in_python(partial(read_labels, path, names))
            for path in (text, workbook)
        }

    return f"{ROWS[0]:,} and {ROWS[1]:,} rows", *map(measured, ROWS)


def _commands(folder):
    def measured(count):
        given = many_airfoils(folder / f"given{count}", count)
        cases, project = str(given / "runs/*"), folder / f"study{count}"
        table = pd.DataFrame([[s.name, s.quantity, *s.point, s.noise] for s in SENSORS])
        table.to_csv(
            given / "sensors.csv", header=["sensor", "quantity", *"xy", "noise"], index=False
        )
        new = ["flowtell", "new", project, "--cases", cases, "--labels", given / "labels.csv"]
        new += ["--target", "shape:real", "--sensors", given / "sensors.csv", "--no-find-groups"]
        stages = "preprocessing,clustering,morphing,sensing,features"
        return {
            "`flowtell new`": _as_command(new, folder),
            "`kedro run` to the features": _as_command(
                ["kedro", "run", "--pipelines", stages], project
            ),
        }

    return f"{CASES[0]} and {CASES[1]} cases", *map(measured, CASES)


def _in_python(work):
    seconds = timed(work, repeats=3)[0]
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def _as_command(command, folder):
    before = sum(os.times()[2:4])
    peak = peak_memory(command, cwd=folder, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - before, peak / 1e6


if __name__ == "__main__":
    main()
