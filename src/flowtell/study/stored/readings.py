"""A stored model's answers for readings. Nothing here imports what reads a mesh."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.execution import storage
from flowtell.sensors.predictor import STATE, SensorPredictor
from flowtell.sensors.tables import Readings, read_readings
from flowtell.study.stored.files import opening

NO_SENSORS = (
    "This model takes solver files, not readings. For one that does, give `flowtell new` "
    "--sensors or --place-sensors, and use the study's model `sensors`."
)


def load_sensors(file: Path) -> tuple[dict[str, Any], SensorPredictor]:
    """A model's file as plain containers, and its predictor."""
    plain = storage.load(file)
    with opening(file):
        if "parts" in plain or STATE not in plain["predictor"][0]:
            raise InputError(NO_SENSORS)
        return plain, SensorPredictor.from_state(*plain["predictor"])


def readings_for(
    predictor: SensorPredictor,
    source: Any,
    shared: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Readings:
    """A path, DataFrame or mapping as this predictor's readings. `shared` holds conditions."""
    columns = list(predictor.conditions), list(predictor.description)
    return read_readings(source, predictor.sensors, *columns, shared, sheet)


def answers_for(predictor: SensorPredictor, readings: Readings) -> pd.DataFrame:
    return predictor.answers(readings.values).set_axis(readings.labels.index)
