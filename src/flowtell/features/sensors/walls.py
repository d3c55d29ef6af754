"""A flow's walls as sensors see them: the nearest place on them, and values between faces."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import connected_parts
from flowtell.flow.flow import Flow

_SEARCHED = 24
_NEIGHBOURS = {2: 2, 3: 8}
# How far from its centre a face may reach, in radii of a round one. A 3D face may be long.
_ROOM = {2: 1.0, 3: 4.0}


class Feet(NamedTuple):
    """The nearest places on the walls to some points, with their faces and distances."""

    points: Floats
    faces: Ints
    distances: Floats


@dataclass(frozen=True, eq=False)
class WallSurface:
    """The faces of a flow's walls.

    Attributes:
        faces: Their numbers in the mesh.
        areas: (n, dim) normals out of the fluid, as long as the faces are large.
        parts: The connected wall that each is on.
        sizes: Each wall's extent or, if that is less, the hydraulic diameter of the flow.
    """

    faces: Ints
    centers: Floats
    areas: Floats
    parts: Ints
    sizes: Floats

    @classmethod
    def of(cls, flow: Flow) -> Self:
        mesh, none = flow.mesh, np.empty(0, int)
        walls = connected_parts(mesh, np.sort(flow.faces_of("wall")))
        faces = np.concatenate([none, *walls])
        areas = mesh.areas_of(faces)
        diameter = 4 * mesh.volumes.sum() / (np.linalg.norm(areas, axis=1).sum() or 1.0)
        sizes = [min(np.ptp(mesh.centers_of(wall), axis=0).max(), diameter) for wall in walls]
        parts = np.concatenate([none, *(np.full(len(wall), i) for i, wall in enumerate(walls))])
        return cls(faces, mesh.centers_of(faces), areas, parts, np.array(sizes))

    @cached_property
    def normals(self) -> Floats:
        return self.areas / np.linalg.norm(self.areas, axis=1, keepdims=True)

    @cached_property
    def radii(self) -> Floats:
        return np.linalg.norm(self.areas, axis=1) ** (1 / (self.areas.shape[1] - 1)) / 2

    def feet(self, points: Floats) -> Feet:
        """A face counts as a disc: on a thin wall, the nearest centre may be on the other side."""
        near, rows = self._near(points, _SEARCHED), np.arange(len(points))
        heights, along = self._split(points[:, None] - self.centers[near], near)
        lengths = np.linalg.norm(along, axis=2)
        best = np.hypot(heights, np.maximum(lengths - self.radii[near], 0)).argmin(axis=1)
        faces, room = near[rows, best], _ROOM[points.shape[1]] * self.radii[near[rows, best]]
        kept = room / np.maximum(lengths[rows, best], room)
        feet = self.centers[faces] + along[rows, best] * kept[:, None]
        return Feet(feet, faces, np.linalg.norm(points - feet, axis=1))

    def interpolation(self, feet: Feet) -> sparse.csr_array:
        """(n_feet, n_faces) weights: a face's own value, and a slope fitted to its neighbours'."""
        own, dim = feet.faces[:, None], self.centers.shape[1]
        near = self._near(feet.points, _SEARCHED)
        beside = (near != own) & (self.parts[near] == self.parts[own])
        beside &= np.einsum("nkd,nd->nk", self.normals[near], self.normals[feet.faces]) > 0.3
        beside &= beside.cumsum(axis=1) <= _NEIGHBOURS[dim]
        steps = self._split(self.centers[near] - self.centers[own], own)[1]
        # The nearest neighbour counts most, so that a peak is not smoothed away.
        gaps = np.linalg.norm(self.centers[near] - feet.points[:, None], axis=2)
        trust = beside / np.maximum(gaps, 1e-6 * self.radii[own]) ** 2
        slopes = np.linalg.pinv(steps * trust[..., None], rcond=1e-3) * trust[:, None]
        weights = np.einsum("nd,ndk->nk", feet.points - self.centers[feet.faces], slopes)
        weights = np.column_stack([1 - weights.sum(axis=1), weights])
        where = np.arange(len(own)).repeat(weights.shape[1]), np.hstack([own, near]).ravel()
        return sparse.csr_array((weights.ravel(), where), (len(own), len(self.faces)))

    def is_like(self, other: WallSurface) -> bool:
        """Whether the two have the same faces, as cases on one mesh do."""
        return self.centers.shape == other.centers.shape and np.allclose(
            self.centers, other.centers, rtol=0, atol=1e-6 * self.sizes.min()
        )

    def carried(self, feet: Feet, other: WallSurface) -> Floats:
        """Places on these walls, each shifted and stretched as its wall is in another flow."""
        ours, theirs = self._boxes, other._boxes
        rows, columns = linear_sum_assignment(
            cdist(ours.reshape(len(ours), -1), theirs.reshape(len(theirs), -1))
        )
        partners = np.full_like(ours, np.nan)
        partners[rows] = theirs[columns]
        (low, high), (new_low, new_high) = (
            b[self.parts[feet.faces]].swapaxes(0, 1) for b in (ours, partners)
        )
        is_flat = high - low < self.radii[feet.faces, None]
        shares = np.where(is_flat, 0.5, (feet.points - low) / np.where(is_flat, 1, high - low))
        return new_low + shares * (new_high - new_low)

    @cached_property
    def _boxes(self) -> Floats:
        """(n_walls, 2, dim) each wall's lowest and highest coordinates."""
        walls = (self.centers[self.parts == i] for i in range(len(self.sizes)))
        return np.array([[wall.min(axis=0), wall.max(axis=0)] for wall in walls])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.centers)

    def _near(self, points: Floats, count: int) -> Ints:
        return self._tree.query(points, k=np.arange(min(count, len(self.faces))) + 1)[1]

    def _split(self, offsets: Floats, faces: Ints) -> tuple[Floats, Floats]:
        """Offsets from some faces, as heights over them and vectors along them."""
        heights = (offsets * self.normals[faces]).sum(axis=-1)
        return heights, offsets - heights[..., None] * self.normals[faces]
