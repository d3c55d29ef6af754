"""The settings of the clustering-based method."""

from typing import Literal

from pydantic import Field, field_validator

from flowtell.base.options import Options

Window = tuple[tuple[float, float], ...]


class ClusteringSettings(Options):
    """The space in which cells are clustered, and the mixture that is fitted there.

    Attributes:
        scaling: `arcsinh` compresses terms and coordinates, over scales fitted on the reference;
            `raw` leaves both in the flow's own units.
        coordinates: Whether the cell centres are further columns.
        window: (low, high) along each of the first axes. Cells outside belong to no cluster.
        n_components: The most clusters there can be, the paper's k_max.
        reg_covar: Added to the diagonal of each covariance.
        concentration: Of the Dirichlet process; lower favours fewer clusters. 1 / n_components
            if not given.
        max_iter: The most iterations of a fit.
        tolerance: A fit ends when its bound gains less than this, in nats a cell, in an iteration.
        propagation: C-PROP asks the reference's `mixture` about a cell, or takes the cluster of
            the `nearest` reference cell.
        blur: The deviation by which the clusters are widened, before they share out cells.
        temperature: A mixture shares a cell among its clusters by their densities to the power
            1 / temperature. At 0 the cell goes whole to the likeliest.
        anchor: In C-FREE, the weight of the reference's mixture as a prior, over that of the
            flow's own cells. At 0 each flow starts afresh from k-means.
        weights: A cell counts by its `volume`, as in equation 6, or by a `compressed` volume that
            falls with the distance from the middle of the mesh.
    """

    scaling: Literal["arcsinh", "raw"] = "arcsinh"
    coordinates: bool = True
    window: Window | None = Field(default=None, min_length=1, max_length=3)
    n_components: int = Field(default=16, ge=1, le=200)
    reg_covar: float = Field(default=1e-6, gt=0.0)
    concentration: float | None = Field(default=None, gt=0.0)
    max_iter: int = Field(default=100, ge=1, le=10_000)
    tolerance: float = Field(default=1e-3, ge=0.0)
    propagation: Literal["mixture", "nearest"] = "mixture"
    blur: float = Field(default=0.5, ge=0.0)
    temperature: float = Field(default=5.0, ge=0.0, le=1000.0)
    anchor: float = Field(default=1.0, ge=0.0, le=1000.0)
    weights: Literal["compressed", "volume"] = "compressed"

    @field_validator("window")
    @classmethod
    def _ordered(cls, window: Window | None) -> Window | None:
        if any(low >= high for low, high in window or ()):
            raise ValueError("give [low, high] for each axis, with low below high")
        return window


PAPER = ClusteringSettings(
    scaling="raw",
    coordinates=False,
    n_components=10,
    propagation="nearest",
    blur=0.0,
    temperature=0.0,
    anchor=0.0,
    weights="volume",
)
AUTHORS = PAPER.model_copy(
    update={
        "coordinates": True,
        "window": ((-4.0, 10.0), (-2.5, 2.5)),
        "reg_covar": 1e-3,
        "concentration": 1.0,
    }
)
