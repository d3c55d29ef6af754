"""Morph and projection, beside a dense RBF followed by VTK's probe.

Both sides carry every field and term to every cell of the reference. Neither is charged for its
own form of the case's mesh, which the terms need anyway, nor for what depends on the reference
alone. The peer is given the correspondence for nothing, while flowtell's time includes it.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyvista
from scipy.spatial.distance import cdist

from benchmarks import flows
from benchmarks.morph_quality import nose_cases
from benchmarks.timing import Comparison, timed
from flowtell.flow.terms import term_values
from flowtell.io.export import to_pyvista
from flowtell.morphing.curves.outline import arcs_at, find_body, stations_at
from flowtell.morphing.morph import MorphTarget, project_flow
from flowtell.morphing.surface import in_space

# PyVista's default locator has even bins, so a graded mesh has most of its cells in one of them.
LOCATORS = {"cell_tree": "its fastest locator", "static_cell": "its default locator"}


def compare(full):
    yield from _airfoils("airfoil, quadrilaterals", flows.airfoil, LOCATORS)
    yield from _airfoils("airfoil, triangles", flows.triangles, ["cell_tree"])
    if full:
        yield from _noses()


def dense_rbf(points, controls, displacements, radius):
    """Equations 3 to 5 as written, evaluated in blocks that fit the processor's cache."""

    def rows(x):
        r = cdist(x, controls) / radius
        psi = np.maximum(1 - r, 0)
        psi *= psi
        psi *= psi
        psi *= 4 * r + 1
        return psi, np.column_stack([np.ones(len(x)), x])

    (psi, linear), (n, dim) = rows(controls), controls.shape
    system = np.block([[psi, linear], [linear.T, np.zeros((dim + 1, dim + 1))]])
    solution = np.linalg.solve(system, np.pad(displacements, [(0, dim + 1), (0, 0)]))
    blocks = map(rows, np.array_split(points, len(points) // 64))
    return points + np.vstack(
        [psi @ solution[:n] + linear @ solution[n:] for psi, linear in blocks]
    )


def probe(grid, points, values, queries, locator):
    """Cell values of a grid moved to `points`, at the queries, and whether each was found."""
    grid = grid.copy(deep=False)
    grid.SetPoints(pyvista.vtk_points(in_space(points)))
    grid.cell_data["values"] = values
    # The default tolerance, a share of the domain's size, is wider than a boundary layer.
    found = pyvista.PolyData(in_space(queries)).sample(
        grid.cell_data_to_point_data(), tolerance=1e-9, locator=locator
    )
    return np.asarray(found["values"]), np.asarray(found["vtkValidPointMask"], bool)


def airfoil_controls(mesh, reference):
    """Every boundary node, its displacement, and the support radius."""
    ours, theirs = find_body(mesh), find_body(reference)
    stations = stations_at(ours.wall, ours.edge_arcs, ours.wall.arcs[:-1])
    wall, far = ours.wall.points[:-1], ours.far_field.points[:-1]
    moves = theirs.wall.at(arcs_at(theirs.wall, theirs.edge_arcs, stations)) - wall
    return np.vstack([wall, far]), np.vstack([moves, 0 * far]), 2 * theirs.chord


def _airfoils(data, build, locators):
    reference, flow = build(case=0).mesh, build(case=1)
    ours = _ours(flow, MorphTarget(reference), None)
    yield from _rows(data, flow, reference, ours, airfoil_controls(flow.mesh, reference), locators)


def _noses():
    """All boundary nodes would not fit in memory, so the peer has 2,000 of them."""
    reference, flow = flows.nose(case=0).mesh, flows.nose(case=1)
    theirs, landmarks = (case[2] for case in islice(nose_cases("nosepat"), 2))
    ours = _ours(flow, MorphTarget(reference, theirs), landmarks)
    nodes = np.unique(flow.mesh.face_points[flow.mesh.face_offsets[flow.mesh.boundary]])
    nodes = np.random.default_rng(0).choice(nodes, 2000, replace=False)
    controls = flow.mesh.points[nodes]
    rbf = controls, ours[1].points[nodes] - controls, 0.02
    yield from _rows("nose, polyhedra", flow, reference, ours, rbf, ["cell_tree"])


def _ours(flow, target, landmarks):
    terms, runs = term_values(flow), []

    def work(case):
        mapped = target.map(case.mesh, landmarks)
        return mapped, project_flow(mapped, case, terms)[0]["U"]

    for _ in range(3):
        # A new mesh each time, which remembers no more than the terms need.
        case = replace(flow, mesh=flow.mesh.moved(flow.mesh.points))
        _ = case.centers
        seconds, (mapped, velocity) = timed(partial(work, case))
        runs.append(seconds)
    return min(runs), mapped, velocity, terms


def _rows(data, flow, reference, ours, rbf, locators):
    our_seconds, mapped, velocity, terms = ours
    grid, queries = to_pyvista(flow.mesh), reference.centers
    values = np.column_stack([flow.fields["U"], flow.fields["p"], flow.fields["nut"], terms])
    rbf_seconds, points = timed(lambda: dense_rbf(flow.mesh.points, *rbf))
    inverted = (flow.mesh.moved(points).volumes <= 0).sum()
    for locator in locators:
        seconds, (theirs, found) = timed(
            lambda at=locator: probe(grid, points, values, queries, at)
        )
        gaps = np.linalg.norm(theirs[:, : flow.dim] @ mapped.rotation.T - velocity, axis=1)[found]
        gaps /= np.linalg.norm(velocity, axis=1).mean()
        yield Comparison(
            work="Morph and projection",
            data=f"{data}, {flow.mesh.n_cells:,} cells",
            peer=f"Dense RBF, then VTK's probe with {LOCATORS[locator]}",
            peer_seconds=rbf_seconds + seconds,
            our_seconds=our_seconds,
            answers=(
                f"velocities differ by {np.median(gaps):.2%} of the mean speed (median); "
                f"{mapped.quality['inverted_cells']:.0f} cells inverted against {inverted:,}; "
                f"the probe leaves {(~found).sum():,} cells at zero"
            ),
        )
