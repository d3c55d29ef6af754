"""The terms of the momentum equation: the paper's equations 1 (LES) and 2 (RANS).

Signs are those of its Table 1, so that a steady flow has

    advection + pressure_gradient = laminar_diffusion + turbulent_diffusion - tke_gradient  (RANS)
    advection + pressure_gradient = laminar_diffusion - sgs_stress                          (LES)

Products are expanded with div u = 0: advection, div(u u), is computed as (u . grad) u.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.derivatives import derivatives
from flowtell.flow.flow import Flow, Turbulence

if TYPE_CHECKING:
    import pandas as pd

RANS_TERMS = (
    "advection",
    "pressure_gradient",
    "laminar_diffusion",
    "turbulent_diffusion",
    "tke_gradient",
)
LES_TERMS = (*RANS_TERMS[:3], "sgs_stress")
# Bradshaw's ratio of the turbulent shear stress to k.
BRADSHAW = 0.3


def equation_terms(flow: Flow) -> "pd.DataFrame":
    """The terms of the flow's momentum equation: a row per cell, a column per component."""
    import pandas as pd

    names = term_names(flow.turbulence, flow.dim)
    return pd.DataFrame(term_values(flow), columns=names, copy=flow.terms is not None)


def equation(flow: Flow | Turbulence) -> tuple[str, ...]:
    """The terms of a flow's equation. A laminar flow has those of RANS, the last two being zero."""
    if isinstance(flow, Flow) and flow.terms is not None and flow.carried is not None:
        return flow.carried
    return LES_TERMS if getattr(flow, "turbulence", flow) == "les" else RANS_TERMS


def term_names(flow: Flow | Turbulence, dim: int = 0) -> list[str]:
    """The names of the columns of `term_values`."""
    dim = flow.dim if isinstance(flow, Flow) else dim
    return [f"{term}_{axis}" for term in equation(flow) for axis in "xyz"[:dim]]


def with_terms(flow: Flow) -> Flow:
    """The flow carrying its terms and their names, which then outlast its mesh and its fields."""
    return replace(flow, terms=term_values(flow), carried=equation(flow))


def term_values(flow: Flow) -> Floats:
    """(n_cells, n_terms * dim): the components of each term, side by side."""
    if flow.terms is not None:
        return flow.terms
    names = ["U", "p"] if flow.turbulence == "laminar" else ["U", "p", "nut"]
    if flow.turbulence == "rans" and "k" in flow.fields:
        names.append("k")
    values = np.column_stack([flow.fields[name] for name in names]).astype(np.float64, copy=False)
    terms = np.zeros((len(values), len(equation(flow.turbulence)) * flow.dim))
    for cells, gradients, hessians in derivatives(flow.mesh, values):
        block = np.concatenate(_terms(flow, values[cells].T.copy(), gradients, hessians))
        terms[cells, : len(block)] = block.T
    return terms


def _terms(flow: Flow, values: Floats, gradients: Floats, hessians: Floats) -> list[Floats]:
    """Each term as (dim, n), from the fields U, p and, where the equation has them, nut and k."""
    u, p, nut, k = slice(flow.dim), flow.dim, flow.dim + 1, flow.dim + 2
    laplacian = np.einsum("ijjn->in", hessians[u])
    terms = [_dot(gradients[u], values[u]), gradients[p], flow.nu * laplacian]
    if flow.turbulence == "laminar":
        return terms
    strain = gradients[u] + gradients[u].swapaxes(0, 1)  # 2 S
    if flow.turbulence == "les":
        return [*terms, -values[nut] * laplacian - _dot(strain, gradients[nut])]

    terms.append(values[nut] * laplacian + _dot(gradients[u], gradients[nut]))
    if len(values) > k:
        return [*terms, 2.0 / 3.0 * gradients[k]]
    # Bradshaw's k = nut * rate / 0.3, where rate = sqrt(2 S:S), by the chain rule.
    rate = np.sqrt(0.5 * np.einsum("ijn,ijn->n", strain, strain))
    rate_slope = np.einsum("ijn,ijkn->kn", strain, hessians[u]) / np.where(rate > 0.0, rate, 1.0)
    return [*terms, 2.0 / 3.0 / BRADSHAW * (rate * gradients[nut] + values[nut] * rate_slope)]


def _dot(tensor: Floats, vector: Floats) -> Floats:
    return np.einsum("ijn,jn->in", tensor, vector)


def term_magnitudes(terms: Floats, dim: int) -> Floats:
    """(n_cells, n_terms): the length of each term's vector."""
    vectors = terms.reshape(len(terms), -1, dim)
    return np.sqrt(np.einsum("ctd,ctd->ct", vectors, vectors))


def cell_imbalance(flow: Flow, terms: Floats) -> Floats:
    """What is left of each cell's equation, as a share from 0 to 1 of its terms' magnitudes."""
    left, total = _imbalance(flow, terms)
    return np.divide(left, total, out=np.zeros_like(left), where=total > 0.0)


def momentum_residual(flow: Flow, terms: Floats) -> float:
    """How badly the terms balance, from 0 to 1: the mean imbalance of the cells that matter.

    A cell weighs as much as its terms, but no more than the median cell's do, so that neither
    the rounding noise of a uniform stream nor a few singular corners decide the figure.
    """
    left, total = _imbalance(flow, terms)
    active = total > 0.0
    if not active.any():
        return 0.0
    left, total = left[active], total[active]
    return float(np.average(left / total, weights=np.minimum(total, np.median(total))))


def _imbalance(flow: Flow, terms: Floats) -> tuple[Floats, Floats]:
    """The magnitude of the terms' signed sum, and the sum of their magnitudes.

    The gradient of k is left out, since incompressible solvers fold it into their pressure.
    """
    signs = np.array([1.0, 1.0, -1.0, 1.0 if flow.turbulence == "les" else -1.0])
    left = np.einsum("t,ctd->cd", signs, terms.reshape(len(terms), -1, flow.dim)[:, :4])
    return np.linalg.norm(left, axis=1), term_magnitudes(terms, flow.dim)[:, :4].sum(axis=1)
