"""`python -m benchmarks.trust STUDY`: how an airfoil study's `auto` fares on what it never saw.

It uses the model that `kedro run --env full` left. The shapes are new to it: they come after
the study's own in the same seeded order. Their flows are kept in the data folder, under `trust`.
Only Gmsh's cases are of shapes that it knows, on other meshes.
"""

from dataclasses import replace
from pathlib import Path

import click
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.stored import data_folder, full_set
from flowtell import load_model
from flowtell.io.sample import load_sample, save_sample
from flowtell.models.scores import all_right
from flowtell.simulation.airfoil.plan import airfoil_of, job_for, plan
from flowtell.simulation.airfoil.shapes import DEFECTS, Defect
from flowtell.simulation.jobs import run_job

EACH = 10
N_ORDINARY = 60
N_MEDIUM = 12
INCIDENCES = (5, 8, 12, 15)
SPEEDS = (15, 24, 36, 60)
UNITS = {"millimetres": 1000, "inches": 39.37, "feet": 3.281}


def new_jobs(study, count, skip=0, **changes):
    """Jobs whose shapes, or bases, the study lacks. Each base has the next of the defects."""
    settings = full_set(study).model_copy(update=changes)
    if study == "airnaca":
        return plan(settings.model_copy(update={"cases": settings.cases + skip + count}))[-count:]
    jobs = plan(settings.model_copy(update={"bases": settings.bases + skip + count}))
    n = len(DEFECTS)
    return [jobs[1 + n * (settings.bases + i) + i % n] for i in range(skip, skip + count)]


def intact(job):
    """The same base airfoil with no defect."""
    airfoil = replace(airfoil_of(job), defect=Defect())
    return job_for(airfoil, airfoil.code, job.row | vars(Defect()), full_set("airdef"))


def trials(study):
    """The jobs of each trial that needs solving."""
    usual, ordinary = full_set(study).freestream, new_jobs(study, N_ORDINARY)
    found = {"ordinary": ordinary}
    for name, values in {"incidence": INCIDENCES, "speed": SPEEDS}.items():
        for i, value in enumerate(values):
            stream = usual.model_copy(update={name: float(value)})
            found[f"{name} {value}"] = new_jobs(study, EACH, i * EACH, freestream=stream)
    found["medium mesh"] = new_jobs(study, N_MEDIUM, preset="medium")
    if study == "airdef":
        found["intact"] = list(map(intact, ordinary))
    return found


def rescaled(path, factor, folder):
    """The path of a copy of a flow, with its mesh in another unit."""
    flow = load_sample(path)
    save_sample(replace(flow, mesh=flow.mesh.moved(factor * flow.mesh.points)), folder / path.name)
    return folder / path.name


@click.command()
@click.argument("study", type=click.Choice(["airnaca", "airdef"]))
@click.option("--env", default="full")
@click.option("--gmsh", type=click.Path(path_type=Path), help="A folder of benchmarks.gmsh_cases.")
def main(study, env, gmsh):
    data, cases = data_folder(env), {}
    for name, jobs in trials(study).items():
        paths = Parallel(-1)(delayed(run_job)(job, data / "trust" / name) for job in jobs)
        cases[name] = paths, pd.DataFrame([job.row for job in jobs])
    ordinary, labels = (part[:EACH] for part in cases["ordinary"])
    for unit, factor in UNITS.items():
        cases[unit] = [rescaled(path, factor, data / "trust" / unit) for path in ordinary], labels
    if gmsh:
        labels = pd.read_csv(gmsh / "labels.csv", dtype={"case": str})[1:]
        cases["Gmsh"] = [gmsh / "runs" / name for name in labels["case"]], labels

    model, rows = load_model(data / "06_models" / study), {}
    for name, (paths, labels) in cases.items():
        answers = model.predict(list(paths))
        right = all_right(answers, labels.set_axis(answers.index), model.predictor.targets)
        flagged = answers["unlike_training"]
        rows[name] = len(paths), right.sum(), flagged.sum(), (right | flagged).sum()
    print(pd.DataFrame(rows, ["cases", "right", "flagged", "right or flagged"]).T.to_string())


if __name__ == "__main__":
    main()
