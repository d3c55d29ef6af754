"""Finding a file's boundary blocks among the faces of its mesh, whatever the format."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.grids.blocks import Block, Loader
from flowtell.io.grids.cells import DIMENSIONS, corners_of
from flowtell.io.grids.stitching import list_means
from flowtell.io.solution import Array, Patch

_SAME_FACE = 0.1  # of its width, or of its cell's height

# For each boundary block in turn: which of its cells are faces of the mesh, and which faces.
Matches = list[tuple[Ints, Ints]]


def match_faces(mesh: Mesh, blocks: Sequence[Block], place: Callable[[Floats], Floats]) -> Matches:
    """Blocks have their own points, so faces are told by place. A face goes to its first block.

    A slab's lids, the seams between zones and cuts through the volume match nothing.
    """
    if not blocks:
        return []
    from scipy.spatial import KDTree

    lists = take_lists(mesh.face_offsets, mesh.face_points, mesh.boundary)
    tree = KDTree(list_means(*lists, mesh.points), balanced_tree=False)
    widths = np.linalg.norm(mesh.face_areas[mesh.boundary], axis=1) ** (1 / (mesh.dim - 1))
    reach = _SAME_FACE * np.minimum(widths, mesh.boundary_heights)
    matches = []
    for block in blocks:
        cells = np.flatnonzero(DIMENSIONS[block.cells.shapes] == block.dimension)
        offsets, corners = corners_of(block.cells, cells)
        middles = list_means(offsets, np.arange(len(corners)), place(block.cells.points[corners]))
        distances, nearest = tree.query(np.nan_to_num(middles), distance_upper_bound=reach.max())
        found = distances < reach.take(nearest, mode="clip")
        faces, first = np.unique(nearest[found], return_index=True)
        reach[faces] = 0.0
        matches.append((cells[found][first], mesh.boundary[faces]))
    return matches


def named_patches(
    mesh: Mesh, blocks: Sequence[Block], matches: Matches, at_points: Mapping[str, Loader]
) -> dict[str, Patch]:
    """The blocks by name, and under no name the other faces. `at_points` are on the mesh's points.

    A block's own cell data win over the mean of a face's points.
    """
    by_name = defaultdict(list)
    for block, (cells, faces) in zip(blocks, matches, strict=True):
        if len(faces):
            by_name[block.name].append((block.loaders(at_points=False), cells, faces, block.kind))

    def from_points(faces: Ints) -> dict[str, Array]:
        def mean(load: Loader) -> Floats:
            return list_means(*take_lists(mesh.face_offsets, mesh.face_points, faces), load())

        return {
            name: Array(partial(mean, load), at_points=True) for name, load in at_points.items()
        }

    patches = {}
    for name, shares in by_name.items():
        loaders, rows, groups, kinds = zip(*shares, strict=True)
        own = {
            key: Array(partial(_taken, [each[key] for each in loaders], rows))
            for key in loaders[0]
            if all(key in each for each in loaders)
        }
        faces = np.concatenate(groups)
        patches[name] = Patch(faces, kinds[0], from_points(faces) | own)
    rest = np.setdiff1d(mesh.boundary, np.concatenate([[], *(faces for _, faces in matches)]))
    if at_points and len(rest):
        patches[""] = Patch(rest, None, from_points(rest))
    return patches


def _taken(loaders: list[Loader], rows: Sequence[Ints]) -> Any:
    """The values, or None if the file lacks some."""
    values = np.concatenate([load()[cells] for load, cells in zip(loaders, rows, strict=True)])
    return values.astype(np.float64) if np.isfinite(values).all() else None
