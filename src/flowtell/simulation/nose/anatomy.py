"""The upper airway as a level function: negative in the air, and near the distance to the wall.

All is drawn in a standard head, in millimetres: x runs back from the tip of the nose, y to the
patient's right, and z up from the nasal floor. `Patient.built` turns that into one person's head.
"""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter, map_coordinates

from flowtell.base.arrays import Floats
from flowtell.simulation.nose.patients import Patient

SPACING = 0.7
ORIGIN = np.array([-3.0, -27 * SPACING, -22.0])
SHAPE = (146, 55, 94)
X, Y, Z = (
    (start + SPACING * index).astype(np.float32)
    for start, index in zip(ORIGIN, np.indices(SHAPE, sparse=True), strict=True)
)

SIDES = {"left": -1.0, "right": 1.0}
NOSTRIL_Z, OUTLET_Z, SEPTUM_END_X = -7.0, -20.0, 73.0
# No pathology narrows a gap below these, so that it stays open on the coarsest mesh. Cubes need
# more room where the walls are not parallel to the septum.
LEAST_GAP, LEAST_OBLIQUE_GAP = 1.8, 2.3

# The lateral wall's distance from the midline, at these x (columns) and z (rows).
_WALL_X = (0, 8, 18, 27, 38, 52, 64, 74, 84)
_WALL_Z = (-8, 2, 8, 16, 22, 28, 34, 42)
_WALL = (
    (8.0, 11.0, 8.5, 9.0, 12.0, 13.0, 12.0, 10.5, 9.0),
    (6.0, 9.2, 7.2, 9.8, 14.2, 15.0, 14.4, 12.0, 10.0),
    (5.0, 6.8, 6.4, 9.6, 15.2, 15.9, 15.2, 12.6, 10.5),
    (4.8, 5.2, 5.4, 7.6, 13.8, 15.0, 13.8, 11.4, 10.0),
    (4.8, 4.8, 5.0, 6.4, 12.8, 13.6, 12.0, 8.5, 8.0),
    (4.8, 4.8, 4.8, 5.4, 11.0, 12.2, 8.5, 5.5, 5.5),
    (4.6, 4.6, 4.6, 4.8, 5.2, 5.6, 4.8, 4.8, 4.8),
    (4.5, 4.5, 4.5, 4.5, 4.5, 4.5, 4.5, 4.5, 4.5),
)
# Heights along x: the roof follows the dorsum, the cribriform plate and the face of the sphenoid.
_ROOF = ((-3, 1, 6, 17, 29, 39, 54, 63, 72, 80, 85), (-16, -4, 6, 19, 35, 40, 39, 34, 23, 18, 9))
_FLOOR = ((-3, 12, 17, 22, 34, 66, 78, 85), (-30, -20, -5, 2, 0.3, 0, 1.5, 9))
# Of each turbinate's body: its distance from the midline, half width and half height; the x of
# its head, middle and tail; and its axis' height there.
_TURBINATES = {
    "inferior": (8.7, 3.7, 5.6, (22, 46, 73), (8.6, 9.6, 7.8)),
    "middle": (7.6, 2.7, 5.2, (32, 46, 69), (24.8, 25.2, 21.0)),
}


@dataclass(frozen=True)
class Growth:
    """Changes of tissue (mm), each a number or an array that broadcasts to the grid.

    Attributes:
        septum: How far the septum is moved to the right.
        spur: How far each side's face of the septum stands out beyond that.
        turbinates: How much each (side, turbinate) is swollen.
    """

    septum: Floats | float = 0.0
    spur: dict[str, Floats] = field(default_factory=dict)
    turbinates: dict[tuple[str, str], Floats] = field(default_factory=dict)


def airway(patient: Patient, growth: Growth | None = None) -> Floats:
    """The level function on the grid. Blurring rounds the corners and closes hairline slits."""
    growth = growth or Growth()
    left, right = (_passage(patient, side, growth) for side in SIDES)
    air = _union(np.minimum(left, right), _nasopharynx(patient), 3.0)
    return np.maximum(gaussian_filter(air, 0.6 / SPACING), _beyond_openings())


def sample(values: Floats, points: Floats) -> Floats:
    """Values on the grid, interpolated at (..., 3) points."""
    indices = np.moveaxis((points - ORIGIN) / SPACING, -1, 0)
    return map_coordinates(np.broadcast_to(values, SHAPE), indices, order=1, mode="nearest")


def bell(values: Floats, centre: float, width: float) -> Floats:
    """A Gaussian of height one."""
    return np.exp(-0.5 * ((values - centre) / width) ** 2)


def septum(patient: Patient, side: str) -> Floats:
    """The distance from the septum's face into a side's passage."""
    columella, swell_body = 1.2 * bell(Z, NOSTRIL_Z, 5), 0.6 * bell(X, 27, 7) * bell(Z, 21, 7)
    middle = patient.bow * bell(X, 38, 20) * bell(Z, 16, 14)
    return SIDES[side] * (Y - middle) - (1.6 + columella + swell_body)


def turbinate(patient: Patient, side: str, name: str) -> Floats:
    """The distance from the `inferior` or `middle` turbinate's body, without its root."""
    _, half_width, half_height, _, _ = _TURBINATES[name]
    across, up, past_end = _from_turbinate_axis(patient, side, name)
    radius = np.sqrt((across / half_width) ** 2 + (up / half_height) ** 2 + (past_end / 9) ** 2)
    return _distance_to_unit_level(radius) - _swelling(patient, side)


def _swelling(patient: Patient, side: str) -> float:
    return patient.congestion + SIDES[side] * patient.cycle


def _passage(patient: Patient, side: str, growth: Growth) -> Floats:
    """One side, from the nostril to the choana: the cavity, less the septum and turbinates."""
    wall, healthy = _outer_wall(patient, side), septum(patient, side)
    bulge = SIDES[side] * growth.septum + growth.spur.get(side, 0.0)
    medial = _grown(healthy, bulge, -wall - LEAST_OBLIQUE_GAP)
    air = _intersection(wall, -medial, 2.0)
    # A turbinate is dented where the septum, straight or bulging, would touch it.
    dent = np.interp(bulge, (0, 1), (LEAST_GAP, LEAST_OBLIQUE_GAP)) - medial
    bodies = {name: turbinate(patient, side, name) for name in _TURBINATES}
    for name, other in permutations(_TURBINATES):
        swelling = growth.turbinates.get((side, name), 0.0)
        room = np.minimum(-wall, bodies[other]) - LEAST_OBLIQUE_GAP
        bodies[name] = _grown(bodies[name], swelling, room)
        tissue = _union(bodies[name], _root(patient, side, name), 2.0)
        air = _intersection(air, -np.maximum(tissue, dent), 1.5)
    return air


def _grown(tissue: Floats, growth: Floats | float, room: Floats) -> Floats:
    """The distance from a tissue that has grown, but only into places where `room` is positive."""
    return np.maximum(tissue - growth, np.minimum(tissue - np.minimum(growth, 0), -room))


def _outer_wall(patient: Patient, side: str) -> Floats:
    """The distance from the cavity's lateral wall, floor and roof, negative inside."""
    rows = PchipInterpolator(_WALL_X, _WALL, axis=1)(np.clip(X.ravel(), 0, _WALL_X[-1]))
    wall = PchipInterpolator(_WALL_Z, rows)(np.clip(Z.ravel(), _WALL_Z[0], _WALL_Z[-1])).T[:, None]
    # The head of the inferior turbinate is part of the valve, which so follows the nasal cycle.
    valve = patient.valve + SIDES[side] * patient.valve_skew - 0.6 * _swelling(patient, side)
    wall = np.maximum(wall + (valve - 1) * bell(X, 17, 7) * (wall - 2.0), 4.2)
    slope = np.hypot(*np.gradient(wall, SPACING, axis=(0, 2)))
    beside = ((SIDES[side] * Y - wall) / np.hypot(1, slope)).astype(np.float32)
    return _intersection(beside, _intersection(_above(*_ROOF), -_above(*_FLOOR), 2.0), 3.5)


def _from_turbinate_axis(patient: Patient, side: str, name: str) -> tuple[Floats, Floats, Floats]:
    """Distances outwards and upwards from a turbinate's arched axis, and beyond its ends."""
    lateral, _, _, (usual_head, middle, tail), heights = _TURBINATES[name]
    head = usual_head + patient.turbinate_shift
    arch = np.polynomial.Polynomial.fit((head, middle, tail), heights, 2)
    height = arch(np.clip(X, head, tail)).astype(np.float32)
    return SIDES[side] * Y - lateral, Z - height, X - np.clip(X, head + 9, tail - 9)


def _root(patient: Patient, side: str, name: str) -> Floats:
    """The distance from the plate of bone by which a turbinate hangs from the wall."""
    across, up, past_end = _from_turbinate_axis(patient, side, name)
    # Towards its ends a turbinate sinks into the wall: a free tip could touch it and make a tunnel.
    sunk = np.minimum(np.abs(past_end) / 6, 1)
    across, up = across - 0.5, up - 3.0 * (1 - sunk)
    reach, rise = (
        (10.0, 3.5 * (1 - sunk)) if name == "inferior" else (2.5 + 7 * sunk, 12 - 7 * sunk)
    )
    along = np.clip((across * reach + up * rise) / (reach**2 + rise**2), 0, 1)
    beyond = np.maximum(np.abs(past_end) - 6, 0)
    from_plate = np.sqrt((across - along * reach) ** 2 + (up - along * rise) ** 2 + beyond**2)
    return from_plate - 1.9 - 1.1 * sunk


def _nasopharynx(patient: Patient) -> Floats:
    """A tube of elliptic section that starts behind the septum and bends down round the palate."""
    back, up = X - 73.0, Z + 5.0
    turned = np.clip(np.arctan2(back, up) / (np.pi / 2), 0, 1.6)
    sections = ((16.0, 10.0, 11.0), (15.5, 8.0, 11.0), (14.0, 5.6, 10.0), (13.0, 5.0, 9.0))
    centre, depth, width = PchipInterpolator((0, 0.5, 1, 1.6), sections, axis=0)(turned).transpose(
        3, 0, 1, 2
    )
    from_palate = np.hypot(back, np.maximum(up, 0))
    radius = np.hypot((from_palate - centre) / depth, Y / width) / patient.pharynx
    tube = _distance_to_unit_level(radius.astype(np.float32))
    return _intersection(tube, SEPTUM_END_X - X, 2.0)


def _beyond_openings() -> Floats:
    """The distance below the planes at which the nostrils and the pharynx are cut off."""
    return np.where(X < 50, NOSTRIL_Z, OUTLET_Z).astype(np.float32) - Z


def _above(x: tuple[float, ...], z: tuple[float, ...]) -> Floats:
    """The distance above a curve through points of the midplane."""
    curve, within = PchipInterpolator(x, z), np.minimum(X, x[-1])
    return ((Z - curve(within)) / np.hypot(1, curve(within, 1))).astype(np.float32)


def _distance_to_unit_level(radius: Floats) -> Floats:
    """The distance to where `radius` is 1, to first order, and kept bounded where it is flat."""
    steepness = np.sqrt(sum(part**2 for part in np.gradient(radius, SPACING)))
    return (radius - 1) / np.clip(steepness, 0.05, 0.5)


def _union(a: Floats, b: Floats, blend: float) -> Floats:
    """The least of two level functions, rounded where they are within `blend` of each other."""
    return np.minimum(a, b) - np.maximum(blend - np.abs(a - b), 0) ** 2 / (4 * blend)


def _intersection(a: Floats, b: Floats, blend: float) -> Floats:
    return -_union(-a, -b, blend)
