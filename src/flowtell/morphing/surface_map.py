"""The correspondence between two triangle surfaces, from a few landmarks (section 5.4)."""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.pose import similar_pose
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.surface import ClosestPoints, FacingTree, Surface
from flowtell.morphing.surfaces.fit import Cloud, Warp, fit_skin
from flowtell.morphing.surfaces.functional_map import functional_matches
from flowtell.morphing.surfaces.remesh import Remesh, remesh


def prepare(points: Floats, triangles: Ints, settings: MorphSettings | None = None) -> Remesh:
    """A surface ready to be mapped. Its triangles all turn the same way, whichever that is."""
    settings = settings or MorphSettings()
    surface = Surface(np.asarray(points, float), np.asarray(triangles))
    spokes = surface.points[surface.simplices[:, 0]] - surface.points.mean(axis=0)
    if np.vdot(spokes, surface.area_vectors) < 0:
        surface = Surface(surface.points, surface.simplices[:, ::-1])
    return remesh(surface, settings.surface_vertices, settings.eigenfunctions)


def surface_map(source: Remesh, target: Remesh, landmarks: tuple[Floats, Floats]) -> ClosestPoints:
    """The place on the target of each point of the source.

    Args:
        source: From `prepare`.
        target: Likewise. It may differ in resolution, pose and size.
        landmarks: (k, 3) points on or near the source, and their counterparts on the target.

    Returns:
        Places whose positions are `places.of(target_points)`.
    """
    return snap(*fit_surface(source, target, landmarks), target.surface, target.spacing)


def fit_surface(
    source: Remesh, target: Remesh, landmarks: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """The source's points laid smoothly on the target, and its normals in the target's frame."""
    pose, spacing = similar_pose(*landmarks), target.spacing
    points, normals = (
        pose(source.surface.points) / spacing,
        source.surface.normals @ pose.rotation.T,
    )
    ours = Cloud(points[source.samples], normals[source.samples])
    theirs = Cloud(target.points / spacing, target.normals)
    marks = pose(landmarks[0]) / spacing, landmarks[1] / spacing

    # A landmark inside a thin wall must take the same side of it on both surfaces.
    _, our_marks = FacingTree(*ours, 0.0).nearest(marks[0], marks[0])
    _, their_marks = FacingTree(*theirs, 1.0).nearest(marks[1], ours.normals[our_marks])
    center, size = theirs.points.mean(axis=0), theirs.points.std(axis=0).max()
    placings = [np.hstack([(each.points - center) / size, each.normals]) for each in (ours, theirs)]
    vertices, matches = functional_matches(source, target, (our_marks, their_marks), placings)

    warp = Warp(ours, target.surface.area / spacing**2, marks)
    warp.follow_matches(vertices, Cloud(theirs.points[matches], theirs.normals[matches]))
    warp.follow_surface(theirs)
    points = warp(points) + source.spreading @ fit_skin(warp.cloud, theirs, source.laplacian)
    return points * spacing, normals


def snap(points: Floats, normals: Floats, surface: Surface, spacing: float) -> ClosestPoints:
    """The nearest places on a surface that face the same way."""
    return places_near(points, facing_vertices(points, normals, surface, spacing), surface)


def facing_vertices(points: Floats, normals: Floats, surface: Surface, spacing: float) -> Ints:
    return FacingTree(surface.points, surface.normals, spacing / 2).nearest(points, normals)[1]


def places_near(points: Floats, vertices: Ints, surface: Surface) -> ClosestPoints:
    """The nearest places on a surface within two triangles of a vertex for each point."""
    wall_points = surface.closest_points(points, vertices[:, None])
    # A place on a triangle's rim may have a nearer one on the next triangle.
    on_rim = np.flatnonzero(np.minimum.reduce([*wall_points.weights.T]) < 1e-12)
    wall_points.corners[on_rim], wall_points.weights[on_rim] = surface.closest_points(
        points[on_rim], wall_points.corners[on_rim]
    )
    return wall_points
