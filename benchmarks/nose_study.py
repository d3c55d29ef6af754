"""How far the nose data can be trusted: `python -m benchmarks.nose_study [PART ...]`.

`time` and `mesh` solve one patient again, for longer and on other meshes; they need OpenFOAM.
`baseline` reads the solved sets, and tries to name the pathology from two numbers.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from flowtell.features.averages import regional_averages
from flowtell.features.expert import expert_regions
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import Sections
from flowtell.io.sample import sample_info
from flowtell.simulation.nose.airways import posed_landmarks
from flowtell.simulation.nose.plan import airways
from flowtell.simulation.nose.settings import Inspiration, NoseSet

CASE = "p2_healthy"
CELL_SIZES = (1.2e-3, 0.9e-3, 0.7e-3)
LATE_AND_LONG = {"transient": 0.2, "averaging": 0.2}
FEWEST_CASES = 14
SETS = (Path("data/01_raw/nosepat"), Path("data/full/01_raw/nosepat"))
SECTIONS = Sections(
    start="olfactory_start", end="olfactory_end", left="nostril_left", right="nostril_right"
)


@cache
def solved(settings):
    """The case's cell count, split, pressure drop and means over the twelve half sections."""
    airway = airways(NoseSet(kind="nosepat", n_cases=0))[CASE]
    with tempfile.TemporaryDirectory() as folder:
        flow = airway.solve(settings, Path(folder))
    landmarks = posed_landmarks(airway.patient)
    sample = prepare(flow, landmarks=landmarks, frame=Frame(landmarks=landmarks))
    means = regional_averages(expert_regions(sample, {"section": SECTIONS}), sample)
    table = pd.DataFrame(means.values, columns=means.quantities)
    return {"cells": flow.mesh.n_cells, **flow.info, "means": table, "terms": sample.frame.terms}


def compared(runs):
    """A row per run, with the norm of its means' difference from the last run's, over theirs."""
    last = [*runs.values()][-1]["means"]
    rows = {}
    for name, run in runs.items():
        rows[name] = {key: run[key] for key in ("cells", "flow_split", "pressure_drop")}
        for quantity in ("speed", "p", *run["terms"]):
            ours, theirs = (
                means.filter(regex=f"^{quantity}(_[xyz])?$") for means in (run["means"], last)
            )
            rows[name][f"{quantity} %"] = (
                100 * np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
            )
    return pd.DataFrame.from_dict(rows, orient="index")


def settling():
    """The means as they are stored, against those of a later and longer stretch of time."""
    runs = {"stored": Inspiration(), "later, longer": Inspiration(**LATE_AND_LONG)}
    return compared({name: solved(settings) for name, settings in runs.items()})


def mesh_sensitivity():
    """The means on the demo's and the full set's meshes, against those on a finer one."""
    return compared({f"{1e3 * h:g} mm": solved(Inspiration(cell_size=h)) for h in CELL_SIZES})


def two_numbers(folder):
    """Leave-one-patient-out accuracies from the flow split and the pressure drop alone."""
    cases = pd.read_csv(folder / "labels.csv", dtype=str)
    paths = [folder / "cases" / f"{case}.flow" for case in cases.case]
    cases = cases[[path.exists() for path in paths]].reset_index(drop=True)
    if cases.pathology.count() < FEWEST_CASES:
        return {"cases": cases.pathology.count()}
    cases = cases.join(pd.DataFrame([sample_info(path) for path in paths if path.exists()]))
    healthy, ill = cases[cases.pathology.isna()], cases.dropna(subset="pathology")
    # The side is no part of the label, so the split's distance from even is given as well.
    numbers = np.column_stack(
        [ill.flow_split, (ill.flow_split - 0.5).abs(), np.log(ill.pressure_drop)]
    )
    row = {"cases": len(ill), "settled": ill.converged.sum()}
    for model in (LogisticRegression(), SVC(), RandomForestClassifier(random_state=0)):
        answers = cross_val_predict(
            make_pipeline(StandardScaler(), model),
            numbers,
            ill.pathology,
            groups=ill.patient,
            cv=LeaveOneGroupOut(),
        )
        row[type(model).__name__] = np.mean(answers == ill.pathology)
    for name, group in {"healthy": healthy, **dict(list(ill.groupby("pathology")))}.items():
        for column in ("flow_split", "pressure_drop"):
            row[f"{name} {column}"] = f"{group[column].min():.2f} to {group[column].max():.2f}"
    return row


def baseline():
    """The two-number baseline on what is solved of each set."""
    found = [folder for folder in SETS if (folder / "labels.csv").exists()]
    return pd.DataFrame({str(folder): two_numbers(folder) for folder in found})


PARTS = {"time": settling, "mesh": mesh_sensitivity, "baseline": baseline}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    chosen = parser.parse_args().parts or PARTS
    if set(chosen) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    for part in chosen:
        table = PARTS[part]().to_string(float_format="{:.3g}".format)
        print(f"{PARTS[part].__doc__}\n{table}\n", flush=True)
