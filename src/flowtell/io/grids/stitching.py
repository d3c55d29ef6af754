"""Making one sound mesh of pieces that each have their own copy of the points between them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.kernels import kernel, step
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.refusals import damaged

_SAME_POINT = 1e-4  # of the shortest edge on the seams


def check_faces(mesh: Mesh, source: Path) -> None:
    """Refuse indices that point nowhere, before a compiled loop follows them."""
    offsets, n_faces = mesh.face_offsets, len(mesh.owner)
    if n_faces == 0 or len(offsets) != n_faces + 1:
        raise damaged(source, f"it has {len(offsets) - 1:,} faces and {n_faces:,} owners")
    if not are_lists(offsets, mesh.face_points, len(mesh.points), shortest=mesh.dim):
        raise damaged(source, "its faces name points that it does not have")
    if mesh.owner.min() < 0 or mesh.neighbour.min() < -1 or mesh.n_cells > n_faces:
        raise damaged(source, "its faces name cells that it does not have")


def are_lists(offsets: Ints, items: Ints, n_choices: int, shortest: int = 0) -> bool:
    """Whether (offsets, items) are ragged lists of indices below `n_choices`."""
    return bool(
        len(offsets) > 1
        and offsets[0] == 0
        and offsets[-1] == len(items) > 0
        and np.diff(offsets).min() >= shortest
        and 0 <= items.min() <= items.max() < n_choices
    )


def list_means(offsets: Ints, items: Ints, values: Floats) -> Floats:
    """The mean of the values at each list's items."""
    sums = np.add.reduceat(values[items], offsets[:-1], dtype=np.float64)
    return (sums.T / np.diff(offsets)).T


def reversed_lists(offsets: Ints, items: Ints, chosen: Bools) -> Ints:
    """The items, with each of the chosen lists back to front."""
    items = items.copy()
    _reverse_lists(offsets, items, np.flatnonzero(chosen))
    return items


@kernel
def _reverse_lists(offsets: Ints, items: Ints, rows: Ints) -> None:
    for row in rows:
        reverse_list(offsets, items, row)


@step
def reverse_list(offsets: Ints, items: Ints, row: int) -> None:
    """Turn one of the lists back to front, in place."""
    i, j = offsets[row], offsets[row + 1] - 1
    while i < j:
        items[i], items[j] = items[j], items[i]
        i, j = i + 1, j - 1


def only_faces(mesh: Mesh, kept: Bools) -> Mesh:
    """The mesh without its other faces, on the same points."""
    sizes = np.diff(mesh.face_offsets)
    offsets = np.zeros(np.count_nonzero(kept) + 1, np.int32)
    np.cumsum(sizes[kept], out=offsets[1:])
    face_points = mesh.face_points[np.repeat(kept, sizes)]
    return Mesh(mesh.points, offsets, face_points, mesh.owner[kept], mesh.neighbour[kept])


def only_cells(mesh: Mesh, kept: Bools) -> tuple[Mesh, Ints]:
    """The mesh without its other cells, and each face's former index."""
    ids = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
    owner, neighbour = ids[mesh.owner], ids[mesh.neighbour]
    turned = owner < 0
    corners = reversed_lists(mesh.face_offsets, mesh.face_points, turned)
    owner, neighbour = np.where(turned, neighbour, owner), np.where(turned, owner, neighbour)
    faces = only_faces(Mesh(mesh.points, mesh.face_offsets, corners, owner, neighbour), owner >= 0)
    return without_spare_points(faces)[0], np.flatnonzero(owner >= 0)


def joined(meshes: Sequence[Mesh], cell_ids: Ints) -> Mesh:
    """The meshes side by side, their cells taken in turn and renamed `cell_ids`."""
    n_points = n_cells = 0
    renamed = []
    for mesh in meshes:
        ids = np.append(cell_ids[n_cells : n_cells + mesh.n_cells], -1).astype(np.int32)
        face_points = mesh.face_points + np.int32(n_points)
        renamed.append(
            replace(
                mesh, face_points=face_points, owner=ids[mesh.owner], neighbour=ids[mesh.neighbour]
            )
        )
        n_points, n_cells = n_points + len(mesh.points), n_cells + mesh.n_cells
    return _all_faces(np.concatenate([mesh.points for mesh in meshes]), renamed)


def stitch(mesh: Mesh, seams: Bools) -> tuple[Mesh, Ints]:
    """Join those of the faces `seams` that coincide, and drop the points that no face uses.

    Returns:
        The mesh, and the former index of each of its points.
    """
    first_copy = _first_copies(mesh, np.flatnonzero(seams))
    if first_copy is not None:
        mesh = replace(mesh, face_points=first_copy[mesh.face_points])
        open_faces = only_faces(mesh, seams)
        closed = Mesh.from_faces(
            mesh.points, open_faces.face_offsets, open_faces.face_points, open_faces.owner
        )
        mesh = _all_faces(mesh.points, [only_faces(mesh, ~seams), closed])
    return without_spare_points(mesh)


def without_spare_points(mesh: Mesh) -> tuple[Mesh, Ints]:
    """The mesh on the points that it uses, and their former indices."""
    used = np.zeros(len(mesh.points), bool)
    used[mesh.face_points] = True
    kept = np.flatnonzero(used)
    if len(kept) < len(used):
        renamed = np.cumsum(used, dtype=np.int32) - np.int32(1)
        mesh = replace(mesh, points=mesh.points[kept], face_points=renamed[mesh.face_points])
    return mesh, kept


def _first_copies(mesh: Mesh, faces: Ints) -> Ints | None:
    """For each point, the first point of `faces` at its place; None if no two coincide."""
    if len(faces) == 0:
        return None
    offsets, face_points = take_lists(mesh.face_offsets, mesh.face_points, faces)
    ends = [mesh.points[face_points[offsets[:-1] + i]] for i in (0, 1)]
    lengths = np.linalg.norm(ends[1] - ends[0], axis=1)
    spacing = _SAME_POINT * lengths[lengths > 0.0].min(initial=np.ptp(ends[0]) or 1.0)
    candidates = np.flatnonzero(np.bincount(face_points))
    places = np.rint(mesh.points[candidates] / spacing)
    order = np.lexsort(places.T)
    candidates, places = candidates[order], places[order]
    is_first = np.append(True, (places[1:] != places[:-1]).any(axis=1))
    if is_first.all():
        return None
    first_copy = np.arange(len(mesh.points), dtype=np.int32)
    first_copy[candidates] = candidates[is_first][np.cumsum(is_first) - 1]
    return first_copy


def _all_faces(points: np.ndarray, meshes: Sequence[Mesh]) -> Mesh:
    sizes = np.concatenate([np.zeros(1, np.int32), *(np.diff(m.face_offsets) for m in meshes)])
    return Mesh(
        points,
        np.cumsum(sizes, dtype=np.int32),
        np.concatenate([mesh.face_points for mesh in meshes]),
        np.concatenate([mesh.owner for mesh in meshes]),
        np.concatenate([mesh.neighbour for mesh in meshes]),
    )
