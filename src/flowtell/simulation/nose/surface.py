"""An airway's wall as triangles, with its openings and its landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.simulation.nose import anatomy
from flowtell.simulation.nose.anatomy import NOSTRIL_Z, OUTLET_Z, SEPTUM_END_X, SIDES
from flowtell.simulation.nose.patients import MILLIMETRE, Patient

# The root mean square of the distance by which a landmark is misplaced.
LANDMARK_ERROR = 1.0 * MILLIMETRE

# A landmark is the wall's nearest point to these, all on walls that no pathology moves.
_PAIRED_LANDMARKS = {
    "nostril": (8.5, 6.5, NOSTRIL_Z),
    "valve": (16.0, 7.5, 7.0),
    "inferior_meatus": (48.0, 16.0, 4.0),
    "middle_meatus": (48.0, 14.5, 21.0),
    "choana": (72.0, 7.0, 0.0),
}
_MIDLINE_LANDMARKS = {
    "septum_end": (SEPTUM_END_X, 0.0, 11.0),
    "pharynx_back": (92.0, 0.0, 6.0),
    "outlet": (86.0, 0.0, OUTLET_Z),
}
# These lie in the septum, midway between the two olfactory clefts.
_OLFACTORY_LANDMARKS = {"olfactory_start": (27.0, 0.0, 32.0), "olfactory_end": (64.0, 0.0, 32.0)}


@dataclass(frozen=True, eq=False)
class Surface:
    """A closed surface in the standard head (mm), its triangles facing out of the air."""

    points: Floats
    triangles: Ints

    @classmethod
    def around(cls, level: Floats) -> Surface:
        """The wall of the air in which a level function on the anatomy's grid is negative."""
        import pyvista

        grid = pyvista.ImageData(
            dimensions=anatomy.SHAPE, spacing=[anatomy.SPACING] * 3, origin=anatomy.ORIGIN
        )
        wall = (
            grid.contour([0.0], -level.ravel("F"), method="flying_edges").extract_largest().clean()
        )
        return cls(np.array(wall.points, dtype=np.float64), np.array(wall.regular_faces))

    @cached_property
    def edges(self) -> Ints:
        """(2, n) ends of the triangles' sides, so each edge once in either direction."""
        return np.stack([self.triangles.ravel(), np.roll(self.triangles, 1, axis=1).ravel()])

    @cached_property
    def normals(self) -> Floats:
        """(n_points, 3) unit normals out of the air."""
        a, b, c = self.points[self.triangles.T]
        areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
        sums = np.column_stack(
            [self.smoothed(np.bincount(self.edges[0], part).astype(float)) for part in areas.T]
        )
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def smoothed(self, values: Floats, rounds: int = 2) -> Floats:
        """Values on the points, each replaced some times by the mean of its neighbours."""
        here, there = self.edges
        counts = np.bincount(here)
        for _ in range(rounds):
            values = np.bincount(here, values[there]) / counts
        return values

    def patches(self) -> dict[str, Ints]:
        """The triangles of each nostril, of the outlet and of the wall."""
        x, y, z = self.points[self.triangles].mean(axis=1).T
        nostrils, outlet = (x < 50) & (z < NOSTRIL_Z + 0.05), z < OUTLET_Z + 0.05
        parts = {f"nostril_{side}": nostrils & (sign * y > 0) for side, sign in SIDES.items()}
        parts |= {"outlet": outlet, "wall": ~nostrils & ~outlet}
        return {name: self.triangles[chosen] for name, chosen in parts.items()}


def placed_landmarks(patient: Patient, healthy: Surface) -> dict[str, Floats]:
    """Named points as a person would place them, in the patient's build but not pose (m)."""
    aims = {
        f"{name}_{side}": (x, sign * y, z)
        for name, (x, y, z) in _PAIRED_LANDMARKS.items()
        for side, sign in SIDES.items()
    } | _MIDLINE_LANDMARKS
    on_wall = {
        name: healthy.points[np.linalg.norm(healthy.points - aim, axis=1).argmin()]
        for name, aim in aims.items()
    }
    exact = patient.built(np.array([*on_wall.values(), *_OLFACTORY_LANDMARKS.values()]))
    errors = patient.random("landmarks").normal(0.0, LANDMARK_ERROR / np.sqrt(3), exact.shape)
    return dict(zip([*on_wall, *_OLFACTORY_LANDMARKS], exact + errors, strict=True))
