"""The sensors' part of a report: where they are, and scores against their noise and number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from flowtell.base.errors import listed
from flowtell.flow.fields import magnitudes
from flowtell.models.targets import Target
from flowtell.reporting.charts import error_curve
from flowtell.reporting.drawing.figure import INK, Figure
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.view import usual_range
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.flow_figures import field_figure, field_title
from flowtell.reporting.illustrations import Illustrations
from flowtell.reporting.words import percent
from flowtell.sensors.settings import Sensor
from flowtell.study.sensors import curves_table
from flowtell.study.source import Source

_MOST_NUMBERED = 48
_VARIED = {"noise": "noise, over the stated", "count": "places chosen"}


@dataclass(frozen=True, eq=False)
class SensorFindings:
    """A study's experiment of sensors."""

    outcome: Outcome
    experiment: str

    @classmethod
    def of(cls, outcome: Outcome) -> Self | None:
        name = outcome.settings.sensor_experiment
        return cls(outcome, name) if name else None

    @cached_property
    def sensors(self) -> list[Sensor]:
        """Those of the final model."""
        return [Sensor(**own) for own in self.outcome.evaluations[self.experiment].final["sensors"]]

    @cached_property
    def curves(self) -> pd.DataFrame:
        return curves_table(self.outcome.evaluations[self.experiment], self.outcome.study)

    def figures(self, varied: str) -> list[Figure]:
        """Each target's error against `noise`, or against the `count` of chosen places."""
        curve = self._curve(varied)
        return [
            error_curve(
                v.target, _errors(curve, v.target).to_dict(), _VARIED[varied], v.chance.error
            )
            for v in self.outcome.verdicts[self.experiment]
            if len(v.errors) and len(curve) > 1
        ]

    def scores(self, varied: str) -> pd.DataFrame:
        """The same in words, with a row for each target."""
        curve, rows = self._curve(varied), {}
        for target in (v.target for v in self.outcome.verdicts[self.experiment] if len(v.errors)):
            errors = _errors(curve, target)
            words = errors.map(percent if target.classes else "{:.3g}".format)
            rows[f"{target.name}, {'wrong' if target.classes else 'off by'}"] = words
        table = pd.DataFrame(rows).T.rename(columns="{:g}".format)
        return table.rename_axis(index=_VARIED[varied], columns=None)

    def key(self) -> pd.DataFrame | None:
        """What is at each number of the picture, if that has numbers."""
        places = _by_place(self.sensors)
        rows = [
            {
                "sensors": listed([sensor.name for sensor in own]),
                "at": ", ".join(f"{x:z.4g}" for x in point),
                "where": "on a wall" if own[0].mount == "wall" else "in the stream",
                "noise": "; ".join(map(_noise, own)),
                "chosen by": "flowtell" if own[0].placed else "you",
            }
            for point, own in places.items()
        ]
        return pd.DataFrame(rows, range(1, len(rows) + 1)) if len(rows) <= _MOST_NUMBERED else None

    def _curve(self, varied: str) -> pd.DataFrame:
        return self.curves[self.curves["varied"] == varied].set_index("value")


def positions(source: Source, sensors: list[Sensor]) -> Illustrations:
    """The sensors on the reference, over the field that most of them read."""
    scene, points = Scene(source.read()), np.array(list(_by_place(sensors)))
    fields = scene.flow.fields
    read = pd.Series([sensor.quantity for sensor in sensors]).mode()[0]
    read = {"cp": "p", "speed": "U", "wall_shear": "U"}.get(read, read)
    name = read if read in fields else read.rpartition("_")[0]
    name = name if name in fields else next(iter(fields))
    values, figures = magnitudes(fields[name]), []
    for view, places in scene.showing(points):
        limits = usual_range(view.seen(values))
        figure = field_figure(
            view, f"Sensors, over: {field_title(scene, name)}", name, values, limits
        )
        shown = ((places >= 0) & (places <= figure.size)).all(axis=1)
        figure.caption += ". Sensors show through them" * (scene.flow.dim == 3)
        if not shown.all():
            figure.caption += f". {(~shown).sum():,} places lie outside the picture"
        is_few = len(points) <= _MOST_NUMBERED
        figure.dots(places[shown], "#ffffff", 8 if is_few else 3)
        figure.dots(places[shown], INK, 6 if is_few else 2)
        for i in np.flatnonzero(shown) if is_few else ():
            figure.badge(places[i], str(i + 1))
        figures.append(figure)
    return Illustrations({"positions": figures})


def _by_place(sensors: list[Sensor]) -> dict[tuple[float, ...], list[Sensor]]:
    places: dict[tuple[float, ...], list[Sensor]] = {}
    for sensor in sensors:
        places.setdefault(sensor.point, []).append(sensor)
    return places


def _errors(curve: pd.DataFrame, target: Target) -> pd.Series:
    return 1 - curve[f"{target.name}.accuracy"] if target.classes else curve[f"{target.name}.mae"]


def _noise(sensor: Sensor) -> str:
    unit = "" if sensor.unit == "1" else f" {sensor.unit}".rstrip()
    shared = {f"offset {sensor.offset:g}": sensor.offset, f"gain {sensor.gain:g}": sensor.gain}
    parts = [f"{sensor.noise:g}{unit} in {sensor.quantity}", *filter(shared.get, shared)]
    return ", ".join(parts)
