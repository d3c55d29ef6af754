"""The cells around each cell, to which its derivatives are fitted."""

from typing import NamedTuple

import numpy as np

from flowtell.base.arrays import Floats, Ints, unsigned
from flowtell.base.kernels import kernel
from flowtell.flow.lanes import LANES, lane_array
from flowtell.flow.mesh import Mesh

MAX_STENCIL = 250


class Stencils(NamedTuple):
    """Those of some cells, in batches of LANES, which are the last axis of all but `counts`.

    Attributes:
        members: (n_batches, room, LANES): the cell, its face neighbours, then further rings. The
            cell itself pads them out to the batch's count.
        counts: (n_batches, 2): the most neighbours, and the most face neighbours, in a batch.
        touching: (n_batches, LANES): each cell's number of face neighbours.
        metrics: (n_batches, dim, dim, LANES): the sum of S S^T / V^2 over each cell's faces.
    """

    members: Ints
    counts: Ints
    touching: Floats
    metrics: Floats


def stencils(mesh: Mesh, cells: Ints, enough: float, rings: int) -> Stencils:
    """Whole rings of neighbours until there are `enough`, then `rings` more.

    The last batch is filled up with copies of the last cell.
    """
    n_batches = -(-len(cells) // LANES)
    found = Stencils(
        np.empty((n_batches, MAX_STENCIL + 1, LANES), np.uint32),
        np.zeros((n_batches, 2), np.int64),
        lane_array(n_batches),
        lane_array(n_batches, mesh.dim, mesh.dim),
    )
    offsets, faces, neighbours = map(unsigned, (*mesh.cell_faces, mesh.cell_neighbours))
    cells = unsigned(np.append(cells, cells[-1:].repeat(-len(cells) % LANES)))
    seen = np.zeros(mesh.n_cells, np.uint8)
    _rings(cells, offsets, neighbours, enough, rings, seen, *found[:3])
    _metrics(cells, offsets, faces, mesh.face_areas, mesh.volumes, found.metrics)
    return found


@kernel
def _rings(
    cells: Ints,
    offsets: Ints,
    neighbours: Ints,
    enough: float,
    rings: int,
    seen: Ints,
    members: Ints,
    counts: Ints,
    touching: Floats,
) -> None:
    one = np.uint64(1)
    for c in range(len(cells)):
        batch, lane = c // LANES, c % LANES
        own = members[batch]
        own[0, lane], seen[cells[c]] = cells[c], 1
        ring, end, rings_left = np.uint64(0), one, rings
        while ring < end and rings_left >= 0:
            ring_end = end
            for i in range(ring, ring_end):
                first, last = offsets[own[i, lane]], offsets[own[i, lane] + one]
                for j in range(first, last if end + last - first <= MAX_STENCIL else first):
                    # With no branch, which the processor would mispredict half of the time.
                    other = own[end, lane] = neighbours[j]
                    end += one - seen[other]
                    seen[other] = 1
            if ring_end == one:
                near = touching[batch, lane] = np.int64(end) - 1
                counts[batch, 1] = near if near > counts[batch, 1] else counts[batch, 1]
            ring = ring_end
            rings_left -= 1 if end > enough else 0
        for k in range(end):
            seen[own[k, lane]] = 0
        count, most = np.int64(end) - 1, counts[batch, 0]
        for j in range(count, most):
            own[j + 1, lane] = cells[c]
        for j in range(most, count):
            counts[batch, 0] = count
            for earlier in range(lane):
                own[j + 1, earlier] = own[0, earlier]


@kernel
def _metrics(
    cells: Ints, offsets: Ints, faces: Ints, areas: Floats, volumes: Floats, metrics: Floats
) -> None:
    z = areas.shape[1] - 1
    for c in range(len(cells)):
        xx = xy = yy = xz = yz = zz = 0.0
        for j in range(offsets[cells[c]], offsets[cells[c] + 1]):
            sx, sy, sz = areas[faces[j], 0], areas[faces[j], 1], areas[faces[j], z]
            xx, xy, yy = xx + sx * sx, xy + sx * sy, yy + sy * sy
            xz, yz, zz = xz + sx * sz, yz + sy * sz, zz + sz * sz
        scale = 1.0 / (volumes[cells[c]] * volumes[cells[c]])
        metric, i = metrics[c // LANES], c % LANES
        metric[0, 0, i], metric[1, 1, i], metric[z, z, i] = scale * xx, scale * yy, scale * zz
        metric[0, z, i] = metric[z, 0, i] = scale * xz
        metric[1, z, i] = metric[z, 1, i] = scale * yz
        metric[0, 1, i] = metric[1, 0, i] = scale * xy
