"""Regions by clustering (section 4.1.4): the reference's own, C-PROP and C-FREE."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import in_blocks
from flowtell.clustering.free import free_clusters
from flowtell.clustering.scaling import ClusterSpace, in_window, sample
from flowtell.clustering.settings import ClusteringSettings
from flowtell.clustering.sharing import Mixture
from flowtell.features.averages import Averages, average, regional_averages
from flowtell.features.method import Measurement, RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings

if TYPE_CHECKING:
    from flowtell.clustering.propagation import Propagator

_SETS = ("propagated", "free")
_BLOCK = 8192


class _Dense(NamedTuple):
    """Regions that all have a share of every cell."""

    names: tuple[str, ...]
    weights: Floats


class _Cells(NamedTuple):
    """A case's cells that pass the small-cell filter and lie in the window, and all its terms."""

    case: PreparedFlow
    terms: Floats
    numbers: Ints

    @classmethod
    def of(cls, case: PreparedFlow, settings: ClusteringSettings) -> Self:
        numbers = np.flatnonzero(case.kept)
        if settings.window:
            numbers = numbers[in_window(case.flow.centers[numbers], settings)]
        return cls(case, case.terms if case.frame.terms else _as_vectors(case), numbers)

    def sampled(self) -> Self:
        return self._replace(numbers=sample(self.numbers, self.case.flow.centers))

    def take(self, values: Floats, block: slice = slice(None)) -> Floats:
        return values[block if len(self.numbers) == len(values) else self.numbers[block]]

    def inputs(self, block: slice = slice(None)) -> tuple[Floats, Floats]:
        return self.take(self.terms, block), self.take(self.case.flow.centers, block)


@dataclass(frozen=True, eq=False)
class ReferenceClusters(RegionMethod):
    """The reference's clusters, and the space that they were found in.

    Attributes:
        seed: Of every fit, so that a flow's clusters do not depend on its name.
        mixture: The one whose components they are.
        rows, labels: Those of the reference's cells, if the nearest of them is to be found.
    """

    space: ClusterSpace
    seed: int
    mixture: Mixture | None = None
    rows: Floats | None = None
    labels: Ints | None = None

    stage, uses = "clustering", ("clustering", "seed")

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        return dict.fromkeys(_SETS)

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str] = (),
        seed: int = 0,
    ) -> Self:
        cells = _Cells.of(reference, settings.clustering)
        nearest = settings.clustering.propagation == "nearest"
        inputs = (cells if nearest else cells.sampled()).inputs()
        space = ClusterSpace.fit(*inputs, settings.clustering)
        labels = free_clusters(rows := space.rows(*inputs), space.settings, seed)
        fitted = cls(space, seed, Mixture.of(rows, labels, space.settings))
        return replace(fitted, rows=rows.astype(np.float32), labels=labels) if nearest else fitted

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        cells, found = _Cells.of(case, self.space.settings), {}
        for name in filter(sets.__contains__, _SETS):
            if mixture := self._mixture(name, cells):
                names, weights = self._shared(mixture, cells, self.space.rows(*cells.inputs()))
                own = Regions.from_matrix(names, sparse.csr_array(weights))
                found[name] = replace(own, cells=cells.numbers[own.cells], n_cells=case.n_cells)
            else:
                found[name] = self._labelled(name, cells)
        return found

    def on_reference(self, reference: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """Each cell goes whole to its likeliest cluster."""
        cells = _Cells.of(reference, self.space.settings)
        if self.labels is not None or self.mixture is None:
            return {"cluster": self._labelled("propagated", cells)}
        mixture = self.mixture.sharpened(self.space.settings.reg_covar)
        likeliest = in_blocks(
            lambda block: mixture.posterior.labels(self.space.rows(*cells.inputs(block))),
            len(cells.numbers),
        )
        return {"cluster": self._whole(cells, np.concatenate(likeliest), len(mixture.moments))}

    def _measure(self, sets: Collection[str], case: PreparedFlow) -> Measurement:
        """Shares are made and averaged block by block, since all of them outweigh the flow."""
        cells = _Cells.of(case, self.space.settings)
        mixtures = {name: self._mixture(name, cells) for name in _SETS if name in sets}
        shared = {name: mixture for name, mixture in mixtures.items() if mixture}
        fields, terms = case.fields, case.terms

        def averaged(block: slice) -> list[Averages]:
            own = {name: cells.take(values, block) for name, values in fields.items()}
            values = own, cells.take(terms, block), cells.take(case.flow.centers, block)
            rows = self.space.rows(*cells.inputs(block))
            parts = (self._shared(mixture, cells, rows, block) for mixture in shared.values())
            return [average(part, *values, case.frame) for part in parts]

        blocks = in_blocks(averaged, len(cells.numbers), _BLOCK) if shared else []
        found = dict(zip(shared, map(_pooled, zip(*blocks, strict=True)), strict=True))
        for name in mixtures.keys() - shared.keys():
            found[name] = regional_averages(self._labelled(name, cells), case)
        return Measurement({name: found[name] for name in mixtures})

    def _mixture(self, name: str, cells: _Cells) -> Mixture | None:
        """The one that shares out a set's cells. None where they are labelled as in the paper."""
        settings = self.space.settings
        if name == "propagated":
            return self.mixture if settings.propagation == "mixture" else None
        if not settings.anchor and not settings.temperature:
            return None
        rows = self.space.rows(*cells.sampled().inputs())
        if settings.anchor and self.mixture:
            return self.mixture.adapted(rows, settings.anchor)
        return Mixture.of(rows, free_clusters(rows, settings, self.seed), settings)

    def _shared(
        self, mixture: Mixture, cells: _Cells, rows: Floats, block: slice = slice(None)
    ) -> _Dense:
        shares = mixture.shares(rows, self.space.settings.temperature)
        shares *= self._weights(cells, block)
        return _Dense(_names(len(shares)), shares)

    def _labelled(self, name: str, cells: _Cells) -> Regions:
        rows, settings = self.space.rows(*cells.inputs()), self.space.settings
        if name == "propagated":
            return self._whole(cells, self._propagator.labels(rows), self._propagator.n_clusters)
        return self._whole(cells, free_clusters(rows, settings, self.seed), settings.n_components)

    def _whole(self, cells: _Cells, labels: Ints, count: int) -> Regions:
        own = Regions.from_labels(labels, _names(count), self._weights(cells))
        return replace(own, cells=cells.numbers[own.cells], n_cells=cells.case.n_cells)

    def _weights(self, cells: _Cells, block: slice = slice(None)) -> Floats:
        flow = cells.case.flow
        return self.space.weights(cells.take(flow.volumes, block), cells.take(flow.centers, block))

    @cached_property
    def _propagator(self) -> Propagator:
        from flowtell.clustering.propagation import Propagator

        assert self.rows is not None and self.labels is not None
        return Propagator(self.rows, self.labels)


def _pooled(parts: Sequence[Averages]) -> Averages:
    """The averages over all blocks of cells. The last quantity is a region's volume."""
    values = np.array([part.values for part in parts])
    volumes = np.nan_to_num(values[..., -1:])
    total = np.where(volumes.any(axis=0), volumes.sum(axis=0), np.nan)
    sums = np.where(volumes > 0, values[..., :-1] * volumes, 0.0).sum(axis=0)
    return replace(parts[0], values=np.hstack([sums / total, total]))


def _as_vectors(case: PreparedFlow) -> Floats:
    """A slice or a surface has no terms: its fields' departures from their means stand in."""
    columns = [values.reshape(case.n_cells, -1) for values in case.fields.values()]
    padded = np.hstack([np.pad(c, ((0, 0), (0, -c.shape[1] % case.flow.dim))) for c in columns])
    return padded - np.average(padded, axis=0, weights=case.weights)


def _names(count: int) -> tuple[str, ...]:
    return tuple(f"cluster{i:02d}" for i in range(count))
