"""Regional averages (equation 6) of the quantities in Table 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.execution.bundle import Bundle
from flowtell.features.regions import Regions
from flowtell.flow.flow import Flow, Turbulence
from flowtell.flow.terms import term_names, term_values


@dataclass(frozen=True, eq=False)
class Averages:
    """A number for each region and quantity; NaN throughout an empty region."""

    regions: tuple[str, ...]
    quantities: tuple[str, ...]
    values: Floats

    def row(self, quantities: Sequence[str]) -> dict[str, float]:
        """These quantities as one row of features, named `<region>.<quantity>`."""
        names = [f"{region}.{quantity}" for region in self.regions for quantity in quantities]
        columns = [self.quantities.index(quantity) for quantity in quantities]
        return dict(zip(names, self.values[:, columns].ravel().tolist(), strict=True))

    def to_bundle(self) -> Bundle:
        meta = {"regions": self.regions, "quantities": self.quantities}
        return Bundle(meta, {"values": self.values})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Averages":
        meta = bundle.meta
        return cls(tuple(meta["regions"]), tuple(meta["quantities"]), bundle.arrays["values"])


def regional_averages(regions: Regions, flow: Flow) -> Averages:
    """Table 1 and the mean speed, over regions of the flow's own mesh."""
    return average(regions, flow.fields, term_values(flow), flow.centers, flow.turbulence)


def average(
    regions: Regions,
    fields: Mapping[str, Floats],
    terms: Floats,
    centers: Floats,
    turbulence: Turbulence,
) -> Averages:
    """Table 1 and the mean speed, from values on the cells that the regions' weights span."""
    dim = centers.shape[1]
    axes = "xyz"[:dim]
    velocity = fields["U"]
    blocks = {
        tuple(f"U_{axis}" for axis in axes): velocity,
        ("speed",): np.sqrt(np.einsum("ij,ij->i", velocity, velocity)),
        ("p",): fields["p"],
        ("nut",): fields["nut"],
        tuple(term_names(turbulence, dim)): terms,
        tuple(f"centroid_{axis}" for axis in axes): centers,
    }
    volumes = regions.weights.sum(axis=1)
    volumes[volumes == 0] = np.nan
    sums = np.column_stack([regions.weights @ block for block in blocks.values()])
    return Averages(
        regions.names,
        (*(name for names in blocks for name in names), "volume"),
        np.column_stack([sums / volumes[:, None], volumes]),
    )
