"""The correspondence in 3D: a mesh's boundary, mapped onto the reference's from landmarks."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.morphing.deformation import Goal
from flowtell.morphing.match import Match
from flowtell.morphing.pose import similar_pose
from flowtell.morphing.sampling import spread_samples
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.surface import ClosestPoints, Surface, unit
from flowtell.morphing.surface_map import fit_surface, prepare, snap
from flowtell.morphing.surfaces.remesh import Remesh

# The markers' spacing, over that of the coarse vertices.
_MARKER_SPACING = 0.4


class BoundarySurface(NamedTuple):
    """The pieces of a mesh's boundary that bear landmarks.

    Attributes:
        shape: Their surface.
        nodes: The mesh's point for each of the surface's.
        whole: Whether they are all of the boundary. If not, the rest is a far field.
    """

    shape: Remesh
    nodes: Ints
    whole: bool


# A case that meets several references is remeshed once.
_prepared: WeakKeyDictionary[Mesh, dict[tuple[MorphSettings, bytes], BoundarySurface]] = (
    WeakKeyDictionary()
)


class SurfaceMatcher:
    """Matches 3D cases with a reference."""

    def __init__(self, mesh: Mesh, landmarks: Floats, settings: MorphSettings) -> None:
        self._landmarks, self._settings = landmarks, settings
        self._shape = _walls(mesh, landmarks, settings).shape
        self.wall = self._shape.surface
        spokes = self._shape.points - self._shape.points.mean(axis=0)
        self.size = 2 * float(np.linalg.norm(spokes, axis=1).max())

    def match(self, mesh: Mesh, landmarks: Floats, wall_points: ClosestPoints, name: str) -> Match:
        """Match a case, and find its points that correspond to `wall_points` on `wall`."""
        _check_handedness(landmarks, self._landmarks, name)
        shape, nodes, whole = _walls(mesh, landmarks, self._settings)
        surface, spacing = shape.surface, self._shape.spacing
        fitted, normals = fit_surface(shape, self._shape, (landmarks, self._landmarks))
        chosen, _ = spread_samples(surface.points, surface.normals, _MARKER_SPACING * shape.spacing)
        places = snap(fitted[chosen], normals[chosen], self.wall, spacing)
        targets = places.of(self.wall.points)
        goal = Goal(
            targets,
            normals[chosen],
            radius=self._settings.support * self.size,
            finest=spacing,
            tolerances=np.full(len(chosen), self._settings.tolerance * self.size),
            polynomial=whole,
        )
        like, closed = self._corresponding(
            wall_points, Surface(fitted, surface.simplices), chosen, places
        )
        return Match(
            similar_pose(surface.points[chosen], targets),
            ClosestPoints(nodes[chosen, None], np.ones((len(chosen), 1))),
            [goal],
            ClosestPoints(nodes[like.corners], like.weights),
            closed,
        )

    def _corresponding(
        self, wall_points: ClosestPoints, fitted: Surface, markers: Ints, places: ClosestPoints
    ) -> tuple[ClosestPoints, Ints]:
        """`Match.wall_points` and `Match.closed`, from the fitted surface and its markers."""
        wall, spacing = self.wall, self._shape.spacing
        points = wall_points.of(wall.points)
        like = snap(points, unit(wall_points.of(wall.normals)), fitted, spacing)
        points -= like.of(fitted.points)
        closed = np.flatnonzero(np.einsum("ij,ij->i", points, points) > (spacing / 2) ** 2)
        # Through space, the nearest of the case may be across a septum.
        arrivals = np.full(len(wall.points), -1)
        arrivals[places.corners[:, 0]] = markers
        reached = np.flatnonzero(arrivals >= 0)
        nearest = dijkstra(wall.edges, indices=reached, min_only=True, return_predecessors=True)[2]
        like.weights[closed] = 0.0
        closed = closed[nearest[wall_points.corners[closed, 0]] >= 0]
        like.corners[closed, 0] = arrivals[nearest[wall_points.corners[closed, 0]]]
        return like, closed


def _check_handedness(ours: Floats, theirs: Floats, name: str) -> None:
    direct, mirrored = (
        np.linalg.norm(similar_pose(each, theirs)(each) - theirs) for each in (ours, -ours)
    )
    if direct > 2 * mirrored + 0.1 * np.linalg.norm(theirs - theirs.mean(axis=0)):
        raise InputError(
            f"The landmarks of {name} are a mirror image of the reference's. Check whether left "
            "and right are swapped, or an axis is reversed."
        )


def _walls(mesh: Mesh, landmarks: Floats, settings: MorphSettings) -> BoundarySurface:
    known, key = _prepared.setdefault(mesh, {}), (settings, landmarks.tobytes())
    if key not in known:
        surface, nodes = _used(mesh.points, _boundary_triangles(mesh))
        count, pieces = connected_components(surface.edges, directed=False)
        kept = np.ones(len(nodes), np.bool_)
        if count > 1:
            kept = np.isin(pieces, pieces[KDTree(surface.points).query(landmarks)[1]])
            surface, nodes = _used(
                mesh.points, nodes[surface.simplices[kept[surface.simplices[:, 0]]]]
            )
        known[key] = BoundarySurface(
            prepare(surface.points, surface.simplices, settings), nodes, bool(kept.all())
        )
    return known[key]


def _used(points: Floats, triangles: Ints) -> tuple[Surface, Ints]:
    """A surface on just the points that the triangles use, and those points' indices."""
    nodes, renamed = np.unique(triangles, return_inverse=True)
    return Surface(points[nodes], renamed.reshape(-1, 3).astype(np.int32)), nodes


def _boundary_triangles(mesh: Mesh) -> Ints:
    """Each boundary face as a fan about its first point."""
    starts = mesh.face_offsets[mesh.boundary]
    counts = mesh.face_offsets[mesh.boundary + 1] - starts - 2
    first = starts.repeat(counts)
    second = first + 1 + np.arange(len(first)) - (counts.cumsum() - counts).repeat(counts)
    return mesh.face_points[np.column_stack([first, second, second + 1])]
