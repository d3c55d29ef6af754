"""Regional averages (equation 6) of the quantities in Table 1, and of any other field."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Protocol

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.features.preparation import Frame, PreparedFlow
from flowtell.features.regions import Regions


@dataclass(frozen=True, eq=False)
class Averages:
    """A number for each region and quantity; NaN throughout an empty region.

    Attributes:
        groups: Names that stand for several quantities: a vector's, `table_1` and `flow`.
    """

    regions: tuple[str, ...]
    quantities: tuple[str, ...]
    values: Floats
    groups: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, regions: tuple[str, ...], quantities: tuple[str, ...], values: Floats) -> Averages:
        """Averages of single quantities of the flow, none of them geometry."""
        groups = {name: (name.replace(".", "_"),) for name in quantities}
        names = tuple(chain(*groups.values()))
        return cls(regions, names, values, {"speed": (), "p": (), "flow": names} | groups)

    def row(self, wanted: Sequence[str]) -> dict[str, float]:
        """These quantities or groups as one row of features, named `<region>.<quantity>`."""
        quantities = [q for name in wanted for q in self.groups.get(name, [name])]
        if unknown := [name for name in quantities if name not in self.quantities]:
            known = ", ".join(dict.fromkeys([*self.groups, "hand_crafted"]))
            raise InputError(f"No quantities are named {unknown[0]!r}. There are: {known}.")
        names = _feature_names(self.regions, tuple(quantities))
        columns = [self.quantities.index(quantity) for quantity in quantities]
        return dict(zip(names, self.values[:, columns].ravel().tolist(), strict=True))


@lru_cache(maxsize=16)
def _feature_names(regions: tuple[str, ...], quantities: tuple[str, ...]) -> tuple[str, ...]:
    """A study's rows share them, which spares it a copy for each case."""
    return tuple(f"{region}.{quantity}" for region in regions for quantity in quantities)


class Weighted(Protocol):
    """Named regions, and their (n_regions, n_cells) weights, sparse or dense."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def weights(self) -> Any: ...


def regional_averages(regions: Regions, case: PreparedFlow) -> Averages:
    """Every quantity's averages over regions of the case's own mesh."""
    return average(regions, case.fields, case.terms, case.flow.centers, case.frame)


def average(
    regions: Weighted, fields: Mapping[str, Floats], terms: Floats, centers: Floats, frame: Frame
) -> Averages:
    """Every quantity's averages, from values on the cells that the regions' weights span."""
    dim, weights = centers.shape[1], regions.weights
    solved = {name: fields[name] for name in ("U", "p", "nut") if name in fields}
    if "U" in fields:
        speed = np.sqrt(np.einsum("ij,ij->i", fields["U"], fields["U"]))
        solved = {"U": fields["U"], "speed": speed} | solved
    volumes = weights.sum(axis=1)
    volumes[volumes == 0] = np.nan
    sums = {name: weights @ values for name, values in solved.items()}
    vectors = (weights @ terms).reshape(len(volumes), len(frame.terms), dim)
    sums |= zip(frame.terms, vectors.swapaxes(0, 1), strict=True)
    paper = [name for name in sums if name != "speed"]
    sums |= {name: weights @ fields[name].reshape(len(centers), -1) for name in frame.others}
    # Labels often describe geometry, which centroids and volumes would simply give away.
    sets = {"table_1": [*paper, "centroid", "volume"], "flow": list(sums)}
    sums |= {"centroid": weights @ centers}

    groups = {name: _components(name, values, dim) for name, values in sums.items()}
    # The default hand-crafted quantities serve a flow that lacks one of them.
    groups = {"speed": (), "p": (), **groups} | {"volume": ("volume",)}
    return Averages(
        regions.names,
        tuple(chain(*map(groups.__getitem__, [*sums, "volume"]))),
        np.column_stack([np.column_stack([*sums.values()]) / volumes[:, None], volumes]),
        {name: tuple(chain(*map(groups.__getitem__, own))) for name, own in sets.items()} | groups,
    )


def _components(name: str, values: Floats, dim: int) -> tuple[str, ...]:
    """A quantity's columns. A dot would be taken for the end of a region's name."""
    name, count, axes = name.replace(".", "_"), math.prod(values.shape[1:]), "xyz"[:dim]
    suffixes = {dim: list(axes), dim**2: [a + b for a in axes for b in axes]}
    if count == 1:
        return (name,)
    return tuple(f"{name}_{suffix}" for suffix in suffixes.get(count, range(count)))
