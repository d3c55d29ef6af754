"""What a flow's momentum balance says about its units and its viscosities."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.flow import Flow
from flowtell.flow.terms import equation, is_checkable, momentum_residual, term_values

_SAMPLED_CELLS = 20_000
_COARSE = np.logspace(-6, 6, 25)
_FINE = np.logspace(-0.5, 0.5, 41)
# How far from 1 a term's best factor must be to deserve a hint. Air's density, 1.2, is a usual
# slip in the pressure; a coarse mesh's numerical diffusion may pass for a few viscosities.
_ODD_FACTORS = {"pressure_gradient": 1.12, "laminar_diffusion": 5.0}
# That factor must also take this share off the residual, and at least this much.
_GAIN, _LEAST_GAIN = 0.2, 0.02
_POOR = 0.5
_FEW_VALUES = 0.05  # For each cell. Six digits of an absolute pressure leave no more.


def likely_causes(flow: Flow) -> list[str]:
    """Why the terms balance as badly as they do, or what their balance cannot show."""
    if not is_checkable(flow):
        return []
    terms = _sampled_terms(flow)
    residual, slip = momentum_residual(flow, terms), _slip(flow, terms)
    if residual > _POOR and is_changing(flow):
        return [
            "The terms lack the rate of change, and this flow may be changing.",
            *filter(None, [slip]),
        ]
    if slip:
        return [slip]
    if residual > _POOR and len(np.unique(flow.fields["p"])) < _FEW_VALUES * flow.mesh.n_cells:
        return [
            "That is poor, and the pressure has few distinct values: write it with more digits."
        ]
    if residual > _POOR:
        return [
            "That is poor: the case may be unconverged, unsteady or on a very coarse mesh, its "
            "units may be mixed, or a force may act that its files do not declare."
        ]
    if abs(_resized(flow, terms, "laminar_diffusion", 10) - residual) < _LEAST_GAIN:
        return ["Viscosity matters so little on this mesh that a wrong nu may not show here."]
    return []


def is_changing(flow: Flow) -> bool:
    """Whether it is one snapshot, or the mean of a run that ended while it was still developing."""
    return flow.info.get("time_kind") == "snapshot" or flow.info.get("settled") is False


def unit_slip(flow: Flow) -> str | None:
    """The likeliest slip, if resizing one term would balance the equation much better."""
    return _slip(flow, _sampled_terms(flow)) if is_checkable(flow) else None


def acts_as_eddy_viscosity(flow: Flow, values: Floats) -> bool:
    """Whether a flow that was taken for laminar balances much better with these values as one."""
    if values.ndim > 1 or not is_checkable(flow) or not 0.0 <= values.min() < 0.5 * values.max():
        return False
    eddying = replace(flow, fields={**flow.loaded(()).fields, "nut": values}, turbulence="rans")
    residual = partial(_resized, eddying, _sampled_terms(eddying), "turbulent_diffusion")
    return _is_gain(residual(0.0), min(residual(1.0), residual(1.0 / flow.physics.density)))


def fits_pressure(flow: Flow) -> bool:
    """Whether no other size of the pressure would balance the flow's other terms much better."""
    flow = replace(flow, nu=flow.nu or 0.0, physics=replace(flow.physics, other_forces=()))
    return "pressure" not in (unit_slip(flow) or "")


def _slip(flow: Flow, terms: Floats) -> str | None:
    residual, slips = momentum_residual(flow, terms), []
    for term, odd in _ODD_FACTORS.items():
        factor = _best_factor(partial(_resized, flow, terms, term))
        least = _resized(flow, terms, term, factor)
        if _is_gain(residual, least) and not 1 / odd < factor < odd:
            slips.append((least, term, factor))
    if not slips:
        return None
    least, term, factor = min(slips)
    if least > _POOR and is_changing(flow):
        return None
    if term == "pressure_gradient":
        change, check = f"the pressure divided by {1 / factor:.3g}", "its unit, and --rho"
    else:
        change, check = f"nu = {factor * (flow.nu or 0):.2g}", "--nu, and the mesh's unit of length"
    return f"With {change} it would be {least:.2f}. Check {check}."


def _sampled_terms(flow: Flow) -> Floats:
    count = flow.mesh.n_cells
    return term_values(flow, np.arange(0, count, -(-count // _SAMPLED_CELLS)))


def _resized(flow: Flow, terms: Floats, term: str, factor: float) -> float:
    """The residual with one term multiplied by a factor."""
    columns = np.repeat(equation(flow), flow.dim) == term
    return momentum_residual(flow, terms * np.where(columns, factor, 1))


def _is_gain(before: float, after: float) -> bool:
    return before - after > max(_GAIN * before, _LEAST_GAIN)


def _best_factor(residual: Callable[[float], float]) -> float:
    return min(min(_COARSE, key=residual) * _FINE, key=residual)
