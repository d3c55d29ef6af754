"""The small-cell filter of section 5.1."""

import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError
from flowtell.features.settings import CellFilter

# Cells of one nominal size differ by rounding, and are kept or dropped together.
_SAME_SIZE = 1e-3


def kept_cells(
    volumes: Floats, cell_filter: CellFilter, length: float = 1.0, dim: int = 3
) -> Bools:
    """Which cells to keep, of a mesh whose unit is `length` of the file's."""
    smallest = cell_filter.min_volume / length**dim
    if cell_filter.keep_share < 1:
        descending = np.sort(volumes)[::-1]
        held = np.cumsum(descending)
        last = np.searchsorted(held, cell_filter.keep_share * held[-1])
        smallest = max(smallest, descending[last] * (1 - _SAME_SIZE))
    kept = volumes >= smallest
    if not kept.any():
        raise InputError(
            f"cell_filter.min_volume is {cell_filter.min_volume:g}, which leaves no cell: "
            f"the largest is {volumes.max() * length**dim:g}. Lower it."
        )
    return kept
