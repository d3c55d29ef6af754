"""The sensors of a new study: the options of `flowtell new`, checked against the reference."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.errors import InputError, listed
from flowtell.base.options import validated
from flowtell.features.sensors.method import Sensors
from flowtell.io.refusals import naming
from flowtell.sensors.settings import MODEL, Placement
from flowtell.sensors.tables import read_sensors
from flowtell.study.cases import Study
from flowtell.study.sensors import require_own_names
from flowtell.study.settings import StudySettings

# A study reads these whatever its further fields are.
_ALWAYS = {"U", "p", "nut"}


@dataclass(frozen=True)
class SensorRequest:
    """`--sensors`, and `--place-sensors` with the options that go with it."""

    table: Path | None = None
    count: int | None = None
    quantities: tuple[str, ...] = ()
    boundaries: tuple[str, ...] = ()
    boxes: tuple[str, ...] = ()
    keep_out: tuple[str, ...] = ()
    spacing: float | None = None

    def check(self) -> None:
        """Refuse what is wrong in itself, before any case is read."""
        self.placement()
        if self.table:
            read_sensors(self.table)

    def placement(self) -> dict[str, Any] | None:
        """As conf gives it, with every setting written out."""
        if self.count is None:
            if self != SensorRequest(self.table):
                raise InputError(
                    "The --sensor-* options say where to --place-sensors N. Give that too."
                )
            return None
        given = {
            "count": self.count,
            "boundaries": self.boundaries,
            "boxes": [*map(_box, self.boxes)],
            "keep_out": [*map(_box, self.keep_out)],
            "spacing": self.spacing or 0,
        }
        if self.quantities:
            given["quantities"] = dict(map(_quantity, self.quantities))
        return validated(Placement, given, "The options").model_dump(mode="json")


def add_sensors(request: SensorRequest, settings: dict[str, Any], held: list[str]) -> None:
    """Give a study's settings the experiment, and any of the `held` fields that sensors read."""
    features, placement = settings["features"], request.placement()
    if not (request.table or placement):
        return
    quantities = [*placement["quantities"]] if placement else []
    if request.table:
        features["sensors"] = str(request.table.absolute())
        quantities += [sensor.quantity for sensor in read_sensors(request.table)]
    read = {name for q in quantities for name in (q, q.rpartition("_")[0])} - _ALWAYS
    features["fields"] += [name for name in held if name in read and name not in features["fields"]]
    features["placement"] = placement
    settings["experiments"].append(MODEL)


def lay_sensors(settings: StudySettings, study: Study) -> list[tuple[str, str]]:
    """Refuse sensors that the reference cannot have. Otherwise, say what they are taken for."""
    features, placement = settings.features, settings.features.placement
    if not (settings.sensors or placement):
        return []
    given = read_sensors(Path(settings.sensors)) if settings.sensors else ()
    reference = study.cases[study.references[0]].source.prepared(study.frame)
    with naming(settings.sensors or "--place-sensors"):
        require_own_names(given, settings)
        laid = Sensors.fit(reference, features.model_copy(update={"sensors": given}))
    words, given = [], laid.sensors[: len(given)]
    counts = Counter((sensor.quantity, sensor.unit, sensor.mount) for sensor in given)
    for (quantity, unit, mount), count in counts.items():
        names = [s.name for s in given if (s.quantity, s.mount) == (quantity, mount)]
        where = "on walls" if mount == "wall" else "in the stream"
        words.append(("sensors", f"{count} of {_with(quantity, unit)} {where}: {listed(names, 4)}"))
    if on_walls := [sensor.point for sensor in given if sensor.mount == "wall"]:
        gap = laid.length * laid.walls.feet(np.array(on_walls) / laid.length).distances.max()
        words.append(("sensors", f"those on walls lie up to {gap:.2g} from the reference's"))
    read = laid.measurer(())(reference).averages[MODEL].values[: len(given), 0]
    if blank := [s.name for s, value in zip(given, read, strict=True) if np.isnan(value)]:
        words.append(
            ("sensors", f"blank where no fluid is, as in the reference: {listed(blank, 4)}")
        )
    if placement:
        candidates = laid.sensors[len(given) :]
        kinds = dict.fromkeys(
            f"{_with(s.quantity, s.unit)} with noise {s.noise:g}" for s in candidates
        )
        places = len({sensor.point for sensor in candidates})
        words.append(
            ("placement", f"{placement.count} of {places} places, for {' and '.join(kinds)}")
        )
    return words


def _with(quantity: str, unit: str) -> str:
    return quantity if unit in ("", "1") else f"{quantity} in {unit}"


def _quantity(text: str) -> tuple[str, dict[str, str]]:
    name, _, numbers = text.partition("=")
    if not numbers or numbers.count(",") > 2:
        raise InputError(f"--sensor-quantity {text}: give NAME=NOISE[,OFFSET[,GAIN]], as in T=0.3.")
    return name.strip(), dict(zip(("noise", "offset", "gain"), numbers.split(","), strict=False))


def _box(text: str) -> dict[str, list[str]]:
    numbers = text.split(",")
    if len(numbers) not in (4, 6):
        raise InputError(f"The box {text} needs two corners, X,Y,X,Y or X,Y,Z,X,Y,Z.")
    return {"low": numbers[: len(numbers) // 2], "high": numbers[len(numbers) // 2 :]}
