"""The momentum equation as a list of named, signed terms, and the transport of scalars.

A plain flow has the paper's equation 1 (LES) or 2 (RANS), with the signs of its Table 1:

    advection + pressure_gradient = laminar_diffusion + turbulent_diffusion - tke_gradient  (RANS)
    advection + pressure_gradient = laminar_diffusion - sgs_stress                          (LES)

Every term is a force per unit mass. Advection, div(u u), is computed as (u . grad) u.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import in_blocks
from flowtell.flow.derivatives import BLOCK
from flowtell.flow.fields import NUMBER, FieldKind
from flowtell.flow.flow import Flow
from flowtell.flow.forces import Forces, from_forces

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Term:
    """One term of the momentum equation.

    Attributes:
        words: Its name in a sentence.
        sign: Its factor in the sum that vanishes.
        applies: Whether a flow has what it takes.
        values: (dim, n) on a block of cells; None for the remainder.
    """

    words: str
    sign: float
    applies: Callable[[Flow], object]
    values: Callable[[Forces], Floats] | None


TERMS = {
    "advection": Term("advection", 1, lambda f: True, Forces.advection),
    "pressure_gradient": Term("pressure", 1, lambda f: "p" in f.fields, Forces.pressure_gradient),
    "laminar_diffusion": Term(
        "viscous diffusion", -1, lambda f: f.nu is not None, Forces.laminar_diffusion
    ),
    "turbulent_diffusion": Term(
        "turbulent diffusion", -1, lambda f: f.turbulence != "les", Forces.turbulent_diffusion
    ),
    # It stays out of the sum, since solvers fold it into their pressure.
    "tke_gradient": Term(
        "turbulent energy", 0, lambda f: f.turbulence != "les", Forces.tke_gradient
    ),
    "sgs_stress": Term("subgrid stress", 1, lambda f: f.turbulence == "les", Forces.sgs_stress),
    "swirl": Term("swirl", 1, lambda f: f.physics.axis and "U_normal" in f.fields, Forces.swirl),
    "rotation": Term("rotation", 1, lambda f: f.physics.frames, Forces.rotation),
    "buoyancy": Term("buoyancy", -1, lambda f: f.physics.gravity, Forces.buoyancy),
    "driving_force": Term(
        "driving force", -1, lambda f: f.physics.driving_forces, Forces.driving_force
    ),
    "resolved_stress": Term(
        "resolved stress", 1, lambda f: "U_covariance" in f.fields, Forces.resolved_stress
    ),
    "other_forces": Term("other forces", -1, lambda f: f.physics.other_forces, None),
}


def equation_terms(flow: Flow) -> pd.DataFrame:
    """A row per cell, and a column per component of each momentum term, then of each scalar's."""
    import pandas as pd

    table = pd.DataFrame(term_values(flow), columns=term_names(flow), copy=flow.terms is not None)
    return table.assign(**scalar_terms(flow))


def equation(flow: Flow) -> tuple[str, ...]:
    """The terms of a flow's equation. A laminar flow has those of RANS, the last two being zero."""
    if flow.terms is not None and flow.carried is not None:
        return flow.carried
    if flow.physics.extent != "volume":
        return ()
    return tuple(name for name, term in TERMS.items() if term.applies(flow))


def term_names(flow: Flow) -> list[str]:
    """The names of the columns of `term_values`."""
    return [f"{term}_{axis}" for term in equation(flow) for axis in "xyz"[: flow.dim]]


def with_terms(flow: Flow) -> Flow:
    """The flow carrying its terms, which then outlast its mesh. Those of scalars become fields."""
    scalars, kinds = scalar_terms(flow), dict(flow.kinds)
    for name in scalars:
        mass, length, time, heat = flow.kind(name.rpartition("_")[0]).dimensions or NUMBER
        kinds[name] = FieldKind((mass, length, time - 1, heat))
    fields = flow.fields | scalars  # type: ignore[operator]
    return replace(
        flow, fields=fields, kinds=kinds, terms=term_values(flow), carried=equation(flow)
    )


def term_values(flow: Flow, cells: Ints | None = None) -> Floats:
    """(n, n_terms * dim): the components of each term side by side, in all cells or in some."""
    if flow.terms is not None:
        return flow.terms if cells is None else flow.terms[cells]
    terms = [TERMS[name] for name in equation(flow)]
    values = np.zeros((flow.mesh.n_cells if cells is None else len(cells), len(terms) * flow.dim))

    def components(forces: Forces) -> Floats:
        block: list[Floats] = []
        for term in terms:
            known = (other.sign * part for other, part in zip(terms, block, strict=False))
            block.append(term.values(forces) if term.values else np.sum(list(known), axis=0))
        return np.concatenate(block)

    if terms:
        from_forces(flow, components, values, cells)
    return values


def scalar_terms(flow: Flow) -> dict[str, Floats]:
    """`T_advection` and `T_diffusion`, for each scalar T whose diffusivity the case gives."""
    scalars = [
        name
        for name, law in flow.physics.diffusivities.items()
        if name in flow.fields and equation(flow) and (flow.nu is not None or not law.molecular)
    ]
    names = [f"{scalar}_{term}" for scalar in scalars for term in ("advection", "diffusion")]
    if all(name in flow.fields for name in names):
        return {name: flow.fields[name] for name in names}
    values = np.empty((len(names), flow.mesh.n_cells))

    def transport(forces: Forces) -> Floats:
        return np.array([term for scalar in scalars for term in forces.transport(scalar)])

    from_forces(flow, transport, values.T, scalars=scalars)
    return dict(zip(names, values, strict=True))


def term_magnitudes(terms: Floats, dim: int) -> Floats:
    """(n_cells, n_terms): the length of each term's vector."""
    squares = terms[:, ::dim] ** 2
    for axis in range(1, dim):
        squares += terms[:, axis::dim] ** 2
    return np.sqrt(squares, out=squares)


def is_checkable(flow: Flow) -> bool:
    """Whether the terms should balance, and none is made to."""
    terms = set(equation(flow))
    return {"pressure_gradient", "laminar_diffusion"} <= terms and "other_forces" not in terms


def cell_imbalance(flow: Flow, terms: Floats) -> Floats:
    """What is left of each cell's equation, as a share from 0 to 1 of its terms' magnitudes."""
    left, total = _imbalance(flow, terms)
    return np.divide(left, total, out=np.zeros_like(left), where=total > 0.0)


def momentum_residual(flow: Flow, terms: Floats) -> float:
    """How badly the terms balance, from 0 to 1: the mean imbalance of the cells that matter.

    A cell weighs as much as its terms, but no more than the median cell's do, so that neither
    the rounding noise of a uniform stream nor a few singular corners decide the figure.
    It is 0 unless the flow `is_checkable`.
    """
    left, total = _imbalance(flow, terms)
    active = total > 0.0
    if not (active.any() and is_checkable(flow)):
        return 0.0
    left, total = left[active], total[active]
    return float(np.average(left / total, weights=np.minimum(total, np.median(total))))


def _imbalance(flow: Flow, terms: Floats) -> tuple[Floats, Floats]:
    """The magnitude of the terms' signed sum, and the sum of their magnitudes."""
    signs = np.array([TERMS[name].sign for name in equation(flow)], float)
    summing = np.kron(signs[:, None], np.eye(flow.dim))
    left, total = np.empty((2, len(terms)))

    def measure(rows: slice) -> None:
        left[rows] = term_magnitudes(terms[rows] @ summing, flow.dim)[:, 0]
        total[rows] = term_magnitudes(terms[rows], flow.dim) @ np.abs(signs)

    in_blocks(measure, len(terms), BLOCK)
    return left, total
