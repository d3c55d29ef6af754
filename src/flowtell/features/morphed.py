"""Regions defined once on the reference, and reached from each case by morphing (section 4.2)."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.features.averages import Averages, average
from flowtell.features.cells.means import plain_means
from flowtell.features.cells.mirror import PAIRED_SETS, Mirror, paired_regions
from flowtell.features.cells.patches import patch_regions, solid_faces, thinned
from flowtell.features.expert import reference_regions
from flowtell.features.method import Measurement, RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings
from flowtell.flow.boundaries import face_corners
from flowtell.flow.mesh import Mesh
from flowtell.flow.wall_values import wall_values
from flowtell.morphing.following import WallFollower
from flowtell.morphing.landmarks.parts import Parts, reference_parts
from flowtell.morphing.match import checked_marks
from flowtell.morphing.morph import Morph, MorphTarget, project_flow
from flowtell.morphing.settings import MorphSettings

_ON_WALLS = "wall_patches"
_MOST_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class RegionTarget:
    """The reference's cells that lie in any region, and the regions over just those."""

    cells: MorphTarget
    regions: dict[str, Regions]
    by_parts: bool
    is_optional: bool
    mirror: Mirror | None

    def morph(self, case: PreparedFlow) -> Morph:
        marks = partial(Parts.of, case.flow) if self.by_parts else case.landmark_points
        try:
            return self.cells.map(case.flow.mesh, marks, case.flow.source)
        except InputError:
            if not self.is_optional:
                raise
            return self.cells.unmorphed(case.flow.mesh)

    def __call__(self, case: PreparedFlow) -> Measurement:
        mapped, flow = self.morph(case), replace(case.flow, fields=case.fields)
        values = (*project_flow(mapped, flow, case.terms), self.cells.centers, case.frame)
        averages = {
            name: _on_walls(own, mapped, case) if name == _ON_WALLS else average(own, *values)
            for name, own in self.regions.items()
        }
        for name in averages.keys() & PAIRED_SETS:
            averages[name] = (
                self.mirror.seen_alike(averages[name]) if self.mirror else averages[name]
            )
        return Measurement(averages, mapped.quality)


@dataclass(frozen=True, eq=False)
class ReferenceRegions(RegionMethod):
    """A reference's mesh with the expert's regions (`morphed`), automatic patches, or both.

    Attributes:
        landmarks: Given ones, or else the parts of its boundary; None if its chord serves.
        is_optional: Whether a case that cannot be morphed only lacks these regions, its stations
            serving instead. Otherwise it is refused.
        most_cells: The most cells of the patches at which a case is read; all, if None.
    """

    mesh: Mesh
    landmarks: Floats | Parts | None
    settings: MorphSettings
    laid: dict[str, Regions]
    is_optional: bool = False
    mirror: Mirror | None = None
    most_cells: int | None = None

    stage, uses = "morphing", ("regions", "morphing", "stations")

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        morph = None if settings.morph else "morph"
        whole = "morph: true" if settings.morph == "walls" else morph
        some = {"morphed": morph if settings.regions else "regions", _ON_WALLS: morph}
        return some | dict.fromkeys(("patches", *PAIRED_SETS), whole)

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str],
        seed: int = 0,
    ) -> Self:
        laid, mirror = {}, None
        if "morphed" in sets:
            laid["morphed"] = reference_regions(reference, settings.regions)
        if {"patches", _ON_WALLS, *PAIRED_SETS} & set(sets):
            found = patch_regions(reference.flow)
            mirror = Mirror.of(reference.flow) if set(PAIRED_SETS) & set(sets) else None
            read = thinned(found["patches"], reference.flow.centers, _MOST_CELLS)
            found |= paired_regions(reference.flow, mirror, read)
            laid |= {name: own for name, own in found.items() if name in sets}
        marks = (
            reference.landmark_points if reference.landmarks else reference_parts(reference.flow)
        )
        # Bad landmarks are refused here, before any case is tried.
        checked_marks(marks, reference.flow.mesh, "the reference")
        is_optional = settings.stations is True and not (reference.landmarks or "morphed" in sets)
        mesh = reference.flow.mesh
        return cls(mesh, marks, settings.morphing, laid, is_optional, mirror, _MOST_CELLS)

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """The same for every case, once that has been morphed."""
        return {name: own for name, own in self.laid.items() if own.names}

    def measurer(self, sets: Collection[str]) -> RegionTarget:
        return self.target

    def wall_follower(self, points: Floats) -> Callable[[PreparedFlow], Floats]:
        """From a case to its places that correspond to these points on the reference's walls."""
        follower = WallFollower(self.mesh, self.landmarks, points, self.settings)
        return partial(_followed, follower, isinstance(self.landmarks, Parts))

    @cached_property
    def target(self) -> RegionTarget:
        """What cases are morphed onto. It holds no mesh, so it may outlive this at little cost."""
        # On a twin, whose geometry is freed once the target has what it needs.
        twin, laid = self.mesh.moved(self.mesh.points), dict(self.laid)
        if self.most_cells and "patches" in laid:
            laid["patches"] = thinned(laid["patches"], twin.centers, self.most_cells)
        wanted = np.zeros(self.mesh.n_cells, bool)
        for regions in laid.values():
            wanted[regions.cells] = True
        cells = np.flatnonzero(wanted)
        return RegionTarget(
            MorphTarget(twin, self.landmarks, cells, self.settings),
            {name: regions.on(cells) for name, regions in laid.items()},
            isinstance(self.landmarks, Parts),
            self.is_optional,
            self.mirror,
        )


def _followed(follower: WallFollower, by_parts: bool, case: PreparedFlow) -> Floats:
    marks = Parts.of(case.flow) if by_parts else case.landmark_points
    return follower(case.flow.mesh, marks, case.flow.source)


def _on_walls(regions: Regions, mapped: Morph, case: PreparedFlow) -> Averages:
    """Shear, pressure and fluxes at the places on the case's wall that the patches stand for."""
    flow, mesh = case.flow, case.flow.mesh
    solid = solid_faces(flow, mesh.boundary)
    points, faces = face_corners(mesh, solid)
    shape = len(mesh.points), len(solid)
    at_points = sparse.csr_array((1 / np.bincount(points)[points], (points, faces)), shape)
    weights = regions.weights @ mapped.feet() @ at_points
    used = np.unique(weights.indices)
    faces, weights = solid[used], weights[:, used]
    values = wall_values(flow, faces, case.frame.fields or ()) if "U" in flow.fields else {}
    values |= {"p": flow.fields["p"][mesh.owner[faces]]} if "p" in flow.fields else {}
    return plain_means(Regions.from_matrix(regions.names, weights), values)
