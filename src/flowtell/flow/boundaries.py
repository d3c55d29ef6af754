"""A flow's boundaries: as its file names them, or else inferred here, and nowhere else."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.fields import LazyFields
from flowtell.flow.mesh import Mesh

BoundaryKind = Literal["wall", "inlet", "outlet", "far field", "symmetry", "periodic"]

# An inner shell with fewer faces is a flaw in the mesh, not a body.
_FEWEST_FACES = {2: 8, 3: 100}


@dataclass(frozen=True, eq=False)
class NamedFaces:
    """A boundary as its file gives it: the kind if it is stated, and the values that are."""

    faces: Ints
    kind: BoundaryKind | None = None
    fields: MutableMapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Boundary:
    """A part of a flow's boundary.

    Attributes:
        faces: (n,) indices into the mesh's faces.
        centers: (n, dim).
        areas: (n,); lengths in 2D.
        normals: (n, dim) unit vectors out of the fluid.
        fields: Each of the flow's fields on the faces: the file's own values where it has them,
            and otherwise those of the cells next to the faces.
    """

    kind: BoundaryKind
    faces: Ints
    centers: Floats
    areas: Floats
    normals: Floats
    fields: Mapping[str, Floats]

    def __repr__(self) -> str:
        return f"Boundary({self.kind}, {len(self.faces):,} faces)"


def find_walls(mesh: Mesh, boundaries: Mapping[str, Boundary] | None = None) -> tuple[Ints, bool]:
    """The faces that regions and pictures are laid out on, and whether they are immersed bodies.

    They are the bodies inside the outer boundary. Where there are none, they are the walls among
    `boundaries`, or without those the whole boundary. Faces keep the mesh's order.
    """
    on_body = _on_body(mesh)
    if on_body.any():
        return mesh.boundary[on_body], True
    walls = [part.faces for part in (boundaries or {}).values() if part.kind == "wall"]
    return np.unique(np.concatenate(walls)) if walls else mesh.boundary, False


def complete_boundaries(
    mesh: Mesh, fields: Mapping[str, Floats], named: Mapping[str, NamedFaces]
) -> dict[str, Boundary]:
    """The named boundaries, each with a kind, and the rest of the boundary in parts by kind."""
    rest = np.setdiff1d(
        mesh.boundary, np.concatenate([mesh.boundary[:0], *(p.faces for p in named.values())])
    )
    parts = dict(named)
    if len(rest):
        parts["wall"] = NamedFaces(rest, "wall")

    def beside(name: str, faces: Ints) -> Floats:
        return fields[name][mesh.owner[faces]]

    boundaries = {}
    for name, part in parts.items():
        values = LazyFields({key: partial(beside, key, part.faces) for key in fields})
        values |= {key: partial(part.fields.get, key) for key in part.fields if key in fields}
        vectors = mesh.face_areas[part.faces]
        areas = np.linalg.norm(vectors, axis=1)
        normals = vectors / np.maximum(areas, np.finfo(float).tiny)[:, None]
        boundaries[name] = Boundary(
            part.kind or "wall", part.faces, mesh.face_centers[part.faces], areas, normals, values
        )
    return boundaries


def _on_body(mesh: Mesh) -> Bools:
    """Which boundary faces belong to a shell inside the fluid."""
    shell = connected_components(_touching(mesh), directed=False)[1]
    centers, areas = mesh.face_centers[mesh.boundary], mesh.face_areas[mesh.boundary]
    # A shell round the fluid encloses a positive volume, and one round a body a negative one.
    enclosed = np.bincount(shell, np.einsum("ij,ij->i", centers, areas))
    return ((enclosed < 0) & (np.bincount(shell) >= _FEWEST_FACES[mesh.dim]))[shell]


def _touching(mesh: Mesh) -> sparse.csr_array:
    """How many points each two boundary faces share."""
    corners = sparse.csr_array(
        (np.ones(len(mesh.face_points), np.int8), mesh.face_points, mesh.face_offsets),
        shape=(len(mesh.owner), len(mesh.points)),
    )[mesh.boundary]
    return corners @ corners.T
