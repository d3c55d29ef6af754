"""Regions by clustering (section 4.1.4): the reference's own, C-PROP and C-FREE."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.free import free_clusters
from flowtell.clustering.propagation import Propagator
from flowtell.clustering.scaling import ClusterSpace
from flowtell.features.method import RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings


@dataclass(frozen=True, eq=False)
class ReferenceClusters(RegionMethod):
    """The reference's clusters, and the space that they were found in.

    Attributes:
        rows, labels: Those of the reference's cells that pass the small-cell filter.
        seed: Of every fit, so that a flow's clusters do not depend on its name.
    """

    space: ClusterSpace
    rows: Floats
    labels: Ints
    seed: int

    stage, uses = "clustering", ("clustering", "seed")

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        return {"propagated": None, "free": None}

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str] = (),
        seed: int = 0,
    ) -> Self:
        cells = _kept_terms(reference)
        space = ClusterSpace.fit(*cells, settings.clustering)
        rows = space.rows(*cells)
        return cls(space, rows.astype(np.float32), free_clusters(rows, space.settings, seed), seed)

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        rows, regions = self.space.rows(*_kept_terms(case)), {}
        if "propagated" in sets:
            labels = self._propagator.labels(rows)
            regions["propagated"] = _regions(case, labels, self._propagator.n_clusters)
        if "free" in sets:
            labels = free_clusters(rows, self.space.settings, self.seed)
            regions["free"] = _regions(case, labels, self.space.settings.n_components)
        return regions

    def on_reference(self, reference: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        return {"cluster": _regions(reference, self.labels, self.labels.max() + 1)}

    @cached_property
    def _propagator(self) -> Propagator:
        return Propagator(self.rows, self.labels)


def _kept_terms(case: PreparedFlow) -> tuple[Floats, Floats]:
    kept = slice(None) if case.kept.all() else case.kept
    return (case.terms if case.frame.terms else _as_vectors(case))[kept], case.flow.centers[kept]


def _as_vectors(case: PreparedFlow) -> Floats:
    """A slice or a surface has no terms: its fields' departures from their means stand in."""
    columns = [values.reshape(case.n_cells, -1) for values in case.fields.values()]
    padded = np.hstack([np.pad(c, ((0, 0), (0, -c.shape[1] % case.flow.dim))) for c in columns])
    return padded - np.average(padded, axis=0, weights=case.weights)


def _regions(case: PreparedFlow, kept_labels: Ints, count: int) -> Regions:
    labels = np.full(len(case.kept), -1, np.int32)
    labels[case.kept] = kept_labels
    names = [f"cluster{i:02d}" for i in range(count)]
    return Regions.from_labels(labels, names, case.flow.volumes)
