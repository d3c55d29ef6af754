"""A study's figures and its ParaView file, each made in a worker from stored results."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.execution import storage
from flowtell.features.cells.patches import wall_piece
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.flow.flow import Flow
from flowtell.io.export import write_vtu
from flowtell.models.targets import Target
from flowtell.reporting import flow_figures, score_figures
from flowtell.study.source import Source

_EXPERT = "The expert's regions"
_TITLES = {
    "expert": _EXPERT,
    "morphed": _EXPERT,
    "patches": "Automatic patches",
    "walls": "Stations on the walls",
    "stations": "Stations from inlet to outlet",
}


def reference_flow(reference: Path) -> Ints:
    return _file(flow_figures.flow_figure(_drawn(reference, [])[0]))


def reference_clusters(reference: Path, clusters: Path) -> Ints:
    flow, regions = _drawn(reference, [clusters])
    return _file(flow_figures.clusters_figure(flow, regions.popitem()[1].labels))


def reference_regions(reference: Path, extractors: list[Path]) -> Ints:
    flow, regions = _drawn(reference, extractors)
    titled = {_TITLES.get(name, name): own for name, own in regions.items()}
    return _file(flow_figures.regions_figure(flow.mesh, titled))


def morph(name: str, source: Source, morphing: Path) -> Ints:
    extractor = storage.load(morphing, Extractor)
    case = source.prepared(extractor.frame)
    mapped = extractor.methods[0].target.morph(case)
    return _file(flow_figures.morph_figure(case.flow, mapped.points, name))


def importance(reference: Path, extractors: list[Path], shares: dict) -> Ints:
    flow, regions = _drawn(reference, extractors)
    return _file(flow_figures.importance_figure(flow.mesh, _spread(shares, [*regions.values()])))


def paraview(reference: Path, extractors: list[Path], shares: dict) -> Ints:
    """The reference with each set of regions, and how much each region drove each target."""
    flow, regions = _drawn(reference, extractors)
    arrays: dict[str, np.ndarray] = {name: own.labels for name, own in regions.items()}
    spread = _spread(shares, list(regions.values()))
    arrays |= {f"importance {target}": values for target, values in spread.items()}
    with tempfile.TemporaryDirectory() as folder:
        write_vtu(flow, arrays, Path(folder, "regions.vtu"))
        return _file(Path(folder, "regions.vtu").read_bytes())


def answers(predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target]) -> Ints:
    return _file(score_figures.answers_figure(predictions, labels, targets))


def _spread(shares: dict, regions: list[Regions]) -> dict[str, Floats]:
    """For each target, the share of each cell's region, in the first set that holds the cell.

    The bands over a piece of wall are summed, since the inner ones are too thin to see.
    """
    spread: dict[str, Floats] = {}
    for target, by_region in shares.items():
        values = np.zeros(regions[0].n_cells)
        pieces = pd.Series(by_region).groupby(wall_piece).sum()
        for own in reversed(regions):
            known = pieces.reindex([*map(wall_piece, own.names), None]).to_numpy()[own.labels]
            values = np.where(np.isnan(known), values, known)
        spread[target] = values
    return spread


def _drawn(reference: Path, extractors: list[Path]) -> tuple[Flow, dict[str, Regions]]:
    prepared = storage.load(reference, PreparedFlow)
    regions: dict[str, Regions] = {}
    for path in extractors:
        regions |= storage.load(path, Extractor).on_reference(prepared)
    return prepared.flow, regions


def _file(data: bytes) -> Ints:
    return np.frombuffer(data, np.uint8)
