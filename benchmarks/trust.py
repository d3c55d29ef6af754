"""`python -m benchmarks.trust STUDY`: how models fare on what they never saw.

`ribs` is the tutorial's study, and `demo` the bundled airfoils once `kedro run` has measured them.
Each experiment is given cases whose label lies beyond the training range, and the ribs' models
other channels too. `classes` gives both many classes of three cases.

`airnaca` and `airdef` train `auto` on the first cases of a full set, and give it new shapes in
other streams, units and meshes. That needs the program `gmsh` on PATH. New flows are kept in the
data folder, under `trust`.
"""

from dataclasses import replace
from itertools import product

import click
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks import gmsh_cases, ribs
from benchmarks.stored import ROOT, data_folder, full_set, full_study
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import prepare
from flowtell.io.reading import read
from flowtell.models.calibration.pooling import HeldOut, pooled_predictor
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.scores import all_right, score
from flowtell.models.settings import ModelSettings, Protocol
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.validation import make_folds
from flowtell.simulation.airfoil.plan import airfoil_of, job_for, plan
from flowtell.simulation.airfoil.shapes import DEFECTS, Defect
from flowtell.simulation.jobs import run_job

EACH = 2
N_ORDINARY = 60
N_GMSH = 20
INCIDENCES = (5, 8, 12, 15)
SPEEDS = (15, 24, 36, 60)
UNITS = {"millimetres": 1000, "inches": 39.37, "feet": 3.281}
# A demo study, one of its codes, and the range of it that is trained on.
CUTS = [
    ("airnaca", "thickness", 0, 15),
    ("airnaca", "thickness", 12, 99),
    ("airnaca", "camber", 0, 3),
    ("airdef", "upper", -1, 1),
]


def cross_validated(kind, table, labels, targets):
    """The final predictor as a study calibrates it, and the folds' held-out predictions."""
    folds = make_folds(labels.loc[table.index], targets, Protocol(), None, 0)
    tables = [*(table.loc[train] for train, _ in folds), table]
    *fitted, final = fit_many(kind, tables, labels, targets, None, ModelSettings(), range(6))
    pairs = [(model, table.loc[test]) for model, (_, test) in zip(fitted, folds, strict=True)]
    held_out = [own for pair in pairs for own in HeldOut.of(*pair, labels)]
    return pooled_predictor(final, held_out), pd.concat(m.predict(test) for m, test in pairs)


def outcomes(answers, labels, name):
    """Whether each answer is flagged, holds the truth in its interval, or does either."""
    inside = labels[name][answers.index].between(answers[f"{name}.low"], answers[f"{name}.high"])
    flagged = answers["unlike_training"]
    return pd.DataFrame({"flagged": flagged, "inside": inside, "either": flagged | inside})


def ribs_trials(data):
    """The outcomes by experiment and trial."""
    cases, found = ribs.plan(), {}
    targets = make_targets(cases, {"wall": "class", "position": "real", "height": "real"})
    for name, table in ribs.features(data / "trust/ribs").items():
        known = table[cases["trial"] == "study"]
        answers = cross_validated(EXPERIMENTS[name].model, known, cases, targets)[0].predict(table)
        for trial, own in answers.groupby(cases["trial"], sort=False):
            if trial not in ("study", "classes"):
                target = "height" if trial == "height beyond" else "position"
                found[name, trial] = outcomes(own, cases, target)
    return found


def demo_trials(data):
    """The outcomes by experiment and trial. The ordinary cases are those that folds held out."""
    found = {}
    for (study, code, low, high), name in product(CUTS, (*ribs.EXPERIMENT_NAMES, "hc")):
        table, labels = demo(data, study, name)
        within = labels[code].between(low, high)[table.index]
        targets = make_targets(labels, dict.fromkeys(labels, "code"))
        final, held_out = cross_validated(EXPERIMENTS[name].model, table[within], labels, targets)
        trial = f"{code} {low} to {high}"
        found[name, f"{trial}: ordinary"] = outcomes(held_out, labels, code)
        found[name, f"{trial}: beyond"] = outcomes(final.predict(table[~within]), labels, code)
    return found


def demo(data, study, experiment):
    """A demo study's features and codes, without its reference."""
    table = pd.read_parquet(data / f"04_feature/{study}/{experiment}.parquet").loc["0012"]
    labels = pd.read_csv(ROOT / f"data/01_raw/{study}/labels.csv", dtype={"case": str}, index_col=0)
    return table.drop("0012", errors="ignore"), labels.drop(columns="base", errors="ignore")


def many_classes(data):
    """Accuracy on classes of three cases: ribs, AirDEF's defects, and cambers with thicknesses."""
    studies = {"ribs": (ribs.features(data / "trust/ribs")["auto"], ribs.plan()["rib"].dropna())}
    for study in ("airdef", "airnaca"):
        table, codes = demo(data, study, "auto")
        codes = codes.loc[table.index].drop(columns="position", errors="ignore")
        studies[study] = table, codes.astype(str).agg(" ".join, axis=1).sort_index()
    rows = {}
    for study, (table, names) in studies.items():
        names = names[names.map(names.value_counts()) >= 3].groupby(names).head(3)
        labels = names.to_frame("class")
        targets = make_targets(labels, {"class": "class"})
        answers = cross_validated("auto", table.loc[names.index], labels, targets)[1]
        right = 0
        for train, test in make_folds(labels, targets, Protocol(), None, 0):
            scaler = Scaler.fit(table.loc[train])
            peer = LinearDiscriminantAnalysis().fit(scaler(table.loc[train]), names[train])
            right += (peer.predict(scaler(table.loc[test])) == names[test]).sum()
        accuracy = score(answers, labels, targets)["accuracy"]
        rows[study] = names.nunique(), accuracy, right / len(names)
    return pd.DataFrame(rows, ["classes", "auto", "scikit-learn's discriminants"]).T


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


def trials(study, skip, folder):
    """The cases of each trial that needs flows of its own, as (path, unit of length, labels)."""
    usual, shapes, planned = full_set(study).freestream, new_jobs(study, N_GMSH, skip), {}
    for name, values in {"incidence": INCIDENCES, "speed": SPEEDS}.items():
        for i, value in enumerate(values):
            stream = usual.model_copy(update={name: float(value)})
            planned[f"{name} {value}"] = new_jobs(study, EACH, skip + i * EACH, freestream=stream)
    if study == "airdef":
        planned["intact"] = list(map(intact, shapes[:EACH]))
    found = {
        name: [(run_job(job, folder / name), 1, job.row) for job in jobs]
        for name, jobs in planned.items()
    }
    found["Gmsh"] = [(gmsh_cases.solved(job, usual, folder / "gmsh"), 1, job.row) for job in shapes]
    return found


def airfoil_tables(study, data, count, skip):
    """The features and labels of the training cases and of each trial, by trial and number."""
    raw = data / "01_raw" / study
    listed = pd.read_csv(raw / "labels.csv", dtype={"case": str, "base": str}).to_dict("records")
    solved = [(raw / f"cases/{row['case']}.flow", 1, row) for row in listed[1:]]
    cases = {"study": solved[:count], "ordinary": solved[count:][:N_ORDINARY]}
    for unit, factor in UNITS.items():
        cases[unit] = [(path, factor, row) for path, _, row in cases["ordinary"][::10]]
    cases |= trials(study, skip, data / "trust" / study)
    reference = prepare(read(raw / "cases/0012.flow"))
    extractor = Extractor.fit(reference, EXPERIMENTS["auto"], full_study(study).features, 0)
    rows, labels = {}, {}
    for trial, own in cases.items():
        for i, (path, factor, labels[trial, i]) in enumerate(own):
            flow = read(path)
            flow = replace(flow, mesh=flow.mesh.moved(factor * flow.mesh.points))
            rows[trial, i] = extractor(prepare(flow, reference.frame))
    return (pd.DataFrame.from_dict(table, "index") for table in (rows, labels))


def airfoil_trials(study, table, labels):
    """How many cases of each trial `auto` gets right, or flags."""
    targets = make_targets(labels, dict.fromkeys(full_study(study).targets, "code"))
    known, tried = labels.loc["study"], table.drop("study")
    (model,) = fit_many(
        "auto", [table.loc["study"]], known, targets, known.get("base"), ModelSettings(), [0]
    )
    answers = model.predict(tried)
    right, flagged = all_right(answers, labels, targets), answers["unlike_training"]
    counts = {"cases": 1, "right": right, "flagged": flagged, "either": right | flagged}
    return pd.DataFrame(counts).groupby(level=0, sort=False).sum()


@click.command()
@click.argument("study", type=click.Choice(["ribs", "demo", "classes", "airnaca", "airdef"]))
@click.option("--env", help="By default `full` for airnaca and airdef, and else the demo's.")
@click.option("--cases", default=300, help="How many airfoils to train on.")
@click.option("--skip", default=N_GMSH, help="New shapes to pass over: the development part.")
def main(study, env, cases, skip):
    full = study in ("airnaca", "airdef")
    data = data_folder(env or ("full" if full else "base"))
    if full:
        table = airfoil_trials(study, *airfoil_tables(study, data, cases, skip))
    elif study == "classes":
        table = many_classes(data)
    else:
        found = pd.concat((ribs_trials if study == "ribs" else demo_trials)(data))
        table = found.assign(cases=1).groupby(level=[0, 1]).sum()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
