"""Every experiment as shipped, on the bundled defects, with a true label and a shuffled one."""

import numpy as np
import pandas as pd
import pytest
import pyvista

from flowtell.features.experiments import EXPERIMENTS
from tests.projects import DEMO, change, make_project, reported, run


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("controls"), count=1)
    labels = pd.read_csv(DEMO / "airdef/labels.csv", dtype=str).set_index("case")
    known = labels["upper"].dropna()
    labels["shuffled"] = known.sample(frac=1, random_state=0).set_axis(known.index)
    labels.to_csv(project / "labels.csv")
    change(
        project,
        cases=str(DEMO / "airdef/cases/*.flow"),
        targets=dict.fromkeys(["upper", "lower", "shuffled"], "code"),
        experiments=list(EXPERIMENTS),
        protocol={"folds": 2},
        model={},
    )
    run(project)
    return project


def test_every_experiment_falls_to_chance_on_shuffled_labels(project):
    results = reported(project).set_index("experiment")
    assert list(results.index) == list(EXPERIMENTS)
    assert (results["shuffled.r2"] < 0.05).all()
    assert (results["upper.r2"] > 0.15).all()


def test_a_defect_lights_up_its_own_side(project):
    regions = pyvista.read(project / "data/08_reporting/wings/regions.vtu")
    x, y, _ = regions.cell_centers().points.T
    for target, side in {"upper": 1, "lower": -1}.items():
        brightest = np.nanargmax(regions[f"importance {target}"])
        assert side * y[brightest] > 0
        assert 0.25 < x[brightest] < 0.75
