"""Turning cells that are lists of points into outward faces, each listed once.

Faces are paired as they are listed, in a third of the time of listing all for `Mesh.from_faces`.
"""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.base.kernels import kernel, step
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.cells import CORNERS, N_FACES, POLYGON, POLYHEDRON, Cells
from flowtell.io.grids.stitching import reverse_list

_FACE_SIZES = (CORNERS >= 0).sum(axis=2)  # by shape and face


def polygons_of(cells: Cells, chosen: Ints) -> tuple[Ints, Ints]:
    """The corners of the chosen 2D cells, in turn."""
    return _faces_of(cells, chosen, is_solid=False)[:2]


def solid_mesh(cells: Cells, chosen: Ints) -> Mesh:
    """The mesh of the chosen 3D cells, whichever way their faces turn."""
    return Mesh(cells.points, *_faces_of(cells, chosen, is_solid=True))


def _faces_of(cells: Cells, chosen: Ints, *, is_solid: bool) -> tuple[Ints, Ints, Ints, Ints]:
    counts = np.bincount(cells.shapes, minlength=256)
    listed = np.diff(cells.faces[0])[cells.cell_faces[1]]
    n_faces = counts @ N_FACES + counts[POLYGON] + len(listed)
    n_points = counts @ _FACE_SIZES.sum(axis=1) + listed.sum()
    n_points += len(cells.corners[1]) if counts[POLYGON] else 0
    lists = (chosen, cells.shapes, *cells.corners, *cells.cell_faces, *cells.faces)
    # Only the pages that are written take memory.
    sizes = (n_faces + 1, n_points, n_faces, n_faces, n_faces, len(listed) + 1, listed.sum())
    arrays = tuple(np.empty(size, np.int32) for size in (*sizes, len(listed)))
    arrays += (np.full(len(cells.points), -1, np.int32),)
    count, faceless = _list_faces(
        cells.points,
        tuple(np.require(array, np.int32, ["C", "W"]) for array in lists),
        arrays,
        np.empty(n_faces, np.int64),
        is_solid,
    )
    if faceless:
        raise InputError(f"{faceless:,} cells have zero volume. Repair the mesh and solve again.")
    offsets, face_points, owner, neighbour = arrays[:4]
    for array, size in zip(arrays, (count + 1, offsets[count], count, count), strict=False):
        array.resize(size, refcheck=False)
    return offsets, face_points, owner, neighbour


@kernel
def _list_faces(
    points: Floats, lists: tuple[Ints, ...], arrays: tuple[Ints, ...], marks: Ints, is_solid: bool
) -> tuple[int, int]:
    """Fill `arrays`. Returns the number of faces, and that of the cells that collapsed to none.

    A face's mark is the sum of its edges' hashes, so its twin has the same mark or the opposite.
    The faces that await a twin are chained by their lowest point, from `latest` through `earlier`.
    """
    chosen, shapes, corner_offsets, corners, cell_offsets, cell_faces, face_offsets, listed = lists
    offsets, face_points, owner, neighbour, earlier, own_offsets, own_points, queue, latest = arrays
    offsets[0], own_offsets[0], count, faceless = 0, 0, np.int64(0), 0
    for rank in range(len(chosen)):
        cell, first, sense = chosen[rank], count, 0
        shape, base = shapes[cell], np.int64(corner_offsets[cell])
        n_faces = 1 if shape == POLYGON else N_FACES[shape]
        if shape == POLYHEDRON:
            n_faces = cell_offsets[cell + 1] - cell_offsets[cell]
            for j in range(n_faces):
                face = cell_faces[cell_offsets[cell] + j]
                own_offsets[j + 1] = own_offsets[j] + face_offsets[face + 1] - face_offsets[face]
                for i in range(own_offsets[j + 1] - own_offsets[j]):
                    own_points[own_offsets[j] + i] = listed[face_offsets[face] + i]
            if not _edges_cancel(own_offsets, own_points, n_faces):
                _make_agree(own_offsets, own_points, n_faces, queue)
        for j in range(n_faces):
            size = (
                corner_offsets[cell + 1] - base if shape == POLYGON else _FACE_SIZES[shape, j % 8]
            )
            if shape == POLYHEDRON:
                size = own_offsets[j + 1] - own_offsets[j]
            start = stop = np.int64(offsets[count])
            low, former, mark = len(points), -1, 0
            for i in range(size):
                if shape == POLYHEDRON:
                    point = own_points[own_offsets[j] + i]
                else:
                    point = corners[base + (i if shape == POLYGON else CORNERS[shape, j, i])]
                if point != former:  # A collapsed edge names its point twice.
                    mark += _edge_hash(former, point) if stop > start else 0
                    face_points[stop], stop, former = point, stop + 1, point
                    low = point if point < low else low
            if stop > start:
                mark += _edge_hash(former, face_points[start])
                stop -= former == face_points[start]
            if stop - start < 3:
                continue
            twin, later = np.int64(latest[low] if is_solid else -1), np.int64(-1)
            while twin >= 0 and marks[twin] != -mark and marks[twin] != mark:
                later, twin = twin, np.int64(earlier[twin])
            if twin < 0:
                offsets[count + 1], owner[count], neighbour[count] = stop, rank, -1
                marks[count], earlier[count], latest[low] = mark, latest[low], count
                count += 1
                continue
            neighbour[twin], sense = rank, 1 if marks[twin] == -mark else -1
            if later < 0:
                latest[low] = earlier[twin]
            else:
                earlier[later] = earlier[twin]
        faceless += sense == 0 and count == first
        # A twin tells which way a cell's faces turn. Without one, the sign of its volume does.
        if sense == 0 and is_solid and count > first:
            sense = -1 if _volume(points, offsets, face_points, int(first), int(count)) < 0.0 else 1
        for f in range(first, count if sense < 0 else first):
            marks[f] = -marks[f]
            reverse_list(offsets, face_points, f)
    return int(count), faceless


@step
def _edge_hash(a: int, b: int) -> int:
    """A hash of two points, which changes sign with their order."""
    low, high = np.int64(a if a < b else b), np.int64(b if a < b else a)
    mixed = (low * 0x2545F4914F6CDD1D + high) * 0x5851F42D4C957F2D
    mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D
    mixed ^= mixed >> 32
    return int(mixed * ((a < b) - (a > b)))


@step
def _edges_cancel(offsets: Ints, face_points: Ints, n_faces: int) -> bool:
    """Whether each edge is walked once each way."""
    total = 0
    for f in range(n_faces):
        for i in range(offsets[f], offsets[f + 1]):
            total += _edge_hash(
                face_points[i - 1 if i > offsets[f] else offsets[f + 1] - 1], face_points[i]
            )
    return total == 0


@step
def _make_agree(offsets: Ints, face_points: Ints, n_faces: int, queue: Ints) -> None:
    """Spread the first face's sense across shared edges, which holds for concave cells too."""
    for f in range(n_faces):
        queue[f] = f
    n_reached = 1
    for head in range(n_faces):
        f = queue[head]
        for k in range(n_reached, n_faces):
            g, sense = queue[k], 0
            a = face_points[offsets[f + 1] - 1]
            for i in range(offsets[f], offsets[f + 1]):
                b, c = face_points[i], face_points[offsets[g + 1] - 1]
                for j in range(offsets[g], offsets[g + 1]):
                    d = face_points[j]
                    sense += int(a == c and b == d) - int(a == d and b == c)
                    c = d
                a = b
            if sense > 0:
                reverse_list(offsets, face_points, g)
            if sense != 0:
                queue[k], queue[n_reached] = queue[n_reached], g
                n_reached += 1


@step
def _volume(points: Floats, offsets: Ints, face_points: Ints, first: int, last: int) -> float:
    """Six times the volume. Fans about each face's mean point keep thin, warped cells' sign."""
    o, total = face_points[offsets[first]], 0.0
    for f in range(first, last):
        p = face_points[offsets[f + 1] - 1]
        ax, ay, az = (
            points[p, 0] - points[o, 0],
            points[p, 1] - points[o, 1],
            points[p, 2] - points[o, 2],
        )
        mx = my = mz = nx = ny = nz = 0.0
        for i in range(offsets[f], offsets[f + 1]):
            p = face_points[i]
            bx, by, bz = (
                points[p, 0] - points[o, 0],
                points[p, 1] - points[o, 1],
                points[p, 2] - points[o, 2],
            )
            nx, ny, nz = nx + ay * bz - az * by, ny + az * bx - ax * bz, nz + ax * by - ay * bx
            mx, my, mz = mx + bx, my + by, mz + bz
            ax, ay, az = bx, by, bz
        total += (mx * nx + my * ny + mz * nz) / (offsets[f + 1] - offsets[f])
    return total
