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
from flowtell.io.sample import load_sample

DATA = Path(__file__).parents[1] / "data"
MESH_ARRAYS = [field.name for field in fields(Mesh)]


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
