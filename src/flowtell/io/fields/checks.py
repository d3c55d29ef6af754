"""Refusing meshes and values that no converged solution has."""

from collections.abc import Iterable

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints, unsigned
from flowtell.base.errors import InputError
from flowtell.base.kernels import kernel
from flowtell.base.threads import in_blocks
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.io.fields.names import Found, Loader

# Beyond any flow, even in millimetres.
_MOST_SPEED, _MOST_VALUE = 1e6, 1e12
_FLATTEST = 1e-14  # A cell's thickness over its width; less is rounding error.
_WIDEST_GAP = 1e-3  # of a cell's surface


def check_values(name: str, values: Floats, *, is_speed: bool = False) -> None:
    """Refuse NaN, infinity and the sizes that only divergence reaches."""
    largest = max(values.max(), -values.min())
    if not np.isfinite(largest):
        count = np.count_nonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        raise InputError(
            f"{name} is NaN or infinite in {count:,} of {len(values):,} cells. "
            "The solver diverged or the export failed: solve or export the case again."
        )
    if largest > (_MOST_SPEED if is_speed else _MOST_VALUE):
        raise InputError(
            f"the solution has diverged: {name} reaches {largest:.3g}. "
            "Solve it again, with a smaller time step or more relaxation."
        )


def scalar_values(array: Found, loader: Loader) -> Floats:
    """(n,) values that have passed `check_values`."""
    values = array.load(loader)
    if values.shape[1] != 1:
        raise InputError(
            f"{array.name} has {values.shape[1]} components where one is due. "
            "Name the right array with fields= (--fields)."
        )
    check_values(array.name, values)
    return values[:, 0]


def check_volumes(mesh: Mesh) -> None:
    """Refuse cells that are flat or inside out, or that their faces do not enclose."""
    is_flat, is_open = np.empty((2, mesh.n_cells), bool)
    lists = map(unsigned, mesh.cell_faces)
    arrays = *lists, mesh.owner, mesh.face_areas, mesh.volumes, is_flat, is_open
    in_blocks(lambda rows: _judge_cells(rows.start, rows.stop, *arrays), mesh.n_cells)
    bad = np.flatnonzero(is_flat)
    if len(bad):
        place = ", ".join(f"{x:.4g}" for x in mesh.centers[bad[0]])
        raise InputError(
            f"{len(bad):,} of {mesh.n_cells:,} cells have zero or negative volume, first cell "
            f"{bad[0]} at ({place}). Repair the mesh, or export it in double precision if its "
            "cells are very thin."
        )
    if n_open := np.count_nonzero(is_open):
        raise InputError(
            f"{n_open:,} of {mesh.n_cells:,} cells are not closed by their faces: the mesh is "
            "damaged, tangled or overlaps itself. Check it in the solver, and export it again."
        )


def check_solved(flow: Flow, *, is_start: bool) -> None:
    """Refuse the fields that a solver starts from: uniform ones, or those of its starting time."""

    def are_uniform(names: Iterable[str]) -> bool:
        return all((flow.fields[name] == flow.fields[name][0]).all() for name in names)

    has_pressure = "p" in flow.fields
    if are_uniform({"U", "p"} & set(flow.fields)) and (
        has_pressure or are_uniform(flow.quantities)
    ):
        raise InputError(
            "velocity and pressure are uniform, so it holds only initial conditions. "
            "Run the solver, and use the last time that it writes."
        )
    if is_start:
        raise InputError(
            "its only time is 0, so it holds only initial conditions. Run the solver, "
            "or give time=0 (--time 0) if these fields are a solution."
        )


@kernel
def _judge_cells(
    first: int,
    last: int,
    offsets: Ints,
    faces: Ints,
    owner: Ints,
    areas: Floats,
    volumes: Floats,
    is_flat: Bools,
    is_open: Bools,
) -> None:
    """By each cell's volume and the sum of its outward area vectors, beside its surface."""
    is_solid = areas.shape[1] == 3
    for cell in range(first, last):
        x = y = z = surface = 0.0
        for j in range(offsets[cell], offsets[cell + 1]):
            f = faces[j]
            sign = 1.0 if owner[f] == cell else -1.0
            sx, sy, sz = areas[f, 0], areas[f, 1], areas[f, 2] if is_solid else 0.0
            x, y, z = x + sign * sx, y + sign * sy, z + sign * sz
            surface += abs(sx) + abs(sy) + abs(sz)
        width = np.sqrt(surface) if is_solid else surface
        is_flat[cell] = not volumes[cell] > _FLATTEST * surface * width
        is_open[cell] = np.sqrt(x * x + y * y + z * z) > _WIDEST_GAP * surface
