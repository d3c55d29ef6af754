"""The names of an SU2 solution's boundaries, which only its .su2 mesh has."""

import mmap
import re
from pathlib import Path

import numpy as np

from flowtell.io.grids.blocks import Block
from flowtell.io.grids.cells import like_cells
from flowtell.io.refusals import damaged
from flowtell.io.solvers.su2 import configs_of

_SIZES = {3: 2, 5: 3, 9: 4}  # SU2 numbers its elements as VTK does.
_MARKER = re.compile(rb"MARKER_TAG\s*=\s*(\S+)\s+MARKER_ELEMS\s*=\s*\d+([\d\s]*)")


def with_markers(file: Path, blocks: list[Block]) -> list[Block]:
    """The solution's points are the mesh's, in order. A mesh with other points is passed over."""
    configs = configs_of(file) if len(blocks) == 1 else []
    mesh, zone = configs[0].mesh_of(file) if configs else (None, 0)
    if mesh is None or not mesh.is_file() or not mesh.stat().st_size:
        return blocks
    with mesh.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [match.start() for match in re.finditer(rb"NDIME", data)]
        start, stop = [*starts[zone:], len(data), len(data)][:2]
        count = re.compile(rb"NPOIN\s*=\s*(\d+)").search(data, start, stop)
        points = blocks[0].cells.points
        is_same = count is not None and int(count[1]) == len(points)
        markers = _MARKER.findall(data, start, stop) if is_same else []
    sides = []
    for name, text in markers:
        rows = [row.split() for row in text.splitlines()]
        for shape, size in _SIZES.items():
            corners = [row[1 : size + 1] for row in rows if row[:1] == [b"%d" % shape]]
            if any(len(row) < size for row in corners):
                raise damaged(mesh, f"its marker {name.decode('latin-1')} is incomplete")
            cells = like_cells(points, shape, np.array(corners, int).reshape(-1, size))
            sides.append(Block(mesh, cells, name=name.decode("latin-1")))
    return blocks + sides
