"""Pictures of a flow, of its regions and of a morph."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib import color_sequences
from matplotlib.colors import to_hex

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import listed
from flowtell.clustering.balance import balance_name, mean_magnitudes
from flowtell.clustering.roles import cluster_names
from flowtell.features.preparation import physical_fields
from flowtell.flow.fields import magnitudes, unit_name
from flowtell.flow.flow import Flow
from flowtell.flow.terms import TERMS, equation, term_values
from flowtell.reporting.drawing.figure import Figure
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.sheet import png
from flowtell.reporting.drawing.view import View, category_colour, usual_range
from flowtell.reporting.findings.regions import Layout, leading

_MOST_FIELDS = 6
_FILLS = ("#264653", "#8ab4c4", "#e9c46a", "#e76f51", "#b8b8b8", *color_sequences["Dark2"])
_TITLES = {"U": "Speed", "p": "Kinematic pressure"}
_COLOURS = {"U": "viridis", "p": "RdYlBu_r"}
_RAISED = str.maketrans("234", "²³⁴")
_ROW = 22


def flow_figure(flow: Flow) -> bytes:
    """A PNG file of the speed, the pressure, and the first of the flow's other quantities."""
    return png(field_figures(Scene(flow)))


def clusters_figure(flow: Flow, labels: Ints) -> bytes:
    """A PNG file of the clusters, and of the balance of terms in each if the flow has terms."""
    return png(cluster_figures(Scene(flow), labels, cluster_balance(flow, labels)))


def field_figures(scene: Scene) -> list[Figure]:
    flow, figures = scene.flow, []
    names = [name for name in ("p", "U", *physical_fields(flow)) if name in flow.fields]
    for name in names[:_MOST_FIELDS]:
        views, values = scene.slices if name == "U" else [scene.main], magnitudes(flow.fields[name])
        if name == "p" and flow.dim == 3:
            views = [scene.front, scene.back if flow.mesh.is_surface else scene.main]
        limits = usual_range(*(view.seen(values) for view in views))
        figures += [
            field_figure(view, field_title(scene, name), name, values, limits) for view in views
        ]
    return figures


def field_title(scene: Scene, name: str) -> str:
    """The field's name and unit."""
    unit = unit_name(scene.flow.kind(name).dimensions) if scene.has_units else ""
    unit = unit if "." in unit else unit.translate(_RAISED)
    return _TITLES.get(name, name) + (f" ({unit})" if unit not in ("", "1") else "")


def field_figure(
    view: View, title: str, name: str, values: Floats, limits: tuple[float, float]
) -> Figure:
    return view.field(title, values, _COLOURS.get(name, "plasma"), limits)


def cluster_balance(flow: Flow, labels: Ints) -> pd.DataFrame:
    """For each cluster: its name, its cells, its balance, and each term's share of the sum."""
    cells = np.bincount(labels + 1)[1:]
    table = pd.DataFrame({"name": cluster_names(flow, labels), "cells": cells, "balance": ""})
    if terms := equation(flow):
        sizes = mean_magnitudes(term_values(flow), labels, flow.dim)
        totals = sizes.sum(axis=1, keepdims=True)
        table["balance"] = [balance_name(row, flow) for row in sizes]
        table[[TERMS[term].words for term in terms]] = sizes / np.where(totals > 0, totals, 1)
    return table.rename_axis("cluster")


def cluster_figures(scene: Scene, labels: Ints, balance: pd.DataFrame) -> list[Figure]:
    views = scene.maps if scene.mesh.is_surface else scene.slices
    if scene.subject.is_body:
        views = [scene.maps[0], scene.main if scene.flow.dim == 3 else scene.window(0.8)]
    return [*(view.categories("Clusters", labels) for view in views), _balance_bars(balance)]


def region_figures(scene: Scene, regions: Mapping[str, Ints]) -> list[Figure]:
    """Each set's labels under its title, framed so that most of its regions show."""
    figures = []
    for title, labels in regions.items():
        if scene.flow.dim == 3:
            view = scene.inside(labels >= 0)
        else:
            view = scene.maps[0]
            if scene.subject.is_body and len(np.unique(view.seen(labels))) < labels.max() / 2:
                view = scene.window(1.5)
        figures.append(view.categories(title, labels))
    return figures


def share_figures(scene: Scene, title: str, layout: Layout, shares: pd.Series) -> list[Figure]:
    """How much of an answer rests on the regions at each place, with the leading ones numbered."""
    spread = layout.summed(shares)
    top = max(view.seen(spread).max(initial=0.01) for view in scene.maps)
    figures = [view.field(title, spread, "OrRd", (0, top), percent=True) for view in scene.maps]
    return numbered(scene, figures, layout, shares)


def numbered(
    scene: Scene, figures: list[Figure], layout: Layout, shares: pd.Series
) -> list[Figure]:
    """Figures of the scene's `maps`, with the leading regions' numbers on them."""
    hidden = []
    for number, piece in enumerate(leading(shares).index, 1):
        cells = layout.cells_of(piece)
        places = [view.place_of(cells) for view in scene.maps]
        if scene.flow.dim == 3 and cells.any() and all(place is None for place in places):
            centers = scene.flow.centers[cells]
            middle = centers[magnitudes(centers - centers.mean(axis=0)).argmin()]
            place = scene.showing(middle[None])[0][1][0]
            if ((place >= 0) & (place <= figures[0].size)).all():
                places[0] = place
                hidden.append(number)
        for figure, own in zip(figures, places, strict=True):
            if own is not None:
                figure.badge(own, str(number))
    figures[0].caption += f". Behind them: {listed(hidden)}" * bool(hidden)
    return figures


def morph_figures(flow: Flow, points: Floats, name: str) -> list[Figure]:
    """A case's mesh, and how much its cells change in size as it is deformed onto the reference."""
    own = Scene(replace(flow, info={"units": "dimensionless"}))  # It is in the study's units.
    moved = replace(own.flow, mesh=flow.mesh.moved(points))
    growth = np.log2(np.abs(moved.volumes / flow.volumes))
    scenes = {f"{name}, on its own mesh": own, "After the morph": Scene(moved, own.subject)}
    figures = []
    for title, scene in scenes.items():
        view = scene.front if flow.dim == 3 else scene.window(0.15)
        limit = max(usual_range(np.abs(view.seen(growth)))[1], 0.01)
        figures.append(view.field(title, growth, "PuOr_r", (-limit, limit), meshed=True))
    return figures


def _balance_bars(balance: pd.DataFrame) -> Figure:
    """The key to the clusters' colours, with a bar of each one's terms."""
    shares = balance.select_dtypes(float).fillna(0)
    height = _ROW * (len(balance) + (not shares.empty))
    figure = Figure("What each cluster is", (1090, height), margins=(4, 4, 4, 4))
    figure.caption = "The bars give each term's share of the summed magnitudes" * (not shares.empty)
    fills = {t: to_hex(f) for t, f in zip(shares, _FILLS, strict=False) if shares[t].any()}
    for i, row in enumerate(balance.to_dict("records")):
        _bar(figure, 0, 16, i, category_colour(i))
        figure.text(24, _ROW * (i + 0.5), f"{i}: {row['name']}", "start")
        figure.text(540, _ROW * (i + 0.5), f"{row['cells']:,} cells", "end")
        figure.text(690, _ROW * (i + 0.5), row["balance"], "start")
        ends = 555 + 125 * np.r_[0, shares.iloc[i][list(fills)].cumsum()]
        for start, end, fill in zip(ends, ends[1:], fills.values(), strict=False):
            _bar(figure, start, end, i, fill)
    widths = np.array([32 + 6.2 * len(str(term)) for term in fills])
    lefts = min(555, 1090 - widths.sum()) + widths.cumsum() - widths
    for left, (term, fill) in zip(lefts, fills.items(), strict=True):
        _bar(figure, left, left + 16, len(balance), fill)
        figure.text(left + 21, height - _ROW / 2, str(term), "start")
    return figure


def _bar(figure: Figure, left: float, right: float, row: int, fill: str) -> None:
    top, bottom = _ROW * row + 3, _ROW * (row + 1) - 3
    figure.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], fill)
