"""The morphing operator of section 4.2: a flow, deformed and projected onto a reference mesh."""

from dataclasses import dataclass, replace

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.fields import turned
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.terms import term_values, with_terms
from flowtell.morphing.curves.match import CurveMatcher
from flowtell.morphing.deformation import deform, plan_levels
from flowtell.morphing.locating import visiting_order
from flowtell.morphing.match import Matcher, checked_landmarks
from flowtell.morphing.projection import Projection
from flowtell.morphing.settings import MorphSettings
from flowtell.morphing.wall_layer import WallLayer

# Past so many cells, memory is worth more than the time to compute a mesh's faces again.
_LARGE = 1_000_000
_BLOCK = 4096


def morph(
    flow: Flow, reference: Flow | Mesh, landmarks: tuple[Floats, Floats] | None = None
) -> Flow:
    """The flow on the reference's mesh, its vectors turned into the reference's frame.

    The equation's terms are computed on the mesh that was solved and carried along, and
    `info["morph"]` holds the morph's quality. To morph many flows, use one `MorphTarget`.

    Args:
        flow: The flow to move.
        reference: A flow or mesh of the shape to move it to.
        landmarks: Corresponding points on the flow's walls and on the reference's. They are
            needed in 3D, and in 2D for anything but one body in a far field.
    """
    if landmarks is not None and len(landmarks) != 2:
        raise InputError(
            f"The landmarks of {flow.source} must be a pair: (points on the flow, the "
            "corresponding points on the reference)."
        )
    ours, theirs = (None, None) if landmarks is None else landmarks
    mesh = reference.mesh if isinstance(reference, Flow) else reference
    name = f"the reference, {reference.source}," if isinstance(reference, Flow) else "the reference"
    _check_dimension(flow.mesh, mesh.dim, flow.source)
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
    """

    project: Projection
    rotation: Floats
    points: Floats
    quality: dict[str, float]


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
    fields = {}
    for name, values in flow.fields.items():
        fields[name] = turned(mapped.project(values), mapped.rotation)
        if values.ndim == 1 and name != "p":
            # Between a wall and the first centre, values are extrapolated.
            np.maximum(fields[name], min(values.min(), 0.0), out=fields[name])
    return fields, terms


class MorphTarget:
    """A reference, with all that depends on it alone worked out once. It can be pickled.

    Attributes:
        centers: Of the cells that get values.
    """

    def __init__(
        self,
        reference_mesh: Mesh,
        landmarks: Floats | None = None,
        cells: Ints | None = None,
        settings: MorphSettings | None = None,
        name: str = "the reference",
    ) -> None:
        """Only the given `cells` of the reference get values, in that order; all, by default."""
        mesh, self._settings = reference_mesh, settings or MorphSettings()
        _check_dimension(mesh, mesh.dim, name)
        self._dim, landmarks = mesh.dim, checked_landmarks(landmarks, mesh, name)
        self._n_landmarks = len(landmarks)
        self._matcher: Matcher
        if mesh.dim == 2:
            self._matcher = CurveMatcher(mesh, landmarks, self._settings, name)
        else:
            from flowtell.morphing.surfaces.match import SurfaceMatcher  # pyFM is slow to import

            self._matcher = SurfaceMatcher(mesh, landmarks, self._settings)
        self.centers = mesh.centers if cells is None else mesh.centers[cells]
        self._order = visiting_order(mesh, cells)
        self._layer = WallLayer(mesh, self._matcher.wall, self._matcher.size, self.centers)

    def map(self, mesh: Mesh, landmarks: Floats | None = None, name: str = "the case") -> Morph:
        """Deform a mesh onto the reference. `name` stands for it in any refusal."""
        _check_dimension(mesh, self._dim, name)
        landmarks = checked_landmarks(landmarks, mesh, name)
        if len(landmarks) != self._n_landmarks:
            raise InputError(
                f"{name} has {len(landmarks)} landmarks and the reference has {self._n_landmarks}. "
                "Give the same ones on both, in the same order."
            )
        match = self._matcher.match(mesh, landmarks, self._layer.wall_points, name)
        if mesh.n_cells > _LARGE:
            _ = mesh.boundary_heights
            mesh.release_face_geometry()
        posed = match.pose(mesh.points)
        levels = plan_levels(match.markers.of(posed), match.goals)
        # A level finer than the cells can fold them, and is then better left out.
        for count in range(len(levels), max(len(levels) - 3, -1), -1):
            points = deform(posed, levels[:count])
            deformed = mesh.moved(points)
            ratios = deformed.volumes / (mesh.volumes * match.pose.scale**mesh.dim)
            if not (ratios <= 0).any():
                break
        del posed

        queries = self._layer.queries(mesh, deformed, match)
        projection = Projection(
            mesh, deformed, queries, self._order, self._layer.fallbacks(mesh, match)
        )
        goal = match.goals[-1]
        misses = np.linalg.norm(match.markers.of(points) - goal.targets, axis=1)
        misses *= self._settings.tolerance / goal.tolerances
        quality = {
            "inverted_cells": (ratios <= 0).sum(),
            "outside_share": (~projection.inside).sum() / max(len(queries), 1),
            "boundary_error": misses.max(),
            "mean_boundary_error": misses.mean(),
            "min_volume_ratio": ratios.min(),
            "max_volume_ratio": ratios.max(),
        }
        quality = {key: float(value) for key, value in quality.items()}
        self._check(quality, mesh.n_cells, name)
        return Morph(projection, match.pose.rotation, points, quality)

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


def _check_dimension(mesh: Mesh, dim: int, name: str) -> None:
    if mesh.is_surface:
        raise InputError(f"{name} is a surface, and only a volume can be morphed.")
    if mesh.dim != dim:
        raise InputError(
            f"{name} is {mesh.dim}D and the reference is {dim}D. Choose a {mesh.dim}D reference."
        )
