"""From a .vtu file to the features of the paper's six experiments, beside the peers chained.

What depends on the reference alone is done beforehand on both sides, and is not timed.
"""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyvista
from scipy.spatial import cKDTree
from sklearn.mixture import BayesianGaussianMixture

import flowtell
from benchmarks import flows
from benchmarks.morphing import airfoil_controls, dense_rbf, probe
from benchmarks.terms import vtk_terms
from benchmarks.timing import Comparison, timed
from flowtell.features.experiments import EXPERIMENTS, Experiment
from flowtell.features.expert import expert_regions
from flowtell.features.extractor import Extractor, settled
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings, Lines
from flowtell.io.export import write_vtu

AIRFOIL = FeatureSettings(regions={"line": Lines()})
TREE_ROWS = 10_000


def compare(full):
    yield _compare("airfoil", flows.airfoil)
    if full:
        yield _compare("triangles", flows.triangles)


class Chain:
    """flowtell's way from a file to the features, as the pipelines go."""

    def __init__(self, reference, settings):
        self.six = {n: settled(own, settings) for n, own in EXPERIMENTS.items() if n != "auto"}
        sets = Experiment(regions=[name for own in self.six.values() for name in own.regions])
        self.extractor = Extractor.fit(prepare(reference), sets, settings, seed=0)
        _, self.clusters, self.regions = self.extractor.methods

    def features(self, path, **options):
        case = prepare(flowtell.read(path, **options), self.extractor.frame)
        averages = self.extractor.measure(case).averages
        return {name: own.row(averages) for name, own in self.six.items()}


def _compare(name, build):
    reference, case = build(case=0), build(case=1)
    chain = Chain(reference, AIRFOIL)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flow.vtu")
        write_vtu(case, {}, path)
        our_seconds, ours = timed(lambda: chain.features(path, nu=case.nu), repeats=3)
        steps, theirs = _peers(path, case, reference, chain)
    gaps = {
        experiment: np.nanmedian(np.abs(np.divide(_speeds(ours[experiment]), speeds) - 1))
        for experiment, speeds in theirs.items()
    }
    spent = ", ".join(f"{step} {seconds:.2g} s" for step, seconds in steps.items())
    differences = ", ".join(f"{experiment} {gap:.2%}" for experiment, gap in gaps.items())
    return Comparison(
        "File to six experiments",
        f"{name}, {case.mesh.n_cells:,} cells",
        f"The peers chained: {spent}",
        sum(steps.values()),
        our_seconds,
        f"median difference in regional speed: {differences}",
    )


def _speeds(row):
    return [value for name, value in row.items() if name.endswith(".speed")]


def _peers(path, case, reference, chain):
    """Each step's time, and the regional speeds. Regions and correspondence come for nothing."""
    steps = {}

    def step(name, work, scale=1.0):
        seconds, result = timed(work)
        steps[name] = steps.get(name, 0.0) + scale * seconds
        return result

    grid = step("reading", lambda: pyvista.read(path))
    areas = step("reading", lambda: grid.compute_cell_sizes(length=False, volume=False)["Area"])
    centers = step("reading", lambda: np.asarray(grid.cell_centers().points)[:, :2])
    fields = {"U": grid["U"][:, :2], "p": grid["p"], "nut": grid["nut"]}
    terms = step("terms", lambda: vtk_terms(grid, replace(case, fields=fields)))
    values = np.column_stack([*fields.values(), terms])

    rows = step("mixture", lambda: chain.clusters.space.rows(terms, centers))
    mixture = BayesianGaussianMixture(n_components=AIRFOIL.clustering.n_components, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        labels = step("mixture", lambda: mixture.fit_predict(rows))
    tree, some = cKDTree(chain.clusters.rows), rows[:: len(rows) // TREE_ROWS]
    step("tree", lambda: tree.query(some), len(rows) / len(some))
    table = pd.DataFrame(values * areas[:, None]).assign(area=areas)
    step("averages", lambda: table.groupby(labels).sum(), 2)

    controls, regions = (
        airfoil_controls(case.mesh, reference.mesh),
        chain.regions.laid["morphed"],
    )
    points = step("morph", lambda: dense_rbf(case.mesh.points, *controls))
    morphed, _ = step("morph", lambda: probe(grid, points, values, reference.centers, "cell_tree"))

    lines = expert_regions(prepare(case), AIRFOIL.regions).weights
    speeds = {"hc": (lines, values), "morph_hc": (regions.weights, morphed)}
    return steps, {
        name: weights @ np.hypot(*cells[:, :2].T) / weights.sum(axis=1)
        for name, (weights, cells) in speeds.items()
    }
