"""The benchmarks' flows: bundled solved cases, interpolated smoothly onto finer meshes.

`case` is a position among a study's sorted files, so that cases 0 and 1 are a pair of different
shapes. Every call returns a new Flow, whose mesh has computed nothing yet.
"""

import hashlib
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from benchmarks import refinement
from flowtell.execution.atomic import replacing
from flowtell.flow.mesh import Mesh
from flowtell.io.options import ReadOptions
from flowtell.io.sample import load_sample
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.simulation import openfoam
from flowtell.study.source import Source

DATA = Path(__file__).parents[1] / "data"
MESH_ARRAYS = [field.name for field in fields(Mesh)]
# The bundled p6_healthy and p5_04, which reach 0.16, 1.3 and 10 million cells when split.
NOSES = (29, 23)
# VTK's reader asks for these.
_CONTROLS = """FoamFile {version 2.0; format ascii; class dictionary; object controlDict;}
startTime 0; endTime 1; deltaT 1; writeInterval 1; writeControl timeStep;
"""


def solved(study, case=0):
    """A bundled case, as it was solved."""
    return load_sample(sorted((DATA / "01_raw" / study / "cases").glob("*.flow"))[case])


def airfoil(n_cells=300_000, case=0):
    """An AirNACA flow on about so many quadrilaterals."""
    return _cached(refinement.finer_o_grid, solved("airnaca", case), n_cells)


def triangles(n_cells=300_000, case=0):
    """An AirNACA flow on about so many triangles."""
    return _cached(refinement.finer_triangles, solved("airnaca", case), n_cells)


def nose(n_cells=1_600_000, case=0):
    """A NosePAT flow, with every cell split into about eight as often as it takes.

    The whole nose has about 0.2, 1.6 or 12 million cells. For other sizes its end is cut off.
    """
    return _cached(refinement.finer_polyhedra, solved("nosepat", case), n_cells)


def nose_folder(folder, n_cells, index):
    """That nose as a binary OpenFOAM case in `folder`, with its landmarks and how to read it."""
    name = sorted((DATA / "01_raw/nosepat/cases").glob("*.flow"))[index].stem
    flow, case = nose(n_cells, index), folder / name
    mesh = _untangled(flow.mesh)
    openfoam.write_poly_mesh(case, mesh, [openfoam.Patch("all", "wall", mesh.boundary)])
    for field in ("U", "p", "nut"):
        wall = {"type": "noSlip" if field == "U" else "zeroGradient"}
        openfoam.write_field(case / "1" / field, flow.fields[field], {"all": wall})
    (case / "system").mkdir()
    (case / "system/controlDict").write_text(_CONTROLS)
    landmarks = read_landmarks(DATA / "01_raw/nosepat/landmarks.csv")[name]
    options = ReadOptions(nu=flow.nu, turbulence="les")
    return Source(str(case), options, {key: list(point) for key, point in landmarks.items()})


def _untangled(mesh):
    """Splitting a concave cell turns a few of its parts inside out, so their points are relaxed."""
    loose = np.zeros(len(mesh.points), bool)
    while (bad := np.append(mesh.volumes <= 0, False)).any():
        quads = mesh.face_points.reshape(-1, 4)
        loose[quads[bad[mesh.owner] | bad[mesh.neighbour]]] = True
        near = quads[loose[quads].any(axis=1)]
        edges = np.column_stack([near.ravel(), np.roll(near, 1, axis=1).ravel()])
        edges = np.vstack([edges, edges[:, ::-1]])
        here, there = edges[loose[edges[:, 0]]].T
        moving, row, counts = np.unique(here, return_inverse=True, return_counts=True)
        points = mesh.points.copy()
        for _ in range(5):
            sums = np.column_stack([np.bincount(row, axis) for axis in points[there].T])
            points[moving] = (points[moving] + sums / counts[:, None]) / 2
        mesh = mesh.moved(points)
    return mesh


def _cached(refine, coarse, n_cells):
    recipe = hashlib.sha256(Path(refinement.__file__).read_bytes() + coarse.fields["U"].tobytes())
    path = DATA / "benchmarks" / f"{refine.__name__}-{n_cells}-{recipe.hexdigest()[:12]}.npz"
    if not path.exists():
        mesh, values = refine(coarse, n_cells)
        with replacing(path) as scratch:
            np.savez(scratch, **{name: getattr(mesh, name) for name in MESH_ARRAYS}, **values)
    with np.load(path) as stored:
        mesh = Mesh(*(stored[name] for name in MESH_ARRAYS))
        return replace(coarse, mesh=mesh, fields={name: stored[name] for name in coarse.fields})
