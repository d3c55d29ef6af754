"""Regions by clustering (section 4.1.4): the reference's own, C-PROP and C-FREE."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.free import free_clusters
from flowtell.clustering.propagation import Propagator
from flowtell.clustering.responsibilities import log_densities
from flowtell.clustering.scaling import ClusterSpace, clustered
from flowtell.clustering.variational import Posterior, Prior, from_labels
from flowtell.features.method import RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings

_LEAST_SHARE = 1e-9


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
        return dict.fromkeys(["propagated", "free", "soft"])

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
        if "soft" in sets:
            regions["soft"] = self._soft_regions(case, rows)
        return regions

    def on_reference(self, reference: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        return {"cluster": _regions(reference, self.labels, self.labels.max() + 1)}

    def _soft_regions(self, case: PreparedFlow, rows: Floats) -> Regions:
        """Each cell is shared among the reference's clusters by the mixture's responsibilities."""
        mixture, inside = self._mixture, clustered(rows)
        cells, blocks = np.flatnonzero(case.kept)[inside], []
        for _, densities in log_densities(rows[inside], mixture.center, mixture.forms):
            shares = softmax(densities, axis=1)
            blocks.append(sparse.coo_array(shares * (shares > _LEAST_SHARE)))
        found = sparse.vstack(blocks, "csc")
        members, names = cells[found.indices], tuple(_names(len(mixture.forms)))
        return Regions(
            names, found.indptr, members, found.data * case.weights[members], case.n_cells
        )

    @cached_property
    def _mixture(self) -> Posterior:
        """The mixture whose components are the reference's clusters."""
        inside, k, settings = self.labels >= 0, self.labels.max() + 1, self.space.settings
        rows, ones = self.rows[inside].astype(np.float64), np.ones(inside.sum())
        prior = Prior.of(rows, ones, settings.concentration or 1 / k, settings.reg_covar)
        return from_labels(rows, ones, self.labels[inside], k, prior)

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
    return Regions.from_labels(labels, _names(count), case.flow.volumes)


def _names(count: int) -> list[str]:
    return [f"cluster{i:02d}" for i in range(count)]
