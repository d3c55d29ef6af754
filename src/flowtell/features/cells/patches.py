"""Patches along a reference's walls and wake, laid with no expert's help."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.scaling import sample
from flowtell.features.cells.walls import Walls
from flowtell.features.regions import Regions
from flowtell.flow.boundaries import WallFaces, sizes_and_normals
from flowtell.flow.flow import Flow
from flowtell.morphing.landmarks.bodies import find_bodies

# In sizes of the body: the inner boundary layer, the outer one, and the flow just beyond it.
_BANDS = (0.0, 0.004, 0.016, 0.064)
_WAKE_STATIONS = (0.0, 0.1, 0.3, 1.0)
_WAKE_RADIUS = 0.15
_BODY_PIECES, _EACH_BODY = 24, 8
_PASSAGE_PIECES = 96
_FEWEST_CELLS = 2


def patch_regions(reference: Flow) -> dict[str, Regions]:
    """The `patches`: bands and wake boxes round bodies, or a passage shared out among its walls.

    `wall_patches` are the pieces of wall under them, each face standing as the cell beside it.
    """
    bodies = find_bodies(reference)
    faces = WallFaces(np.sort(np.concatenate(bodies)), immersed=True) if bodies else reference.walls
    walls = Walls(reference.mesh, faces)
    if bodies:
        pieces = int(np.clip(_EACH_BODY * len(bodies), _BODY_PIECES, _PASSAGE_PIECES))
        pieces *= reference.dim - 1
        members = [*walls.bands(walls.size * np.array(_BANDS), pieces), *_wake(reference, walls)]
    else:
        pieces = _PASSAGE_PIECES * (reference.dim - 1)
        members = list(walls.bands(np.array([0, walls.size]), pieces))
    patches = {f"patch{name}": cells for name, cells in members if len(cells) >= _FEWEST_CELLS}
    return {
        "patches": Regions.from_cells(patches, reference.volumes),
        "wall_patches": _on_walls(reference, walls, walls.pieces(pieces)),
    }


def thinned(patches: Regions, centers: Floats, most: int) -> Regions:
    """If they hold more cells than `most`, a sample of each patch that stands for its volume.

    Every case is read at the same cells of the reference, so the sample is itself a region.
    """
    if len(patches.cells) <= most:
        return patches
    kept, volumes = [], []
    for rows in np.split(np.arange(len(patches.cells)), patches.offsets[1:-1]):
        own = centers[patches.cells[rows]]
        kept.append(drawn := rows[sample(np.arange(len(rows)), own, most // len(patches.names))])
        weights = patches.volumes[drawn]
        volumes.append(weights * (patches.volumes[rows].sum() / weights.sum()))
    offsets, cells = np.cumsum([0, *map(len, kept)]), patches.cells[np.concatenate(kept)]
    return Regions(patches.names, offsets, cells, np.concatenate(volumes), patches.n_cells)


def wall_piece(region: str) -> str:
    """The name that the bands over one piece of wall share; any other region's own name."""
    return re.sub(r"^((?:side\d_)?patch\d+)_\d+$", r"\1", region)


def solid_faces(flow: Flow, faces: Ints) -> Ints:
    """Those of some boundary faces that are walls, whether or not the file says so."""
    is_solid = np.ones(len(flow.mesh.owner), bool)
    for part in flow.boundaries.values():
        is_solid[part.faces] = part.kind == "wall"
    return faces[is_solid[faces]]


def _on_walls(flow: Flow, walls: Walls, piece: Ints) -> Regions:
    """The pieces, weighted by area."""
    faces = solid_faces(flow, walls.faces)
    used, row = np.unique(piece[np.isin(walls.faces, faces)], return_inverse=True)
    sizes, shape = sizes_and_normals(flow.mesh, faces)[0], (len(used), flow.mesh.n_cells)
    weights = sparse.csr_array((sizes, (row, flow.mesh.owner[faces])), shape)
    return Regions.from_matrix([f"patch{i + 1:02d}" for i in used], weights)


def _wake(flow: Flow, walls: Walls) -> Iterator[tuple[str, Ints]]:
    """Stretches of a tube behind the body, each halved or quartered about the stream's axis."""
    stream = np.average(flow.fields["U"], axis=0, weights=flow.volumes)
    if not stream.any():
        return
    stream /= np.linalg.norm(stream)
    offsets = (flow.centers - walls.centers[np.argmax(walls.centers @ stream)]) / walls.size
    along, across = offsets @ stream, offsets @ np.linalg.svd(stream[None])[2][1:].T
    inside = np.linalg.norm(across, axis=1) < _WAKE_RADIUS
    sector = (across > 0) @ 2 ** np.arange(flow.dim - 1)
    for i, (low, high) in enumerate(pairwise(_WAKE_STATIONS), 1):
        stretch = np.flatnonzero(inside & (along >= low) & (along < high))
        for j in range(2 ** (flow.dim - 1)):
            yield f"_wake{i}_{j + 1}", stretch[sector[stretch] == j]
