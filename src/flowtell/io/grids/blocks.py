"""A file's named blocks of cells, and making one volume of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Ints
from flowtell.base.errors import InputError, listed
from flowtell.flow.boundaries import BoundaryKind
from flowtell.io.fields.names import has_velocity
from flowtell.io.grids.cells import DIMENSIONS, Cells, check_cells, corners_of, joined_cells
from flowtell.io.limits import check_cell_count
from flowtell.io.refusals import damaged

Loader = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Block:
    """Cells with their arrays: a zone, a processor's piece, or a part of the boundary."""

    file: Path
    cells: Cells
    cell_arrays: Mapping[str, Loader] = field(default_factory=dict)
    point_arrays: Mapping[str, Loader] = field(default_factory=dict)
    name: str = ""
    kind: BoundaryKind | None = None

    @cached_property
    def dimension(self) -> int:
        return int(DIMENSIONS[self.cells.shapes].max())

    def loaders(self, *, at_points: bool) -> dict[str, Loader]:
        """Its arrays, each refused on loading if it does not fit the cells or points."""
        size = len(self.cells.points if at_points else self.cells.shapes)
        arrays = self.point_arrays if at_points else self.cell_arrays
        return {name: partial(_sized, self.file, name, load, size) for name, load in arrays.items()}


# Reads a file's blocks, by time. A file that states no time has them at None.
Steps = dict[float | None, Callable[[], list[Block]]]


def split_blocks(blocks: Sequence[Block]) -> tuple[Block, list[Block]]:
    """The fluid's blocks of the highest dimension as one, and the named ones a dimension lower."""
    blocks = [block for block in blocks if len(block.cells.shapes)]
    if not blocks:
        raise InputError("it has no cells. Export the volume solution, with its mesh.")
    for block in blocks:
        check_cells(block.file, block.cells)
    top = max(block.dimension for block in blocks)
    if top < 2:
        raise InputError("it has only points or lines, no cells. Export the volume solution.")
    zones = _without_repeats([block for block in blocks if block.dimension == top])
    zones = _fluids(zones) if len(zones) > 1 else zones
    check_cell_count(sum(len(zone.cells.shapes) for zone in zones))
    at_cells, at_points = (
        _end_to_end([zone.loaders(at_points=place) for zone in zones]) for place in (False, True)
    )
    volume = Block(zones[0].file, joined_cells([zone.cells for zone in zones]), at_cells, at_points)
    return volume, [block for block in blocks if block.dimension == top - 1 and block.name]


def _fluids(zones: list[Block]) -> list[Block]:
    """The zones that have a velocity, if any has. The others are solid."""
    moves = [has_velocity([*zone.cell_arrays, *zone.point_arrays]) for zone in zones]
    fluids = list(compress(zones, moves))
    for zone in compress(zones, np.logical_not(moves)):
        names = [*zone.cell_arrays, *zone.point_arrays]
        if names and any(np.allclose(_bounds(zone), _bounds(fluid)) for fluid in fluids):
            raise InputError(
                f"its velocity and its {listed(names, most=3)} lie on different cells of one "
                "domain. Have the solver write all fields on one mesh."
            )
    return fluids or zones


def _bounds(block: Block) -> list[np.ndarray]:
    return [block.cells.points.min(axis=0), block.cells.points.max(axis=0)]


def _sized(file: Path, name: str, load: Loader, size: int) -> np.ndarray:
    values = load()
    if len(values) != size:
        raise damaged(file, f"{name} has {len(values):,} values where {size:,} are due")
    return values


def _end_to_end(zones: list[dict[str, Loader]]) -> dict[str, Loader]:
    """The arrays that every zone has."""
    if len(zones) == 1:
        return zones[0]
    return {
        name: lambda name=name: np.concatenate([zone[name]() for zone in zones])  # type: ignore[misc]
        for name in zones[0]
        if all(name in zone for zone in zones)
    }


def _without_repeats(blocks: list[Block]) -> list[Block]:
    """Cells may be listed once for each field, and with more points for a field of higher order."""
    if len(blocks) == 1:
        return blocks
    distinct: dict[bytes, Block] = {}
    for block in blocks:
        n_cells = len(block.cells.shapes)
        sample = corners_of(block.cells, np.arange(0, n_cells, n_cells // 100 + 1))[1]
        key = b"%d%b" % (n_cells, block.cells.points[sample].astype(np.float32).tobytes())
        distinct[key] = _with_arrays_of(distinct[key], block) if key in distinct else block
    return list(distinct.values())


def _with_arrays_of(block: Block, other: Block) -> Block:
    everyone = np.arange(len(block.cells.shapes))
    ours, theirs = (corners_of(each.cells, everyone)[1] for each in (block, other))
    same_place: Ints = np.zeros(len(block.cells.points), np.int64)
    same_place[ours] = theirs
    at_cells = other.loaders(at_points=False)
    at_points: dict[str, Loader] = {
        name: lambda load=load: load()[same_place]  # type: ignore[misc]
        for name, load in other.loaders(at_points=True).items()
    }
    for old, new, rows in (
        (block.cell_arrays, at_cells, everyone),
        (block.point_arrays, at_points, ours),
    ):
        for name in old.keys() & new.keys():
            if not np.array_equal(old[name]()[rows], new[name]()[rows], equal_nan=True):
                raise InputError(
                    f"it holds the same cells twice, with different values of {name}: they may be "
                    "two times or two cases. Export the one that you mean, or state their times."
                )
    return replace(
        block,
        cell_arrays={**at_cells, **block.cell_arrays},
        point_arrays={**at_points, **block.point_arrays},
    )
