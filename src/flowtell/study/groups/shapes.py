"""Telling from their meshes which cases have the same geometry."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh

# Moments this close differ by rounding alone, as those of one polyhedron on any mesh do.
_SAME = 3e-5
# A curved wall's moments move by up to this with its facets. So do those of shapes that are only
# alike, so such a match must also be this many times closer than any other shape.
_REMESHED, _GAP = 3e-3, 3.0


def shape_facts(flow: Flow) -> dict[str, Any]:
    """A digest of the points, and the moments of the walls and of the whole boundary."""
    mesh = flow.mesh
    points = np.sort(mesh.points.astype(np.float32), axis=0)
    if mesh.is_surface:
        body = outline = _moments(mesh.centers, mesh.volumes)
    else:
        body = outline = _moments(*_quadrature(mesh, flow.walls.faces))
        if len(flow.walls.faces) < len(mesh.boundary):
            outline = _moments(*_quadrature(mesh, mesh.boundary))
    digest = hashlib.sha256(points.tobytes()).hexdigest()[:24]
    return {"mesh": digest, "points": len(points), "body": body, "outline": outline}


def same_geometry(
    shapes: Mapping[str, Mapping[str, Any]], labels: pd.DataFrame
) -> Iterator[pd.Series]:
    """Ever coarser numberings of the cases, in which those of one geometry have one number.

    First comes the same mesh; then the same domain, and the same bodies, in any pose and size;
    last the same bodies with other facets. Chance could match those, so they must agree in all
    their labels, and either be alone in having them or be the rule in the study.
    """
    facts = pd.DataFrame.from_dict(dict(shapes), orient="index")
    yield facts["mesh"]
    body, outline = (np.array(list(facts[part])) for part in ("body", "outline"))
    for moments in (np.hstack([body, outline]), body):
        exact = pd.Series(_clusters(moments, _SAME, 1.0), facts.index)
        yield exact
    near = pd.Series(_clusters(body, _REMESHED, _GAP), facts.index)
    each = (
        pd.DataFrame({"exact": exact, "points": facts["points"]}).groupby(near).transform("nunique")
    )
    agree = labels.groupby(near).transform("nunique").max(axis=1).reindex(near.index) <= 1
    remeshed = agree & (each["exact"] > 1) & (each["points"] >= each["exact"])
    alike = near.groupby(labels.reindex(near.index).map(repr).sum(axis=1)).transform("nunique")
    yield near[remeshed & ((alike == 1) | (remeshed.mean() >= 0.5))]


def _quadrature(mesh: Mesh, faces: Ints) -> tuple[Floats, Floats]:
    """Points and weights that integrate over the faces, nearly whatever their size."""
    starts, sizes = mesh.face_offsets[faces], np.diff(mesh.face_offsets)[faces]
    if mesh.dim == 2:
        a, b = (mesh.points[mesh.face_points[starts + end]] for end in (0, 1))
        places, weights = np.polynomial.legendre.leggauss(3)
        points = (a + b) / 2 + places[:, None, None] * (b - a) / 2
        return points.reshape(-1, 2), np.outer(weights, np.linalg.norm(b - a, axis=1)).ravel()
    # Each edge makes a triangle with its face's centre, whose sides' midpoints are the points.
    face = np.repeat(np.arange(len(faces)), sizes)
    corner = np.arange(len(face)) - (sizes.cumsum() - sizes)[face]
    a, b = (
        mesh.points[mesh.face_points[starts[face] + (corner + i) % sizes[face]]] for i in (0, 1)
    )
    c = mesh.centers_of(faces)[face]
    areas = np.linalg.norm(np.cross(a - c, b - c), axis=1)
    return np.vstack([a + b, b + c, c + a]) / 2, np.tile(areas, 3)


def _moments(points: Floats, weights: Floats) -> list[float]:
    """Numbers of order 1 that no shift, turn, mirror or change of scale moves."""
    weights = weights / weights.sum()
    x = points - weights @ points
    variances, axes = np.linalg.eigh(x.T * weights @ x)
    shares = variances / variances.sum() + 1e-6
    # Stretched to be round, a thin body shows its camber as plainly as a thick one.
    x = x @ axes / np.sqrt(shares * variances.sum())
    squares = np.einsum("ni,ni->n", x, x)
    skew = weights * squares @ x
    third = np.array([x.T * (weights * along) @ x for along in x.T])
    fourth = x.T * (weights * squares) @ x
    norms = (skew, skew * np.sqrt(shares), third, third * np.sqrt(shares), fourth, fourth * shares)
    return [*(np.log(shares) / 2).tolist(), *(float(np.linalg.norm(part)) for part in norms)]


def _clusters(rows: Floats, reach: float, gap: float) -> Ints:
    """The largest single-linkage clusters within `reach`, and `gap` times as far from the rest."""
    from sklearn.cluster import linkage_tree

    rows, index = np.unique(rows, axis=0, return_inverse=True)
    if len(rows) < 2:
        return index
    children, *_, heights = linkage_tree(rows, linkage="single", return_distance=True)
    cluster, above = np.arange(2 * len(rows) - 1), np.full(2 * len(rows) - 1, np.inf)
    for node, pair, height in zip(
        cluster[::-1].tolist(), children[::-1], heights[::-1], strict=False
    ):
        above[pair] = height
        if cluster[node] != node or (height <= reach and gap * height <= above[node]):
            cluster[pair] = cluster[node]
    return cluster[index]
