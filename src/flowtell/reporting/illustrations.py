"""A study's figures and its ParaView file, each made in a worker from stored results."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.execution.bundle import Bundle
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.expert import expert_regions
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.patches import wall_piece
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import RegionSpec
from flowtell.io.export import write_vtu
from flowtell.models.targets import Target
from flowtell.reporting import flow_figures, score_figures
from flowtell.study.source import Frame, Source

_TITLES = {"expert": "The expert's regions", "patches": "Automatic patches"}


def reference_flow(reference: Path) -> Bundle:
    return _file(flow_figures.flow_figure(_sample(reference).flow))


def reference_clusters(reference: Path, clusters: Path) -> Bundle:
    sample = _sample(reference)
    labels = _clusters(clusters, sample).labels
    return _file(flow_figures.clusters_figure(sample.flow, labels))


def reference_regions(
    reference: Path, specs: dict[str, RegionSpec], length: float, laid: Path | None
) -> Bundle:
    sample = _sample(reference)
    regions = {"expert": expert_regions(sample, specs, length)} if specs else {}
    titled = {_TITLES[kind]: own for kind, own in (regions | _patches(laid)).items()}
    return _file(flow_figures.regions_figure(sample.flow.mesh, titled))


def morph(name: str, source: Source, frame: Frame, laid: Path) -> Bundle:
    sample = source.prepared(frame)
    mapped = ReferenceRegions.from_bundle(Bundle.load(laid)).target.morph(sample)
    return _file(flow_figures.morph_figure(sample.flow, mapped.points, name))


def importance(reference: Path, clusters: Path, laid: Path | None, shares: dict) -> Bundle:
    sample = _sample(reference)
    regions = [*_patches(laid).values(), _clusters(clusters, sample)]
    return _file(flow_figures.importance_figure(sample.flow.mesh, _spread(shares, regions)))


def paraview(reference: Path, clusters: Path, laid: Path | None, shares: dict) -> Bundle:
    """The reference with its clusters, its patches, and how much each drove each target."""
    sample = _sample(reference)
    regions = {**_patches(laid), "cluster": _clusters(clusters, sample)}
    arrays: dict[str, np.ndarray] = {kind: own.labels for kind, own in regions.items()}
    spread = _spread(shares, list(regions.values()))
    arrays |= {f"importance {target}": values for target, values in spread.items()}
    with tempfile.TemporaryDirectory() as folder:
        write_vtu(sample.flow, arrays, Path(folder, "regions.vtu"))
        return _file(Path(folder, "regions.vtu").read_bytes())


def answers(predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target]) -> Bundle:
    return _file(score_figures.answers_figure(predictions, labels, targets))


def content(bundle: Bundle) -> bytes:
    """The file that one of this module's results holds."""
    return bundle.arrays["content"].tobytes()


def _spread(shares: dict, regions: list[Regions]) -> dict[str, Floats]:
    """For each target, the share of each cell's region, in the first set that holds the cell.

    The bands over a piece of wall are summed, since the inner ones are too thin to see.
    """
    spread = {}
    for target, by_region in shares.items():
        values = np.zeros(regions[0].weights.shape[1])
        pieces = pd.Series(by_region).groupby(wall_piece).sum()
        for own in reversed(regions):
            known = np.array([pieces.get(wall_piece(name), 0.0) for name in own.names])
            labels = own.labels
            values = np.where(labels >= 0, known[labels], values)
        spread[target] = values
    return spread


def _sample(path: Path) -> PreparedFlow:
    return PreparedFlow.from_bundle(Bundle.load(path))


def _clusters(path: Path, reference: PreparedFlow) -> Regions:
    return ReferenceClusters.from_bundle(Bundle.load(path)).own_regions(reference)


def _patches(path: Path | None) -> dict[str, Regions]:
    regions = ReferenceRegions.from_bundle(Bundle.load(path)).regions if path else {}
    return {kind: own for kind, own in regions.items() if kind == "patches"}


def _file(data: bytes) -> Bundle:
    return Bundle({}, {"content": np.frombuffer(data, np.uint8)})
