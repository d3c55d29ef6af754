"""`python -m benchmarks.gmsh_cases STUDY COUNT FOLDER`: a study's first airfoils, meshed by Gmsh.

It leaves what a user would have: OpenFOAM cases in `FOLDER/runs`, and `FOLDER/labels.csv`. The
meshes are quadrilaterals at the wall and triangles beyond, so no two share their cells. It
needs the program `gmsh` on PATH. An interrupted run resumes.
"""

import subprocess
from pathlib import Path

import click
import meshio
import numpy as np
from joblib import Parallel, delayed
from scipy import sparse, spatial

from benchmarks.stored import full_set
from flowtell.flow.mesh import Mesh
from flowtell.pipelines.simulation.nodes import labels_of
from flowtell.simulation import openfoam
from flowtell.simulation.airfoil.case import SOLVER, write_case
from flowtell.simulation.airfoil.grid import o_grid
from flowtell.simulation.airfoil.guesses import potential_flow
from flowtell.simulation.airfoil.meshes import flat_mesh
from flowtell.simulation.airfoil.plan import airfoil_of, plan
from flowtell.simulation.airfoil.presets import PRESETS

COARSE = PRESETS["coarse"]
GEOMETRY = """
Point(1) = {{0.5, 0, 0}};
For i In {{0:3}}
  Point(2 + i) = {{0.5 + 500 * Cos(i * Pi / 2), 500 * Sin(i * Pi / 2), 0}};
EndFor
For i In {{0:3}}
  Circle(1 + i) = {{2 + i, 1, 2 + (i + 1) % 4}};
EndFor
{outline}
Curve Loop(1) = {{1:4}};
Curve Loop(2) = {{{walls}}};
Plane Surface(1) = {{1, 2}};
Physical Surface(1) = {{1}};

Field[1] = Distance;
Field[1].CurvesList = {{{walls}}};
Field[1].Sampling = 200;
Field[2] = MathEval;
Field[2].F = StrCat(
  "Min(0.02 + 0.24 * F1, Min(0.0036 + 0.24 * Sqrt(x^2 + y^2), ",
  "0.0072 + 0.24 * Sqrt((x - {length})^2 + y^2)))"
);
Background Field = 2;
Field[3] = BoundaryLayer;
Field[3].CurvesList = {{{walls}}};
Field[3].FanPointsList = {{{tails}}};
Field[3].Size = 1e-3;
Field[3].Ratio = 1.25;
Field[3].Thickness = 0.03;
Field[3].Quads = 1;
BoundaryLayer Field = 3;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;
Mesh.LcIntegrationPrecision = 1e-4;
"""


def geometry(airfoil):
    """Gmsh's script for a mesh as fine at the wall as the `coarse` O-grid."""
    x = airfoil.length * (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
    upper, lower = airfoil.surfaces(x)
    points = zip(np.r_[x[::-1], x[1:]], np.r_[upper[::-1], lower[1:]], strict=True)
    outline = [f"Point({i}) = {{{x}, {y}, 0}};" for i, (x, y) in enumerate(points, 101)]
    outline += ["Spline(5) = {101:300};"]
    if airfoil.defect.cut:
        outline += ["Spline(6) = {300:499};", "Line(7) = {499, 101};"]
        walls, tails = "5:7", "101, 499"
    else:
        outline += ["Spline(6) = {300:498, 101};"]
        walls, tails = "5:6", "101"
    lines = "\n".join(outline)
    return GEOMETRY.format(outline=lines, walls=walls, tails=tails, length=airfoil.length)


def mesh_of(airfoil, folder):
    """Run Gmsh in a folder, and read its mesh."""
    (folder / "airfoil.geo").write_text(geometry(airfoil))
    subprocess.run(["gmsh", "-2", "-bin", "-v", "1", "airfoil.geo"], cwd=folder, check=True)
    found = meshio.gmsh.read(folder / "airfoil.msh")
    cells = [corners for block in found.cells for corners in block.data]

    def mesh(cells):
        offsets = np.cumsum([0, *map(len, cells)])
        return Mesh.from_polygons(found.points[:, :2], offsets, np.concatenate(cells))

    # As renumberMesh does: the solver converges sooner when neighbours have near numbers.
    offsets, neighbours = (first := mesh(cells)).cell_faces[0], first.cell_neighbours
    graph = sparse.csr_array((np.ones(len(neighbours)), neighbours, offsets))
    return mesh([cells[i] for i in sparse.csgraph.reverse_cuthill_mckee(graph, True)])


def solved(job, freestream, folder):
    """The path of a job's case in a folder, solved if it is not there yet."""
    airfoil, case, unfinished = (
        airfoil_of(job),
        folder / "runs" / job.id,
        folder / "solving" / job.id,
    )
    if case.exists():
        return case
    case.parent.mkdir(parents=True, exist_ok=True)
    unfinished.mkdir(parents=True, exist_ok=True)
    mesh = mesh_of(airfoil, unfinished)
    grid = o_grid(airfoil, COARSE.resolution, np.radians(freestream.incidence))
    nearest = spatial.KDTree(flat_mesh(grid).centers).query(mesh.centers)[1]
    start = {name: field[nearest] for name, field in potential_flow(grid, freestream).items()}
    write_case(unfinished, mesh, start, freestream, COARSE)
    openfoam.run(SOLVER, unfinished)
    return unfinished.rename(case)


@click.command()
@click.argument("study", type=click.Choice(["airnaca", "airdef"]))
@click.argument("count", type=int)
@click.argument("folder", type=click.Path(path_type=Path))
def main(study, count, folder):
    settings = full_set(study)
    jobs = plan(settings)[: count + 1]
    Parallel(-1)(delayed(solved)(job, settings.freestream, folder) for job in jobs)
    labels_of(jobs).to_csv(folder / "labels.csv", index=False)


if __name__ == "__main__":
    main()
