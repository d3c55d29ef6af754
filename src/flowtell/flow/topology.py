"""Which faces, cells and points touch. Ragged lists are (offsets, items) pairs of int32."""

import numpy as np

from flowtell.base.arrays import Floats, Ints, unsigned
from flowtell.base.kernels import kernel, step
from flowtell.base.threads import in_blocks


def group_by(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """The positions at which each key occurs, in order; negative keys are left out."""
    return _grouped(keys, keys[:0], n_keys)


def take_lists(offsets: Ints, items: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Some of the ragged lists, in the order of `rows`."""
    sizes = offsets[rows + 1] - offsets[rows]
    taken = np.zeros(len(rows) + 1, offsets.dtype)
    np.cumsum(sizes, out=taken[1:])
    positions = np.repeat(offsets[rows] - taken[:-1], sizes)
    positions += np.arange(len(positions), dtype=positions.dtype)
    return taken, items[positions]


def cell_faces(owner: Ints, neighbour: Ints, n_cells: int) -> tuple[Ints, Ints]:
    """Each cell's faces, in order."""
    return _grouped(owner, neighbour, n_cells)


def _grouped(keys: Ints, others: Ints, n_keys: int) -> tuple[Ints, Ints]:
    keys, others = (np.require(own, np.int32, ["C", "W"]) for own in (keys, others))
    offsets = np.zeros(n_keys + 2, np.int32)
    positions = np.empty(np.count_nonzero(keys >= 0) + np.count_nonzero(others >= 0), np.int32)
    counting_sort(keys, others, offsets, positions)
    return offsets[:-1], positions


@kernel
def counting_sort(keys: Ints, others: Ints, offsets: Ints, positions: Ints) -> None:
    """Each offset starts one place further on, and counts up to the start of the next list."""
    for i in range(len(keys)):
        for key in (keys[i], others[i] if len(others) else np.int32(-1)):
            if key >= 0:
                offsets[key + 2] += 1
    for i in range(1, len(offsets)):
        offsets[i] += offsets[i - 1]
    for i in range(len(keys)):
        for key in (keys[i], others[i] if len(others) else np.int32(-1)):
            if key >= 0:
                positions[offsets[key + 1]] = i
                offsets[key + 1] += 1


def cell_neighbours(offsets: Ints, faces: Ints, owner: Ints, neighbour: Ints) -> Ints:
    """The cell beyond each of each cell's faces, or the cell itself on the boundary."""
    others = np.empty(len(faces), np.int32)
    arrays = unsigned(offsets), unsigned(faces), owner, neighbour, others
    in_blocks(lambda rows: _beyond(rows.start, rows.stop, *arrays), len(offsets) - 1)
    return others


@kernel
def _beyond(
    first: int, last: int, offsets: Ints, faces: Ints, owner: Ints, neighbour: Ints, others: Ints
) -> None:
    for cell in range(first, last):
        for j in range(offsets[cell], offsets[cell + 1]):
            one, other = owner[faces[j]], neighbour[faces[j]]
            others[j] = one if (other == cell) | (other < 0) else other


def cell_points(
    cell_offsets: Ints, faces: Ints, face_offsets: Ints, face_points: Ints, n_points: int
) -> tuple[Ints, Ints]:
    """Each cell's distinct points."""
    offsets = np.zeros(len(cell_offsets), np.int32)
    points = np.empty(2 * len(face_points) + 1, np.int32)
    lists = unsigned(cell_offsets), unsigned(faces), unsigned(face_offsets), unsigned(face_points)
    _distinct_points(*lists, np.full(n_points, -1, np.int32), offsets, points)
    points.resize(offsets[-1], refcheck=False)
    return offsets, points


@kernel
def _distinct_points(
    cell_offsets: Ints,
    faces: Ints,
    face_offsets: Ints,
    face_points: Ints,
    last_seen_in: Ints,
    offsets: Ints,
    points: Ints,
) -> None:
    size = 0
    for cell in range(len(cell_offsets) - 1):
        for j in range(cell_offsets[cell], cell_offsets[cell + 1]):
            for i in range(face_offsets[faces[j]], face_offsets[faces[j] + 1]):
                point = points[size] = face_points[i]
                size += last_seen_in[point] != cell
                last_seen_in[point] = cell
        offsets[cell + 1] = size


def polygon_edges(points: Floats, offsets: Ints, polygon_points: Ints) -> tuple[Ints, Ints]:
    """Every polygon's edges, anticlockwise and flattened, and the polygon of each edge."""
    edges, cells = (np.empty(n * len(polygon_points), np.int32) for n in (2, 1))
    size = _edges(points, unsigned(offsets), unsigned(polygon_points), edges, cells)
    return edges[: 2 * size], cells[:size]


@kernel
def _edges(points: Floats, offsets: Ints, polygon_points: Ints, edges: Ints, cells: Ints) -> int:
    size = 0
    for cell in range(len(offsets) - 1):
        start, stop = np.int64(offsets[cell]), np.int64(offsets[cell + 1])
        origin, area = polygon_points[start], 0.0
        for i in range(start + 1, stop - 1):
            a, b = polygon_points[i], polygon_points[i + 1]
            area += (points[a, 0] - points[origin, 0]) * (points[b, 1] - points[origin, 1])
            area -= (points[a, 1] - points[origin, 1]) * (points[b, 0] - points[origin, 0])
        for i in range(start, stop):
            a, b = polygon_points[i], polygon_points[i + 1 if i + 1 < stop else start]
            if a != b:
                edges[2 * size], edges[2 * size + 1] = (a, b) if area >= 0.0 else (b, a)
                cells[size] = cell
                size += 1
    return size


def merge_twin_faces(
    offsets: Ints, face_points: Ints, cells: Ints, n_points: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """Join faces on the same points, giving (face_offsets, face_points, owner, neighbour)."""
    merged = tuple(np.zeros(len(like), np.int32) for like in (offsets, face_points, cells, cells))
    chains = np.full(n_points, -1, np.int32), np.empty(len(cells), np.int32)
    signatures = np.empty(len(cells), np.uint64)
    count = _merge(unsigned(offsets), unsigned(face_points), cells, *chains, signatures, *merged)
    for array, size in zip(merged, (count + 1, merged[0][count], count, count), strict=True):
        array.resize(size, refcheck=False)
    return merged  # type: ignore[return-value]


@kernel
def _merge(
    offsets: Ints,
    face_points: Ints,
    cells: Ints,
    latest: Ints,
    earlier: Ints,
    signatures: Ints,
    merged_offsets: Ints,
    merged_points: Ints,
    owner: Ints,
    neighbour: Ints,
) -> int:
    """Faces are chained by their lowest point, from `latest` through `earlier`."""
    count = size = 0
    for f in range(len(cells)):
        low, signature = face_points[offsets[f]], np.uint64(0)
        for i in range(offsets[f], offsets[f + 1]):
            low = face_points[i] if face_points[i] < low else low
            signature += _scramble(face_points[i])
        twin = latest[low]
        while twin >= 0 and (signatures[twin] != signature or neighbour[twin] >= 0):
            twin = earlier[twin]
        if twin >= 0:
            neighbour[twin] = cells[f]
            continue
        for i in range(offsets[f], offsets[f + 1]):
            merged_points[size] = face_points[i]
            size += 1
        owner[count], neighbour[count], merged_offsets[count + 1] = cells[f], -1, size
        signatures[count], earlier[count], latest[low] = signature, latest[low], count
        count += 1
    return count


@step
def _scramble(point: int) -> np.uint64:
    """SplitMix64's mixer: sums of it tell two sets of points apart but for a chance of 2^-64."""
    z = np.uint64(point + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
