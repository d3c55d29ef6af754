"""Reversible codes that turn a mesh and its fields into small integers, for a compressor."""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.kernels import kernel

_ONE = np.float64(1.0).view(np.int64)
_MANTISSA = 52
_REMEMBERED = 12  # points a cell
_NEW_POINT = 2 * _REMEMBERED


def to_planes(values: Ints) -> bytes:
    """All lowest bytes, then all second bytes and so on, with signs folded into the lowest bit."""
    values = values.astype(np.int64).ravel()
    folded = ((values << 1) ^ (values >> 63)).astype("<u8")
    width = max(1, (int(folded.max(initial=0)).bit_length() + 7) // 8)
    return folded.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()


def from_planes(data: bytes, size: int) -> Ints:
    """The `size` integers that `to_planes` was given."""
    folded = np.zeros(size, "<u8")
    if size:
        for byte, plane in enumerate(np.frombuffer(data, np.uint8).reshape(-1, size)):
            folded.view(np.uint8)[byte::8] = plane
    return (folded >> 1).view(np.int64) ^ -(folded & 1).view(np.int64)


def round_mantissas(values: Floats, bits: int, floor: float) -> Ints:
    """Number the floats that have `bits` bits of mantissa, evenly spaced below `floor`.

    Without the floor, a value that changes sign would cross a thousand binades on its way.
    """
    sizes = np.abs(values) / floor
    small = sizes < 1.0
    ranks = (sizes + small).view(np.int64) - _ONE + (~small << np.int64(_MANTISSA))
    dropped = _MANTISSA - bits
    return np.sign(values).astype(np.int64) * ((ranks + (1 << dropped >> 1)) >> dropped)


def restore_mantissas(codes: Ints, bits: int, floor: float) -> Floats:
    """The floats that `round_mantissas` numbered."""
    ranks = np.abs(codes) << (_MANTISSA - bits)
    small = ranks < 1 << _MANTISSA
    sizes = (ranks + _ONE - (~small << np.int64(_MANTISSA))).view(np.float64) - small
    return np.copysign(sizes * floor, codes)


def recall_points(
    offsets: Ints, owner: Ints, neighbour: Ints, points: Ints, slots: Ints, encode: bool
) -> None:
    """Name each point of each face by its slot among the points seen so far in the face's cells.

    Encoding fills `slots`. Decoding fills `points`, which must hold the new points already.
    """
    n_cells = max(owner.max(), neighbour.max()) + 1
    seen = np.full((n_cells + 1, _REMEMBERED), -1, np.int32)  # The last row is the outside.
    _recall(offsets, owner, neighbour, points, slots, seen, encode)


@kernel
def _recall(
    offsets: Ints, owner: Ints, neighbour: Ints, points: Ints, slots: Ints, seen: Ints, encode: bool
) -> None:
    for f in range(len(owner)):
        cells = (owner[f], neighbour[f])
        for i in range(offsets[f], offsets[f + 1]):
            if encode:
                slots[i] = _NEW_POINT
            elif slots[i] < _NEW_POINT:
                points[i] = seen[cells[slots[i] // _REMEMBERED], slots[i] % _REMEMBERED]
            for side in range(1 if cells[1] >= 0 else 0, -1, -1):
                for slot in range(_REMEMBERED):
                    known = seen[cells[side], slot]
                    if known < 0:
                        seen[cells[side], slot] = points[i]
                        break
                    if known == points[i]:
                        if encode:
                            slots[i] = side * _REMEMBERED + slot
                        break


def is_new(slots: Ints) -> Ints:
    """The positions of the points that `recall_points` could not name by a slot."""
    return np.flatnonzero(slots >= _NEW_POINT)
