"""A table of values on a regular grid, as PIV and lattice-Boltzmann programs write.

Each row is a cell's centre. A place with no row, or with a blank or NaN, is outside the fluid.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.io.fields.names import has_velocity
from flowtell.io.formats import head
from flowtell.io.grids.blocks import Block, Steps
from flowtell.io.grids.cells import lattice_cells
from flowtell.io.limits import check_cell_count
from flowtell.io.refusals import damaged
from flowtell.io.solvers.columns import coordinate_columns, points_of

_LONGEST_PREAMBLE = 30  # lines
_SAME_LINE = 1e-4  # of the widest spacing
_LEAST_JOINED = 0.6  # The share of points that have a neighbour ahead, on each axis.
_NAME = re.compile(r'"([^"]*)"|([^\s"]+(?: +[\[(][^\])]*[\])])?)')


def is_point_table(start: bytes) -> bool:
    """Whether a file that starts so has a row that names coordinates and a velocity."""
    return _header(start) is not None


def table_steps(file: Path) -> Steps:
    """The table as one block."""
    return {None: partial(_blocks, file)}


def _header(start: bytes) -> tuple[int, str | None, list[str]] | None:
    """The line of names: its place, the separator unless that is white space, and the names."""
    lines = start.decode("utf-8-sig", errors="replace").splitlines()[:_LONGEST_PREAMBLE]
    for row, line in enumerate(lines):
        line = line.lstrip("#% \t")
        separator = next((mark for mark in ";,\t" if mark in line), None)
        names = line.split(separator) if separator else map("".join, _NAME.findall(line))
        names = [name.strip('" ') for name in names]
        if coordinate_columns(names) and has_velocity(names):
            return row, separator if separator != "\t" else None, names
    return None


def _blocks(file: Path) -> list[Block]:
    import pandas as pd

    start = head(file)
    row, separator, names = _header(start) or (0, None, [])
    has_commas = separator != "," and re.search(rb"\d,\d", b"".join(start.splitlines()[row + 1 :]))
    try:
        table = pd.read_csv(
            file,
            sep=separator or r"\s+",
            decimal="," if has_commas else ".",
            header=None,
            skiprows=row + 1,
            skipinitialspace=True,
            comment="#",
            dtype=float,
            encoding_errors="replace",
        )
    except ValueError as error:
        raise damaged(file, error) from error
    names = [name for name in names if name]
    table = table.dropna(how="all")
    if table.shape[1] < len(names) or table.iloc[:, len(names) :].notna().any(axis=None):
        raise damaged(file, f"it has {len(names)} names for {table.shape[1]} columns")
    coordinates = coordinate_columns(names)
    values = table.iloc[:, : len(names)].to_numpy()
    if not len(values) or np.isnan(values[:, list(coordinates)]).any():
        raise damaged(file, "some rows have no coordinates")
    lines, indices = zip(
        *(_lines(values[:, c] * factor) for c, factor in coordinates.items()), strict=True
    )
    shape = [len(line) for line in lines]
    places = np.ravel_multi_index(indices, shape, order="F")
    strides = np.cumprod([1, *shape[:-1]])[np.greater(shape, 1)]
    joined = (np.isin(places + stride, places).mean() for stride in strides)
    if len(strides) < 2 or min(joined) < _LEAST_JOINED:
        raise InputError(
            "its points do not lie on a regular grid, so it has no cells. Export the solution with "
            "its mesh, as .vtu or EnSight Gold, or interpolate it to a regular grid."
        )
    check_cell_count(int(np.prod(shape)))
    if len(np.unique(places)) < len(places):
        raise InputError("it has several rows for one place. Keep one time or one plane in a file.")
    # A column that is empty throughout is no mask.
    is_full = ~np.isnan(values).all(axis=0)
    kept = ~np.isnan(values[:, is_full]).any(axis=1)
    edges = np.meshgrid(*map(_edges, lines), indexing="ij")
    points = points_of([edge.ravel(order="F") for edge in edges])
    cells = lattice_cells(points, edges[0].shape, places[kept])
    arrays = {
        name: partial(np.compress, kept, values[:, column])
        for column, name in enumerate(names)
        if column not in coordinates and is_full[column]
    }
    return [Block(file, cells, arrays)]


def _lines(coordinates: Floats) -> tuple[Floats, Ints]:
    """The grid's lines along an axis, and the one that each point lies on."""
    distinct, index = np.unique(coordinates, return_inverse=True)
    gaps = np.diff(distinct)
    is_new = np.append(True, gaps > _SAME_LINE * gaps.max(initial=0.0))
    lines, index = distinct[is_new], (is_new.cumsum() - 1)[index]
    # On an even grid, lines may be missing where a solid spans the table.
    steps = np.diff(lines) / np.diff(lines).min(initial=np.inf)
    if (
        len(lines) > 1
        and steps.max() > 1.5
        and steps.sum() < len(coordinates)
        and np.allclose(steps, steps.round(), atol=0.05)
    ):
        ranks = np.append(0, steps.round().cumsum()).astype(int)
        return np.interp(np.arange(ranks[-1] + 1), ranks, lines), ranks[index]
    return lines, index


def _edges(lines: Floats) -> Floats:
    """Half-way between the lines, and as far again beyond the outer ones."""
    if len(lines) == 1:
        return lines
    middles = (lines[1:] + lines[:-1]) / 2
    return np.concatenate([[2 * lines[0] - middles[0]], middles, [2 * lines[-1] - middles[-1]]])
