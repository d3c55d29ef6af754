"""Scores as figures: answers against the truth, and errors against a quantity that was varied."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from flowtell.models.targets import Target
from flowtell.reporting.drawing.figure import ACCENT, GREY, WRONG, Figure, placed

_SIZE = (195, 160)


def scatter(target: Target, answers: pd.DataFrame, truth: pd.Series) -> Figure:
    """A number's held-out answers, before rounding, against its labels."""
    true = truth.reindex(answers.index).to_numpy(float)
    points = np.column_stack([true, answers[f"{target.name}.value"]])[~np.isnan(true)]
    wrong = target.discrete & (answers[target.name].to_numpy() != true)[~np.isnan(true)]
    room = 0.05 * (np.ptp(points) or 1.0)
    window = np.repeat([[points.min() - room], [points.max() + room]], 2, axis=1)
    figure = Figure(target.name, _SIZE)
    figure.axes(window, ("true", "answered"))
    figure.line(placed(window, window, _SIZE), GREY)
    for chosen, colour in ((~wrong, ACCENT), (wrong, WRONG)):
        figure.dots(placed(points[chosen], window, _SIZE), f"{colour}99", 5)
    return figure


def error_curve(target: Target, errors: Mapping[Any, float], varied: str, chance: float) -> Figure:
    """A target's error against what was varied. Chance's is drawn if it is near enough to show."""
    points = np.array(sorted(errors.items()), float)
    top = points[:, 1].max() or chance or 1.0
    shows_chance = chance < 2.5 * top
    window = np.array([[0, 0], [1.05 * points[-1, 0], 1.15 * max(top, chance * shows_chance)]])
    figure, is_class = Figure(target.name, _SIZE), target.kind == "class"
    labels = varied, "answers wrong" if is_class else "mean error"
    figure.axes(window, labels, percent=is_class)
    if shows_chance:
        ends = placed([(0, chance), (window[1, 0], chance)], window, _SIZE)
        figure.line(ends, WRONG)
        figure.text(3, ends[0, 1] + (8 if points[0, 1] > chance else -8), "chance", "start")
    figure.line(placed(points, window, _SIZE), ACCENT, 2)
    figure.dots(placed(points, window, _SIZE), ACCENT, 7)
    return figure
