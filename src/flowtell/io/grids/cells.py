"""Cells that are lists of points, in VTK's numbering of shapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.topology import take_lists
from flowtell.io.grids.stitching import are_lists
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
CORNERS = np.full((256, 8, 6), -1, np.int8)  # by shape, face and place in the face
for _shapes, _faces in _FACES.items():
    for _row, _face in enumerate(_faces):
        CORNERS[_shapes, _row, : len(_face)] = [int(corner, 16) for corner in _face]
N_FACES = (CORNERS[:, :, 0] >= 0).sum(axis=1)
_N_CORNERS = CORNERS.max(axis=(1, 2)) + 1

DIMENSIONS = np.select([N_FACES > 1, N_FACES == 1], [3, 2], -1).astype(np.int8)  # -1: unknown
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
    offsets = np.arange(0, corners.size + 1, corners.shape[1], dtype=np.int32)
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
