"""The bodies in a flow, whether they are immersed or stand on the ground."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import connected_parts, face_corners, sizes_and_normals
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh

# A domain round bodies fills this share of its convex hull, and they spread less than this share
# as far as it does in each direction. A waist in a pipe is no body.
_CONVEX, _SMALL = 0.85, 0.6
# How many of its own sizes a body's face lies inside the hull, and from any inlet or outlet.
_INSIDE, _CLEAR = 0.25, 3.0
_BLOCK = 2_000_000


def find_bodies(flow: Flow) -> list[Ints]:
    """Each body's faces. What reaches an inlet or an outlet, as a step does, is part of a duct."""
    mesh, faces = flow.mesh, inside_hull(flow.mesh)
    if len(faces):
        ends = [part.faces for part in flow.boundaries.values() if part.kind in ("inlet", "outlet")]
        openings = KDTree(mesh.centers_of(np.concatenate([faces[:0], *ends])))
        gaps = openings.query(mesh.centers_of(faces))[0]
        if (gaps > _CLEAR * _widths(mesh, faces)).all():
            return connected_parts(mesh, faces)
    return connected_parts(mesh, flow.walls.faces) if flow.walls.immersed else []


def inside_hull(mesh: Mesh) -> Ints:
    """The boundary faces off the convex hull, if they are small things in a convex domain."""
    hull, faces = hull_of(mesh), mesh.boundary
    if mesh.volumes.sum() < _CONVEX * hull.volume:
        return faces[:0]
    planes = hull.equations[np.unique(hull.equations[:, :-1].round(3), True, axis=0)[1]]
    blocks = np.array_split(mesh.centers_of(faces), len(faces) * len(planes) // _BLOCK + 1)
    depths = -np.concatenate([(at @ planes[:, :-1].T + planes[:, -1]).max(axis=1) for at in blocks])
    inner = faces[depths > _INSIDE * _widths(mesh, faces)]
    if not len(inner):
        return inner
    theirs, whole = (np.linalg.eigvalsh(moments(mesh, own)[1]) for own in (inner, faces))
    return inner if (theirs < _SMALL**2 * whole).all() else faces[:0]


def hull_of(mesh: Mesh) -> ConvexHull:
    return ConvexHull(mesh.points[np.unique(face_corners(mesh, mesh.boundary)[0])])


def moments(mesh: Mesh, faces: Ints) -> tuple[Floats, Floats]:
    """The centroid of some faces, and their covariance."""
    sizes, centers = sizes_and_normals(mesh, faces)[0], mesh.centers_of(faces)
    shares = sizes / sizes.sum()
    spokes = centers - shares @ centers
    return shares @ centers, spokes.T * shares @ spokes


def _widths(mesh: Mesh, faces: Ints) -> Floats:
    return sizes_and_normals(mesh, faces)[0] ** (1 / (mesh.dim - 1))
