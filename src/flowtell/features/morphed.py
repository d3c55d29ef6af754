"""Regions defined once on the reference, and reached from each case by morphing (section 4.2)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.execution.bundle import Bundle
from flowtell.features.averages import Averages, average
from flowtell.features.expert import expert_regions
from flowtell.features.patches import patch_regions
from flowtell.features.preparation import PreparedFlow, mesh_arrays, mesh_from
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

    def morph(self, sample: PreparedFlow) -> Morph:
        return self.cells.map(sample.flow.mesh, sample.landmark_points, sample.flow.source)

    def averages(self, sample: PreparedFlow) -> tuple[dict[str, Averages], dict[str, float]]:
        """A sample's averages over each set of regions, and the quality of its morph."""
        mapped = self.morph(sample)
        values = (*project_flow(mapped, sample.flow), self.cells.centers)
        averages = {
            kind: average(regions, *values, sample.flow.turbulence)
            for kind, regions in self.regions.items()
        }
        return averages, mapped.quality


@dataclass(frozen=True, eq=False)
class ReferenceRegions:
    """A reference's mesh with the expert's regions (`morphed`), automatic `patches`, or both."""

    mesh: Mesh
    landmarks: Floats | None
    settings: MorphSettings
    regions: dict[str, Regions]

    @classmethod
    def lay(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        kinds: Collection[str],
        length: float = 1,
    ) -> "ReferenceRegions":
        regions = {}
        if "morphed" in kinds:
            regions["morphed"] = expert_regions(reference, settings.regions, length)
        if "patches" in kinds:
            regions["patches"] = patch_regions(reference.flow)
        laid = cls(reference.flow.mesh, reference.landmark_points, settings.morphing, regions)
        # A reference that nothing can be morphed onto is refused here, before any case is tried.
        _ = laid.target
        return laid

    @cached_property
    def target(self) -> RegionTarget:
        """What cases are morphed onto. It holds no mesh, so it may outlive this at little cost."""
        wanted = np.zeros(self.mesh.n_cells, bool)
        for regions in self.regions.values():
            wanted[regions.weights.indices] = True
        cells = np.flatnonzero(wanted)
        # On a twin, whose geometry is freed once the target has what it needs.
        twin = self.mesh.moved(self.mesh.points)
        return RegionTarget(
            MorphTarget(twin, self.landmarks, cells, self.settings),
            {kind: regions.on(cells) for kind, regions in self.regions.items()},
        )

    def to_bundle(self) -> Bundle:
        parts = {kind: regions.to_bundle() for kind, regions in self.regions.items()}
        return Bundle.of(
            {"mesh": Bundle({}, mesh_arrays(self.mesh)), **parts},
            landmarks=None if self.landmarks is None else self.landmarks.tolist(),
            settings=self.settings.model_dump(mode="json"),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "ReferenceRegions":
        parts, landmarks = bundle.parts, bundle.meta["landmarks"]
        return cls(
            mesh_from(parts.pop("mesh").arrays),
            None if landmarks is None else np.array(landmarks),
            MorphSettings(**bundle.meta["settings"]),
            {kind: Regions.from_bundle(part) for kind, part in parts.items()},
        )
