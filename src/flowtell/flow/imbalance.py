"""What a flow's momentum balance says about its pressure's unit and its viscosity."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flowtell.flow.flow import Flow
from flowtell.flow.terms import equation, momentum_residual, term_values

_SAMPLED_CELLS = 20_000
_COARSE = np.logspace(-6, 6, 25)
_FINE = np.logspace(-0.5, 0.5, 41)
# How far from 1 a term's best factor must be to deserve a hint. Air's density, 1.2, is a usual
# slip in the pressure; a coarse mesh's numerical diffusion may pass for a few viscosities.
_ODD_FACTORS = {"pressure_gradient": 1.12, "laminar_diffusion": 5.0}
# That factor must also take this share off the residual, and at least this much.
_GAIN, _LEAST_GAIN = 0.2, 0.02
_POOR = 0.5


def likely_causes(flow: Flow) -> list[str]:
    """The likeliest slip, if resizing one term would balance the equation much better."""
    terms = term_values(flow)[:: -(-flow.mesh.n_cells // _SAMPLED_CELLS)]

    def residual_with(term: str, factor: float) -> float:
        columns = np.repeat(equation(flow.turbulence), flow.dim) == term
        return momentum_residual(flow, terms * np.where(columns, factor, 1))

    residual, slips = momentum_residual(flow, terms), []
    for term, odd in _ODD_FACTORS.items():
        factor = _best_factor(partial(residual_with, term))
        least = residual_with(term, factor)
        if residual - least > max(_GAIN * residual, _LEAST_GAIN) and not 1 / odd < factor < odd:
            slips.append((least, term, factor))
    if slips:
        least, term, factor = min(slips)
        if term == "pressure_gradient":
            change, check = f"the pressure divided by {1 / factor:.3g}", "its unit, and --rho"
        else:
            change, check = f"nu = {factor * flow.nu:.2g}", "--nu, and the mesh's unit of length"
        return [f"With {change} it would be {least:.2f}. Check {check}."]
    if residual > _POOR:
        return ["That is poor: the case may be unconverged, unsteady, or on a very coarse mesh."]
    if abs(residual_with("laminar_diffusion", 10) - residual) < _LEAST_GAIN:
        return ["Viscosity matters so little on this mesh that a wrong nu may not show here."]
    return []


def _best_factor(residual: Callable[[float], float]) -> float:
    return min(min(_COARSE, key=residual) * _FINE, key=residual)
