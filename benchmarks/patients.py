"""`python -m benchmarks.patients`: accuracy on new patients, by the number of patients trained on.

Models learn from the noses of two seeds, and answer for a third's, on which no choice was made.
The 245 flows take 45 minutes to solve, with OpenFOAM. They and their features are kept in the full
data folder, under `patients`; delete the `.parquet` files there to measure them again.
"""

import click
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.stored import ROOT, data_folder, full_study
from flowtell.features.experiments import EXPERIMENTS, Experiment
from flowtell.features.extractor import Extractor, settled
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import FeatureSettings
from flowtell.io.reading import read
from flowtell.models.inputs.columns import is_paired
from flowtell.models.scores import score
from flowtell.models.settings import ModelSettings
from flowtell.models.targets import Target
from flowtell.models.training import fit_many
from flowtell.simulation.jobs import run_job
from flowtell.simulation.nose.plan import landmarks, plan
from flowtell.simulation.nose.settings import NoseSet

KNOWN, NEW = (0, 1), 4
SETS = {
    seed: NoseSet(kind="nosepat", n_cases=count, seed=seed, flow={"cell_size": 0.0012})
    for seed, count in {0: 98, 1: 42, NEW: 84}.items()
}
TARGETS = [Target("pathology", "class", ("deviation", "hypertrophy"))]
SIZES, DRAWS = (2, 4, 7, 14), 3
# What `flowtell new` chooses for noses that come with no landmarks.
UNMARKED = FeatureSettings(pose=True, own_length=True, free_stream=True, stations=True)
# Each line's features, and its model.
LINES = {
    "auto": ("auto", "auto"),
    "auto, no landmarks": ("unmarked", "auto"),
    "auto, no mirror": ("unpaired", "auto"),
    "morph_hc": ("morph_hc", "mlp"),
}
ABLATIONS = {kind: ("unpaired", kind) for kind in ("directions", "gaussian_process", "linear")}


def labels():
    """The pathological cases of every seed. Cases and patients are named `<seed> <own name>`."""
    rows = {
        f"{seed} {job.id}": job.row | {"patient": f"{seed} {job.row['patient']}", "seed": seed}
        for seed, settings in SETS.items()
        for job in plan(settings)
        if job.row["pathology"]
    }
    return pd.DataFrame.from_dict(rows, "index")


def flows(seed, folder):
    """Each case's name, label, flow and landmarks, the first being a healthy one's."""
    table = landmarks(SETS[seed]).set_index(["case", "landmark"]).sort_index()
    for job in plan(SETS[seed]):
        flow, marks = read(run_job(job, folder / f"seed{seed}")), table.loc[job.id].T
        yield f"{seed} {job.id}", job.row["pathology"], flow, marks.to_dict("list")


def measurer(settings, names, reference, marks):
    """From a flow and its landmarks to each experiment's features. They share one morph."""
    experiments = {key: settled(EXPERIMENTS[name], settings) for key, name in names.items()}
    sets = Experiment(regions=[name for own in experiments.values() for name in own.regions])
    extractor = Extractor.fit(
        prepare(reference, Frame.of(settings, marks), marks), sets, settings, 0
    )

    def measure(flow, marks):
        found = extractor.measure(prepare(flow, extractor.frame, marks))
        return {key: own.row(found.averages) | found.scales for key, own in experiments.items()}

    return measure


def features(seed, folder):
    """One seed's tables: `auto`'s and `morph_hc`'s with landmarks, and `auto`'s without."""
    files = {key: folder / f"{key}{seed}.parquet" for key in ("auto", "morph_hc", "unmarked")}
    if not all(file.exists() for file in files.values()):
        *_, reference, marks = next(flows(KNOWN[0], folder))
        both = {"auto": "auto", "morph_hc": "morph_hc"}
        marked = measurer(full_study("nosepat").features, both, reference, marks)
        unmarked = measurer(UNMARKED, {"unmarked": "auto"}, reference, {})
        rows = {
            name: marked(flow, marks) | unmarked(flow, {})
            for name, label, flow, marks in flows(seed, folder)
            if label
        }
        for key, file in files.items():
            pd.DataFrame([row[key] for row in rows.values()], list(rows)).to_parquet(file)
    return {key: pd.read_parquet(file) for key, file in files.items()}


def scored(table, model, cases, size):
    """The scores on the new patients, pooled over some draws of so many known ones."""
    known, new = cases[cases["seed"] != NEW], cases.index[cases["seed"] == NEW]
    patients, random = known["patient"].unique(), np.random.default_rng(size)
    draws = [random.permutation(patients)[:size] for _ in range(DRAWS)]
    draws = draws[:1] if size == len(patients) and model != "mlp" else draws
    tables = [table.loc[known.index[known["patient"].isin(draw)]] for draw in draws]
    groups = cases["patient"]
    models = fit_many(model, tables, cases, TARGETS, groups, ModelSettings(), range(len(draws)))
    found = score(pd.concat(m.predict(table.loc[new]) for m in models), cases, TARGETS, groups)
    names = ("accuracy", "accuracy_low", "accuracy_high", "pathology.coverage", "flagged")
    return {name: found[name] for name in names} | {"cases": np.mean([*map(len, tables)])}


def draw(accuracy):
    figure = Figure((4.6, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="Patients trained on", ylabel="New patients' cases right, %")
    for name in LINES:
        axes.plot(100 * accuracy[name], "o-", label=name, clip_on=False)
    axes.set(xticks=SIZES, ylim=(40, 100))
    axes.legend(fontsize="small", frameon=False, loc="lower right")
    figure.savefig(ROOT / "docs/images/curves-patients.png", dpi=90)


@click.command()
def main():
    cases, found = labels(), [features(seed, data_folder("full") / "patients") for seed in SETS]
    tables = {key: pd.concat(own[key] for own in found) for key in found[0]}
    tables["unpaired"] = tables["auto"].drop(columns=[*filter(is_paired, tables["auto"])])
    rows = {
        (name, size): scored(tables[key], model, cases, size)
        for name, (key, model) in (LINES | ABLATIONS).items()
        for size in (SIZES if name in LINES else SIZES[-2:])
    }
    table = pd.DataFrame.from_dict(rows, "index")
    print(table.round(3).to_string())
    draw(table["accuracy"])


if __name__ == "__main__":
    main()
