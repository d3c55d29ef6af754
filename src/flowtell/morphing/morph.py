"""The morphing operator of section 4.2: a flow, deformed and projected onto a reference mesh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.boundaries import face_corners
from flowtell.flow.fields import turned
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.terms import term_values, with_terms
from flowtell.morphing.curves.match import CurveMatcher
from flowtell.morphing.deformation import deform, plan_levels
from flowtell.morphing.landmarks.parts import Parts, reference_parts
from flowtell.morphing.locating import visiting_order
from flowtell.morphing.match import Marks, Match, Matcher, checked_marks
from flowtell.morphing.projection import Projection
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.sharing import MeshPrint
from flowtell.morphing.wall_layer import WallLayer

_BLOCK = 4096
# So many of the finest levels are left out to save any cell, and the rest only to avoid a refusal.
_SPARE_LEVELS = 2

# A case's parts may be given as a function, since a case on the reference's mesh needs none.
CaseMarks = Marks | Callable[[], Parts] | None


def morph(
    flow: Flow, reference: Flow | Mesh, landmarks: tuple[Floats, Floats] | None = None
) -> Flow:
    """The flow on the reference's mesh, its vectors turned into the reference's frame.

    The equation's terms are computed on the mesh that was solved and carried along, and
    `info["morph"]` holds the morph's quality. To morph many flows, use one `MorphTarget`.

    Args:
        flow: The flow to move.
        reference: A flow or mesh of the shape to move it to.
        landmarks: Corresponding points on the flow's walls and on the reference's. Without
            them, the two flows' inlets, outlets and bodies serve.
    """
    if landmarks is not None and len(landmarks) != 2:
        raise InputError(
            f"The landmarks of {flow.source} must be a pair: (points on the flow, the "
            "corresponding points on the reference)."
        )
    ours: CaseMarks
    theirs: Marks | None
    ours, theirs = (None, None) if landmarks is None else landmarks
    mesh = reference.mesh if isinstance(reference, Flow) else reference
    name = f"the reference, {reference.source}," if isinstance(reference, Flow) else "the reference"
    _check_dimension(flow.mesh, mesh.dim, flow.source)
    if landmarks is None and isinstance(reference, Flow):
        theirs = reference_parts(reference)
        ours = theirs and partial(Parts.of, flow)
    mapped = MorphTarget(mesh, theirs, name=name).map(flow.mesh, ours, name=flow.source)
    flow = with_terms(flow.loaded())
    fields, terms = project_flow(mapped, flow)
    info = {**flow.info, "morph": mapped.quality}
    return replace(flow, mesh=mesh, fields=fields, terms=terms, info=info, named_boundaries={})


@dataclass(frozen=True, eq=False)
class Morph:
    """One mesh, deformed onto a reference.

    Attributes:
        project: Takes the mesh's cell values (n_cells, ...) to the reference's wanted cells.
        rotation: (dim, dim) what turns the case's vectors into the reference's frame.
        points: The deformed mesh's points.
        quality: `inverted_cells`, a count; `outside_share`, of the wanted cells; `boundary_error`
            and `mean_boundary_error`, in units of the reference's size; `min_volume_ratio` and
            `max_volume_ratio`, of a cell after and before.
        feet: Gives, for each wanted cell near a wall, the weights of the mesh's points at the
            corresponding place on its own wall.
    """

    project: Callable[[Floats], Floats]
    rotation: Floats
    points: Floats
    quality: dict[str, float]
    feet: Callable[[], sparse.csr_array]


def project_flow(
    mapped: Morph, flow: Flow, terms: Floats | None = None
) -> tuple[dict[str, Floats], Floats]:
    """A flow's fields and terms on the reference's wanted cells, with their vectors turned.

    Args:
        mapped: The morph of the flow's mesh.
        flow: The flow.
        terms: Its `term_values`, if they are at hand.
    """
    terms = mapped.project(term_values(flow) if terms is None else terms)
    turn = np.kron(np.eye(terms.shape[1] // flow.dim), mapped.rotation.T)
    for block in np.array_split(terms, len(terms) // _BLOCK + 1):
        block[:] = block @ turn
    # Side by side, several fields take no longer than one.
    columns = [values.reshape(len(values), -1) for values in flow.fields.values()]
    ends = np.cumsum([own.shape[1] for own in columns])
    fields, projected = {}, np.hsplit(mapped.project(np.hstack(columns)), ends[:-1])
    for (name, values), own in zip(flow.fields.items(), projected, strict=True):
        own = np.ascontiguousarray(own).reshape(-1, *values.shape[1:])
        fields[name] = turned(own, mapped.rotation)
        if values.ndim == 1 and name != "p":
            # Between a wall and the first centre, values are extrapolated.
            np.maximum(fields[name], min(float(values.min()), 0.0), out=fields[name])
    return fields, terms


class MorphTarget:
    """A reference, with all that depends on it alone worked out once. It can be pickled.

    Attributes:
        centers: Of the cells that get values.
    """

    def __init__(
        self,
        reference_mesh: Mesh,
        landmarks: Marks | None = None,
        cells: Ints | None = None,
        settings: MorphSettings | None = None,
        name: str = "the reference",
    ) -> None:
        """Only the given `cells` of the reference get values, in that order; all, by default."""
        mesh, self._settings = reference_mesh, settings or MorphSettings()
        _check_dimension(mesh, mesh.dim, name)
        self._dim, marks = mesh.dim, checked_marks(landmarks, mesh, name)
        self._by_parts, self._print = isinstance(marks, Parts), MeshPrint(mesh, _given(marks, mesh))
        self._n_landmarks = len(_given(marks, mesh))
        self._cells = np.arange(mesh.n_cells) if cells is None else cells
        self.centers = mesh.centers if cells is None else mesh.centers[cells]
        try:
            self._matcher, self._refusal = matcher_for(mesh, marks, self._settings, name), ""
        except InputError as error:
            # Cases on this very mesh can still do without.
            self._refusal = str(error)
            return
        self._order = visiting_order(mesh, cells)
        self._layer = WallLayer(mesh, self._matcher.wall, self._matcher.size, self.centers)

    def map(self, mesh: Mesh, landmarks: CaseMarks = None, name: str = "the case") -> Morph:
        """Deform a mesh onto the reference. `name` stands for it in any refusal."""
        _check_dimension(mesh, self._dim, name)
        given = _given(None if callable(landmarks) else checked_marks(landmarks, mesh, name), mesh)
        if len(given) != self._n_landmarks:
            raise InputError(
                f"{name} has {len(given)} landmarks and the reference has {self._n_landmarks}. "
                "Give the same ones on both, in the same order."
            )
        if pose := self._print.pose_of(mesh, given):
            take, feet = (
                partial(np.take, indices=self._cells, axis=0),
                partial(_own_feet, mesh, self._cells),
            )
            return Morph(
                take, pose.rotation, pose(mesh.points), _quality(np.ones(1), 0, np.zeros(1)), feet
            )
        if self._refusal:
            raise InputError(self._refusal)
        parts = landmarks() if callable(landmarks) else landmarks
        if isinstance(parts, Parts) != self._by_parts:
            raise InputError(f"Give the `Parts` of both {name} and the reference, or of neither.")
        marks = parts if isinstance(parts, Parts) else given
        return self._deformed(
            mesh, self._matcher.match(mesh, marks, self._layer.wall_points, name), name
        )

    def unmorphed(self, mesh: Mesh) -> Morph:
        """What stands for a morph that failed: every cell lies outside the case, and gets NaN."""
        count = len(self._cells)
        return Morph(
            lambda values: np.full((count, *values.shape[1:]), np.nan),
            np.eye(mesh.dim),
            mesh.points,
            _quality(np.ones(1), 1, np.zeros(1)),
            partial(sparse.csr_array, (count, len(mesh.points))),
        )

    def _deformed(self, mesh: Mesh, match: Match, name: str) -> Morph:
        posed = match.pose(mesh.points)
        levels = plan_levels(match.markers.of(posed), match.goals)
        # A level finer than the cells can fold them, and is then better left out.
        for dropped in range(max(len(levels), 1)):
            points = deform(posed, levels[: len(levels) - dropped])
            deformed = mesh.moved(points)
            _ = deformed.face_areas  # Asked for first, they are kept for the search.
            ratios = deformed.volumes / (mesh.volumes * match.pose.scale**mesh.dim)
            if (ratios <= 0).mean() <= self._settings.max_inverted * (dropped >= _SPARE_LEVELS):
                break
        del posed

        queries = self._layer.queries(mesh, deformed, match)
        projection = Projection(
            mesh, deformed, queries, self._order, self._layer.fallbacks(mesh, match)
        )
        goal = match.goals[-1]
        misses = np.linalg.norm(match.markers.of(points) - goal.targets, axis=1)
        misses *= self._settings.tolerance / goal.tolerances
        quality = _quality(ratios, (~projection.inside).sum() / max(len(queries), 1), misses)
        self._check(quality, mesh.n_cells, name)
        return Morph(
            projection, match.rotation, points, quality, partial(self._layer.feet, mesh, match)
        )

    def _check(self, quality: dict[str, float], n_cells: int, name: str) -> None:
        if quality["inverted_cells"] > self._settings.max_inverted * n_cells:
            raise InputError(
                f"Morphing {name} turns {quality['inverted_cells']:,.0f} of its {n_cells:,} cells "
                "inside out. Check its landmarks, or choose a reference of a more similar shape."
            )
        if quality["mean_boundary_error"] > self._settings.max_boundary_error:
            raise InputError(
                f"The walls of {name} stay {quality['mean_boundary_error']:.1%} of the reference's "
                "size away from the reference's when it is morphed. Check its landmarks, or choose "
                "a reference of a more similar shape."
            )
        if quality["outside_share"] > self._settings.max_outside:
            raise InputError(
                f"{quality['outside_share']:.0%} of the reference's cells lie outside {name} once "
                "it is morphed. Choose a reference whose domain is no larger and whose shape is "
                "similar, and check any landmarks."
            )


def matcher_for(mesh: Mesh, marks: Marks, settings: MorphSettings, name: str) -> Matcher:
    if mesh.dim == 2:
        return CurveMatcher(mesh, marks, settings, name)
    from flowtell.morphing.surfaces.match import SurfaceMatcher  # pyFM is slow to import

    return SurfaceMatcher(mesh, marks, settings, name)


def _given(marks: Marks | None, mesh: Mesh) -> Floats:
    return marks if isinstance(marks, np.ndarray) else np.empty((0, mesh.dim))


def _own_feet(mesh: Mesh, cells: Ints) -> sparse.csr_array:
    points, faces = face_corners(mesh, mesh.boundary)
    where, shape = (mesh.owner[mesh.boundary[faces]], points), (mesh.n_cells, len(mesh.points))
    feet = sparse.csr_array((np.ones(len(points)), where), shape)[cells]
    feet.data /= feet.sum(axis=1).repeat(np.diff(feet.indptr))
    return feet


def _quality(ratios: Floats, outside: float, misses: Floats) -> dict[str, float]:
    return {
        "inverted_cells": float((ratios <= 0).sum()),
        "outside_share": float(outside),
        "boundary_error": float(misses.max()),
        "mean_boundary_error": float(misses.mean()),
        "min_volume_ratio": float(ratios.min()),
        "max_volume_ratio": float(ratios.max()),
    }


def _check_dimension(mesh: Mesh, dim: int, name: str) -> None:
    if mesh.is_surface:
        raise InputError(f"{name} is a surface, and only a volume can be morphed.")
    if mesh.dim != dim:
        raise InputError(
            f"{name} is {mesh.dim}D and the reference is {dim}D. Choose a {mesh.dim}D reference."
        )
