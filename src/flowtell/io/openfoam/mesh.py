"""A polyMesh, whole or decomposed, as one mesh with its patches and cell zones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.base.threads import in_threads
from flowtell.flow.mesh import Mesh
from flowtell.io.grids.planar import Flattened, flatten
from flowtell.io.grids.stitching import check_faces, joined, only_cells, only_faces, stitch
from flowtell.io.limits import check_cell_count
from flowtell.io.openfoam.arrays import FoamFile
from flowtell.io.openfoam.dictionary import stored
from flowtell.io.openfoam.entries import Dictionary
from flowtell.io.openfoam.layout import Part, missing_processor
from flowtell.io.openfoam.overlaps import faces_onto, has_twin, visible_cells
from flowtell.io.refusals import damaged

MESH_FILES = ("points", "faces", "owner", "neighbour", "boundary")
OPTIONAL_FILES = ("cellProcAddressing", "cellZones")
_MOST_CROSS_FLOW = 1e-3  # of the velocity, through the two sides of a 2D mesh
_UNNAMED = ("empty", "wedge", "processor")


@dataclass(frozen=True)
class Piece:
    """One processor's faces of a patch, which start at `start` among all processors' faces."""

    share: int
    name: str
    start: int
    size: int


@dataclass
class MeshPatch:
    """A patch of the whole mesh.

    Attributes:
        entry: Its dictionary in the `boundary` file.
        faces: Those that are left in the final mesh.
        rows: For each of `faces`, its place among the values of all `pieces` in turn.
    """

    entry: Dictionary
    pieces: list[Piece] = field(default_factory=list)
    faces: Ints = field(default_factory=lambda: np.empty(0, int))
    rows: Ints = field(default_factory=lambda: np.empty(0, int))

    @property
    def type(self) -> str:
        return self.entry.word("type") or ""

    @property
    def file_faces(self) -> Ints:
        """Its faces among all processors' faces."""
        ranges = (np.arange(piece.start, piece.start + piece.size) for piece in self.pieces)
        return np.concatenate([np.empty(0, int), *ranges])


class PolyMesh:
    """The mesh of some parts, with its cells in their order before decomposition.

    One that is a cell thick becomes 2D, unless the flow passes through its two cyclic sides, as
    in a duct that is one cell long. `dim` overrides that. An overset mesh keeps each place once.

    Attributes:
        flat: The mesh, in as few dimensions as it has.
        patches: Those that have faces on it.
        cuts: Its other boundary faces: on a wedge's axis, or beside dropped overset cells.
        sizes: Each processor's number of cells.
    """

    def __init__(self, parts: list[Part], dim: int | None = None) -> None:
        self._parts = parts
        self._zones: dict[str, Floats | None] = {}
        meshes = [mesh for part in parts for mesh in _read_shares(part)]
        self.sizes = [mesh.n_cells for mesh in meshes]
        check_cell_count(sum(self.sizes))
        patches = _list_patches(parts, meshes)
        mesh = meshes[0]
        self._order: Ints | None = None
        if len(meshes) > 1:
            cell_ids = self._undecomposed_ids()
            mesh, self._order = joined(meshes, cell_ids), np.argsort(cell_ids)
        del meshes
        mesh, file_faces = _closed(mesh, patches)
        self._place(flatten(mesh), patches, file_faces)
        lids = [p for name, p in patches.items() if p.pieces and name not in self.patches]
        is_periodic = self.flat.mesh.dim == 2 and any("cyclic" in p.type for p in lids)
        if is_periodic and (dim == 3 if dim else self._is_crossed()):
            solid = Flattened(mesh, np.eye(3), np.arange(len(mesh.points)))
            self._place(solid, patches, file_faces)
        if rims := [patch.faces for patch in self.patches.values() if patch.type == "overset"]:
            self._drop_overlaps(np.concatenate(rims))

    def whole(self, shares: Sequence[Floats]) -> Floats:
        """The processors' values of the cells, in the whole mesh's order."""
        return shares[0] if self._order is None else np.concatenate(shares)[self._order]

    def copy_in(self, parts: list[Part]) -> PolyMesh:
        """The same mesh as other parts store it, with its cells and faces in this one's order."""
        mesh, other = self.flat.mesh, PolyMesh(parts, self.flat.mesh.dim)
        theirs, patches = other.flat.mesh, other.patches
        if (theirs.n_cells, theirs.dim, patches.keys()) != (
            mesh.n_cells,
            mesh.dim,
            self.patches.keys(),
        ):
            raise InputError(
                f"the mesh in {parts[0].store.folder} is not that of the last time. "
                'Delete the times of the earlier run, or give time="latest" (--time).'
            )
        if not np.allclose(theirs.centers, mesh.centers):
            other._keep(KDTree(theirs.centers).query(mesh.centers)[1])
        for name, patch in patches.items():
            faces = self.patches[name].faces
            twins = KDTree(theirs.face_centers[patch.faces]).query(mesh.face_centers[faces])[1]
            patches[name] = replace(patch, faces=faces, rows=patch.rows[twins])
        other.flat, other.cuts = self.flat, self.cuts
        return other

    def zone(self, name: str) -> Floats | None:
        """1 in the cells of a zone, and 0 elsewhere; None if the mesh has no such zone."""
        if name not in self._zones:
            self._zones[name] = self._read_zone(name)
        return self._zones[name]

    def _read_zone(self, name: str) -> Floats | None:
        files = _shares(self._parts, "cellZones")
        marks, is_found = [np.zeros(size) for size in self.sizes], False
        for file, mark in zip(files, marks, strict=False) if len(files) == len(marks) else ():
            zones, lists = file.entries()
            if words := zones.section(name).words("cellLabels"):
                is_found = True
                is_list = words[0].startswith("List<")
                cells = lists[int(words[0][5:-1])]() if is_list else np.array(words[1:], int)
                if len(cells) and not 0 <= cells.min() <= cells.max() < len(mark):
                    raise damaged(file.path, f"its zone {name} has cells that the mesh does not")
                mark[cells] = 1.0
        return self.whole(marks) if is_found else None

    def _place(
        self, flat: Flattened, patches: dict[str, MeshPatch], file_faces: Ints | None
    ) -> None:
        """Find the patches' faces on a mesh. `file_faces` are those of the 3D mesh in the files."""
        faces = flat.mesh.boundary
        former = faces if flat.faces is None else flat.faces[faces]
        self.flat, self.cuts = flat, {"axis": faces[former < 0]}
        self.patches: dict[str, MeshPatch] = {}
        faces, former = faces[former >= 0], former[former >= 0]
        former = former if file_faces is None else file_faces[former]
        order = np.argsort(former, kind="stable")
        faces, former = faces[order], former[order]
        for name, patch in patches.items():
            places, rows, n_rows = [], [], 0
            for piece in patch.pieces if patch.type not in _UNNAMED else ():
                span = slice(*np.searchsorted(former, [piece.start, piece.start + piece.size]))
                places.append(faces[span])
                rows.append(former[span] - piece.start + n_rows)
                n_rows += piece.size
            if sum(map(len, places)):
                placed = replace(patch, faces=np.concatenate(places), rows=np.concatenate(rows))
                self.patches[name] = placed

    def _field(self, name: str) -> Floats | None:
        files = [file for part in self._parts if (file := stored(part.folder / name))]
        shares = [share for file in files for share in FoamFile(file).shares()]
        if len(shares) != len(self.sizes):
            return None
        return self.whole([f.internal_field(n) for f, n in zip(shares, self.sizes, strict=True)])

    def _keep(self, cells: Ints) -> None:
        self._order = cells if self._order is None else self._order[cells]

    def _is_crossed(self) -> bool:
        velocity = None if self.flat.axis else self._field("U")
        if velocity is None:
            return False
        across = np.linalg.norm(velocity @ np.cross(*self.flat.axes))
        return bool(across > _MOST_CROSS_FLOW * np.linalg.norm(velocity))

    def _drop_overlaps(self, rims: Ints) -> None:
        mesh, zones, types = self.flat.mesh, self._field("zoneID"), self._field("cellTypes")
        if zones is None or types is None:
            raise InputError(
                f"its mesh is overset, and {self._parts[0].folder} lacks zoneID or cellTypes, "
                "which tell the cells that overlap. Copy them again."
            )
        kept = visible_cells(mesh, rims, zones, types)
        self._keep(np.flatnonzero(kept))
        smaller, former = only_cells(mesh, kept)
        now = np.full(len(mesh.owner), -1)
        now[former] = np.arange(len(former))
        self.flat = replace(self.flat, mesh=smaller)
        self.cuts = {name: now[faces][now[faces] >= 0] for name, faces in self.cuts.items()}
        self.cuts["overlap"] = smaller.boundary[mesh.neighbour[former[smaller.boundary]] >= 0]
        self.patches = {
            name: replace(patch, faces=now[patch.faces][is_left], rows=patch.rows[is_left])
            for name, patch in self.patches.items()
            if (is_left := now[patch.faces] >= 0).any()
        }

    def _undecomposed_ids(self) -> Ints:
        """Each cell's place before decomposition; processor order if the mesh was never whole."""
        in_turn = np.arange(sum(self.sizes), dtype=np.int32)
        files = _shares(self._parts, "cellProcAddressing")
        ids = np.concatenate([in_turn[:0], *(file.labels() for file in files)])
        return ids if np.array_equal(np.sort(ids), in_turn) else in_turn


def mesh_files(part: Part) -> list[Path]:
    return list(filter(None, map(part.mesh_file, (*MESH_FILES, *OPTIONAL_FILES))))


def _read_shares(part: Part) -> list[Mesh]:
    files = {}
    for name in MESH_FILES:
        file = part.mesh_file(name)
        if file is None:
            folder = part.store.folder / "constant" / part.region / "polyMesh"
            raise InputError(
                f"the mesh file {folder / name} is missing. Copy it again, or run the mesher."
            )
        files[name] = file

    def read(name: str) -> list[Any]:
        parse = {"faces": FoamFile.faces, "points": FoamFile.vectors}.get(name, FoamFile.labels)
        return [parse(share) for share in FoamFile(files[name]).shares()]

    faces, points, owners, inners = in_threads(read, ["faces", "points", "owner", "neighbour"])
    if {len(owners), len(inners), len(faces), len(points)} != {len(part.store.ranks) or 1}:
        raise damaged(files["faces"].parent, "it lacks some processors' shares")
    meshes = []
    for owner, inner, (offsets, corners), xyz in zip(owners, inners, faces, points, strict=True):
        neighbour = np.full(len(owner), -1, np.int32)
        neighbour[: len(inner)] = inner[: len(owner)]
        meshes.append(Mesh(xyz, offsets.astype(np.int32, copy=False), corners, owner, neighbour))
        check_faces(meshes[-1], files["faces"].parent)
    return meshes


def _list_patches(parts: list[Part], meshes: list[Mesh]) -> dict[str, MeshPatch]:
    patches: dict[str, MeshPatch] = {}
    files, n_faces = _shares(parts, "boundary"), 0
    if len(files) != len(meshes):
        raise damaged(files[0].path, "it lacks some processors' shares")
    for share, (file, mesh) in enumerate(zip(files, meshes, strict=True)):
        covered = np.count_nonzero(mesh.neighbour >= 0)
        for name, entry in file.entries()[0].sections().items():
            start, size = (int(entry.number(key) or 0) for key in ("startFace", "nFaces"))
            if size and start != covered:
                break
            covered += size
            other = int(entry.number("neighbProcNo") or 0)
            if size and entry.word("type") == "processor" and other >= len(meshes):
                raise missing_processor(other)
            # A cyclic patch whose other side went to another processor has its own name.
            patch = patches.setdefault(entry.word("referPatch") or name, MeshPatch(entry))
            patch.pieces += [Piece(share, name, n_faces + start, size)] * (size > 0)
        if covered != len(mesh.owner):
            raise damaged(file.path, "its patches do not cover the mesh's boundary")
        n_faces += len(mesh.owner)
    for patch in list(patches.values()):  # The Foundation's AMI leaves the faces with a wall.
        if patch.type == "nonConformalCyclic":
            patches.get(patch.entry.word("originalPatch") or "", patch).entry["type"] = [patch.type]
    return patches


def _closed(mesh: Mesh, patches: dict[str, MeshPatch]) -> tuple[Mesh, Ints | None]:
    """The mesh without the seams between processors, and with one of each pair of twin faces.

    ACMI and baffles that open have each face twice: as a wall, and as a cyclic face.

    Also gives the former index of each boundary face, unless all stay as they were.
    """
    is_seam, is_twin = np.zeros((2, len(mesh.owner)), bool)
    for patch in patches.values():
        if patch.type == "processor":
            is_seam[patch.file_faces] = True
        elif blockage := patches.get(patch.entry.word("nonOverlapPatch") or ""):
            faces, walls = patch.file_faces, blockage.file_faces
            across = patches.get(patch.entry.word("neighbourPatch") or "", patch).file_faces
            if len(faces) == len(walls) > 0 and len(across):
                is_twin[np.where(faces_onto(mesh, faces, across), walls, faces)] = True
        elif patch.type == "cyclic" and patch.pieces:
            walls = np.concatenate(
                [p.file_faces for p in patches.values() if p.type == "wall"] or [np.empty(0, int)]
            )
            is_twin[patch.file_faces] = has_twin(mesh, patch.file_faces, walls)
    if is_twin.any():
        mesh = only_faces(mesh, ~is_twin)
    if is_seam.any():
        mesh, _ = stitch(mesh, is_seam[~is_twin])
    if len(mesh.owner) == len(is_seam):
        return mesh, None
    # `stitch` puts the seams last.
    return mesh, np.concatenate([np.flatnonzero(~is_twin & ~is_seam), np.flatnonzero(is_seam)])


def _shares(parts: list[Part], name: str) -> list[FoamFile]:
    files = filter(None, (part.mesh_file(name) for part in parts))
    return [share for file in files for share in FoamFile(file).shares()]
