"""An airfoil's cells: flat for flowtell, and as a slab one cell thick for OpenFOAM."""

import numpy as np

from flowtell.flow.mesh import Mesh
from flowtell.io.export import polygons
from flowtell.simulation.airfoil.conformal import Complexes
from flowtell.simulation.openfoam import Patch

WALL, FAR_FIELD, SIDES = "airfoil", "farField", "frontAndBack"
_WALL_REACH = 2.0  # chords from the leading edge


def flat_mesh(nodes: Complexes) -> Mesh:
    """An O-grid's quadrilaterals, layer by layer from the wall."""
    here = np.arange(nodes.size).reshape(nodes.shape)
    ahead = np.roll(here, -1, axis=1)
    corners = np.stack([here[:-1], here[1:], ahead[1:], ahead[:-1]], axis=-1).ravel()
    points = np.column_stack([nodes.real.ravel(), nodes.imag.ravel()])
    return Mesh.from_polygons(points, np.arange(0, corners.size + 1, 4), corners)


def slab_mesh(flat: Mesh) -> tuple[Mesh, list[Patch]]:
    """The same cells from z = 0 to 1, and their patches."""
    (offsets, corners), lift = polygons(flat), len(flat.points)
    edges = flat.face_points.reshape(-1, 2)
    cells = np.arange(flat.n_cells, dtype=np.int32)
    # Read backwards, the polygons face down.
    faces = [np.hstack([edges, edges[:, ::-1] + lift]).ravel(), corners[::-1], corners + lift]
    sizes = [np.zeros(1, int), np.full(len(edges), 4), np.diff(offsets)[::-1], np.diff(offsets)]
    slab = Mesh(
        np.column_stack([np.tile(flat.points, (2, 1)), np.repeat([0.0, 1.0], lift)]),
        np.concatenate(sizes).cumsum().astype(np.int32),
        np.concatenate(faces).astype(np.int32),
        np.concatenate([flat.owner, cells[::-1], cells]),
        np.concatenate([flat.neighbour, np.full(2 * len(cells), -1, np.int32)]),
    )
    on_wall = np.linalg.norm(flat.face_centers[flat.boundary], axis=1) < _WALL_REACH
    return slab, [
        Patch(WALL, "wall", flat.boundary[on_wall]),
        Patch(FAR_FIELD, "patch", flat.boundary[~on_wall]),
        Patch(SIDES, "empty", np.arange(len(edges), len(slab.owner))),
    ]
