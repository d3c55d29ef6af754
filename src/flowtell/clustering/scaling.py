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


@dataclass(frozen=True, eq=False)
class ClusterSpace:
    """Turns a flow's terms into rows to cluster, on scales that one reference flow has fixed.

    Attributes:
        settings: Which columns and cells there are, and whether they are compressed.
        origin: (n_columns,), subtracted first.
        scales: (n_columns,), then divided by.
    """

    settings: ClusteringSettings
    origin: Floats
    scales: Floats

    @classmethod
    def fit(cls, terms: Floats, centers: Floats, settings: ClusteringSettings) -> "ClusterSpace":
        """Take the scales from the reference's terms and cell centres."""
        dim = centers.shape[1]
        origin, scales = np.zeros(terms.shape[1] + dim), np.ones(terms.shape[1] + dim)
        if settings.scaling == "arcsinh":
            inside = _in_window(centers, settings)
            sizes = np.array(
                [_size(m[inside], TERM_QUANTILE) for m in term_magnitudes(terms, dim).T]
            )
            scales[:-dim] = np.where(sizes > 0.0, sizes, sizes.max() or 1.0).repeat(dim)
            origin[-dim:] = np.median(centers[inside], axis=0)
            distances = np.linalg.norm(centers[inside] - origin[-dim:], axis=1)
            scales[-dim:] = _size(distances, 0.5) or 1.0
        columns = slice(None if settings.coordinates else -dim)
        return cls(settings, origin[columns], scales[columns])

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
        rows[~_in_window(centers, self.settings)] = np.nan
        return rows


def clustered(rows: Floats) -> Bools:
    """Which of `ClusterSpace.rows` are those of cells inside the window."""
    return ~np.isnan(rows[:, 0])


def own_order(rows: Floats) -> Ints:
    """The clustered rows' positions, in an order that depends on their values alone."""
    keys = rows @ np.sqrt(np.arange(2.0, rows.shape[1] + 2.0) + np.pi)
    return np.argsort(keys)[: np.count_nonzero(clustered(rows))]


def _in_window(centers: Floats, settings: ClusteringSettings) -> Bools:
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
