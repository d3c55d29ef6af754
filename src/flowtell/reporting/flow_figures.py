"""Pictures of a flow, of its regions and of a morph."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, TwoSlopeNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.balance import balance_name, mean_magnitudes
from flowtell.features.regions import Regions
from flowtell.flow.fields import magnitudes
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.terms import TERMS, equation, term_values
from flowtell.reporting.canvas import GREY, drawing, png
from flowtell.reporting.views import Scene, View

_PALETTE = np.array([to_rgba(colour) for colour in mpl.color_sequences["tab20"]])[
    [*range(0, 20, 2), *range(1, 20, 2)]
]
_SIGNED = "coolwarm"
_MOST_PANELS = 6
_FILLS = ("#264653", "#8ab4c4", "#e9c46a", "#e76f51", "#b8b8b8", *mpl.color_sequences["Dark2"])
_TITLES = {"U": "Speed", "p": "Kinematic pressure"}


def flow_figure(flow: Flow) -> bytes:
    """Speed, pressure, and the first of the flow's other quantities."""
    scene = Scene(flow.mesh)
    names = [name for name in ("U", "p", *flow.quantities) if name in flow.fields][:_MOST_PANELS]
    rows, inside, outside = (
        -(-len(names) // 2),
        scene.views()[-1 if flow.dim == 3 else 0],
        scene.main(),
    )
    with drawing(3.4 * rows) as figure:
        for i, name in enumerate(names, 1):
            axes = figure.add_subplot(rows, min(len(names), 2), i)
            view, colours = (outside, _SIGNED) if name == "p" else (inside, "viridis")
            _field(axes, view, magnitudes(flow.fields[name]), _TITLES.get(name, name), colours)
        return png(figure)


def cluster_balance(flow: Flow, labels: Ints) -> pd.DataFrame:
    """For each cluster: its cells, the name of its balance, and each term's share of the sum."""
    table = pd.DataFrame({"cells": np.bincount(labels + 1)[1:], "balance": "like fields"})
    if terms := equation(flow):
        sizes = mean_magnitudes(term_values(flow), labels, flow.dim)
        totals = sizes.sum(axis=1, keepdims=True)
        table["balance"] = [balance_name(row, flow) for row in sizes]
        table[[TERMS[term].words for term in terms]] = sizes / np.where(totals > 0, totals, 1)
    return table.rename_axis("cluster")


def clusters_figure(flow: Flow, labels: Ints) -> bytes:
    """The clusters on the mesh, over the balance of terms in each if the flow has terms."""
    views, balance = Scene(flow.mesh).views(), cluster_balance(flow, labels)
    heights = [4, 1.2 + 0.2 * len(balance)] if equation(flow) else [4]
    with drawing(sum(heights)) as figure:
        top, *rest = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
        widths = [3, 2][: len(views)] if flow.dim == 2 else None
        for axes, view in zip(_row(top, len(views), widths), views, strict=True):
            view.draw(axes, _categories(labels[view.cells]), outlined=flow.dim == 2)
        for bottom in rest:
            _balance_bars(bottom.subplots(), balance)
        return png(figure)


def regions_figure(mesh: Mesh, regions: dict[str, Regions]) -> bytes:
    """Each set of regions under its title, framed so that its smaller ones show."""
    scene = Scene(mesh)
    with drawing(3.8) as figure:
        for axes, (title, own) in zip(_row(figure, len(regions)), regions.items(), strict=True):
            labels = own.labels
            if mesh.dim == 3:
                wall = scene.surface()
                wall.draw(axes, np.tile(to_rgba(GREY, 0.12), (len(wall.cells), 1)))
                view = scene.surface(labels >= 0)
            else:
                reach = np.abs(mesh.centers[labels >= 0] - scene.walls.centers.mean(axis=0)).max()
                view = scene.near(0.3 if reach < 3 * scene.walls.size else 1.5)
            view.draw(axes, _categories(labels[view.cells]), outlined=mesh.dim == 2)
            axes.set_title(title)
        return png(figure)


def morph_figure(flow: Flow, points: Floats, name: str) -> bytes:
    """A case on its own mesh and on the deformed one, and how much each cell changed in size."""
    deformed = flow.mesh.moved(points)
    before, after = Scene(flow.mesh).main(), Scene(deformed).main()
    growth = np.log2(np.abs(deformed.volumes / flow.volumes))
    with drawing(3.0) as figure:
        key, words = ("p", "pressure") if "p" in flow.fields else ("U", "speed")
        panels, values = figure.subplots(1, 3), magnitudes(flow.fields[key])
        _field(panels[0], before, values, f"{name}: {words}", _SIGNED, flow.dim == 2)
        _field(panels[1], after, values, "Morphed onto the reference", _SIGNED, flow.dim == 2)
        limit = max(np.quantile(np.abs(growth[after.cells]), 0.99), 0.01)
        _field(
            panels[2], after, growth, "Change in cell size (log2)", "PuOr", scale=(-limit, limit)
        )
        return png(figure)


def importance_figure(mesh: Mesh, weights: dict[str, Floats]) -> bytes:
    """For each target, how much the region that each cell lies in drove the answer."""
    scene, shown = Scene(mesh), list(weights.items())[:_MOST_PANELS]
    views = [scene.near(0.2)] if mesh.dim == 2 else [scene.surface(), scene.surface(side=-1.0)]
    panels = [(name, values, view) for name, values in shown for view in views]
    columns = min(len(panels), 3 if mesh.dim == 2 else 2)
    rows = -(-len(panels) // columns)
    with drawing((2.2 if columns == 3 else 3.6) * rows) as figure:
        for i, (name, values, view) in enumerate(panels, 1):
            axes, top = figure.add_subplot(rows, columns, i), values[view.cells].max() or 1.0
            _field(axes, view, values, name, "YlOrRd", scale=(0, top))
        return png(figure)


def _field(
    axes: Axes,
    view: View,
    values: Floats,
    title: str,
    colours: str,
    outlined: bool = False,
    scale: tuple[float, float] | None = None,
) -> None:
    shown = values[view.cells]
    low, high = scale or np.quantile(shown, [0.02, 0.98])
    about_zero = colours == _SIGNED and low < 0 < high
    norm = TwoSlopeNorm(0, low, high) if about_zero else Normalize(low, high)
    mapping = ScalarMappable(norm, colours)
    view.draw(axes, mapping.to_rgba(shown), outlined)
    axes.set_title(title)
    bar = axes.figure.colorbar(mapping, ax=axes, shrink=0.6, aspect=25)
    bar.ax.set_yscale("linear")


def _categories(labels: Ints) -> Floats:
    return np.where((labels >= 0)[:, None], _PALETTE[labels % len(_PALETTE)], to_rgba("#f3f5f7"))


def _balance_bars(axes: Axes, balance: pd.DataFrame) -> None:
    shares = balance.drop(columns=["cells", "balance"])
    for (term, share), fill in zip(shares.items(), _FILLS, strict=False):
        axes.barh(balance.index, share, left=shares.cumsum(axis=1)[term] - share, color=fill)
    axes.barh(balance.index, -0.03, left=-0.01, color=_categories(balance.index.to_numpy()))
    names = [f"{row.Index}: {row.balance} ({row.cells:,} cells)" for row in balance.itertuples()]
    axes.set_yticks(balance.index, names)
    axes.set(xlim=(-0.04, 1), xlabel="Each term's share of the summed magnitudes")
    axes.invert_yaxis()
    keys = [Patch(color=fill, label=term) for term, fill in zip(shares, _FILLS, strict=False)]
    axes.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _row(figure: Figure, count: int, widths: Sequence[float] | None = None) -> list[Axes]:
    return list(figure.subplots(1, count, squeeze=False, width_ratios=widths)[0])
