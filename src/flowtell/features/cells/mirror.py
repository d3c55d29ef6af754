"""A reference's plane of mirror symmetry, and regions in pairs about it.

The symmetry may be rough, as a body's or an organ's is: a smooth bend takes up what a plain
reflection misses.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats
from flowtell.base.threads import thread_count
from flowtell.features.averages import Averages
from flowtell.features.regions import Regions
from flowtell.flow.boundaries import sizes_and_normals
from flowtell.flow.flow import Flow
from flowtell.morphing.surface import FacingTree

PAIRED_SETS = ("mirrored", "slices")

_SLICES = 16
_MOST_CROSSING = 0.1
"""The share of the mean velocity that may cross the plane."""
# In sizes of the walls: the mean gap to their image, beyond half a face; and the cost of a turn.
_MOST_GAP, _FACING = 0.008, 0.03
_DEGREES = (1,) * 4 + (2,) * 4 + (3,) * 8
_STIFFNESS = 1e-6
"""Keeps the bend small where no wall holds it, as beside a thin body."""
_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Mirror:
    """A map that lays the walls on themselves, with their two sides exchanged.

    Attributes:
        normal: The plane's.
        center, size: The walls'.
        bend: The coefficients of the polynomial that is added to a plain reflection.
        gap: The mean distance from the walls' image to the walls, over what is allowed.
    """

    normal: Floats
    center: Floats
    size: float
    bend: Floats
    gap: float

    @classmethod
    def of(cls, flow: Flow) -> Self | None:
        """The best plane along the stream, if any fits. Each principal axis is a start."""
        faces = flow.walls.faces
        if "U" not in flow.fields or not len(faces):
            return None
        areas, normals = sizes_and_normals(flow.mesh, faces)
        points = flow.mesh.centers_of(faces)
        center = np.average(points, axis=0, weights=areas)
        size = 2 * float(np.linalg.norm(points - center, axis=1).max())
        points, stream = (points - center) / size, flow.volumes @ flow.fields["U"]
        allowed = _MOST_GAP + (areas ** (1 / (flow.dim - 1))).mean() / size / 2
        tree, step = FacingTree(points, normals, _FACING), len(faces) // _SAMPLES + 1
        found = []
        for axis in np.linalg.eigh(points.T * areas @ points)[1].T:
            if abs(stream @ axis) <= _MOST_CROSSING * np.linalg.norm(stream):
                normal, bend, gap = _fitted(points[::step], normals[::step], axis, tree, points)
                found.append(cls(normal, center, size, bend, gap / allowed))
        return min((own for own in found if own.gap < 1), key=lambda own: own.gap, default=None)

    def __call__(self, points: Floats) -> Floats:
        """The images of points near the walls."""
        points = (points - self.center) / self.size
        images = _reflected(points, self.normal) + _powers(points, _DEGREES[-1]) @ self.bend
        return self.center + self.size * images

    def seen_alike(self, averages: Averages) -> Averages:
        """Reflect the second side's vectors, so that a mirrored flow only swaps the two sides."""
        values, second = averages.values.copy(), slice(len(averages.regions) // 2, None)
        for name, components in averages.groups.items():
            if components == tuple(f"{name}_{axis}" for axis in "xyz"[: len(self.normal)]):
                columns = [*map(averages.quantities.index, components)]
                values[second, columns] = _reflected(values[second, columns], self.normal)
        return replace(averages, values=values)


def paired_regions(flow: Flow, mirror: Mirror | None, patches: Regions) -> dict[str, Regions]:
    """Regions named `side1_...`, then their images `side2_...`; none without a mirror.

    `mirrored` has one side's patches. `slices` cuts all the patches' cells across the stream.
    """
    if mirror is None:
        return dict.fromkeys(PAIRED_SETS, Regions.from_cells({}, flow.volumes))
    cells = np.unique(patches.cells)
    centers, volumes = flow.centers[cells], flow.volumes[cells]
    images = mirror(centers)
    twin = KDTree(centers, balanced_tree=False).query(images, workers=thread_count())[1]
    is_first = (centers - images) @ mirror.normal > 0

    inside = patches.on(cells).weights
    own = np.flatnonzero(inside @ (is_first - 0.5) > 0)
    along = (centers + images) @ (volumes @ flow.fields["U"][cells])
    place = np.digitize(along, np.linspace(along.min(), along.max(), _SLICES + 1)[1:-1])
    slices = sparse.csr_array((is_first, (place, np.arange(len(cells)))), (_SLICES, len(cells)))

    def paired(names: list[str], first: sparse.csr_array) -> Regions:
        sides = {1: first, 2: first[:, twin]}
        members = {
            f"side{side}_{name}": cells[weights[[i]].nonzero()[1]]
            for side, weights in sides.items()
            for i, name in enumerate(names)
        }
        return Regions.from_cells(members, flow.volumes)

    return {
        "mirrored": paired([patches.names[i] for i in own], inside[own]),
        "slices": paired([f"slice{i + 1:02d}" for i in range(_SLICES)], slices),
    }


def _fitted(
    points: Floats, normals: Floats, axis: Floats, tree: FacingTree, walls: Floats
) -> tuple[Floats, Floats, float]:
    """The plane's normal, the bend and the mean gap that is left, by iterated closest points."""
    images = _reflected(points, axis)
    for degree in _DEGREES:
        twins = walls[tree.nearest(images, _reflected(normals, axis))[1]]
        axis = np.linalg.svd(points - twins, full_matrices=False)[2][0]
        plain, powers = _reflected(points, axis), _powers(points, degree)
        stiffness = _STIFFNESS * len(powers) * np.eye(powers.shape[1])
        bend = np.linalg.solve(powers.T @ powers + stiffness, powers.T @ (twins - plain))
        images = plain + powers @ bend
    return axis, bend, float(tree.nearest(images, _reflected(normals, axis))[0].mean())


def _reflected(vectors: Floats, normal: Floats) -> Floats:
    return vectors - 2 * np.outer(vectors @ normal, normal)


def _powers(points: Floats, degree: int) -> Floats:
    factors = np.vstack([np.ones(len(points)), points.T])
    terms = combinations_with_replacement(range(len(factors)), degree)
    return np.array([factors[list(term)].prod(axis=0) for term in terms]).T
