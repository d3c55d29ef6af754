"""Centroids and sizes of faces and cells, by the decomposition that OpenFOAM uses."""

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints


@njit(cache=True)
def edge_geometry(points: Floats, offsets: Ints, face_points: Ints) -> tuple[Floats, Floats]:
    """Midpoints and right-hand normals of the faces of a 2D mesh."""
    n_faces = len(offsets) - 1
    centers, areas = np.empty((n_faces, 2)), np.empty((n_faces, 2))
    for f in range(n_faces):
        a, b = face_points[2 * f], face_points[2 * f + 1]
        centers[f, 0] = 0.5 * (points[a, 0] + points[b, 0])
        centers[f, 1] = 0.5 * (points[a, 1] + points[b, 1])
        areas[f, 0] = points[b, 1] - points[a, 1]
        areas[f, 1] = points[a, 0] - points[b, 0]
    return centers, areas


@njit(cache=True)
def polygon_geometry(points: Floats, offsets: Ints, face_points: Ints) -> tuple[Floats, Floats]:
    """Centroids and area vectors of 3D faces, each a fan of triangles about its mean point."""
    n_faces = len(offsets) - 1
    centers, areas = np.empty((n_faces, 3)), np.empty((n_faces, 3))
    for f in range(n_faces):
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
    return centers, areas


@njit(cache=True, error_model="numpy")
def cell_geometry(
    face_centers: Floats, face_areas: Floats, owner: Ints, neighbour: Ints, n_cells: int
) -> tuple[Floats, Floats]:
    """Centroids and signed volumes of cells, each a set of pyramids on its faces."""
    dim = face_centers.shape[1]
    apex, count = np.zeros((n_cells, dim)), np.zeros(n_cells)
    for f in range(len(owner)):
        for cell in (owner[f], neighbour[f]):
            if cell >= 0:
                count[cell] += 1.0
                for d in range(dim):
                    apex[cell, d] += face_centers[f, d]
    for cell in range(n_cells):
        for d in range(dim):
            apex[cell, d] /= count[cell]

    moments, volumes = np.zeros((n_cells, dim)), np.zeros(n_cells)
    for f in range(len(owner)):
        for cell, outward in ((owner[f], 1.0 / dim), (neighbour[f], -1.0 / dim)):
            if cell >= 0:
                pyramid = 0.0
                for d in range(dim):
                    pyramid += outward * face_areas[f, d] * (face_centers[f, d] - apex[cell, d])
                volumes[cell] += pyramid
                for d in range(dim):
                    moments[cell, d] += pyramid * (face_centers[f, d] - apex[cell, d])
    for cell in range(n_cells):
        if volumes[cell] != 0.0:
            for d in range(dim):
                apex[cell, d] += moments[cell, d] * dim / ((dim + 1) * volumes[cell])
    return apex, volumes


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
