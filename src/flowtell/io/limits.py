"""The largest inputs that are read, and checks that refuse others before memory is spent."""

from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.refusals import damaged

MAX_CELLS = 50_000_000  # Keeps the points of all faces, 24 a hexahedron, countable in int32.
MAX_CASES = 100_000
MAX_TABLE_BYTES = 50_000_000
BEST_COMPRESSION = 1100  # Deflate cannot shrink anything further.


def check_cell_count(n_cells: int) -> None:
    """Refuse a mesh past the limit."""
    if n_cells > MAX_CELLS:
        raise InputError(
            f"the mesh has {n_cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Clip it to the region of interest, or map the solution to a coarser mesh."
        )


def check_claim(file: Path, claimed: int, room: int) -> None:
    """Refuse a header that announces more items than there is room for."""
    if claimed > room:
        raise damaged(file, f"its header announces {claimed:,} items, more than it can hold")
