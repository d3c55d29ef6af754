"""The recipe that turns a flow into features. Coordinates are those of the reference's file."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from flowtell.base.options import Options
from flowtell.base.plugins import Plugin
from flowtell.clustering.settings import ClusteringSettings
from flowtell.morphing.settings import MorphSettings
from flowtell.sensors.settings import Placement, Point, Sensor


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) < 2 or any(low >= high for low, high in pairwise(values)):
        raise ValueError("give two or more numbers, each larger than the last")
    return values


Edges = Annotated[tuple[float, ...], AfterValidator(_rising)]
Place = Point | str
"""A point, or the name of a landmark."""


class Segment(Options):
    """The cells of a 2D mesh that one line segment cuts."""

    kind: Literal["segment"] = "segment"
    start: Place
    end: Place


class Lines(Options):
    """Lines across a chord at each `x`, cut into segments at each `y`, in chords (section 5.2)."""

    kind: Literal["lines"] = "lines"
    x: tuple[float, ...] = Field((-1, 1, 10), min_length=1)
    y: Edges = (-500, -10, -1, -0.1, 0, 0.1, 1, 10, 500)
    leading_edge: Place = (0, 0)
    trailing_edge: Place = (1, 0)


class Sections(Options):
    """Evenly spaced planes across the line from `start` to `end`, split by side (section 5.2).

    `left` and `right` are any two points that tell the sides; without them sections stay whole.
    """

    kind: Literal["sections"] = "sections"
    start: Place
    end: Place
    count: int = Field(6, ge=1, le=1000)
    left: Place | None = None
    right: Place | None = None

    @model_validator(mode="after")
    def _both_sides(self) -> Self:
        if (self.left is None) != (self.right is None):
            raise ValueError("give both `left` and `right`, or neither")
        return self


class Box(Options):
    """The cells whose centres lie between two opposite corners."""

    kind: Literal["box"] = "box"
    low: Place
    high: Place


class WallBands(Options):
    """Bands between `distances` from the wall, each cut into `pieces` along it."""

    kind: Literal["wall_bands"] = "wall_bands"
    distances: Edges
    pieces: int = Field(1, ge=1, le=1000)


RegionSpec = Annotated[Segment | Lines | Sections | Box | WallBands, Field(discriminator="kind")]


class CellFilter(Options):
    """Leave out the smallest cells (section 5.1): those under a volume, or all but a share."""

    min_volume: float = Field(0.0, ge=0)
    keep_share: float = Field(1.0, gt=0, le=1)


class FeatureSettings(Options):
    """Everything but the reference that decides a flow's features.

    Attributes:
        regions: The expert's regions, by name.
        hand_crafted: The quantities that `hc`, `cr_hc` and `morph_hc` average.
        fields: The files' further fields that are averaged; by default, every physical one.
        derived: Functions from a flow to further quantities, by name.
        methods: Classes that find regions, by name.
        free_stream: Whether each case's unit of speed is that of its own far field or inlets.
        pose: Whether each case is turned and shifted onto the reference by its boundaries, where
            no landmarks are given.
        own_length: Whether each case's unit of length grows with its own size.
        morph: Whether the cases can be morphed onto the reference; `walls` for no patches but
            those on the walls.
        stations: Whether they have an inlet and an outlet, to lay stations between; `walls` for
            those on the walls alone.
        sensors: Those that are given, or the path of their table.
        placement: How further sensors are to be placed.
    """

    regions: dict[str, RegionSpec] = Field(default_factory=dict)
    hand_crafted: tuple[str, ...] = Field(("speed", "p"), min_length=1)
    fields: tuple[str, ...] | None = None
    derived: dict[str, Plugin] = Field(default_factory=dict)
    methods: dict[str, Plugin] = Field(default_factory=dict)
    cell_filter: CellFilter = CellFilter()
    clustering: ClusteringSettings = ClusteringSettings()
    free_stream: bool = False
    pose: bool = False
    own_length: bool = False
    morph: bool | Literal["walls"] = True
    stations: bool | Literal["walls"] = False
    morphing: MorphSettings = MorphSettings()
    sensors: str | tuple[Sensor, ...] = ()
    placement: Placement | None = None
