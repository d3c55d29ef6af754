"""The quality of the morph over whole studies: `python -m benchmarks.morph_quality [STUDY ...]`.

The airfoil studies are surveyed at the paper's sizes, which takes meshes but no solver. The noses
are the bundled ones, each morphed onto both references. In place of a study, a glob of cases has
them morphed onto the first by their own boundaries.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import flowtell
from benchmarks.flows import DATA
from benchmarks.timing import timed
from flowtell.io.discovery import find_cases
from flowtell.io.sample import load_sample
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.morphing.landmarks.parts import Parts
from flowtell.morphing.morph import MorphTarget
from flowtell.simulation.airfoil.grid import o_grid
from flowtell.simulation.airfoil.meshes import flat_mesh
from flowtell.simulation.airfoil.plan import plan
from flowtell.simulation.airfoil.presets import PRESETS
from flowtell.simulation.airfoil.settings import DefectSet, NacaSet
from flowtell.simulation.airfoil.shapes import Airfoil, Defect

AIRFOILS = {"airnaca": NacaSet(kind="naca", cases=3772), "airdef": DefectSet(kind="defects")}


def airfoil_cases(study):
    """(name, mesh, landmarks) of each case, the reference first."""
    settings = AIRFOILS[study]
    resolution, wake = PRESETS[settings.preset].resolution, settings.freestream.incidence
    for job in plan(settings):
        shape = job.spec["airfoil"]
        airfoil = Airfoil(**shape | {"defect": Defect(**shape["defect"])})
        yield job.id, flat_mesh(o_grid(airfoil, resolution, np.radians(wake))), None


def nose_landmarks(study, name):
    named = read_landmarks(DATA / "01_raw" / study / "landmarks.csv")[name]
    return np.array([named[landmark] for landmark in sorted(named)])


def nose_cases(study, pattern="*"):
    for path in sorted((DATA / "01_raw" / study / "cases").glob(f"{pattern}.flow")):
        yield path.stem, load_sample(path).mesh, nose_landmarks(study, path.stem)


def without_landmarks(pattern):
    flows = (flowtell.read(path) for path in find_cases(pattern).values())
    reference, rows = next(flows), {}
    target = MorphTarget(reference.mesh, Parts.of(reference))
    for flow in flows:
        try:
            seconds, mapped = timed(partial(target.map, flow.mesh, Parts.of(flow), flow.source))
            rows[flow.source] = mapped.quality | {"seconds": seconds}
        except flowtell.InputError as error:
            print(error)
    return pd.DataFrame(rows).T


def survey(study):
    """A row of quality figures and processor seconds for each morph."""
    if "*" in study:
        return without_landmarks(study)
    if study in AIRFOILS:
        cases, references = airfoil_cases(study), [next(airfoil_cases(study))]
    else:
        cases, references = nose_cases(study), nose_cases("nosepat", "p[12]_healthy")
    targets = {name: MorphTarget(mesh, landmarks) for name, mesh, landmarks in references}
    rows = {}
    for name, mesh, landmarks in cases:
        for reference, target in targets.items():
            seconds, mapped = timed(partial(target.map, mesh, landmarks, name))
            rows[f"{name} onto {reference}"] = mapped.quality | {"seconds": seconds}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    for study in sys.argv[1:] or [*AIRFOILS, "nosepat", "nosereal"]:
        table = survey(study)
        summary = table.agg(["min", "median", "max"]).T.assign(max_at=table.idxmax())
        print(f"{study}: {len(table):,} morphs\n{summary.round(5).to_string()}")
