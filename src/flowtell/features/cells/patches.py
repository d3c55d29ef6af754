"""Patches along a reference's walls and wake, laid with no expert's help."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from flowtell.base.arrays import Ints
from flowtell.features.cells.walls import Walls
from flowtell.features.regions import Regions
from flowtell.flow.flow import Flow

# In sizes of the body: the inner boundary layer, the outer one, and the flow just beyond it.
_BANDS = (0.0, 0.004, 0.016, 0.064)
_WAKE_STATIONS = (0.0, 0.1, 0.3, 1.0)
_WAKE_RADIUS = 0.15
_BODY_PIECES = 24
_PASSAGE_PIECES = 96
_FEWEST_CELLS = 2


def patch_regions(reference: Flow) -> Regions:
    """Bands and wake boxes round a body, or a passage's volume shared out among its walls."""
    walls = Walls(reference.mesh, reference.walls)
    if walls.immersed:
        pieces = _BODY_PIECES * (reference.dim - 1)
        members = [*walls.bands(walls.size * np.array(_BANDS), pieces), *_wake(reference, walls)]
    else:
        pieces = _PASSAGE_PIECES * (reference.dim - 1)
        members = list(walls.bands(np.array([0, walls.size]), pieces))
    patches = {f"patch{name}": cells for name, cells in members if len(cells) >= _FEWEST_CELLS}
    return Regions.from_cells(patches, reference.volumes)


def wall_piece(region: str) -> str:
    """The name that the bands over one piece of wall share; any other region's own name."""
    return re.sub(r"^(patch\d+)_\d+$", r"\1", region)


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
