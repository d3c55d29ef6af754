"""Regions by clustering (section 4.1.4): the reference's own, C-PROP and C-FREE."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.free import free_clusters
from flowtell.clustering.propagation import Propagator
from flowtell.clustering.scaling import ClusterSpace
from flowtell.clustering.settings import ClusteringSettings
from flowtell.execution.bundle import Bundle
from flowtell.features.averages import Averages, regional_averages
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.flow.terms import term_values


@dataclass(frozen=True, eq=False)
class ReferenceClusters:
    """The reference's clusters, and the space that they were found in.

    Attributes:
        rows, labels: Those of the reference's cells that pass the small-cell filter.
        seed: Of every fit, so that a flow's clusters do not depend on its name.
    """

    space: ClusterSpace
    rows: Floats
    labels: Ints
    seed: int

    @classmethod
    def fit(
        cls, reference: PreparedFlow, settings: ClusteringSettings, seed: int
    ) -> "ReferenceClusters":
        cells = _kept_terms(reference)
        space = ClusterSpace.fit(*cells, settings)
        rows = space.rows(*cells)
        labels = free_clusters(rows, settings, seed)
        return cls(space, rows.astype(np.float32), labels, seed)

    def own_regions(self, reference: PreparedFlow) -> Regions:
        """The clusters on the reference itself."""
        return _regions(reference, self.labels, self.labels.max() + 1)

    def averages(self, sample: PreparedFlow, kinds: Collection[str]) -> dict[str, Averages]:
        """A sample's averages over its `propagated` clusters, its `free` ones, or both."""
        rows = self.space.rows(*_kept_terms(sample))
        regions = {}
        if "propagated" in kinds:
            labels = self._propagator.labels(rows)
            regions["propagated"] = _regions(sample, labels, self._propagator.n_clusters)
        if "free" in kinds:
            labels = free_clusters(rows, self.space.settings, self.seed)
            regions["free"] = _regions(sample, labels, self.space.settings.n_components)
        return {kind: regional_averages(found, sample.flow) for kind, found in regions.items()}

    @cached_property
    def _propagator(self) -> Propagator:
        return Propagator(self.rows, self.labels)

    def to_bundle(self) -> Bundle:
        space = self.space
        meta = {"settings": space.settings.model_dump(mode="json"), "seed": self.seed}
        scaling = {"origin": space.origin, "scales": space.scales}
        return Bundle(meta, {"rows": self.rows, "labels": self.labels, **scaling})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "ReferenceClusters":
        arrays, settings = bundle.arrays, ClusteringSettings(**bundle.meta["settings"])
        space = ClusterSpace(settings, arrays["origin"], arrays["scales"])
        return cls(space, arrays["rows"], arrays["labels"], bundle.meta["seed"])


def _kept_terms(sample: PreparedFlow) -> tuple[Floats, Floats]:
    kept = slice(None) if sample.kept.all() else sample.kept
    return term_values(sample.flow)[kept], sample.flow.centers[kept]


def _regions(sample: PreparedFlow, kept_labels: Ints, count: int) -> Regions:
    labels = np.full(len(sample.kept), -1, np.int32)
    labels[sample.kept] = kept_labels
    names = [f"cluster{i:02d}" for i in range(count)]
    return Regions.from_labels(labels, names, sample.flow.volumes)
