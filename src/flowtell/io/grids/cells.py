"""Turning cells that are lists of points, in VTK's numbering of shapes, into outward faces."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.planar import check_points
from flowtell.io.grids.stitching import are_lists, take_lists
from flowtell.io.refusals import damaged

GHOST, POLYGON, POLYHEDRON = 0, 7, 42  # A ghost takes the type of VTK's empty cell.

# Cells of higher order list their corners first, so they share their linear shape's row.
_FACES = {
    (5, 22, 34, 69, 76): ["012"],
    (9, 23, 28, 30, 70, 77): ["0123"],
    (8,): ["0132"],
    (10, 24, 71, 78): ["013", "123", "203", "021"],
    (11,): ["0462", "1375", "0154", "2673", "0231", "4576"],
    (12, 25, 29, 33, 72, 79): ["0473", "1265", "0154", "3762", "0321", "4567"],
    (13, 26, 31, 32, 73, 80): ["012", "354", "0341", "1452", "2530"],
    (14, 27, 37, 74, 81): ["0321", "014", "124", "234", "304"],
    (15,): ["04321", "56789", "0165", "1276", "2387", "3498", "4059"],
    (16,): ["054321", "6789ab", "0176", "1287", "2398", "34a9", "45ba", "506b"],
}
_CORNERS = np.full((256, 8, 6), -1, np.int8)  # by shape, face and place in the face
for _shapes, _faces in _FACES.items():
    for _row, _face in enumerate(_faces):
        _CORNERS[_shapes, _row, : len(_face)] = [int(corner, 16) for corner in _face]
_N_FACES = (_CORNERS[:, :, 0] >= 0).sum(axis=1)
_N_CORNERS = _CORNERS.max(axis=(1, 2)) + 1

DIMENSIONS = np.select([_N_FACES > 1, _N_FACES == 1], [3, 2], -1).astype(np.int8)  # -1: unknown
DIMENSIONS[[GHOST, 1, 2]] = 0
DIMENSIONS[[3, 4, 21, 35, 68, 75]] = 1
_N_CORNERS[[3, 21, 35, 68, 75]] = 2
DIMENSIONS[[POLYGON, POLYHEDRON]] = 2, 3


def _no_lists() -> tuple[Ints, Ints]:
    return np.zeros(1, np.int64), np.zeros(0, np.int64)


@dataclass(frozen=True)
class Cells:
    """An unstructured grid. Ragged lists are (offsets, items).

    Attributes:
        points: (n_points, 3).
        shapes: (n_cells,), VTK's cell types.
        corners: Each cell's points.
        cell_faces: Each cell's faces, which only polyhedra have.
        faces: The points of those faces.
    """

    points: Floats
    shapes: Ints
    corners: tuple[Ints, Ints]
    cell_faces: tuple[Ints, Ints] = field(default_factory=_no_lists)
    faces: tuple[Ints, Ints] = field(default_factory=_no_lists)


def like_cells(points: Floats, shape: int, corners: Ints) -> Cells:
    """Cells of one type, from a row of points for each."""
    offsets = np.arange(0, corners.size + 1, corners.shape[1])
    return Cells(points, np.full(len(corners), shape, np.uint8), (offsets, corners.ravel()))


def lattice_cells(points: Floats, shape: Sequence[int], chosen: Ints | None = None) -> Cells:
    """The cells between a lattice's points, or some of them. The first index runs fastest."""
    sizes = [size for size in shape if size > 1]
    ids = np.arange(len(points), dtype=np.int32).reshape(sizes[::-1])
    firsts = ids[(slice(-1),) * len(sizes)].ravel()
    strides = np.cumprod([1, *sizes[:-1]])[: len(sizes)]
    steps = np.indices([2] * len(sizes)).reshape(len(sizes), 2 ** len(sizes))[::-1].T @ strides
    corners = (firsts if chosen is None else firsts[chosen])[:, None] + steps.astype(np.int32)
    return like_cells(points, (1, 3, 8, 11)[len(sizes)], corners)  # vertex, line, pixel, voxel


def check_cells(file: Path, cells: Cells) -> None:
    """Refuse indices that point nowhere, before a compiled loop follows them."""
    n_cells, n_points = len(cells.shapes), len(cells.points)
    sound = len(cells.corners[0]) == n_cells + 1 and are_lists(*cells.corners, n_points)
    if (cells.shapes == POLYHEDRON).any():
        sound &= len(cells.cell_faces[0]) == n_cells + 1 and are_lists(*cells.faces, n_points)
        sound &= are_lists(*cells.cell_faces, len(cells.faces[0]) - 1)
    if not sound:
        raise damaged(file, "its cells name points that it does not have")
    if len(unknown := cells.shapes[DIMENSIONS[cells.shapes] < 0]):
        raise InputError(
            f"it has cells of VTK type {unknown[0]}, which are not read. "
            "Apply ParaView's Tetrahedralize filter, and save the result as .vtu."
        )
    if (np.diff(cells.corners[0]) < _N_CORNERS[cells.shapes]).any():
        raise InputError("some cells have too few points for their type. Export the file again.")
    check_points(cells.points)


def joined_cells(parts: Sequence[Cells]) -> Cells:
    """The parts in turn, on the points that they all share or else on each one's own."""
    if len(parts) == 1:
        return parts[0]
    points, starts = parts[0].points, np.zeros(len(parts), int)
    if any(part.points is not points for part in parts):
        points = np.concatenate([part.points for part in parts])
        starts[1:] = np.cumsum([len(part.points) for part in parts[:-1]])

    def chain(lists: list[tuple[Ints, Ints]], shifts: Ints) -> tuple[Ints, Ints]:
        sizes = np.concatenate([[0], *(np.diff(offsets) for offsets, _ in lists)])
        shifted = [items + int(shift) for (_, items), shift in zip(lists, shifts, strict=True)]
        return sizes.cumsum(), np.concatenate(shifted)

    cell_faces = [
        p.cell_faces if len(p.faces[1]) else (np.zeros(len(p.shapes) + 1, int), p.cell_faces[1][:0])
        for p in parts
    ]
    return Cells(
        points,
        np.concatenate([part.shapes for part in parts]),
        chain([part.corners for part in parts], starts),
        chain(cell_faces, np.cumsum([0, *(len(part.faces[0]) - 1 for part in parts[:-1])])),
        chain([part.faces for part in parts], starts),
    )


def corners_of(cells: Cells, chosen: Ints) -> tuple[Ints, Ints]:
    """The chosen cells' corners, without the points that higher orders add or that are repeated."""
    offsets, points = take_lists(*cells.corners, chosen)
    sizes, counts = np.diff(offsets), _N_CORNERS[cells.shapes[chosen]]
    owner = np.repeat(np.arange(len(chosen)), sizes)
    place = np.arange(len(points)) - offsets[owner]
    is_new = (points != np.roll(points, 1)) & (points != points[offsets[owner]])
    kept = (place < np.where(counts, counts, sizes)[owner]) & (is_new | (place == 0))
    return np.append(0, np.bincount(owner[kept], minlength=len(chosen)).cumsum()), points[kept]


def polygons_of(cells: Cells, chosen: Ints) -> tuple[Ints, Ints]:
    """The corners of the chosen 2D cells, in turn."""
    return _faces_of(cells, chosen)[:2]


def solid_mesh(cells: Cells, chosen: Ints) -> Mesh:
    """The mesh of the chosen 3D cells, whichever way their faces turn."""
    offsets, face_points, owner = _faces_of(cells, chosen)
    _turn_outward(cells.points, offsets, face_points, owner)
    return Mesh.from_faces(cells.points, offsets, face_points, owner)


def _faces_of(cells: Cells, chosen: Ints) -> tuple[Ints, Ints, Ints]:
    shapes = cells.shapes[chosen]
    sizes = np.diff(cells.corners[0])[chosen]
    counts = np.bincount(shapes, minlength=256)
    n_faces = counts @ _N_FACES + counts[POLYGON]
    n_points = counts @ (_CORNERS >= 0).sum(axis=(1, 2)) + sizes[shapes == POLYGON].sum()
    n_faces += len(cells.cell_faces[1])
    n_points += np.diff(cells.faces[0])[cells.cell_faces[1]].sum()
    lists = (
        np.ascontiguousarray(array, np.int32)
        for array in (chosen, shapes, *cells.corners, *cells.cell_faces, *cells.faces)
    )
    offsets, face_points, owner = _list_faces(*lists, _CORNERS, int(n_faces), int(n_points))
    faceless = np.count_nonzero(np.bincount(owner, minlength=len(chosen)) == 0)
    if faceless:
        raise InputError(f"{faceless:,} cells have zero volume. Repair the mesh and solve again.")
    return offsets, face_points, owner


@njit(cache=True)
def _list_faces(
    chosen: Ints,
    shapes: Ints,
    corner_offsets: Ints,
    corners: Ints,
    cell_offsets: Ints,
    cell_faces: Ints,
    face_offsets: Ints,
    listed_points: Ints,
    table: Ints,
    most_faces: int,
    most_points: int,
) -> tuple[Ints, Ints, Ints]:
    """(offsets, points, cell) of each cell's faces, less the points and faces that collapsed."""
    offsets, owner = np.zeros(most_faces + 1, np.int32), np.empty(most_faces, np.int32)
    points = np.empty(most_points, np.int32)
    count = 0
    for rank in range(len(chosen)):
        cell, shape = chosen[rank], shapes[rank]
        n_faces = table.shape[1]
        if shape == POLYHEDRON:
            n_faces = cell_offsets[cell + 1] - cell_offsets[cell]
        elif shape == POLYGON:
            n_faces = 1
        for j in range(n_faces):
            first, length = corner_offsets[cell], table.shape[2]
            if shape == POLYHEDRON:
                face = cell_faces[cell_offsets[cell] + j]
                first, length = face_offsets[face], face_offsets[face + 1] - face_offsets[face]
            elif shape == POLYGON:
                length = corner_offsets[cell + 1] - first
            start = stop = offsets[count]
            for i in range(length):
                if shape == POLYHEDRON:
                    point = listed_points[first + i]
                elif shape == POLYGON:
                    point = corners[first + i]
                elif table[shape, j, i] >= 0:
                    point = corners[first + table[shape, j, i]]
                else:
                    break
                if stop == start or point != points[stop - 1]:
                    points[stop] = point
                    stop += 1
            if stop > start and points[stop - 1] == points[start]:
                stop -= 1
            if stop - start >= 3:
                owner[count], offsets[count + 1] = rank, stop
                count += 1
    return offsets[: count + 1], points[: offsets[count]], owner[:count]


@njit(cache=True)
def _turn_outward(points: Floats, offsets: Ints, face_points: Ints, owner: Ints) -> None:
    """Make each cell's faces agree with one another, then enclose a positive volume."""
    first = 0
    while first < len(owner):
        last = first + 1
        while last < len(owner) and owner[last] == owner[first]:
            last += 1
        if not _edges_cancel(offsets, face_points, first, last):
            _make_agree(offsets, face_points, first, last)
        if _volume(points, offsets, face_points, first, last) < 0.0:
            for f in range(first, last):
                _reverse(offsets, face_points, f)
        first = last


@njit(cache=True, inline="always")
def _edges_cancel(offsets: Ints, face_points: Ints, first: int, last: int) -> bool:
    """Whether each edge is walked once each way, by a sum of hashes that change sign with it."""
    total = np.int64(0)
    for f in range(first, last):
        a = np.int64(face_points[offsets[f + 1] - 1])
        for i in range(offsets[f], offsets[f + 1]):
            b = np.int64(face_points[i])
            mixed = (min(a, b) * 0x2545F4914F6CDD1D + max(a, b)) * 0x5851F42D4C957F2D
            mixed ^= mixed >> 29
            total += mixed if a < b else -mixed
            a = b
    return total == 0


@njit(cache=True)
def _make_agree(offsets: Ints, face_points: Ints, first: int, last: int) -> None:
    """Spread the first face's sense across shared edges, which holds for concave cells too."""
    queue = np.arange(first, last)
    n_reached = 1
    for head in range(last - first):
        f = queue[head]
        for k in range(n_reached, last - first):
            g, sense = queue[k], 0
            a = face_points[offsets[f + 1] - 1]
            for i in range(offsets[f], offsets[f + 1]):
                b, c = face_points[i], face_points[offsets[g + 1] - 1]
                for j in range(offsets[g], offsets[g + 1]):
                    d = face_points[j]
                    sense += int(a == c and b == d) - int(a == d and b == c)
                    c = d
                a = b
            if sense > 0:
                _reverse(offsets, face_points, g)
            if sense != 0:
                queue[k], queue[n_reached] = queue[n_reached], g
                n_reached += 1


@njit(cache=True, inline="always")
def _volume(points: Floats, offsets: Ints, face_points: Ints, first: int, last: int) -> float:
    """Six times the volume. Fans about each face's mean point keep thin, warped cells' sign."""
    o, total = face_points[offsets[first]], 0.0
    for f in range(first, last):
        p = face_points[offsets[f + 1] - 1]
        ax, ay, az = (
            points[p, 0] - points[o, 0],
            points[p, 1] - points[o, 1],
            points[p, 2] - points[o, 2],
        )
        mx = my = mz = nx = ny = nz = 0.0
        for i in range(offsets[f], offsets[f + 1]):
            p = face_points[i]
            bx, by, bz = (
                points[p, 0] - points[o, 0],
                points[p, 1] - points[o, 1],
                points[p, 2] - points[o, 2],
            )
            nx, ny, nz = nx + ay * bz - az * by, ny + az * bx - ax * bz, nz + ax * by - ay * bx
            mx, my, mz = mx + bx, my + by, mz + bz
            ax, ay, az = bx, by, bz
        total += (mx * nx + my * ny + mz * nz) / (offsets[f + 1] - offsets[f])
    return total


@njit(cache=True)
def _reverse(offsets: Ints, face_points: Ints, f: int) -> None:
    i, j = offsets[f], offsets[f + 1] - 1
    while i < j:
        face_points[i], face_points[j] = face_points[j], face_points[i]
        i, j = i + 1, j - 1
