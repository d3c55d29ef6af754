"""Centroids and sizes of faces and cells, by the decomposition that OpenFOAM uses."""

import numpy as np

from flowtell.base.arrays import Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks


def face_geometry(points: Floats, offsets: Ints, face_points: Ints) -> tuple[Floats, Floats]:
    """Centroids and area vectors. In 2D they are midpoints and right-hand normals."""
    centers, areas = (np.empty((len(offsets) - 1, points.shape[1])) for _ in range(2))
    measure = _edges if points.shape[1] == 2 else _polygons
    offsets, face_points = unsigned(offsets), unsigned(face_points)
    in_blocks(
        lambda rows: measure(
            points, offsets[rows.start :], face_points, centers[rows], areas[rows]
        ),
        len(areas),
    )
    return centers, areas


def cell_geometry(
    face_centers: Floats, face_areas: Floats, owner: Ints, offsets: Ints, faces: Ints
) -> tuple[Floats, Floats]:
    """Centroids and signed volumes of cells, each a set of pyramids on its faces."""
    volumes = np.empty(len(offsets) - 1)
    centers = np.empty((len(volumes), face_centers.shape[1]))
    arrays = face_centers, face_areas, owner, unsigned(offsets), unsigned(faces), centers, volumes
    in_blocks(lambda rows: _pyramids(rows.start, rows.stop, *arrays), len(volumes))
    return centers, volumes


@kernel
def _edges(points: Floats, offsets: Ints, ends: Ints, centers: Floats, areas: Floats) -> None:
    for f in range(len(areas)):
        a, b = ends[offsets[f]], ends[offsets[f] + 1]
        centers[f, 0] = 0.5 * (points[a, 0] + points[b, 0])
        centers[f, 1] = 0.5 * (points[a, 1] + points[b, 1])
        areas[f, 0] = points[b, 1] - points[a, 1]
        areas[f, 1] = points[a, 0] - points[b, 0]


@kernel
def _polygons(
    points: Floats, offsets: Ints, face_points: Ints, centers: Floats, areas: Floats
) -> None:
    """Each face is a fan of triangles about its mean point."""
    for f in range(len(areas)):
        start, stop = offsets[f], offsets[f + 1]
        mx = my = mz = 0.0
        for i in range(start, stop):
            p = face_points[i]
            mx, my, mz = mx + points[p, 0], my + points[p, 1], mz + points[p, 2]
        share = 1.0 / (stop - start)
        mx, my, mz = mx * share, my * share, mz * share
        p = face_points[stop - 1]
        ax, ay, az = points[p, 0] - mx, points[p, 1] - my, points[p, 2] - mz
        sx = sy = sz = cx = cy = cz = total = 0.0
        for i in range(start, stop):
            p = face_points[i]
            bx, by, bz = points[p, 0] - mx, points[p, 1] - my, points[p, 2] - mz
            nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            size = np.sqrt(nx * nx + ny * ny + nz * nz)
            sx, sy, sz, total = sx + nx, sy + ny, sz + nz, total + size
            cx, cy, cz = cx + size * (ax + bx), cy + size * (ay + by), cz + size * (az + bz)
            ax, ay, az = bx, by, bz
        share = 1.0 / (3.0 * total) if total > 0.0 else 0.0
        centers[f, 0], centers[f, 1] = mx + share * cx, my + share * cy
        centers[f, 2] = mz + share * cz
        areas[f, 0], areas[f, 1], areas[f, 2] = 0.5 * sx, 0.5 * sy, 0.5 * sz


@kernel
def _pyramids(
    first: int,
    last: int,
    middles: Floats,
    areas: Floats,
    owner: Ints,
    offsets: Ints,
    faces: Ints,
    centers: Floats,
    volumes: Floats,
) -> None:
    """In 2D, z repeats y and counts for nothing."""
    dim = middles.shape[1]
    z, solid, outward = dim - 1, dim - 2.0, 1.0 / dim
    for cell in range(first, last):
        start, stop = offsets[cell], offsets[cell + 1]
        ax = ay = az = mx = my = mz = volume = 0.0
        for j in range(start, stop):
            f = faces[j]
            ax, ay, az = ax + middles[f, 0], ay + middles[f, 1], az + middles[f, z]
        ax, ay, az = ax / (stop - start), ay / (stop - start), az / (stop - start)
        for j in range(start, stop):
            f = faces[j]
            dx, dy, dz = middles[f, 0] - ax, middles[f, 1] - ay, middles[f, z] - az
            pyramid = areas[f, 0] * dx + areas[f, 1] * dy + solid * areas[f, z] * dz
            pyramid *= outward if owner[f] == cell else -outward
            mx, my, mz = mx + pyramid * dx, my + pyramid * dy, mz + pyramid * dz
            volume += pyramid
        share = dim / ((dim + 1) * volume) if volume != 0.0 else 0.0
        centers[cell, 0], centers[cell, 1] = ax + share * mx, ay + share * my
        centers[cell, z], volumes[cell] = az + share * mz, volume


def surface_cell_geometry(ends: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """Centroids and areas of polygons in 3D, from the (n, 2, 3) ends of each one's edges."""
    starts, sizes = offsets[:-1], np.diff(offsets)
    apex = (np.add.reduceat(ends.mean(axis=1), starts) / sizes[:, None]).repeat(sizes, axis=0)
    triangles = 0.5 * np.linalg.norm(np.cross(ends[:, 0] - apex, ends[:, 1] - apex), axis=1)
    areas = np.add.reduceat(triangles, starts)
    moments = np.add.reduceat(triangles[:, None] * (ends.sum(axis=1) - 2.0 * apex) / 3.0, starts)
    return apex[starts] + moments / np.where(areas > 0.0, areas, 1.0)[:, None], areas


def surface_edge_geometry(ends: Floats, owners: Floats) -> tuple[Floats, Floats]:
    """Midpoints of a surface's edges, and their normals in the surface, away from `owners`."""
    middles, along = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
    outward = np.cross(along, np.cross(middles - owners, along))
    sizes = np.linalg.norm(outward, axis=1)
    lengths = np.linalg.norm(along, axis=1)
    return middles, outward * (lengths / np.where(sizes > 0.0, sizes, 1.0))[:, None]
