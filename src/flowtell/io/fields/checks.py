"""Refusing meshes and values that no converged solution has."""

from collections.abc import Iterable

import numpy as np
from numba import njit

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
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
    sums = _face_sums(mesh.face_areas, mesh.owner, mesh.neighbour, mesh.n_cells)
    surfaces, gaps = sums[:, -1], np.einsum("cd,cd->c", sums[:, :-1], sums[:, :-1])
    bad = np.flatnonzero(~(mesh.volumes > _FLATTEST * surfaces ** (mesh.dim / (mesh.dim - 1))))
    if len(bad):
        place = ", ".join(f"{x:.4g}" for x in mesh.centers[bad[0]])
        raise InputError(
            f"{len(bad):,} of {mesh.n_cells:,} cells have zero or negative volume, first cell "
            f"{bad[0]} at ({place}). Repair the mesh, or export it in double precision if its "
            "cells are very thin."
        )
    if n_open := np.count_nonzero(gaps > (_WIDEST_GAP * surfaces) ** 2):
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


@njit(cache=True)
def _face_sums(areas: Floats, owner: Ints, neighbour: Ints, n_cells: int) -> Floats:
    """(n_cells, dim + 1): the sum of each cell's outward area vectors, then of their sizes."""
    dim = areas.shape[1]
    sums = np.zeros((n_cells + 1, dim + 1))  # The last row is the outside.
    for f in range(len(owner)):
        for d in range(dim):
            sums[owner[f], d] += areas[f, d]
            sums[neighbour[f], d] -= areas[f, d]
            sums[owner[f], dim] += abs(areas[f, d])
            sums[neighbour[f], dim] += abs(areas[f, d])
    return sums[:n_cells]
