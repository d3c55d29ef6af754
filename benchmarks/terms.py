"""The equation's terms, beside VTK's gradient filter. Our time includes geometry and stencils.

`python -m benchmarks.terms` prints the accuracy figures of docs/terms.md.
"""

from dataclasses import replace

import numpy as np
import pyvista

from benchmarks import flows
from benchmarks.timing import Comparison, timed
from flowtell.flow.derivatives import gradient
from flowtell.flow.forces import BRADSHAW
from flowtell.flow.terms import momentum_residual, term_values
from flowtell.io.export import to_pyvista
from tests import meshes
from tests.flow.test_derivatives import laplacian as laplacian_of


def compare(full):
    yield _compare("airfoil", flows.airfoil())
    yield _compare("triangles", flows.triangles())
    if full:
        yield _compare("nose", flows.nose())


def _compare(name, flow):
    mesh = flow.mesh
    grid, cells = (to_pyvista(mesh), slice(None)) if flow.dim == 2 else _hexahedra(mesh)
    fields = {name: values[cells] for name, values in flow.fields.items()}
    peer_seconds, theirs = timed(lambda: vtk_terms(grid, replace(flow, fields=fields)), 2)
    our_seconds, ours = timed(lambda: term_values(replace(flow, mesh=replace(mesh))), 3)

    offsets = flow.centers - np.median(flow.centers, axis=0)
    squares = (offsets**2).sum(axis=1)
    bowl = squares + np.median(squares)
    known, true = np.log(bowl), (2.0 * offsets / bowl[:, None])[cells]
    errors = [
        np.median(np.linalg.norm(found - true, axis=1) / np.linalg.norm(true, axis=1))
        for found in (gradient(mesh, known)[cells], _vtk_gradient(grid, known[cells], flow.dim))
    ]
    residuals = [momentum_residual(flow, terms) for terms in (ours[cells], theirs)]
    return Comparison(
        "Terms",
        f"{name}, {mesh.n_cells:,} cells",
        "VTK's gradient filter",
        peer_seconds,
        our_seconds,
        f"error in a known gradient {errors[0]:.1e} (VTK {errors[1]:.1e}), "
        f"momentum residual {residuals[0]:.3f} ({residuals[1]:.3f})",
    )


def _vtk_gradient(grid, values, dim):
    grid.cell_data.clear()
    grid.cell_data["values"] = values.reshape(len(values), -1)
    found = grid.compute_derivative("values", preference="cell")["gradient"]
    return np.asarray(found).reshape(*values.shape, 3)[..., :dim]


def vtk_terms(grid, flow):
    """One pass of the filter for each term, given no component that a 2D flow lacks."""

    def grad(values):
        return _vtk_gradient(grid, values, flow.dim)

    def div(tensor):
        return np.einsum("cijj->ci", grad(tensor))

    u, p, nut = (flow.fields[name] for name in ("U", "p", "nut"))
    slopes = grad(u)
    strain = slopes + slopes.mT
    terms = [np.einsum("cij,cj->ci", slopes, u), grad(p), flow.nu * div(slopes)]
    if flow.turbulence == "les":
        return np.hstack([*terms, div(-nut[:, None, None] * strain)])
    k = nut * np.sqrt(0.5 * np.einsum("cij,cij->c", strain, strain)) / BRADSHAW
    return np.hstack([*terms, div(nut[:, None, None] * slopes), 2.0 / 3.0 * grad(k)])


def _hexahedra(mesh):
    """A grid of the cells with six four-sided faces. VTK is spared the few, slow, other ones."""
    offsets, faces = mesh.cell_faces
    cells = np.flatnonzero(np.diff(offsets) == 6)
    faces = faces[offsets[cells, None] + np.arange(6)]
    quads = mesh.face_points.reshape(-1, 4)[faces]
    quads = np.where((mesh.owner[faces] == cells[:, None])[..., None], quads, quads[..., ::-1])
    top, sides = quads[:, 0], quads[:, 1:]
    before, after = np.roll(sides, 1, axis=2), np.roll(sides, -1, axis=2)
    # The side that runs back along an edge of the top goes on down to the bottom.
    bottom = [
        (after * ((sides == top[:, i, None, None]) & (before == top[:, i - 3, None, None]))).sum(
            (1, 2)
        )
        for i in range(4)
    ]
    corners = {pyvista.CellType.HEXAHEDRON: np.column_stack([*bottom, top])}
    return pyvista.UnstructuredGrid(corners, mesh.points), cells


def print_convergence():
    """Errors in the derivatives of a wave, on each shape of cell at two sizes."""
    sizes = {
        meshes.quadrilaterals: (40, 160),
        meshes.triangles: (40, 160),
        meshes.polygons: (20, 40),
        meshes.hexahedra: (8, 16),
        meshes.tetrahedra: (6, 12),
        meshes.polyhedra: (6, 12),
    }
    for name, mesh in [(build.__name__, build(n)) for build in sizes for n in sizes[build]]:
        wave = np.array([3.0, 2.0, 1.5])[: mesh.dim]
        phase, edge = mesh.centers @ wave, mesh.owner[mesh.boundary]
        laplacian = laplacian_of(mesh, np.sin(phase))
        true = -(wave @ wave) * np.sin(phase)
        slopes = gradient(mesh, np.sin(phase)), np.cos(phase)[:, None] * wave
        pairs = (slopes, (laplacian, true), (laplacian[edge], true[edge]))
        errors = (f"{np.linalg.norm(a - b) / np.linalg.norm(b):.2%}" for a, b in pairs)
        print(name, f"{mesh.n_cells:,}", *errors, sep=" | ")


def print_residuals():
    """The residuals of two solved flows: as they are, then with a wrong viscosity or pressure."""
    for flow in (flows.solved("airnaca"), flows.solved("nosepat")):
        scaled = [flow.fields | {"p": factor * flow.fields["p"]} for factor in (1.2, 1e3)]
        variants = [flow, *(replace(flow, nu=factor * flow.nu) for factor in (10.0, 1e3))]
        variants += [replace(flow, fields=fields) for fields in scaled]
        print(flow, *(f"{momentum_residual(f, term_values(f)):.2f}" for f in variants), sep=" | ")


if __name__ == "__main__":
    print_convergence()
    print_residuals()
