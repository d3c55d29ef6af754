"""Places that a mesh holds twice: overset cells, and the twin faces of ACMI and of baffles."""

import numpy as np
from scipy.spatial import KDTree

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists

_HOLES = (2, 3)  # in OpenFOAM's cellTypes


def visible_cells(mesh: Mesh, rims: Ints, zones: Floats, types: Floats) -> Bools:
    """The cells of an overset mesh that are no holes, and that no later zone covers.

    `rims` are the faces of the overset patches. A zone covers the centres that lie in its bounds
    and behind its rim's nearest face.
    """
    visible = ~np.isin(np.rint(types), _HOLES)
    for zone in np.unique(zones[mesh.owner[rims]]):
        rim = rims[zones[mesh.owner[rims]] == zone]
        own = np.concatenate([mesh.centers[zones == zone], mesh.face_centers[rim]])
        is_near = ((mesh.centers >= own.min(axis=0)) & (mesh.centers <= own.max(axis=0))).all(1)
        cells = np.flatnonzero(visible & is_near & (zones < zone))
        faces = rim[KDTree(mesh.face_centers[rim]).query(mesh.centers[cells])[1]]
        offsets = mesh.centers[cells] - mesh.face_centers[faces]
        visible[cells] = np.einsum("cd,cd->c", offsets, mesh.face_areas[faces]) > 0
    return visible


def has_twin(mesh: Mesh, faces: Ints, others: Ints) -> Bools:
    """Which faces share their cell and their points with one of the others."""

    def keys(chosen: Ints) -> list[tuple[int, ...]]:
        lists = (mesh.face_points[slice(*mesh.face_offsets[f : f + 2])] for f in chosen)
        return [(mesh.owner[f], *sorted(points)) for f, points in zip(chosen, lists, strict=True)]

    twins = set(keys(others[np.isin(mesh.owner[others], mesh.owner[faces])]))
    found = np.isin(mesh.owner[faces], mesh.owner[others])
    found[found] = [key in twins for key in keys(faces[found])]
    return found


def faces_onto(mesh: Mesh, faces: Ints, others: Ints) -> Bools:
    """Which faces have their centre within the bounds of the nearest of the others."""
    offsets, corners = take_lists(mesh.face_offsets, mesh.face_points, others)
    low, high = (f.reduceat(mesh.points[corners], offsets[:-1]) for f in (np.minimum, np.maximum))
    centers = mesh.face_centers[faces]
    _, nearest = KDTree(mesh.face_centers[others]).query(centers)
    spans = (high - low)[nearest]
    slack = 0.1 * np.median(spans, axis=1, keepdims=True)
    return (np.abs(centers - (low + high)[nearest] / 2) <= spans / 2 + slack).all(axis=1)
