"""Held-out answers against the truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from flowtell.models.scores import confusion, labelled
from flowtell.models.targets import Target
from flowtell.reporting.canvas import ACCENT, GREY, INK, WRONG, drawing, png

_COLUMNS = 4
_MOST_TARGETS = 12
_MOST_NAMED = 12


def answers_figure(
    predictions: pd.DataFrame, labels: pd.DataFrame, targets: Sequence[Target]
) -> bytes:
    """A confusion matrix for each class target; predicted against true for each number."""
    shown = [t for t in targets if len(labelled(predictions, labels, t)[0])][:_MOST_TARGETS]
    rows, columns = -(-len(shown) // _COLUMNS), min(max(len(shown), 3), _COLUMNS)
    with drawing(2.9 * rows) as figure:
        for i, target in enumerate(shown, 1):
            axes = figure.add_subplot(rows, columns, i)
            (_confusion if target.kind == "class" else _scatter)(axes, predictions, labels, target)
            axes.set_title(target.name)
        return png(figure)


def _confusion(axes: Axes, predictions: pd.DataFrame, labels: pd.DataFrame, target: Target) -> None:
    counts = confusion(predictions, labels, target)
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        if count and len(counts) <= _MOST_NAMED:
            dark = count > counts.to_numpy().max() / 2
            axes.text(column, row, str(count), ha="center", va="center", c="white" if dark else INK)
    names = [str(name)[:20] for name in counts.index]
    shown = range(0, len(names), -(-len(names) // _MOST_NAMED))
    axes.set_xticks(shown, names[:: shown.step], rotation=90 if len(names) > 2 else 0)
    axes.set_yticks(shown, names[:: shown.step])
    axes.set(xlabel="predicted", ylabel="true")


def _scatter(axes: Axes, predictions: pd.DataFrame, labels: pd.DataFrame, target: Target) -> None:
    predictions, truth = labelled(predictions, labels, target)
    wrong = target.discrete & (predictions[target.name] != truth)
    axes.axline((truth.min(), truth.min()), slope=1, color=GREY, zorder=0)
    colours = np.where(wrong, WRONG, ACCENT)
    axes.scatter(truth, predictions[f"{target.name}.value"], s=12, c=colours, alpha=0.5, lw=0)
    axes.locator_params(axis="x", integer=target.discrete)
    axes.set(xlabel="true", ylabel="predicted")
