"""A set of regions: sparse weights, regions by cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.topology import group_by


@dataclass(frozen=True, eq=False)
class Regions:
    """Named regions, which may overlap, be empty, and leave cells out.

    Attributes:
        names: One for each region.
        offsets, cells, volumes: Region i holds `cells[offsets[i]:offsets[i + 1]]`, with so much
            of each one's volume.
    """

    names: tuple[str, ...]
    offsets: Ints
    cells: Ints
    volumes: Floats
    n_cells: int

    @classmethod
    def from_cells(cls, members: Mapping[str, Ints], volumes: Floats) -> Regions:
        """Regions from a list of cells for each."""
        cells = np.concatenate([np.empty(0, np.int32), *members.values()])
        offsets = np.cumsum([0, *map(len, members.values())])
        return cls(tuple(members), offsets, cells, volumes[cells], len(volumes))

    @classmethod
    def from_labels(cls, labels: Ints, names: Sequence[str], volumes: Floats) -> Regions:
        """Regions from each cell's index into `names`, which is negative for none."""
        offsets, cells = group_by(labels.astype(np.int32), len(names))
        return cls(tuple(names), offsets, cells, volumes[cells], len(volumes))

    @classmethod
    def from_matrix(cls, names: Sequence[str], weights: sparse.csr_array) -> Regions:
        return cls(tuple(names), weights.indptr, weights.indices, weights.data, weights.shape[1])

    @cached_property
    def weights(self) -> sparse.csr_array:
        """(n_regions, n_cells)."""
        shape = (len(self.names), self.n_cells)
        return sparse.csr_array((self.volumes, self.cells, self.offsets), shape=shape)

    @property
    def labels(self) -> Ints:
        """For drawing: the region that holds most of each cell, the last of equals, or -1."""
        labels, most = np.full(self.n_cells, -1), np.zeros(self.n_cells, self.volumes.dtype)
        np.maximum.at(most, self.cells, self.volumes)
        members = np.repeat(np.arange(len(self.names)), np.diff(self.offsets))
        wins = self.volumes == most[self.cells]
        labels[self.cells[wins]] = members[wins]
        return labels

    def on(self, cells: Ints) -> Regions:
        """The same regions, for values that are given on these cells only."""
        return Regions.from_matrix(self.names, self.weights[:, cells])
