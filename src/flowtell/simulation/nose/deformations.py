"""NosePAT's pathologies: drawn once on the reference's wall, and pushed into each patient's."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.simulation.nose import anatomy
from flowtell.simulation.nose.anatomy import LEAST_GAP, LEAST_OBLIQUE_GAP, SIDES, bell
from flowtell.simulation.nose.patients import Patient
from flowtell.simulation.nose.surface import Surface

PATHOLOGIES = ("deviation", "hypertrophy")
# The peak displacement (mm) at each of three severities.
SEVERITIES = {"deviation": (1.8, 2.6, 3.4), "hypertrophy": (1.2, 1.8, 2.4)}
# A deviation's centre and width along x, then along z.
_DEVIATIONS = {
    "anterior": (26, 8, 14, 10),
    "low": (42, 12, 10, 8),
    "high": (42, 12, 24, 9),
    "posterior": (58, 9, 14, 10),
}
# A hypertrophy's turbinate, and its centre and width along x.
_HYPERTROPHIES = {
    "inferior_head": ("inferior", 29, 10),
    "inferior_body": ("inferior", 46, 18),
    "inferior_tail": ("inferior", 63, 10),
    "middle": ("middle", 45, 16),
}
SITES = {"deviation": tuple(_DEVIATIONS), "hypertrophy": tuple(_HYPERTROPHIES)}

_RAY_STEP, _RAY_LENGTH = 0.2, 10.0
_STEEPEST, _LONGEST_SLOPE_IN_EDGES = 0.6, 10


@dataclass(frozen=True)
class Deformation:
    """A septum bent towards `side`, or a turbinate swollen on it. Severity is 1, 2 or 3."""

    pathology: str
    side: str
    site: str
    severity: int


def catalogue(pathology: str) -> list[Deformation]:
    """Every side, site and severity of a pathology."""
    return [Deformation(pathology, *rest) for rest in product(SIDES, SITES[pathology], (1, 2, 3))]


def drawn(deformation: Deformation, reference: Patient, wall: Surface) -> Floats:
    """How far (mm) each point of the reference's wall is to move."""
    x, y, z = wall.points.T
    if deformation.pathology == "deviation":
        x_centre, x_width, z_centre, z_width = _DEVIATIONS[deformation.site]
        extent = bell(x, x_centre, x_width) * bell(z, z_centre, z_width)
        tissue = np.maximum(*(anatomy.septum(reference, side) for side in SIDES))
    else:
        turbinate, x_centre, x_width = _HYPERTROPHIES[deformation.site]
        extent = bell(x, x_centre, x_width) * (SIDES[deformation.side] * y > 0)
        tissue = anatomy.turbinate(reference, deformation.side, turbinate)
    on_tissue = np.clip((2.2 - anatomy.sample(tissue, wall.points)) / 1.8, 0, 1)
    return SEVERITIES[deformation.pathology][deformation.severity - 1] * extent * on_tissue


def deformed(wall: Surface, level: Floats, deformation: Deformation, distances: Floats) -> Surface:
    """A patient's wall, its points moved by `distances` as far as the opposite wall leaves room.

    Both faces of a septum move sideways together, so that one passage gains what the other
    loses. A turbinate swells along its normals. `level` is the healthy airway's level function.
    """
    if deformation.pathology == "deviation":
        directions = np.broadcast_to((0.0, SIDES[deformation.side], 0.0), wall.points.shape)
    else:
        directions = -wall.normals
    distances = wall.smoothed(distances, 3)
    moving = distances > 0.1
    least = np.where(np.abs(directions[moving, 1]) > 0.9, LEAST_GAP, LEAST_OBLIQUE_GAP)
    room = _gap_ahead(level, wall.points[moving], directions[moving]) - least
    distances[moving] = np.minimum(distances[moving], np.maximum(room, 0))
    here, there = wall.edges
    rises = _STEEPEST * np.linalg.norm(wall.points[here] - wall.points[there], axis=1)
    for _ in range(_LONGEST_SLOPE_IN_EDGES):
        np.minimum.at(distances, here, distances[there] + rises)
    moves = [wall.smoothed(distances * component, 3) for component in directions.T]
    return Surface(wall.points + np.column_stack(moves), wall.triangles)


def _gap_ahead(level: Floats, starts: Floats, directions: Floats) -> Floats:
    """The length of the first stretch of air along each ray; infinite if it has no end in reach."""
    steps = np.arange(2 * _RAY_STEP, _RAY_LENGTH, _RAY_STEP)
    air = anatomy.sample(level, starts[:, None] + steps[:, None] * directions[:, None]) < 0
    beyond = np.logical_or.accumulate(air, axis=1) & ~air
    entry = np.where(air[:, 0], 0.0, steps[air.argmax(axis=1)])
    return np.where(beyond.any(axis=1), steps[beyond.argmax(axis=1)] - entry, np.inf)
