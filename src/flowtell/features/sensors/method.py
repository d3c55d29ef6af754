"""Sensors as very small regions. One on a wall follows that wall; one in the stream stays put."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError, quoted
from flowtell.features.averages import Averages
from flowtell.features.method import Measurement, RegionMethod
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.sensors.candidates import candidate_places
from flowtell.features.sensors.quantities import Quantity, quantities_of, quantity_named
from flowtell.features.sensors.walls import Feet, WallSurface
from flowtell.features.settings import FeatureSettings
from flowtell.flow.mesh import Mesh
from flowtell.morphing.projection import Projection
from flowtell.sensors.settings import (
    MAX_SENSORS,
    MODEL,
    READING,
    Placement,
    Sensor,
    in_unit,
    same_unit,
)

# In sizes of the wall. A sensor in the fluid is on a wall if it is NEAR one. One that can be
# nowhere else, being in the solid or reading a wall's own quantity, may be as FAR.
NEAR, FAR = 0.01, 0.1
# More sensors than this in the stream are a grid, as of PIV, and a body may cover some of it.
_GRID = 100


@dataclass(frozen=True, eq=False)
class Sensors(RegionMethod):
    """Sensors on a reference, each with its `mount` settled.

    Attributes:
        length: The unit of the reference's coordinates, in those of its file.
        morph: What finds a case's corresponding points, if the cases can be morphed.
    """

    sensors: tuple[Sensor, ...]
    length: float
    walls: WallSurface
    morph: ReferenceRegions | None

    stage, uses = "sensing", ("sensors", "placement", "morph", "morphing")

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        return {MODEL: None if settings.sensors or settings.placement else "sensors"}

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str] = (),
        seed: int = 0,
    ) -> Self:
        """The settings hold the sensors themselves by now, and no longer their table's path."""
        assert not isinstance(settings.sensors, str)
        walls, known = WallSurface.of(reference.flow), quantities_of(reference.flow)
        sensors = _mounted(settings.sensors, reference, walls, known) if settings.sensors else []
        if settings.placement:
            sensors += _candidates(settings.placement, reference, known)
        morphs = settings.morph and any(sensor.mount == "wall" for sensor in sensors)
        morph = ReferenceRegions.fit(reference, settings, ()) if morphs else None
        return cls(tuple(sensors), reference.frame.length, walls, morph)

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """For drawing: the cell nearest to each sensor."""
        points = self._located(case)[0]
        found = np.isfinite(points).all(axis=1)
        cells = KDTree(case.flow.centers).query(points[found])[1]
        names = (self.sensors[i].name for i in np.flatnonzero(found))
        members = dict(zip(names, cells[:, None], strict=True))
        return {MODEL: Regions.from_cells(members, case.flow.volumes)}

    def _measure(self, sets: Collection[str], case: PreparedFlow) -> Measurement:
        """A sensor whose place the case lacks, as when a body covers it, is blank."""
        known = quantities_of(case.flow)
        names = np.array([sensor.quantity for sensor in self.sensors])
        quantities = [quantity_named(name, known) for name in dict.fromkeys(names.tolist())]
        points, followed, walls, feet = self._located(case)
        values = np.full(len(names), np.nan)
        on_wall = followed & ~np.isin(names, [q.name for q in quantities if q.is_velocity])
        if feet and on_wall.any():
            weights = walls.interpolation(feet)
            for quantity in quantities:
                if (own := on_wall & (names == quantity.name)).any():
                    values[own] = (weights @ quantity.on_wall(case, walls.faces))[own[followed]]
        if (in_stream := ~on_wall & np.isfinite(points).all(axis=1)).any():
            at_points, inside = _probes(case.flow.mesh, points[in_stream])
            for quantity in quantities:
                if (own := in_stream & (names == quantity.name)).any():
                    read = np.where(inside, quantity.in_stream(case, at_points), np.nan)
                    values[own] = read[own[in_stream]]
        regions = tuple(sensor.name for sensor in self.sensors)
        return Measurement({MODEL: Averages.of(regions, (READING,), values[:, None])})

    def _located(self, case: PreparedFlow) -> tuple[Floats, Bools, WallSurface, Feet | None]:
        """Each sensor's point in a case; which are on its walls; those; and the places on them."""
        points, followed = self._points.copy(), self._on_walls.copy()
        if not followed.any():
            return points, followed, self.walls, None
        walls = WallSurface.of(case.flow)
        if not len(walls.faces):
            raise InputError(f"{case.flow.source}: it has no wall for the sensors to follow.")
        if walls.is_like(self.walls):
            points[followed] = self._feet.points
        elif self._follow:
            points[followed] = self._follow(case)
        else:
            points[followed] = self.walls.carried(self._feet, walls)
        found = np.isfinite(points[followed]).all(axis=1)
        followed[followed] = found
        feet = walls.feet(points[followed])
        if (feet.distances > 2 * FAR * walls.sizes[walls.parts[feet.faces]]).mean() > 0.5:
            raise InputError(
                f"{case.flow.source}: its walls are too unlike the reference's for sensors to "
                "follow them. Give the study landmarks, so that the cases can be morphed."
            )
        heights = self._feet.distances[found, None]
        points[followed] = feet.points - heights * walls.normals[feet.faces]
        return points, followed, walls, feet

    @cached_property
    def _points(self) -> Floats:
        return np.array([sensor.point for sensor in self.sensors]) / self.length

    @cached_property
    def _on_walls(self) -> Bools:
        return np.array([sensor.mount == "wall" for sensor in self.sensors])

    @cached_property
    def _feet(self) -> Feet:
        return self.walls.feet(self._points[self._on_walls])

    @cached_property
    def _follow(self) -> Callable[[PreparedFlow], Floats] | None:
        return self.morph.wall_follower(self._feet.points) if self.morph else None


def _probes(mesh: Mesh, points: Floats) -> tuple[Callable[[Floats], Floats], Bools]:
    """The function from cell values to those at some points, and which of them are in the mesh."""
    if mesh.is_surface:
        gaps, cells = KDTree(mesh.centers).query(points)
        reach = np.sqrt(mesh.volumes[cells]) + FAR * np.ptp(mesh.centers, axis=0).max()
        return lambda values: values[cells], gaps < reach
    projection = Projection(mesh, mesh, points, KDTree(points).indices)
    return projection, projection.inside


def _mounted(
    sensors: Sequence[Sensor],
    reference: PreparedFlow,
    walls: WallSurface,
    known: dict[str, Quantity],
) -> list[Sensor]:
    """The sensors, each on a wall or in the stream. One that is in neither place is refused."""
    flow, names = reference.flow, np.array([sensor.name for sensor in sensors])
    if flat := [sensor.name for sensor in sensors if len(sensor.point) < flow.dim]:
        raise InputError(f"The cases are 3D, but the sensors {quoted(flat)} have no z. Add it.")
    given = np.array([sensor.point[: flow.dim] for sensor in sensors])
    points = given / reference.frame.length
    quantities = [quantity_named(sensor.quantity, known) for sensor in sensors]
    inside, gaps = _probes(flow.mesh, points)[1], np.full(len(points), np.inf)
    if len(walls.faces):
        feet = walls.feet(points)
        # Between its corners, a coarse face cuts under a curved wall.
        sizes = np.maximum(walls.sizes[walls.parts[feet.faces]], 25 * walls.radii[feet.faces])
        gaps = feet.distances / np.where(inside, sizes, walls.sizes[walls.parts[feet.faces]])
    on_wall = np.array(
        [
            quantity.wall_value
            or sensor.mount == "wall"
            or not (sensor.mount or quantity.is_velocity or (is_inside and gap > NEAR))
            for sensor, quantity, is_inside, gap in zip(
                sensors, quantities, inside, gaps, strict=True
            )
        ]
    )
    lost = ~inside & ~(on_wall & (gaps < FAR))
    if len(in_stream := inside[~on_wall]) > _GRID and in_stream.mean() > 0.5:
        lost &= on_wall
    if lost.any():
        low, high = (
            reference.frame.length * end(flow.mesh.points, axis=0) for end in (np.min, np.max)
        )
        raise InputError(
            f"The sensors {quoted(names[lost])} are not in the fluid of the reference, "
            f"{flow.source}, whose mesh runs from {low.round(4).tolist()} to "
            f"{high.round(4).tolist()}. Give positions in its coordinates and unit of length, "
            "remove those that a body covers, or name another reference."
        )
    if (adrift := on_wall & (gaps >= FAR)).any():
        raise InputError(
            f"The sensors {quoted(names[adrift])} need a wall, and are far from any in the "
            f"reference, {flow.source}. Move them onto one, or name another reference."
        )
    mounted = []
    for sensor, quantity, point, wall in zip(sensors, quantities, given, on_wall, strict=True):
        if sensor.unit and quantity.unit and not same_unit(sensor.unit, quantity.unit):
            remedy = "Give the study --rho for Pa. Or give" if quantity.unit == "m2/s2" else "Give"
            raise InputError(
                f"The sensor {sensor.name!r} is in {sensor.unit}, and the cases' {quantity.name} "
                f"{in_unit(quantity.unit)}. {remedy} its noise and readings as the cases have "
                "them, and leave its unit blank."
            )
        settled = {
            "quantity": quantity.name,
            "point": tuple(point.tolist()),
            "mount": "wall" if wall else "stream",
            "unit": quantity.unit or sensor.unit,
        }
        mounted.append(sensor.model_copy(update=settled))
    return mounted


def _candidates(
    placement: Placement, reference: PreparedFlow, known: dict[str, Quantity]
) -> list[Sensor]:
    """At each place that is allowed, a sensor for each quantity that can be read there."""
    points, on_walls = candidate_places(reference, placement)
    sensors = []
    for name, noise in placement.quantities.items():
        quantity = quantity_named(name, known)
        able = np.where(on_walls, not quantity.is_velocity, not quantity.wall_value)
        if not able.any():
            remedy = "a boundary that is a wall" if quantity.wall_value else "a box in the stream"
            raise InputError(
                f"{quantity.name} cannot be read where sensors may go. Allow {remedy}."
            )
        sensors += [
            Sensor(
                name=f"[{i}] {quantity.name}",
                quantity=quantity.name,
                point=points[i].tolist(),
                mount="wall" if on_walls[i] else "stream",
                unit=quantity.unit,
                placed=True,
                **dict(noise),
            )
            for i in np.flatnonzero(able)
        ]
    if len(sensors) > MAX_SENSORS:
        raise InputError(
            f"There would be {len(sensors):,} sensors to choose from, and the limit is "
            f"{MAX_SENSORS:,}. Lower `features.placement.candidates`."
        )
    return sensors
