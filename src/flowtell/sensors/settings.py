"""Sensors that are given, and sensors that are to be placed. Coordinates are the reference's."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from flowtell.base.options import Options

MAX_SENSORS = 20_000
MAX_PLACED = 64
READING = "reading"
"""In a table of features, a sensor's column is `<name>.reading`."""
MODEL = "sensors"
"""The name of the model that takes readings, of its set of regions, and of its experiment."""

_SYNONYMS = {
    **dict.fromkeys(["", "-", "none", "dimensionless", "cp"], "1"),
    **dict.fromkeys(["N/m2", "kg/ms2", "pascal"], "Pa"),
    **dict.fromkeys(["ms-1", "mps"], "m/s"),
    "m2s-2": "m2/s2",
    "kelvin": "K",
}

Point = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]


class Noise(Options):
    """An instrument's errors, as standard deviations.

    Attributes:
        noise: Of each reading by itself, in the quantity's unit.
        offset: Of a shift that all readings of the quantity share, in that unit.
        gain: Of a factor that they share: 0.02 is 2%.
    """

    noise: float = Field(ge=0)
    offset: float = Field(0.0, ge=0)
    gain: float = Field(0.0, ge=0, le=0.5)


class Sensor(Noise):
    """One quantity, read at one point.

    Attributes:
        mount: Whether it follows a wall or stays put. By default, its position tells.
        unit: Of its readings: `1` for a pure number, and blank if nothing tells it.
        placed: Whether it is flowtell's choice, or one of those that flowtell chooses from.
    """

    name: str = Field(min_length=1)
    quantity: str = Field(min_length=1)
    point: Point
    mount: Literal["wall", "stream"] | None = None
    unit: str = ""
    placed: bool = False


class Box(Options):
    """Two opposite corners."""

    low: Point
    high: Point


class Placement(Options):
    """How many places to choose, and among which: by default, those on any wall.

    Attributes:
        quantities: What is read at each place, with its noise.
        boundaries: Names, or patterns such as `rod*`.
        keep_out: Where none may go, on a wall or off it.
        spacing: The least distance from a new sensor to any other.
        candidates: The most places that are tried.
    """

    count: int = Field(ge=1, le=MAX_PLACED)
    quantities: dict[
        str,
        Annotated[Noise, BeforeValidator(lambda x: {"noise": x} if type(x) in (int, float) else x)],
    ] = Field({"cp": Noise(noise=0.01)}, min_length=1, max_length=8)
    boundaries: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    keep_out: tuple[Box, ...] = ()
    spacing: float = Field(0.0, ge=0)
    candidates: int = Field(1000, ge=1, le=MAX_SENSORS)


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings are of one unit, as `[m^2/s^2]` and `m2/s2` are."""

    def plain(unit: str) -> str:
        unit = unicodedata.normalize("NFKC", unit).replace("\u2212", "-")
        unit = re.sub(r"[\s^*.()\[\]\u00b7]", "", unit)
        return _SYNONYMS.get(unit, _SYNONYMS.get(unit.lower(), unit)).casefold()

    return plain(one) == plain(other)


def in_unit(unit: str) -> str:
    return "has no unit" if unit == "1" else f"is in {unit}"
