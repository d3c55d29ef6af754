"""The bands of cells along a mesh's walls."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import thread_count
from flowtell.flow.boundaries import WallFaces, find_walls
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import group_by

# How far apart opposite normals put two wall faces, in sizes of the wall. It keeps the two sides
# of a thin wall in different pieces, and shortens the pieces where the wall curves.
_NORMAL_WEIGHT = 0.25
_LLOYD_ROUNDS = 20


class Walls:
    """A flow's `walls`, or else those that its mesh alone shows.

    Attributes:
        immersed: Whether the walls are bodies inside the flow.
        faces: The walls' faces in the mesh.
        centers: Those faces' centres.
        size: The walls' largest extent.
    """

    def __init__(self, mesh: Mesh, walls: WallFaces | None = None) -> None:
        self.mesh = mesh
        self.faces, self.immersed = walls or find_walls(mesh)
        self.centers = mesh.centers_of(self.faces)
        self.size = float(np.ptp(self.centers, axis=0).max())
        self._cut: dict[int, Ints] = {}

    def pieces(self, count: int) -> Ints:
        """Each wall face's piece."""
        if count not in self._cut:
            self._cut[count] = self._pieces(count)
        return self._cut[count]

    def bands(self, distances: Floats, pieces: int) -> Iterator[tuple[str, Ints]]:
        """The cells between each two distances from each piece of wall, as `<piece>_<band>`."""
        cells, face, distance = self._nearest(distances[-1])
        offsets, order = group_by(self.pieces(pieces)[face], pieces)
        for i, rows in enumerate(np.split(order, offsets[1:-1])):
            own, depth = cells[rows], distance[rows]
            for j, (low, high) in enumerate(pairwise(distances), 1):
                yield f"{i + 1:02d}_{j}", own[(depth >= low) & (depth < high)]

    def _nearest(self, reach: float) -> tuple[Ints, Ints, Floats]:
        """The cells within reach, with each one's nearest wall face and distance from the wall."""
        areas = self.mesh.areas_of(self.faces)
        sizes = np.linalg.norm(areas, axis=1)
        radii = sizes ** (1 / (self.mesh.dim - 1)) / 2
        # SciPy's default tree is four times as slow for points that lie off a surface.
        tree = KDTree(self.centers, leafsize=64, compact_nodes=False, balanced_tree=False)
        gap, face = tree.query(
            self.mesh.centers, distance_upper_bound=reach + radii.max(), workers=thread_count()
        )
        cells = np.flatnonzero(np.isfinite(gap))
        gap, face = gap[cells], face[cells]
        # The distance is to the face as a disc, since wall cells are far thinner than it is wide.
        offsets = self.mesh.centers[cells] - self.centers[face]
        height = np.abs(np.einsum("ij,ij->i", offsets, areas[face])) / sizes[face]
        beyond = np.sqrt(np.maximum(gap**2 - height**2, 0)) - radii[face]
        return cells, face, np.hypot(height, np.maximum(beyond, 0))

    def _pieces(self, count: int) -> Ints:
        """By k-means on place and normal, from farthest-point seeds."""
        areas = self.mesh.areas_of(self.faces)
        sizes = np.linalg.norm(areas, axis=1)
        places = (self.centers - np.average(self.centers, axis=0, weights=sizes)) / self.size
        rows = np.hstack([places, _NORMAL_WEIGHT / 2 * areas / sizes[:, None]])
        # A slanted direction, so that symmetry leaves no tie for the order of cells to break.
        slant = 1 + 1e-3 * rows @ np.sqrt(np.arange(2, 2 + rows.shape[1]))
        seeds, gaps = [], np.linalg.norm(places, axis=1)
        for i in range(count):
            seeds.append(rows[np.argmax(gaps * slant)])
            to_seed = cdist(seeds[-1:], rows)[0]
            gaps = np.minimum(gaps, to_seed) if i else to_seed
        means, workers = np.array(seeds), thread_count() if len(rows) > 10_000 else 1
        for _ in range(_LLOYD_ROUNDS):
            piece = KDTree(means).query(rows, workers=workers)[1]
            weights = sparse.csr_array((sizes, (piece, np.arange(len(rows)))), (count, len(rows)))
            totals = weights.sum(axis=1)[:, None]
            np.divide(weights @ rows, totals, out=means, where=totals > 0)
        return piece
