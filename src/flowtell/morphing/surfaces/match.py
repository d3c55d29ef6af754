"""The correspondence in 3D: a mesh's boundary, mapped onto the reference's."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.boundaries import connected_parts, face_corners
from flowtell.flow.mesh import Mesh
from flowtell.morphing.deformation import Goal
from flowtell.morphing.landmarks.bodies import inside_hull
from flowtell.morphing.landmarks.parts import Parts
from flowtell.morphing.landmarks.points import FoundLandmarks
from flowtell.morphing.match import Marks, Match
from flowtell.morphing.pose import similar_pose
from flowtell.morphing.sampling import spread_samples
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.surface import ClosestPoints, Surface, unit
from flowtell.morphing.surface_map import facing_vertices, fit_surface, places_near, prepare, snap
from flowtell.morphing.surfaces.far_field import FarField
from flowtell.morphing.surfaces.remesh import Remesh

# The markers' spacing, over that of the coarse vertices.
_MARKER_SPACING = 0.4
# How far from a body its landmarks may lie, over its spread.
_AT_BODY = 0.5


class BoundarySurface(NamedTuple):
    """The faces that are matched, as a surface, and the mesh's point for each of its own."""

    shape: Remesh
    nodes: Ints


# A case that meets several references is remeshed once.
_prepared: WeakKeyDictionary[Mesh, dict[tuple[MorphSettings, bytes], BoundarySurface]] = (
    WeakKeyDictionary()
)


class SurfaceMatcher:
    """Matches 3D cases with a reference: their whole boundaries, or their bodies alone."""

    def __init__(self, mesh: Mesh, marks: Marks, settings: MorphSettings, name: str) -> None:
        self._settings, self._found = settings, None
        if isinstance(marks, Parts):
            # Bodies in a bent duct cannot be matched without it.
            self._in_hull = bool(marks.bodies) and (
                not marks.openings or bool(len(inside_hull(mesh)))
            )
            self._found = FoundLandmarks(mesh, marks, name, with_openings=not self._in_hull)
        elif len(marks):
            self._in_hull = settings.far_field_stays and _mark_bodies(mesh, marks)
        else:
            raise InputError(
                f"{name} is 3D and has no landmarks, nor an inlet or a far field to find them by. "
                "Give at least three, on the walls of the case and of the reference."
            )
        self._landmarks = self._found.points if self._found else np.asarray(marks)
        faces = self._matched_faces(mesh, marks, name)
        self._shape, self._far_field = (
            _surface(mesh, faces, settings).shape,
            self._rest(mesh, faces),
        )
        self.wall = self._shape.surface
        spokes = self._shape.points - self._shape.points.mean(axis=0)
        self.size = 2 * float(np.linalg.norm(spokes, axis=1).max())

    def match(self, mesh: Mesh, marks: Any, wall_points: ClosestPoints, name: str) -> Match:
        """Match a case, and find its points that correspond to `wall_points` on `wall`."""
        landmarks = self._found.of(mesh, marks, name) if self._found else marks
        if not self._found:
            _check_handedness(landmarks, self._landmarks, name)
        faces = self._matched_faces(mesh, marks, name)
        shape, nodes = _surface(mesh, faces, self._settings)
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
            polynomial=len(faces) == len(mesh.boundary),
        )
        like, closed = self._corresponding(
            wall_points, Surface(fitted, surface.simplices), chosen, places
        )
        markers, starts = nodes[chosen], surface.points[chosen]
        pose = by_walls = similar_pose(starts, targets)
        if self._far_field and (far_field := self._rest(mesh, faces)):
            pose = self._far_field.pose_of(far_field, by_walls, starts.mean(axis=0), self.size)
            posed = pose(mesh.points)
            markers, goal = self._far_field.holding(
                far_field, posed, pose, markers, goal, self.size
            )
        return Match(
            pose,
            by_walls.rotation,
            ClosestPoints(markers[:, None], np.ones((len(markers), 1))),
            [goal],
            ClosestPoints(nodes[like.corners], like.weights),
            closed,
        )

    def _matched_faces(self, mesh: Mesh, marks: Marks, name: str) -> Ints:
        """The bodies or else all; given landmarks, only the pieces that bear some."""
        if isinstance(marks, Parts):
            return np.sort(np.concatenate(marks.bodies)) if self._in_hull else mesh.boundary
        pieces = connected_parts(mesh, inside_hull(mesh) if self._in_hull else mesh.boundary)
        if not pieces:
            raise InputError(f"{name} has no body in its domain, as the reference has.")
        if len(pieces) > 1:
            trees = (KDTree(mesh.points[face_corners(mesh, faces)[0]]) for faces in pieces)
            nearest = np.argmin([tree.query(marks)[0] for tree in trees], axis=0)
            pieces = [pieces[i] for i in np.unique(nearest)]
        return np.sort(np.concatenate(pieces))

    def _rest(self, mesh: Mesh, faces: Ints) -> FarField | None:
        if len(faces) == len(mesh.boundary) or not self._settings.far_field_stays:
            return None
        return FarField(mesh, np.setdiff1d(mesh.boundary, faces, assume_unique=True))

    def _corresponding(
        self, wall_points: ClosestPoints, fitted: Surface, markers: Ints, places: ClosestPoints
    ) -> tuple[ClosestPoints, Ints]:
        """`Match.wall_points` and `Match.closed`, from the fitted surface and its markers."""
        wall, spacing = self.wall, self._shape.spacing
        points = wall_points.of(wall.points)
        # The many cells over one vertex share one search.
        vertices = np.take_along_axis(
            wall_points.corners, wall_points.weights.argmax(1)[:, None], 1
        )
        first = np.full(len(wall.points), -1)
        first[vertices[:, 0]] = np.arange(len(points))
        used = first[first >= 0]
        normals = unit(ClosestPoints(*(own[used] for own in wall_points)).of(wall.normals))
        first[first >= 0] = facing_vertices(points[used], normals, fitted, spacing)
        like = places_near(points, first[vertices[:, 0]], fitted)
        points -= like.of(fitted.points)
        closed = np.flatnonzero(np.einsum("ij,ij->i", points, points) > (spacing / 2) ** 2)
        if not len(closed):
            return like, closed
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


def _mark_bodies(mesh: Mesh, landmarks: Floats) -> bool:
    """Whether the landmarks all lie at bodies inside a convex domain, on the ground or not."""
    centers = mesh.centers_of(inside_hull(mesh))
    if not len(centers):
        return False
    gaps = KDTree(centers).query(landmarks)[0]
    return bool(gaps.max() < _AT_BODY * np.linalg.norm(centers.std(axis=0)))


def _surface(mesh: Mesh, faces: Ints, settings: MorphSettings) -> BoundarySurface:
    known, key = _prepared.setdefault(mesh, {}), (settings, faces.tobytes())
    if key not in known:
        nodes, triangles = np.unique(_triangles(mesh, faces), return_inverse=True)
        shape = prepare(mesh.points[nodes], triangles.reshape(-1, 3).astype(np.int32), settings)
        known[key] = BoundarySurface(shape, nodes)
    return known[key]


def _triangles(mesh: Mesh, faces: Ints) -> Ints:
    """Each face as a fan about its first point."""
    starts = mesh.face_offsets[faces]
    counts = mesh.face_offsets[faces + 1] - starts - 2
    first = starts.repeat(counts)
    second = first + 1 + np.arange(len(first)) - (counts.cumsum() - counts).repeat(counts)
    return mesh.face_points[np.column_stack([first, second, second + 1])]
