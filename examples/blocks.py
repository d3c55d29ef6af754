"""Meshes made of structured blocks. A flat block is a 2D array of nodes x + iy."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from flowtell.flow.mesh import Mesh
from flowtell.simulation.airfoil import meshes
from flowtell.simulation.openfoam import Patch, write_poly_mesh

# Every field's condition on the front and back of a 2D mesh.
SIDES = {meshes.SIDES: {"type": "empty"}}


def grid(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x[:, None] + 1j * y


def square(cells: int) -> np.ndarray:
    """The closed outline of a square of side 2, anticlockwise from 1 - i, `cells` edges a side."""
    side = 1 + 1j * np.linspace(-1, 1, cells, endpoint=False)
    return np.concatenate([side, 1j * side, -side, -1j * side, side[:1]])


def graded(cells: int, ratio: float) -> np.ndarray:
    """Nodes from 0 to 1, the last cell being `ratio` times as long as the first."""
    nodes = np.append(0, np.cumsum(np.geomspace(1, ratio, cells)))
    return nodes / nodes[-1]


def ring(inner: np.ndarray, outer: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return inner + shares[:, None] * (outer - inner)


def welded(points: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same cells, with points that coincide made one."""
    first = [min(twins) for twins in KDTree(points).query_ball_point(points, 1e-9)]
    kept, numbers = np.unique(first, return_inverse=True)
    return points[kept], numbers[cells]


def quadrilaterals(blocks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The points (n, 2) of flat blocks, and the four corners of each of their cells."""
    corners = [np.stack([b[:-1, :-1], b[1:, :-1], b[1:, 1:], b[:-1, 1:]], -1) for b in blocks]
    nodes = np.concatenate([block.ravel() for block in corners])
    return welded(np.column_stack([nodes.real, nodes.imag]), np.arange(len(nodes)).reshape(-1, 4))


def flat_mesh(blocks: Sequence[np.ndarray]) -> Mesh:
    points, cells = quadrilaterals(blocks)
    return Mesh.from_polygons(points, np.arange(0, cells.size + 1, 4), cells.ravel())


def write_flat_mesh(
    case: Path, mesh: Mesh, names: np.ndarray, kinds: Mapping[str, str], scale: float = 1.0
) -> None:
    """Write a 2D mesh, given the name of each boundary face's patch and the type of each patch."""
    slab, (*_, sides) = meshes.slab_mesh(mesh)
    patches = [Patch(name, kind, mesh.boundary[names == name]) for name, kind in kinds.items()]
    write_poly_mesh(case, slab.moved(scale * slab.points), [*patches, sides])
