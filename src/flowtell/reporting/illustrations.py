"""A study's pictures and its ParaView file, each made in a worker from stored results.

Cases are drawn as their files have them, so that axes and colour bars are in the user's units.
"""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.execution import storage
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.flow.fields import magnitudes
from flowtell.io.export import write_vtu
from flowtell.reporting import flow_figures
from flowtell.reporting.drawing.figure import Figure
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.view import View, usual_range
from flowtell.reporting.findings.regions import CLUSTERS, Layout, leading
from flowtell.reporting.words import REGION_SETS
from flowtell.study.source import Source


@dataclass(frozen=True, eq=False)
class Illustrations:
    """Rows of figures by name.

    Attributes:
        numbered: For each target that has a map, the regions that are numbered on it.
        paraview: The bytes of the reference's file for ParaView.
    """

    figures: dict[str, list[Figure]]
    numbered: dict[str, list[str]] = field(default_factory=dict)
    paraview: Ints = field(default_factory=lambda: np.empty(0, np.uint8))


def reference(
    source: Source,
    prepared: Path,
    extractors: list[Path],
    shares: Mapping[str, dict[str, float]],
    learned: list[str],
) -> Illustrations:
    """The reference's flow, clusters and regions, and where learned targets' answers come from."""
    layout, sets, balance, paraview = _laid_out(prepared, extractors, shares)
    scene = Scene(source.read())
    clusters, mapped = sets.pop(CLUSTERS), {n: pd.Series(shares[n]) for n in shares if n in learned}
    titled = {REGION_SETS.get(name, name): labels for name, labels in sets.items()}
    figures = {
        "flow": flow_figures.field_figures(scene),
        "clusters": flow_figures.cluster_figures(scene, clusters, balance),
        "regions": flow_figures.region_figures(scene, titled),
    }
    figures["importance"] = [
        figure
        for target, own in mapped.items()
        for figure in flow_figures.share_figures(scene, target, layout, own)
    ]
    numbered = {
        target: [f"{layout.name_of(str(r))} ({s:.0%})" for r, s in leading(own).items()]
        for target, own in mapped.items()
    }
    return Illustrations(figures, numbered, np.frombuffer(paraview, np.uint8))


def worst_cases(
    typical: tuple[str, Source], cases: Mapping[str, tuple[Source, str]]
) -> Illustrations:
    """One field of each case beside the typical case's, in the same colours."""
    usual = _shown(typical[1], {name for _, name in cases.values()})
    figures = {}
    for case, (source, name) in cases.items():
        pair = {case: _shown(source, {name})[name], f"typical ({typical[0]})": usual[name]}
        limits = usual_range(*(view.seen(values) for view, values, _ in pair.values()))
        figures[case] = [
            flow_figures.field_figure(view, f"{title}: {whose}", name, values, limits)
            for whose, (view, values, title) in pair.items()
        ]
    return Illustrations(figures)


def morph(name: str, source: Source, morphing: Path) -> Illustrations:
    extractor = storage.load(morphing, Extractor)
    case = source.prepared(extractor.frame)
    mapped = extractor.methods[0].target.morph(case)
    return Illustrations({"morph": flow_figures.morph_figures(case.flow, mapped.points, name)})


def _laid_out(
    prepared: Path, extractors: list[Path], shares: Mapping[str, dict[str, float]]
) -> tuple[Layout, dict[str, Ints], pd.DataFrame, bytes]:
    """All that needs the reference's terms, which are then let go."""
    case = storage.load(prepared, PreparedFlow)
    regions: dict[str, Regions] = {}
    for path in extractors:
        regions |= storage.load(path, Extractor).on_reference(case)
    sets = {name: own.labels for name, own in regions.items()}
    balance = flow_figures.cluster_balance(case.flow, sets[CLUSTERS])
    named = {name: (regions[name].names, sets[name]) for name in sets}
    layout = Layout(case.flow, named, balance["name"])
    spread = {f"importance {name}": layout.summed(pd.Series(own)) for name, own in shares.items()}
    with tempfile.TemporaryDirectory() as folder:
        write_vtu(case.flow, sets | spread, file := Path(folder, "regions.vtu"))
        return layout, sets, balance, file.read_bytes()


def _shown(source: Source, names: set[str]) -> dict[str, tuple[View, Floats, str]]:
    """For each field, its view, values and title. The mesh is let go."""
    scene, shown = Scene(source.read()), {}
    for name in names:
        own = name if name in scene.flow.fields else next(iter(scene.flow.fields))
        view = scene.front if own == "p" and scene.flow.dim == 3 else scene.main
        shown[name] = view, magnitudes(scene.flow.fields[own]), flow_figures.field_title(scene, own)
    return shown
