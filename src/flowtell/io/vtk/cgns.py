"""The boundary conditions of a CGNS file in HDF5.

VTK's reader tells none of their types, and skips all but walls and families.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import BoundaryKind
from flowtell.flow.topology import take_lists
from flowtell.io.grids.blocks import Block
from flowtell.io.grids.cells import POLYGON, Cells, joined_cells, like_cells
from flowtell.io.hdf5 import opened
from flowtell.io.solvers.columns import points_of

_KINDS: dict[str, BoundaryKind] = {
    "Wall": "wall",
    "Inflow": "inlet",
    "Outflow": "outlet",
    "Farfield": "far field",
    "Symmetry|Axisymmetric|Degenerate": "symmetry",
}
# By CGNS's types of lines, triangles and quadrilaterals: the number of points, and VTK's type.
_ELEMENTS = {3: (2, 3), 4: (3, 21), 5: (3, 5), 6: (6, 22), 7: (4, 9), 8: (8, 23), 9: (9, 28)}
_COORDINATES = ("CoordinateX", "CoordinateY", "CoordinateZ")
_MIXED, _NGON = 20, 22


def boundary_blocks(path: Path) -> list[Block]:
    """A block for each condition, under the name of its family if that gives its type."""
    blocks = []
    with opened(path) as file:
        for base in _children(file, "CGNSBase_t"):
            families = {
                _name(family): _text(condition)
                for family in _children(base, "Family_t")
                for condition in _children(family, "FamilyBC_t")
            }
            for zone in _children(base, "Zone_t"):
                points = None
                for node in (n for z in _children(zone, "ZoneBC_t") for n in _children(z, "BC_t")):
                    name, stated = _name(node), _text(node)
                    if stated == "FamilySpecified" and "FamilyName" in node:
                        name = _text(node["FamilyName"])
                        stated = families.get(name, "")
                    kind = next((k for word, k in _KINDS.items() if re.search(word, stated)), None)
                    points = _points(zone) if points is None else points
                    if faces := _faces(zone, node, points):
                        blocks.append(Block(path, joined_cells(faces), name=name, kind=kind))
    return blocks


def linked_files(path: Path) -> list[str]:
    """The files that it takes nodes from, as a solution does its mesh."""

    def links(node: h5py.Group, depth: int) -> Iterator[str]:
        for name in node:
            link = node.get(name, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                yield link.filename
            elif depth and not name.startswith(" "):
                yield from links(node[name], depth - 1)

    with opened(path) as file:
        return list(links(file, 4))  # base, zone, grid or solution, array


def _children(node: h5py.Group, label: str) -> Iterator[h5py.Group]:
    for child in node.values():
        if (
            isinstance(child, h5py.Group)
            and (child := child.get(" link", child)).attrs["label"] == label.encode()
        ):
            yield child


def _name(node: h5py.Group) -> str:
    return node.name.rpartition("/")[2]


def _data(node: h5py.Group) -> np.ndarray:
    return node.get(" link", node)[" data"][()]


def _text(node: h5py.Group) -> str:
    return _data(node).tobytes().decode("latin-1").strip("\0 ")


def _points(zone: h5py.Group) -> Floats:
    grid = next(_children(zone, "GridCoordinates_t"))
    return points_of([_data(grid[name]).ravel() for name in _COORDINATES if name in grid])


def _faces(zone: h5py.Group, condition: h5py.Group, points: Floats) -> list[Cells]:
    ranges = [_data(node) for node in _children(condition, "IndexRange_t")]
    lists = [_data(node).ravel() for node in _children(condition, "IndexArray_t")]
    location = _text(condition["GridLocation"]) if "GridLocation" in condition else "Vertex"
    if _text(zone["ZoneType"]) == "Structured":
        if not ranges or location != "Vertex":
            return []
        ids = np.arange(len(points)).reshape(_data(zone)[0][::-1]).T
        side = ids[tuple(slice(min(ends) - 1, max(ends)) for ends in ranges[0].T)].squeeze()
        if side.ndim == 1:
            return [like_cells(points, 3, np.column_stack([side[:-1], side[1:]]))]
        if side.ndim != 2:
            return []
        quads = np.stack([side[:-1, :-1], side[1:, :-1], side[1:, 1:], side[:-1, 1:]], axis=-1)
        return [like_cells(points, 9, quads.reshape(-1, 4))]
    members: np.ndarray = (
        np.arange(ranges[0].min(), ranges[0].max() + 1) if ranges else np.ravel(lists[:1])
    )
    by_points = location == "Vertex" and not {"ElementRange", "ElementList"} & set(condition)
    faces = []
    for section in _children(zone, "Elements_t"):
        first, last = _data(section["ElementRange"])
        rows = members[(members >= first) & (members <= last)] - first
        if (by_points or len(rows)) and (elements := _elements(section)):
            shapes, offsets, corners = elements
            if by_points:
                rows = np.flatnonzero(
                    np.minimum.reduceat(np.isin(corners + 1, members), offsets[:-1])
                )
            if len(rows):
                faces.append(Cells(points, shapes[rows], take_lists(offsets, corners, rows)))
    return faces


def _elements(section: h5py.Group) -> tuple[Ints, Ints, Ints] | None:
    """A section's types and ragged points, if it is of faces and lists where each one starts."""
    kind = _data(section)[0]
    if kind not in _ELEMENTS and not (kind in (_MIXED, _NGON) and "ElementStartOffset" in section):
        return None
    corners = _data(section["ElementConnectivity"]) - 1
    if kind in _ELEMENTS:
        size, shape = _ELEMENTS[kind]
        offsets = np.arange(0, len(corners) + 1, size)
        return np.full(len(offsets) - 1, shape, np.uint8), offsets, corners
    offsets = _data(section["ElementStartOffset"])
    if kind == _NGON:
        return np.where(np.diff(offsets) == 2, 3, POLYGON).astype(np.uint8), offsets, corners
    shapes = np.zeros(len(offsets) - 1, np.uint8)
    for number, (_, shape) in _ELEMENTS.items():
        shapes[corners[offsets[:-1]] + 1 == number] = shape
    return shapes, offsets - np.arange(len(offsets)), np.delete(corners, offsets[:-1])
