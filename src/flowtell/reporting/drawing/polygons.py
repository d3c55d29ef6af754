"""A mesh's cells, faces and slices as polygons, and which of them each pixel shows.

Pillow paints them back to front. VTK's renderer needs OpenGL, and ends its process with a
segmentation fault on a node that has none (`python -m benchmarks.rendering`).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.export import polygons


@dataclass(frozen=True, eq=False)
class Polygons:
    """Polygon i has `corners[offsets[i]:offsets[i + 1]]`, and belongs to `cells[i]`."""

    corners: Floats
    offsets: Ints
    cells: Ints

    @classmethod
    def of_cells(cls, mesh: Mesh) -> Polygons:
        """The cells of a 2D mesh, or of a surface."""
        offsets, points = polygons(mesh)
        return cls(mesh.points[points], offsets, np.arange(mesh.n_cells))

    @classmethod
    def of_faces(cls, mesh: Mesh, faces: Ints, cells: Ints) -> Polygons:
        offsets, points = take_lists(mesh.face_offsets, mesh.face_points, faces)
        return cls(mesh.points[points], offsets, cells)

    @classmethod
    def of_slice(cls, mesh: Mesh, normal: Floats, position: float, plane: Floats) -> Polygons:
        """The cells that a plane cuts, in the coordinates of its two axes, `plane`."""
        heights = mesh.points @ normal - position
        above = (heights > 0).view(np.uint8)[mesh.face_points]
        counts = np.add.reduceat(above, mesh.face_offsets[:-1])
        faces = np.flatnonzero((counts > 0) & (counts < np.diff(mesh.face_offsets)))
        offsets, starts = take_lists(mesh.face_offsets, mesh.face_points, faces)
        ends = starts[_next(offsets)]
        cut = (heights[starts] > 0) != (heights[ends] > 0)
        starts, ends, faces = starts[cut], ends[cut], faces.repeat(np.diff(offsets))[cut]
        shares = (heights[starts] / (heights[starts] - heights[ends]))[:, None]
        corners = ((1 - shares) * mesh.points[starts] + shares * mesh.points[ends]) @ plane.T

        owners = np.r_[mesh.owner[faces], mesh.neighbour[faces]]
        corners = np.tile(corners, (2, 1))[owners >= 0]
        cells, own, sizes = np.unique(owners[owners >= 0], return_inverse=True, return_counts=True)
        x, y = (c - (np.bincount(own, c) / sizes)[own] for c in corners.T)
        return cls(corners[np.lexsort([np.arctan2(y, x), own])], np.r_[0, sizes.cumsum()], cells)

    @property
    def bounds(self) -> Floats:
        """(2, n, dim) the lower and upper corner of each one's box."""
        ends = (np.minimum, np.maximum)
        return np.array([end.reduceat(self.corners, self.offsets[:-1]) for end in ends])

    @property
    def normals(self) -> Floats:
        spokes = self.corners - self.corners[self.offsets[:-1]].repeat(np.diff(self.offsets), 0)
        areas = np.add.reduceat(np.cross(spokes, spokes[_next(self.offsets)]), self.offsets[:-1])
        return areas / np.maximum(np.linalg.norm(areas, axis=1), np.finfo(float).tiny)[:, None]

    def __getitem__(self, rows: Ints) -> Polygons:
        offsets, items = take_lists(self.offsets, np.arange(len(self.corners)), rows)
        return Polygons(self.corners[items], offsets, self.cells[rows])


def painted(pixels: Floats, offsets: Ints, size: tuple[int, int], width: int = 0) -> Ints:
    """(height, width) the last polygon over each pixel, or -1; given a width, the last line."""
    image = Image.new("I", size, -1)
    pen, flat = ImageDraw.Draw(image), pixels.ravel().tolist()
    for i, (start, end) in enumerate(pairwise((2 * offsets).tolist())):
        if width:
            pen.line(flat[start:end], i, width)
        else:
            pen.polygon(flat[start:end], i)
    return np.asarray(image)


def _next(offsets: Ints) -> Ints:
    """The corner that follows each round its polygon."""
    following = np.arange(1, offsets[-1] + 1)
    following[offsets[1:] - 1] = offsets[:-1]
    return following
