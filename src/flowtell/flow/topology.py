"""Which faces, cells and points touch. Ragged lists are (offsets, items) pairs of int32."""

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints


@njit(cache=True)
def group_by(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """The positions at which each key occurs, in order; negative keys are left out."""
    offsets = np.zeros(n_keys + 1, np.int32)
    for key in keys:
        if key >= 0:
            offsets[key + 1] += 1
    for key in range(n_keys):
        offsets[key + 1] += offsets[key]
    positions, free = np.empty(offsets[-1], np.int32), offsets[:-1].copy()
    for position, key in enumerate(keys):
        if key >= 0:
            positions[free[key]] = position
            free[key] += 1
    return offsets, positions


def cell_faces(owner: Ints, neighbour: Ints, n_cells: int) -> tuple[Ints, Ints]:
    """Each cell's faces."""
    offsets, sides = group_by(np.column_stack([owner, neighbour]).ravel(), n_cells)
    sides >>= 1
    return offsets, sides


@njit(cache=True)
def cell_neighbours(offsets: Ints, faces: Ints, owner: Ints, neighbour: Ints) -> Ints:
    """The cell beyond each of each cell's faces, or the cell itself on the boundary."""
    others = np.empty(len(faces), np.int32)
    for cell in range(len(offsets) - 1):
        for j in range(offsets[cell], offsets[cell + 1]):
            beyond = neighbour[faces[j]]
            others[j] = owner[faces[j]] if beyond == cell or beyond < 0 else beyond
    return others


@njit(cache=True)
def cell_points(
    cell_offsets: Ints, faces: Ints, face_offsets: Ints, face_points: Ints, n_points: int
) -> tuple[Ints, Ints]:
    """Each cell's distinct points."""
    offsets = np.zeros(len(cell_offsets), np.int32)
    points = np.empty(2 * len(face_points), np.int32)
    last_seen_in = np.full(n_points, -1, np.int32)
    size = 0
    for cell in range(len(cell_offsets) - 1):
        for j in range(cell_offsets[cell], cell_offsets[cell + 1]):
            for i in range(face_offsets[faces[j]], face_offsets[faces[j] + 1]):
                if last_seen_in[face_points[i]] != cell:
                    last_seen_in[face_points[i]] = cell
                    points[size] = face_points[i]
                    size += 1
        offsets[cell + 1] = size
    return offsets, points[:size].copy()


@njit(cache=True)
def polygon_edges(points: Floats, offsets: Ints, polygon_points: Ints) -> tuple[Ints, Ints]:
    """Every polygon's edges, anticlockwise and flattened, and the polygon of each edge."""
    edges = np.empty(2 * len(polygon_points), np.int32)
    cells = np.empty(len(polygon_points), np.int32)
    size = 0
    for cell in range(len(offsets) - 1):
        start, stop = offsets[cell], offsets[cell + 1]
        origin, area = polygon_points[start], 0.0
        for i in range(start + 1, stop - 1):
            a, b = polygon_points[i], polygon_points[i + 1]
            area += (points[a, 0] - points[origin, 0]) * (points[b, 1] - points[origin, 1])
            area -= (points[a, 1] - points[origin, 1]) * (points[b, 0] - points[origin, 0])
        for i in range(start, stop):
            a, b = polygon_points[i], polygon_points[i + 1 if i + 1 < stop else start]
            if a != b:
                edges[2 * size], edges[2 * size + 1] = (a, b) if area >= 0.0 else (b, a)
                cells[size] = cell
                size += 1
    return edges[: 2 * size], cells[:size]


@njit(cache=True)
def merge_twin_faces(
    offsets: Ints, face_points: Ints, cells: Ints, n_points: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """Join faces on the same points, giving (face_offsets, face_points, owner, neighbour)."""
    n_faces = len(cells)
    lowest, signature = np.empty(n_faces, np.int32), np.empty(n_faces, np.uint64)
    for f in range(n_faces):
        low, total = face_points[offsets[f]], np.uint64(0)
        for i in range(offsets[f], offsets[f + 1]):
            low = min(low, face_points[i])
            total += _scramble(face_points[i])
        lowest[f], signature[f] = low, total

    other = np.full(n_faces, -1, np.int32)
    kept = np.ones(n_faces, np.bool_)
    starts, faces = group_by(lowest, n_points)
    for point in range(n_points):
        for i in range(starts[point], starts[point + 1]):
            f = faces[i]
            if kept[f]:
                for j in range(i + 1, starts[point + 1]):
                    if signature[faces[j]] == signature[f]:
                        other[f], kept[faces[j]] = cells[faces[j]], False
                        break

    merged_offsets = np.zeros(kept.sum() + 1, np.int32)
    merged_points = np.empty(len(face_points), np.int32)
    size = count = 0
    for f in range(n_faces):
        if kept[f]:
            for i in range(offsets[f], offsets[f + 1]):
                merged_points[size] = face_points[i]
                size += 1
            count += 1
            merged_offsets[count] = size
    return merged_offsets, merged_points[:size].copy(), cells[kept], other[kept]


@njit(cache=True)
def _scramble(point: int) -> np.uint64:
    """SplitMix64's mixer: sums of it tell two sets of points apart but for a chance of 2^-64."""
    z = np.uint64(point + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
