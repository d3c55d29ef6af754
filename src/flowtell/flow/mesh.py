"""A finite-volume mesh of any polygons or polyhedra, held as faces between cells."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow import geometry, topology

_TOPOLOGY = ("n_cells", "boundary", "cell_faces", "cell_neighbours")
# Past so many cells, memory is worth more than the time to compute the faces again.
_LARGE = 1_000_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points, and faces that each lie between an owner cell and a neighbour cell.

    In 2D a face is an edge with its owner on the left. In 3D a face's points turn anticlockwise
    when seen from outside its owner. All that derives from these arrays is computed on first use.
    On a curved surface the points are 3D, the cells polygons, and the faces their edges.

    Attributes:
        points: (n_points, dim), float64.
        face_offsets: (n_faces + 1,), int32. Face f is `face_points[offsets[f]:offsets[f + 1]]`.
        face_points: Point indices, int32.
        owner: (n_faces,), int32.
        neighbour: (n_faces,), int32; -1 on the boundary.
    """

    points: Floats
    face_offsets: Ints
    face_points: Ints
    owner: Ints
    neighbour: Ints

    @classmethod
    def from_faces(cls, points: Floats, offsets: Ints, face_points: Ints, cells: Ints) -> Mesh:
        """Build a mesh from every cell's outward faces, inner faces being listed twice."""
        offsets, face_points, cells = (
            np.ascontiguousarray(a, dtype=np.int32) for a in (offsets, face_points, cells)
        )
        faces = topology.merge_twin_faces(offsets, face_points, cells, len(points))
        return cls(np.ascontiguousarray(points, dtype=np.float64), *faces)

    @classmethod
    def from_polygons(cls, points: Floats, offsets: Ints, polygon_points: Ints) -> Mesh:
        """Build a 2D mesh from polygons that may turn either way, or a surface from 3D points."""
        points = np.ascontiguousarray(points, dtype=np.float64)
        edges, cells = topology.polygon_edges(
            points, np.asarray(offsets, dtype=np.int32), np.asarray(polygon_points, dtype=np.int32)
        )
        return cls.from_faces(points, np.arange(0, len(edges) + 1, 2), edges, cells)

    def moved(self, points: Floats) -> Mesh:
        """The same cells on other points. What is known of which cells touch is kept."""
        moved = replace(self, points=np.ascontiguousarray(points, dtype=np.float64))
        vars(moved).update({name: own for name, own in vars(self).items() if name in _TOPOLOGY})
        return moved

    def release_face_geometry(self) -> None:
        """In a large mesh, free the most that derives from the arrays, until it is asked for."""
        for name in ("_face_geometry", "cell_neighbours") if self.n_cells > _LARGE else ():
            vars(self).pop(name, None)

    def centers_of(self, faces: Ints) -> Floats:
        """Some faces' centroids, without working out those of all."""
        return self._of_faces(faces, 0)

    def areas_of(self, faces: Ints) -> Floats:
        """Some faces' area vectors, without working out those of all."""
        return self._of_faces(faces, 1)

    def _of_faces(self, faces: Ints, which: int) -> Floats:
        if "_face_geometry" in vars(self) or self.is_surface:
            return self._face_geometry[which].take(faces, axis=0)
        some = topology.take_lists(self.face_offsets, self.face_points, faces)
        return geometry.face_geometry(self.points, *some)[which]

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @property
    def is_surface(self) -> bool:
        return self.dim == 3 and bool(self.face_offsets[1] == 2)

    @cached_property
    def n_cells(self) -> int:
        return int(max(self.owner.max(), self.neighbour.max())) + 1

    @cached_property
    def boundary(self) -> Ints:
        """The faces that have no neighbour."""
        return np.flatnonzero(self.neighbour < 0)

    @property
    def face_centers(self) -> Floats:
        """(n_faces, dim) centroids."""
        return self._face_geometry[0]

    @property
    def face_areas(self) -> Floats:
        """(n_faces, dim) normals out of the owner, as long as the face is large."""
        return self._face_geometry[1]

    @property
    def centers(self) -> Floats:
        """(n_cells, dim) centroids."""
        return self._cell_geometry[0]

    @property
    def volumes(self) -> Floats:
        """(n_cells,) volumes, or areas in 2D; negative where a cell is inside out."""
        return self._cell_geometry[1]

    @cached_property
    def boundary_heights(self) -> Floats:
        """For each boundary face, its cell's volume over its own size."""
        sizes = np.linalg.norm(self.areas_of(self.boundary), axis=1)
        return self.volumes[self.owner[self.boundary]] / sizes

    @cached_property
    def cell_faces(self) -> tuple[Ints, Ints]:
        """Each cell's faces, as (offsets, faces)."""
        return topology.cell_faces(self.owner, self.neighbour, self.n_cells)

    @cached_property
    def cell_neighbours(self) -> Ints:
        """The cell beyond each of `cell_faces`; beyond a boundary face, the cell itself."""
        return topology.cell_neighbours(*self.cell_faces, self.owner, self.neighbour)

    @cached_property
    def cell_points(self) -> tuple[Ints, Ints]:
        """Each cell's points in no particular order, as (offsets, points)."""
        return topology.cell_points(
            *self.cell_faces, self.face_offsets, self.face_points, len(self.points)
        )

    @cached_property
    def _face_geometry(self) -> tuple[Floats, Floats]:
        if self.is_surface:
            ends = self.points[self.face_points.reshape(-1, 2)]
            return geometry.surface_edge_geometry(ends, self.centers[self.owner])
        return geometry.face_geometry(self.points, self.face_offsets, self.face_points)

    @cached_property
    def _cell_geometry(self) -> tuple[Floats, Floats]:
        if self.is_surface:
            offsets, faces = self.cell_faces
            ends = self.points[self.face_points.reshape(-1, 2)[faces]]
            return geometry.surface_cell_geometry(ends, offsets)
        was_known = "_face_geometry" in vars(self)
        found = geometry.cell_geometry(*self._face_geometry, self.owner, *self.cell_faces)
        if not was_known:
            self.release_face_geometry()
        return found
