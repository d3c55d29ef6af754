"""Regions defined once on the reference, and reached from each case by morphing (section 4.2)."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.features.averages import average
from flowtell.features.cells.patches import patch_regions
from flowtell.features.expert import reference_regions
from flowtell.features.method import Measurement, RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings
from flowtell.flow.mesh import Mesh
from flowtell.morphing.morph import Morph, MorphTarget, project_flow
from flowtell.morphing.settings import MorphSettings


@dataclass(frozen=True, eq=False)
class RegionTarget:
    """The reference's cells that lie in any region, and the regions over just those."""

    cells: MorphTarget
    regions: dict[str, Regions]

    def morph(self, case: PreparedFlow) -> Morph:
        return self.cells.map(case.flow.mesh, case.landmark_points, case.flow.source)

    def __call__(self, case: PreparedFlow) -> Measurement:
        mapped, flow = self.morph(case), replace(case.flow, fields=case.fields)
        values = (*project_flow(mapped, flow, case.terms), self.cells.centers, case.frame)
        averages = {name: average(regions, *values) for name, regions in self.regions.items()}
        return Measurement(averages, mapped.quality)


@dataclass(frozen=True, eq=False)
class ReferenceRegions(RegionMethod):
    """A reference's mesh with the expert's regions (`morphed`), automatic `patches`, or both."""

    mesh: Mesh
    landmarks: Floats | None
    settings: MorphSettings
    laid: dict[str, Regions]

    stage, uses = "morphing", ("regions", "morphing")

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        morph = None if settings.morph else "morph"
        return {"morphed": morph if settings.regions else "regions", "patches": morph}

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str],
        seed: int = 0,
    ) -> Self:
        laid = {}
        if "morphed" in sets:
            laid["morphed"] = reference_regions(reference, settings.regions)
        if "patches" in sets:
            laid["patches"] = patch_regions(reference.flow)
        fitted = cls(reference.flow.mesh, reference.landmark_points, settings.morphing, laid)
        # A reference that nothing can be morphed onto is refused here, before any case is tried.
        _ = fitted.target
        return fitted

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """The same for every case, once that has been morphed."""
        return self.laid

    def measurer(self, sets: Collection[str]) -> RegionTarget:
        return self.target

    @cached_property
    def target(self) -> RegionTarget:
        """What cases are morphed onto. It holds no mesh, so it may outlive this at little cost."""
        wanted = np.zeros(self.mesh.n_cells, bool)
        for regions in self.laid.values():
            wanted[regions.cells] = True
        cells = np.flatnonzero(wanted)
        # On a twin, whose geometry is freed once the target has what it needs.
        twin = self.mesh.moved(self.mesh.points)
        return RegionTarget(
            MorphTarget(twin, self.landmarks, cells, self.settings),
            {name: regions.on(cells) for name, regions in self.laid.items()},
        )
