"""`python -m benchmarks.scaling`: time and memory against cells, cases and cores.

The large flows are two solved noses interpolated onto finer meshes, one the other's reference.
The many cases are the bundled airfoils, repeated at slightly different speeds.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import click
import pandas as pd
import psutil
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks import flows
from benchmarks.chain import Chain
from benchmarks.timing import on_all_cores
from flowtell.base.threads import thread_limit
from flowtell.execution import storage
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.experiments import EXPERIMENTS, Experiment
from flowtell.features.extractor import methods_for, settled
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import Frame
from flowtell.features.settings import FeatureSettings, Sections
from flowtell.io.sample import save_sample
from flowtell.study import measuring
from tests.projects import change, make_project

CELLS = (20_000, 160_000, 1_280_000, 10_000_000)
CASES = (100, 1000, 10_000)
RESULTS = flows.DATA / "benchmarks" / "scaling.json"
FIGURE = RESULTS.with_suffix(".png")
SECTIONS = Sections(
    start="olfactory_start", end="olfactory_end", left="nostril_left", right="nostril_right"
)
NOSE = FeatureSettings(regions={"section": SECTIONS})
_SETS = {name for own in EXPERIMENTS.values() for name in settled(own, NOSE).regions}
STAGES = {method.stage: sets for method, sets in methods_for(_SETS, NOSE).items()}


@click.command()
@click.argument(
    "parts", nargs=-1, type=click.Choice(["cells", "cases", "workers", "threads", "sample"])
)
@click.option("--size", "sizes", type=int, multiple=True, help="Cells or cases, if not the usual.")
def main(parts, sizes):
    """Measure the given parts, or all. The plot keeps the last results at the usual sizes."""
    measures = {
        "cells": against_cells,
        "cases": against_cases,
        "workers": against_workers,
        "threads": against_threads,
        "sample": against_sample,
    }
    for part in parts or measures:
        rows = []
        for row in measures[part](*[sizes] * bool(sizes)):
            print(part, ", ".join(f"{key} {value:,.3f}" for key, value in row.items()), flush=True)
            rows.append(row)
        if sizes:
            continue
        results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.parent.mkdir(exist_ok=True)
        RESULTS.write_text(json.dumps(results | {part: rows}))
        _plot(results | {part: rows})


def against_cells(sizes=CELLS):
    """One case from a binary OpenFOAM folder to every experiment's averages, on one core."""
    for n_cells in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            reference, case = (_apart(flows.nose_folder, folder, n_cells, i) for i in flows.NOSES)
            frame = Frame(NOSE.cell_filter, reference.landmarks, 1.0)
            once = _apart(_measured, _prepare, folder, reference, frame)
            yield _apart(_measured, _measure, folder, case, frame) | {
                "reference seconds": once["seconds"],
                "reference gigabytes": once["gigabytes"],
            }


def against_cases(sizes=CASES):
    """`kedro run` up to the features of all seven experiments, on every core."""
    for count in sizes:
        with tempfile.TemporaryDirectory() as name:
            yield {"cases": count, **_kedro_features(many_airfoils(Path(name), count))}


def against_workers(sizes=(2000,)):
    """The same, with one worker and with two."""
    for count, workers in product(sizes, (1, 2)):
        with tempfile.TemporaryDirectory() as name:
            project, asked = many_airfoils(Path(name), count), f"execution.workers={workers}"
            yield {"cases": count, "workers": workers, **_kedro_features(project, asked)}


def against_threads(sizes=(1_280_000,)):
    """`auto`'s work on one nose and on its reference, by the clock, on one core and on all."""
    for n_cells in sizes:
        with tempfile.TemporaryDirectory() as name:
            reference, case = (flows.nose_folder(Path(name), n_cells, i) for i in flows.NOSES)
            fit = partial(Chain, reference, ["auto"], NOSE)
            yield {
                "cells": n_cells,
                **_named("case", on_all_cores(partial(fit().features, case), repeats=1)),
                **_named("reference", on_all_cores(fit, repeats=1)),
            }


def _named(work, figures):
    return {f"{work} {name}": value for name, value in figures.items()}


def against_sample(sizes=(1_280_000,)):
    """What reading the patches at a tenth of their cells changes, over what the case changes."""
    for n_cells in sizes:
        with tempfile.TemporaryDirectory() as name:
            sources = [flows.nose_folder(Path(name), n_cells, i) for i in flows.NOSES]
            reference = sources[0].prepared(sources[0].as_frame(NOSE))
            cases = reference, sources[1].prepared(reference.frame)
        method, changes = ReferenceRegions.fit(reference, NOSE, ["patches"]), []
        for most in (None, n_cells // 10):
            measure = replace(method, most_cells=most).target
            first, second = (measure(case).averages["patches"].row(["flow"]) for case in cases)
            changes.append(pd.Series(second) - pd.Series(first))
        errors = ((changes[1] - changes[0]) / changes[0]).abs()
        yield {"cells": n_cells, "median": errors.median(), "ninth decile": errors.quantile(0.9)}


def _apart(function, *arguments):
    """Call it in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _measured(function, *arguments):
    with threadpool_limits(1), thread_limit(1):
        start = time.process_time()
        facts = function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return facts | {"seconds": time.process_time() - start, "gigabytes": peak}


def _prepare(folder, source, frame):
    path = folder / "reference.npz"
    storage.save(measuring.prepare_reference(source, source, frame), path)
    for stage, sets in STAGES.items():
        storage.save(measuring.fit(path, Experiment(regions=sets), NOSE, 0), folder / stage)
    return {}


def _measure(folder, source, frame):
    execution = ExecutionSettings(scratch=folder / "cache")
    facts = measuring.survey(source, frame, execution)
    for stage in STAGES:
        measuring.measure(source, frame, {"": folder / stage}, execution)
    return {"cells": facts["cells"]}


def many_airfoils(folder, count):
    project, rows = make_project(folder, 1), {"0012": 0}
    solved = [flows.solved("airnaca", i) for i in range(100)]
    for i in range(1, count):
        flow, factor = solved[i % 100], 1 + 1e-4 * (1 + i // 100)
        fields = flow.fields | {"U": factor * flow.fields["U"], "p": factor**2 * flow.fields["p"]}
        path = project / "runs" / f"case{i}.flow"
        save_sample(replace(flow, fields=fields), path, field_bits=20, point_bits=14)
        rows[f"case{i}"] = i % 100
    pd.Series(rows, name="shape").rename_axis("case").to_csv(project / "labels.csv")
    change(project, targets={"shape": "code"}, experiments=list(EXPERIMENTS))
    return project


def _kedro_features(project, parameters=""):
    command = [sys.executable, "-m", "kedro", "run", "--params", parameters]
    command += ["--pipelines", "preprocessing,clustering,morphing,features"]
    start = time.perf_counter()
    peak = peak_memory(command, cwd=project, stderr=subprocess.DEVNULL)
    return {"seconds": time.perf_counter() - start, "gigabytes": peak / 1e9}


def peak_memory(command, **options):
    """Run a command, and give the most bytes that it and its workers held at once."""
    process, peak = psutil.Popen(command, **options), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.5)
    if process.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed")
    return peak


def _plot(results):
    figure = Figure(figsize=(11, 2.8), dpi=100, layout="constrained")
    panels = [(x, y) for x in ("cells", "cases") if x in results for y in ("seconds", "gigabytes")]
    for i, (x, y) in enumerate(panels, 1):
        table, axes = pd.DataFrame(results[x]), figure.add_subplot(1, len(panels), i)
        axes.loglog(table[x], table[y], "o-", label="measured")
        axes.loglog(table[x], table[x] * (table[y] / table[x]).iloc[-1], ":k", label="proportional")
        axes.set(xlabel=x, ylabel=y)
        axes.legend(frameon=False)
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE)


if __name__ == "__main__":
    main()
