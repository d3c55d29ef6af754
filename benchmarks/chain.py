"""From a file to an experiment's features, beside the usual tools chained.

Each chain is timed twice, with both sides doing the same work: finding clusters in flowtell's
default way, and in the paper's. A third row sets the default beside the tools' paper's way.
What depends on the reference alone is done beforehand on both sides, and is not timed.
The peers are given the regions and the correspondence of the boundaries for nothing.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import flows
from benchmarks.morphing import airfoil_controls
from benchmarks.peers import Peers
from benchmarks.timing import Comparison, timed
from flowtell.clustering.settings import ClusteringSettings
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.experiments import EXPERIMENTS, Experiment
from flowtell.features.extractor import Extractor, settled
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.settings import FeatureSettings, Lines
from flowtell.io.export import write_vtu
from flowtell.io.options import ReadOptions
from flowtell.study.source import Source

SIX = ("hc", "cr_hc", "free_cr_fc", "prop_cr_fc", "morph_hc", "morph_fc")
WAYS = {
    "by default": ClusteringSettings(),
    "in the paper's way": ClusteringSettings(
        n_components=10, propagation="nearest", blur=0.0, temperature=0.0, anchor=0.0
    ),
}
CONTROLS = 2000


def compare(full):
    yield from _noses(160_000)
    yield from _airfoils("airfoil", flows.airfoil, ["auto"])
    yield from _airfoils("airfoil", flows.airfoil, SIX)
    if full:
        yield from _airfoils("triangles", flows.triangles, SIX)
        yield from _noses(1_280_000)


class Chain:
    """flowtell's way from a file to some experiments' features, as the pipelines go."""

    def __init__(self, reference, names, settings):
        self.experiments = [settled(EXPERIMENTS[name], settings) for name in names]
        sets = Experiment(regions=[name for own in self.experiments for name in own.regions])
        prepared = reference.prepared(reference.as_frame(settings))
        self.extractor = Extractor.fit(prepared, sets, settings, seed=0)
        self.methods = {type(method): method for method in self.extractor.methods}

    def features(self, source):
        """Each experiment's row, and the averages that they came from."""
        averages = self.extractor.measure(source.prepared(self.extractor.frame)).averages
        return [own.row(averages) for own in self.experiments], averages


def beside_peers(work, data, reference, case, names, morph=None, **settings):
    """The three rows. `morph` adds that step to the peers, and words how the answers compare."""
    flow = case.prepared(reference.as_frame(FeatureSettings())).flow
    peers, rows = Peers(Path(case.path), flow), {}
    for way, clustering in WAYS.items():
        chain = Chain(reference, names, FeatureSettings(clustering=clustering, **settings))
        seconds, (_, averages) = timed(lambda chain=chain: chain.features(case), repeats=3)
        if not rows:
            answers = morph(peers, chain, averages) if morph else "not compared"
        steps = peers.branch().clusters(chain.methods[ReferenceClusters], free="free" in averages)
        rows[way] = steps.seconds, seconds
    rows["by default, beside the paper's way"] = (
        rows["in the paper's way"][0],
        rows["by default"][1],
    )
    for way, (steps, seconds) in rows.items():
        spent = ", ".join(f"{step} {own:.2g} s" for step, own in steps.items())
        yield Comparison(
            f"{work}, {way}",
            f"{data}, {flow.mesh.n_cells:,} cells",
            f"The peers chained: {spent}",
            sum(steps.values()),
            seconds,
            answers,
        )


def _airfoils(data, build, names):
    work, laid = ("six experiments", "morphed") if names == SIX else ("`auto`", "patches")
    reference, case = build(case=0), build(case=1)

    def morph(peers, chain, averages):
        controls = airfoil_controls(case.mesh, reference.mesh)
        return _morphed(peers, chain, case.mesh.points, controls, averages, laid)

    with tempfile.TemporaryDirectory() as folder:
        sources = []
        for i, flow in enumerate([reference, case]):
            write_vtu(flow, {}, path := Path(folder, f"{i}.vtu"))
            sources.append(Source(str(path), ReadOptions(nu=flow.nu)))
        regions = {"line": Lines()}
        yield from beside_peers(f"File to {work}", data, *sources, names, morph, regions=regions)


def _noses(n_cells):
    """All boundary nodes would not fit in memory, so the peer's RBF has CONTROLS of them."""

    def morph(peers, chain, averages):
        prepared = case.prepared(chain.extractor.frame)
        mesh, points = prepared.flow.mesh, np.asarray(peers.grid.points, float)
        nodes = np.unique(mesh.face_points[mesh.face_offsets[mesh.boundary]])
        nodes = np.random.default_rng(0).choice(nodes, CONTROLS, replace=False)
        goals = chain.methods[ReferenceRegions].target.morph(prepared).points[nodes]
        controls = points[nodes], goals - points[nodes], 0.02
        return _morphed(peers, chain, points, controls, averages, "patches")

    with tempfile.TemporaryDirectory() as folder:
        reference, case = (flows.nose_folder(Path(folder), n_cells, i) for i in flows.NOSES)
        yield from beside_peers("File to `auto`", "nose", reference, case, ["auto"], morph)


def _morphed(peers, chain, points, controls, averages, name):
    """The peers probe only the cells that lie in a region, as flowtell does."""
    regions, mesh = chain.methods[ReferenceRegions].laid[name], chain.methods[ReferenceRegions].mesh
    cells = np.unique(regions.cells)
    velocity = peers.morphed(points, controls, mesh.centers[cells])[:, : mesh.dim]
    weights, ours = regions.on(cells).weights, averages[name]
    theirs = weights @ np.linalg.norm(velocity, axis=1) / weights.sum(axis=1)
    gap = np.nanmedian(np.abs(theirs / ours.values[:, ours.quantities.index("speed")] - 1))
    return f"speeds in the morphed regions differ by {gap:.2%} (median)"
