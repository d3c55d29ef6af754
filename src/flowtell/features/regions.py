"""A set of regions: sparse weights, regions by cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.execution.bundle import Bundle
from flowtell.flow.topology import group_by


@dataclass(frozen=True, eq=False)
class Regions:
    """Named regions, which may overlap, be empty, and leave cells out.

    Attributes:
        names: One for each region.
        weights: (n_regions, n_cells): a cell's volume where it belongs to the region.
    """

    names: tuple[str, ...]
    weights: sparse.csr_array

    @classmethod
    def from_cells(cls, members: Mapping[str, Ints], volumes: Floats) -> "Regions":
        """Regions from a list of cells for each."""
        cells = np.concatenate([np.empty(0, np.int32), *members.values()])
        offsets = np.cumsum([0, *map(len, members.values())])
        return cls._weighted(tuple(members), offsets, cells, volumes)

    @classmethod
    def from_labels(cls, labels: Ints, names: Sequence[str], volumes: Floats) -> "Regions":
        """Regions from each cell's index into `names`, which is negative for none."""
        offsets, cells = group_by(labels.astype(np.int32), len(names))
        return cls._weighted(names, offsets, cells, volumes)

    @classmethod
    def _weighted(
        cls, names: Sequence[str], offsets: Ints, cells: Ints, volumes: Floats
    ) -> "Regions":
        shape = (len(names), len(volumes))
        return cls(tuple(names), sparse.csr_array((volumes[cells], cells, offsets), shape=shape))

    @property
    def labels(self) -> Ints:
        """For drawing: each cell's last region, or -1."""
        labels = np.full(self.weights.shape[1], -1)
        sizes = np.diff(self.weights.indptr)
        labels[self.weights.indices] = np.repeat(np.arange(len(self.names)), sizes)
        return labels

    def on(self, cells: Ints) -> "Regions":
        """The same regions, for values that are given on these cells only."""
        return Regions(self.names, self.weights[:, cells])

    def to_bundle(self) -> Bundle:
        weights = self.weights
        arrays = {"volumes": weights.data, "cells": weights.indices, "offsets": weights.indptr}
        return Bundle({"names": self.names, "shape": weights.shape}, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Regions":
        arrays = tuple(bundle.arrays[key] for key in ("volumes", "cells", "offsets"))
        weights = sparse.csr_array(arrays, shape=tuple(bundle.meta["shape"]))
        return cls(tuple(bundle.meta["names"]), weights)
