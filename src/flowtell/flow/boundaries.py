"""A flow's boundaries: as its file names them, or else inferred here, and nowhere else."""

import re
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.derivatives import gradient
from flowtell.flow.fields import LazyFields
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics
from flowtell.flow.topology import take_lists

BoundaryKind = Literal["wall", "inlet", "outlet", "far field", "symmetry", "periodic"]

# An inner shell with fewer faces is a flaw in the mesh, not a body.
_FEWEST_FACES = {2: 8, 3: 100}
_SMOOTH, _FLAT = 0.75, 0.999  # Cosines between the normals of neighbours, and over a plane.
_STILL = 0.02  # A speed, as a share of the flow's high ones.
_CROSSING = 0.3  # The share of a cell's speed that crosses an open face.
_UNSHEARED = (0.98, 1.05)  # The speed on a face that exerts no friction, over its cell's.
_UNIFORM = 0.2  # How far the velocity of a far field strays from its mean.
_DISTANT = 20  # Sizes of a body, across a domain whose whole outside may be its far field.
_TRICKLE = 0.01  # An unnamed part with less of the flow, or of the area, is noise on a wall.
_FED = 0.7  # The share of an opening's flow that the cells behind it must bring.
# In this order, so that an "inlet_wall" is a wall.
_NAMES: dict[BoundaryKind, str] = {
    "wall": "wall",
    "symmetry": "(?<!a)symm|(?<![a-z])sym(?![a-z])",
    "periodic": "periodic|cyclic",
    "far field": "far.?field|free.?stream",
    "inlet": "inlet|inflow",
    "outlet": "outlet|outflow",
}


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


class WallFaces(NamedTuple):
    """Some of a mesh's boundary faces, and whether they are bodies in the flow."""

    faces: Ints
    immersed: bool


def find_walls(mesh: Mesh, boundaries: Mapping[str, Boundary] | None = None) -> WallFaces:
    """The faces that regions and pictures are laid out on.

    They are the bodies inside the outer boundary. Where there are none, they are the walls among
    `boundaries`, or without those the whole boundary. Faces keep the mesh's order.
    """
    parts, on_body = (boundaries or {}).values(), _on_body(mesh)
    for part in parts:
        if part.kind == "periodic":  # A sliding interface closes a shell too.
            on_body[np.searchsorted(mesh.boundary, part.faces)] = False
    if on_body.any():
        return WallFaces(mesh.boundary[on_body], True)
    walls = [part.faces for part in parts if part.kind == "wall"]
    return WallFaces(np.unique(np.concatenate(walls)) if walls else mesh.boundary, False)


def connected_parts(mesh: Mesh, faces: Ints) -> list[Ints]:
    """Some boundary faces, in groups that touch."""
    part = _shells(mesh, faces)
    return [faces[part == i] for i in range(part.max(initial=-1) + 1)]


def face_corners(mesh: Mesh, faces: Ints) -> tuple[Ints, Ints]:
    """The points of some faces in a row, and the face of each, counted among those."""
    offsets, points = take_lists(mesh.face_offsets, mesh.face_points, faces)
    return points, np.arange(len(faces)).repeat(np.diff(offsets))


def sizes_and_normals(mesh: Mesh, faces: Ints) -> tuple[Floats, Floats]:
    vectors = mesh.areas_of(faces)
    sizes = np.linalg.norm(vectors, axis=1)
    return sizes, vectors / np.maximum(sizes, np.finfo(float).tiny)[:, None]


def complete_boundaries(
    mesh: Mesh, fields: Mapping[str, Floats], named: Mapping[str, NamedFaces], physics: Physics
) -> dict[str, Boundary]:
    """The named boundaries, each with a kind, then the rest, split and named by kind.

    The name "" stands for faces that have values but no name.
    """
    parts = {
        name: (own.faces, own.kind or _kind_by_name(name)) for name, own in named.items() if name
    }
    rest = np.ones(len(mesh.boundary), bool)
    for faces, _ in parts.values():
        rest[np.searchsorted(mesh.boundary, faces)] = False
    if rest.any() or not all(kind for _, kind in parts.values()):
        evidence = _Evidence(mesh, fields, named, physics)
        for name, (faces, kind) in parts.items():
            rows = np.searchsorted(mesh.boundary, faces)
            parts[name] = faces, kind or evidence.kinds(rows, np.zeros_like(rows))[0]
        for kind, groups in evidence.split(np.flatnonzero(rest)).items():
            numbered = (f"{kind}_{number}" for number in count(1))
            free = (n for n in chain([kind] * (len(groups) == 1), numbered) if n not in parts)
            parts |= {next(free): (mesh.boundary[rows], kind) for rows in groups}

    boundaries = {}
    for name, (faces, kind) in parts.items():
        sources = list(filter(None, [named.get(name) or named.get("")]))
        values = {key: partial(face_values, mesh, fields, key, faces, sources) for key in fields}
        areas, normals = sizes_and_normals(mesh, faces)
        boundaries[name] = Boundary(
            kind or "wall", faces, mesh.centers_of(faces), areas, normals, LazyFields(values)
        )
    return boundaries


def _kind_by_name(name: str) -> BoundaryKind | None:
    return next((kind for kind, word in _NAMES.items() if re.search(word, name.lower())), None)


def face_values(
    mesh: Mesh, fields: Mapping[str, Floats], name: str, faces: Ints, sources: Iterable[NamedFaces]
) -> Floats:
    """A field on some boundary faces: the sources' own values, or else their cells'."""
    values = fields[name][mesh.owner[faces]]
    for source in (source for source in sources if name in source.fields):
        _, ours, theirs = np.intersect1d(faces, source.faces, return_indices=True)
        values[ours] = source.fields[name][theirs]
    return values


class _Evidence:
    """What the mesh and the velocity say of each boundary face. Rows count `mesh.boundary`."""

    def __init__(
        self,
        mesh: Mesh,
        fields: Mapping[str, Floats],
        named: Mapping[str, NamedFaces],
        physics: Physics,
    ) -> None:
        # Walls are at rest in their own frame.
        velocity = fields["U"] - physics.frame_velocity(fields, mesh.centers)
        self.areas, normals = sizes_and_normals(mesh, mesh.boundary)
        self.velocity, beside = _extrapolated(mesh, velocity), velocity[mesh.owner[mesh.boundary]]
        for part in named.values():
            if "U" in part.fields:
                own = mesh.centers_of(part.faces), mesh.owner[part.faces]
                relative = part.fields["U"] - physics.frame_velocity(fields, *own)
                self.velocity[np.searchsorted(mesh.boundary, part.faces)] = relative
        speeds, across = np.linalg.norm(beside, axis=1), (self.velocity * normals).sum(axis=1)
        still = _STILL * np.quantile(np.linalg.norm(velocity, axis=1), 0.9)
        self.outflow = across * self.areas
        self.is_open = np.abs(across) > np.maximum(_CROSSING * speeds, still)
        kept = np.linalg.norm(self.velocity, axis=1) / np.maximum(speeds, np.finfo(float).tiny)
        on_body, centers = _on_body(mesh), mesh.centers_of(mesh.boundary)
        self.is_free = (_UNSHEARED[0] < kept) & (kept < _UNSHEARED[1]) & ~on_body
        self.is_distant = ~on_body & (
            on_body.any() and _size(centers) > _DISTANT * _size(centers[on_body])
        )
        self.arriving = _arriving(mesh, velocity, self.is_open * self.areas)

        self.touching = pairs = _touching(mesh).tocoo()
        is_smooth = (normals[pairs.row] * normals[pairs.col]).sum(axis=1) > _SMOOTH
        self.smooth = sparse.coo_array((is_smooth.astype(float), pairs.coords), pairs.shape)
        self.smooth.eliminate_zeros()
        self.sheet = connected_components(self.smooth, directed=False)[1]
        self.is_flat = np.linalg.norm(self._means(self.sheet, normals), axis=1)[self.sheet] > _FLAT

    def kinds(self, rows: Ints, groups: Ints) -> list[BoundaryKind]:
        """The kind of each group of these faces, taken as a whole."""
        means = partial(self._means, groups, rows=rows)
        stream = means(self.velocity[rows])[groups]
        strays = np.linalg.norm(self.velocity[rows] - stream, axis=1)
        is_stream = self.is_free[rows] & (strays < _UNIFORM * np.linalg.norm(stream, axis=1))
        leaving, entering = (
            np.bincount(groups, np.maximum(s * self.outflow[rows], 0)) for s in (1, -1)
        )
        is_open, is_flat = means(self.is_open[rows]), means(self.is_flat[rows]) > 0.5
        is_two_way = np.minimum(leaving, entering) > 0.5 * np.maximum(leaving, entering)
        choices = {
            "far field": (means(is_stream) > 0.8) & (is_open > 0.05) & (is_two_way | ~is_flat),
            "inlet": (is_open > 0.3) & (entering > leaving),
            "outlet": is_open > 0.3,
            "symmetry": is_flat & (means(self.is_free[rows]) > 0.7),
        }
        return np.select(list(choices.values()), list(choices), "wall").tolist()

    def split(self, rows: Ints) -> dict[BoundaryKind, list[Ints]]:
        """These faces by kind; each inlet and outlet apart."""
        if not len(rows):
            return {}
        sheets = np.unique(np.where(self.is_distant, -1, self.sheet)[rows], return_inverse=True)[1]
        is_far = (np.array(self.kinds(rows, sheets)) == "far field")[sheets]
        # An opening may lie flush in a wall. Neighbours outvote the noise of single faces.
        votes = np.sign(self.outflow) * self.is_open
        for _ in range(2):
            votes = (self.smooth @ votes) / np.maximum(self.smooth.sum(axis=1), 1)
        parts = _components(self.smooth, rows, np.where(is_far, 2, np.abs(votes[rows]) > 0.5))
        kinds = np.where(is_far, "far field", np.array(self.kinds(rows, parts))[parts])

        groups = _components(self.touching, rows, kinds)
        flows, areas, arriving = (
            np.abs(np.bincount(groups, values[rows]))[groups]
            for values in (self.outflow, self.areas, self.arriving)
        )
        is_opening = np.isin(kinds, ["inlet", "outlet"])
        through = np.abs(self.outflow[self.is_open]).sum() / 2
        kinds[is_opening & ((flows < _TRICKLE * through) | (arriving < _FED * flows))] = "wall"
        kinds[~is_opening & (areas < _TRICKLE * self.areas.sum())] = "wall"
        ways = set(kinds) & {"inlet", "outlet", "far field"}
        if len(rows) == len(self.areas) and ways in ({"inlet"}, {"outlet"}):
            kinds[is_opening] = "wall"  # Nothing flows through a closed vessel.
        groups[~np.isin(kinds, ["inlet", "outlet"])] = -1
        return {
            kind: [rows[(kinds == kind) & (groups == g)] for g in np.unique(groups[kinds == kind])]
            for kind in _NAMES
        }

    def _means(self, groups: Ints, values: np.ndarray, rows: Ints | slice = slice(None)) -> Floats:
        """Each group's mean, weighted by area."""
        weights = sparse.csr_array((self.areas[rows], (groups, np.arange(len(groups)))))
        return ((weights @ values).T / np.maximum(weights.sum(axis=1), np.finfo(float).tiny)).T


def _components(pairs: sparse.coo_array, rows: Ints, labels: np.ndarray) -> Ints:
    """The connected parts of these faces, where only neighbours with one label are connected."""
    pairs = pairs.tocsr()[rows][:, rows].tocoo()
    pairs.data = labels[pairs.row] == labels[pairs.col]
    pairs.eliminate_zeros()
    return connected_components(pairs, directed=False)[1]


def _size(points: Floats) -> float:
    return float(np.ptp(points, axis=0).max())


def _arriving(mesh: Mesh, velocity: Floats, shares: Floats) -> Floats:
    """What flows into each cell from the others, shared out among its boundary faces.

    It vanishes where a jet only strikes a wall.
    """
    owners = mesh.owner[mesh.boundary]
    is_outer = np.bincount(owners, minlength=mesh.n_cells) > 0
    faces = np.flatnonzero(
        (mesh.neighbour >= 0) & (is_outer[mesh.owner] | is_outer[mesh.neighbour])
    )
    sides = mesh.owner[faces], mesh.neighbour[faces]
    fluxes = (
        np.einsum("fd,fd->f", velocity[sides[0]] + velocity[sides[1]], mesh.areas_of(faces)) / 2
    )
    gained, lost = (np.bincount(cells, fluxes, mesh.n_cells) for cells in sides[::-1])
    totals = np.bincount(owners, shares)[owners]
    return (gained - lost)[owners] * shares / np.where(totals > 0.0, totals, 1.0)


def _extrapolated(mesh: Mesh, velocity: Floats) -> Floats:
    """The velocity on each boundary face, from its cell's value and gradient."""
    owners = mesh.owner[mesh.boundary]
    cells, own = np.unique(owners, return_inverse=True)
    slopes = gradient(mesh, velocity, cells)
    steps = mesh.centers_of(mesh.boundary) - mesh.centers[owners]
    return velocity[owners] + np.einsum("nij,nj->ni", slopes[own], steps)


def _on_body(mesh: Mesh) -> Bools:
    """Which boundary faces belong to a shell inside the fluid."""
    shell = _shells(mesh, mesh.boundary)
    centers, areas = mesh.centers_of(mesh.boundary), mesh.areas_of(mesh.boundary)
    # A shell round the fluid encloses a positive volume, and one round a body a negative one.
    enclosed = np.bincount(shell, np.einsum("ij,ij->i", centers, areas))
    return ((enclosed < 0) & (np.bincount(shell) >= _FEWEST_FACES[mesh.dim]))[shell]


def _shells(mesh: Mesh, faces: Ints) -> Ints:
    """A number for each face, which it shares with those that it touches."""
    points, own = face_corners(mesh, faces)
    first = np.empty(len(mesh.points), int)
    first[points] = own
    links = sparse.coo_array((np.ones(len(own)), (own, first[points])), (len(faces),) * 2)
    return connected_components(links, directed=False)[1]


def _touching(mesh: Mesh) -> sparse.csr_array:
    """How many points each two boundary faces share."""
    points, own = face_corners(mesh, mesh.boundary)
    corners = sparse.csr_array((np.ones(len(own), np.int8), (own, points)))
    return corners @ corners.T
