"""The cells that a line segment or a plane cuts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.flow.mesh import Mesh

# Mesh lines often lie on a cut, where rounding alone would choose the side. So cuts are nudged
# by this share of their own scale, which exceeds the rounding of a single-precision file.
_NUDGE = 1e-5
# A piece of a section with less than this share on one side belongs wholly to the other.
_MINORITY = 0.25


def section_cells(mesh: Mesh, origin: Floats, normal: Floats) -> Ints:
    """The cells cut by the plane through `origin`; `normal`'s length gives the scale."""
    faces = _faces_across(_heights(mesh, origin, normal) > 0, mesh.face_offsets, mesh.face_points)
    cells = np.union1d(mesh.owner[faces], mesh.neighbour[faces])
    return cells[cells >= 0]


def segment_cells(mesh: Mesh, origin: Floats, step: Floats, edges: Sequence[float]) -> list[Ints]:
    """The 2D cells cut by each piece of the line `origin + t * step`, for t between `edges`."""
    heights = _heights(mesh, origin, np.array([step[1], -step[0]]))
    faces = _faces_across(heights > 0, mesh.face_offsets, mesh.face_points)
    a, b = mesh.face_points.reshape(-1, 2)[faces].T
    share = (heights[a] / (heights[a] - heights[b]))[:, None]
    crossings = ((1 - share) * mesh.points[a] + share * mesh.points[b] - origin) @ step
    crossings = np.tile(crossings / (step @ step), 2)

    cells, index = np.unique([*mesh.owner[faces], *mesh.neighbour[faces]], return_inverse=True)
    enters, leaves = np.full(len(cells), np.inf), np.full(len(cells), -np.inf)
    np.minimum.at(enters, index, crossings)
    np.maximum.at(leaves, index, crossings)
    margin = 1e-3 * np.minimum(leaves - enters, np.diff(edges).min())
    return [
        cells[(cells >= 0) & (leaves - margin > low) & (enters + margin < high)].astype(np.int32)
        for low, high in pairwise(edges)
    ]


def split_by_side(mesh: Mesh, cells: Ints, origin: Floats, leftward: Floats) -> tuple[Ints, Ints]:
    """A section's left and right cells.

    A connected piece stays whole, so a passage that bulges over the midplane keeps its side.
    Only a piece that straddles the plane is divided by it.
    """
    position = np.full(mesh.n_cells + 1, -1, np.int32)
    position[cells] = np.arange(len(cells))
    a, b = position[mesh.owner], position[mesh.neighbour]
    inner = (a >= 0) & (b >= 0)
    links = sparse.coo_array((np.ones(inner.sum()), (a[inner], b[inner])), (len(cells),) * 2)
    piece = connected_components(links, directed=False)[1]

    left = (mesh.centers[cells] - origin) @ leftward > 0
    volumes = mesh.volumes[cells]
    share = (np.bincount(piece, volumes * left) / np.bincount(piece, volumes))[piece]
    left = np.where(np.minimum(share, 1 - share) < _MINORITY, share > 0.5, left)
    return cells[left], cells[~left]


def _heights(mesh: Mesh, origin: Floats, normal: Floats) -> Floats:
    return mesh.points @ normal - (origin @ normal + _NUDGE * normal @ normal)


def _faces_across(above: Bools, offsets: Ints, face_points: Ints) -> Bools:
    across = np.zeros(len(offsets) - 1, bool)
    _mark_across(above, unsigned(offsets), unsigned(face_points), across)
    return across


@kernel
def _mark_across(above: Bools, offsets: Ints, face_points: Ints, across: Bools) -> None:
    for f in range(len(across)):
        for i in range(offsets[f] + 1, offsets[f + 1]):
            across[f] |= above[face_points[i]] != above[face_points[offsets[f]]]
