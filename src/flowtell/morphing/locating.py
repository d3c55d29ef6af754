"""Which cell holds each point. The search walks across faces, and so needs no tolerance."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import depth_first_order
from scipy.spatial import KDTree

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import group_by

_RUN, _RESTARTS = 32, 6


def visiting_order(mesh: Mesh, cells: Ints | None) -> Ints:
    """An order in which most of some cells, or of all, touch the last: that of a deep search."""
    offsets, neighbours = mesh.cell_faces[0], mesh.cell_neighbours
    graph = sparse.csr_array((np.ones(len(neighbours)), neighbours, offsets), (mesh.n_cells,) * 2)
    reached = depth_first_order(graph, 0, return_predecessors=False)
    ranks = np.full(mesh.n_cells, mesh.n_cells, np.int32)
    ranks[reached] = np.arange(len(reached))
    return group_by(ranks if cells is None else ranks[cells], mesh.n_cells + 1)[1]


def locate(
    mesh: Mesh, cell_faces: tuple[Ints, Ints], queries: Floats, order: Ints
) -> tuple[Ints, Bools]:
    """Each query's cell, and whether it is inside; if not, the cell of the nearest boundary face.

    Args:
        mesh: Any mesh of roughly convex cells.
        cell_faces: Its `cell_faces`, which a deformed mesh shares with its original.
        queries: (n, dim).
        order: The order in which to visit them, quickest if each lies near the last.
    """
    cells, inside = np.zeros(len(queries), np.int32), np.zeros(len(queries), np.bool_)
    arrays = (
        unsigned(cell_faces[0]),
        unsigned(cell_faces[1]),
        mesh.owner,
        mesh.neighbour,
        mesh.face_centers,
        mesh.face_areas,
        mesh.centers,
    )
    order, no_starts = unsigned(order), np.empty((0, 0), np.int32)
    in_blocks(lambda at: _walk(queries, order[at], no_starts, cells, inside, *arrays), len(order))
    # A wall may have been in the way, and nothing lies between a point and its nearest wall.
    # Misses come in runs, so at first a whole run starts from one wall.
    missed = order[:0] if inside.all() else order[~inside[order]]
    if len(missed):
        walls = KDTree(mesh.face_centers[mesh.boundary], balanced_tree=False)
        for run, count in ((_RUN, 2), (1, min(_RESTARTS, walls.n))):
            nearest = walls.query(queries[missed[::run]], k=count)[1]
            starts = mesh.owner[mesh.boundary[nearest]].repeat(run, axis=0)[: len(missed)]
            _walk(queries, missed, starts, cells, inside, *arrays)
            outside = ~inside[missed]
            missed = missed[outside]
            cells[missed] = starts[outside, 0]
    return cells, inside


@kernel
def _walk(
    queries: Floats,
    order: Ints,
    starts: Ints,
    cells: Ints,
    inside: Bools,
    offsets: Ints,
    faces: Ints,
    owner: Ints,
    neighbour: Ints,
    face_centers: Floats,
    face_areas: Floats,
    centers: Floats,
) -> None:
    """Walk to each query from where the last walk ended, then from each of its `starts`.

    A step crosses the inner face that the query is farthest beyond. In a boundary layer that
    leads along the wall first, where a straight line would run into it.
    """
    last, solid, cell = queries.shape[1] - 1, queries.shape[1] - 2.0, 0
    for visit in range(len(order)):
        q = order[visit]
        x, y, z = queries[q, 0], queries[q, 1], queries[q, last]
        for attempt in range(starts.shape[1] + 1):
            if attempt:
                cell = starts[visit, attempt - 1]
            steps, lap, remembered = 0, 4, -1
            while True:
                farthest, way_out, blocked = 0.0, -1, False
                for j in range(offsets[cell], offsets[cell + 1]):
                    f = faces[j]
                    a, b, c = face_areas[f, 0], face_areas[f, 1], solid * face_areas[f, last]
                    beyond = (x - face_centers[f, 0]) * a + (y - face_centers[f, 1]) * b
                    beyond += (z - face_centers[f, last]) * c
                    if (beyond if owner[f] == cell else -beyond) > 0.0:
                        squared = beyond * beyond / (a * a + b * b + c * c)
                        if neighbour[f] < 0:
                            blocked = True
                        elif squared > farthest:
                            farthest, way_out = squared, f
                if way_out < 0:
                    inside[q] = not blocked
                    break
                if cell == remembered:
                    # Going in circles (Brent's test): round a sliver between warped faces, or lost.
                    depth = 0.0
                    for d in range(last + 1):
                        gap = face_centers[way_out, d] - centers[cell, d]
                        depth += gap * gap
                    inside[q] = not blocked and 4.0 * farthest < depth
                    break
                steps += 1
                if steps == lap:
                    lap, remembered = 2 * lap, cell
                cell = owner[way_out] + neighbour[way_out] - cell
            cells[q] = cell
            if inside[q]:
                break
