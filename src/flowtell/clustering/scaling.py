"""The space in which cells are clustered: the paper's matrix C, scaled."""

from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.errors import InputError
from flowtell.clustering.settings import ClusteringSettings
from flowtell.flow.terms import term_magnitudes

# A term's scale is this quantile of its magnitude. Diffusion is mere noise in over half the cells
# around a body, and a scale at the median would magnify that noise into clusters.
TERM_QUANTILE = 0.9
# The most cells that a mixture is fitted to, where it then shares out all of them.
SAMPLE = 50_000


@dataclass(frozen=True, eq=False)
class ClusterSpace:
    """Turns a flow's terms into rows to cluster, on scales that one reference flow has fixed.

    Attributes:
        settings: Which columns and cells there are, and whether they are compressed.
        origin: (n_columns,), subtracted first.
        scales: (n_columns,), then divided by.
        middle, radius: The median cell centre, and the cells' median distance from it.
    """

    settings: ClusteringSettings
    origin: Floats
    scales: Floats
    middle: Floats
    radius: float

    @classmethod
    def fit(cls, terms: Floats, centers: Floats, settings: ClusteringSettings) -> ClusterSpace:
        """Take the scales from the reference's terms and cell centres."""
        dim, inside = centers.shape[1], in_window(centers, settings)
        middle = np.median(centers[inside], axis=0)
        radius = _size(np.linalg.norm(centers[inside] - middle, axis=1), 0.5) or 1.0
        origin, scales = np.zeros(terms.shape[1] + dim), np.ones(terms.shape[1] + dim)
        if settings.scaling == "arcsinh":
            sizes = np.array(
                [_size(m[inside], TERM_QUANTILE) for m in term_magnitudes(terms, dim).T]
            )
            scales[:-dim] = np.where(sizes > 0.0, sizes, sizes.max() or 1.0).repeat(dim)
            origin[-dim:], scales[-dim:] = middle, radius
        columns = slice(None if settings.coordinates else -dim)
        return cls(settings, origin[columns], scales[columns], middle, radius)

    def rows(self, terms: Floats, centers: Floats) -> Floats:
        """(n_cells, n_columns). A cell outside the window has a row of NaN, and the label -1."""
        rows = np.hstack([terms, centers] if self.settings.coordinates else [terms])
        if rows.shape[1] != len(self.scales):
            raise InputError(
                "This flow's equation has other terms than the reference's. "
                "Use flows of one dimension that are all LES, or all RANS or laminar."
            )
        if self.settings.scaling == "arcsinh":
            rows -= self.origin
            rows /= self.scales
            np.arcsinh(rows, out=rows)
        if self.settings.window:
            rows[~in_window(centers, self.settings)] = np.nan
        return rows

    def weights(self, volumes: Floats, centers: Floats) -> Floats:
        """What each cell counts for in its clusters' averages.

        By volume, a few far-field cells outweigh all those at a body. Compressed, each doubling of
        the distance counts alike. That does not depend on the mesh, as counting cells would.
        """
        if self.settings.weights == "volume":
            return volumes
        offsets = (centers - self.middle) / self.radius
        return volumes / np.sqrt(1 + np.einsum("ij,ij->i", offsets, offsets)) ** centers.shape[1]


def clustered(rows: Floats) -> Bools:
    """Which of `ClusterSpace.rows` are those of cells inside the window."""
    return ~np.isnan(rows[:, 0])


def own_order(rows: Floats) -> Ints:
    """The clustered rows' positions, in an order that depends on their values alone."""
    keys = rows @ np.sqrt(np.arange(2.0, rows.shape[1] + 2.0) + np.pi)
    return np.argsort(keys)[: np.count_nonzero(clustered(rows))]


def sample(cells: Ints, centers: Floats, most: int = SAMPLE) -> Ints:
    """About `most` of these cells, drawn by their places, so that their order does not matter."""
    if len(cells) <= most:
        return cells
    places = centers @ np.sqrt([2.0, 3.0, 5.0][: centers.shape[1]])
    draws = places[cells] * (1e9 / (np.ptp(places) or 1.0))
    return cells[draws - np.floor(draws) < most / len(cells)]


def in_window(centers: Floats, settings: ClusteringSettings) -> Bools:
    """Which cells are clustered."""
    window = settings.window or ()
    if len(window) > centers.shape[1]:
        raise InputError("The clustering window has three axes, but the flow is 2D. Give two.")
    inside = np.ones(len(centers), bool)
    for along, (low, high) in zip(centers.T, window, strict=False):
        inside &= (along >= low) & (along <= high)
    if not inside.any():
        raise InputError(
            f"No cell lies in the clustering window {window}. "
            "Give it in the mesh's unit of length, or leave it out."
        )
    return inside


def _size(sizes: Floats, quantile: float) -> float:
    """A quantile of the sizes that are not zero, or zero if all are."""
    return float(np.quantile(sizes[sizes > 0.0], quantile)) if sizes.any() else 0.0
