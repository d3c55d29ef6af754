"""Naming a cluster by the terms that dominate its momentum equation."""

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.flow import Flow
from flowtell.flow.terms import TERMS, equation, term_magnitudes

# A term takes part in a balance if it is at least this share of the largest.
SIGNIFICANT = 0.25


def mean_magnitudes(terms: Floats, labels: Ints, dim: int, n_clusters: int = 0) -> Floats:
    """(n_clusters, n_terms): each term's magnitude, averaged over cells; NaN if there are none."""
    sums = [np.bincount(labels + 1, m, n_clusters + 1)[1:] for m in term_magnitudes(terms, dim).T]
    counts = np.bincount(labels + 1, minlength=n_clusters + 1)[1:]
    return np.column_stack(sums) / np.where(counts > 0, counts, np.nan)[:, None]


def balance_name(magnitudes: Floats, flow: Flow) -> str:
    """Words for one row of `mean_magnitudes`, such as "advection against pressure"."""
    if np.isnan(magnitudes).any():
        return "empty"
    if not magnitudes.any():
        return "uniform flow"
    significant = np.flatnonzero(magnitudes >= SIGNIFICANT * magnitudes.max())
    # In the equation's order, so that one balance has one name.
    first, *others = (TERMS[equation(flow)[term]].words for term in significant)
    if not others:
        return f"mostly {first}"
    listed = ", ".join(others[:-1]) + " and " if len(others) > 1 else ""
    return f"{first} against {listed}{others[-1]}"
