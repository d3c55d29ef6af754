"""What reading a case shows about it, by which it is judged against the others."""

import hashlib
from typing import Any

import numpy as np

from flowtell.features.preparation import PreparedFlow
from flowtell.flow.fields import magnitudes
from flowtell.flow.flow import Flow
from flowtell.flow.terms import momentum_residual, term_values
from flowtell.flow.wall_values import wall_values
from flowtell.study.groups.shapes import shape_facts

_SHARES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)


def survey_facts(case: PreparedFlow) -> dict[str, Any]:
    """JSON values, none of which reaches an experiment's features."""
    flow = case.flow
    # Cases that differ in a temperature alone have one velocity.
    names = ["U", *(case.frame.fields or ())] if "U" in case.fields else case.fields
    values = np.column_stack([flow.fields[name].reshape(case.n_cells, -1) for name in names])
    # Sorted and in single precision, so that a copy in another format or order is known too.
    sizes = np.sort(np.abs(values.astype(np.float32)), axis=None)
    return {
        "cells": flow.mesh.n_cells,
        "cells_kept": int(case.kept.sum()),
        "volume_kept": float(case.weights.sum() / flow.volumes.sum()),
        "digest": hashlib.sha256(sizes.tobytes()).hexdigest()[:24],
        "shape": shape_facts(flow),
        **{key: flow.info.get(key) for key in ("solver", "turbulence_model", "time_kind")},
        "statistics": _statistics(case),
        **convergence_facts(flow),
    }


def convergence_facts(flow: Flow) -> dict[str, Any]:
    """The momentum residual, and whether the solver says that it converged."""
    residual = momentum_residual(flow, term_values(flow))
    return {"residual": residual, "converged": flow.info.get("converged")}


def _statistics(case: PreparedFlow) -> dict[str, float]:
    """For the plain baseline: quantiles of each field over the whole flow, and on its walls."""
    flow = case.flow
    values = {name: magnitudes(own) for name, own in case.fields.items()}
    if case.frame.terms:
        on_walls = wall_values(flow, flow.walls.faces, case.frame.fields or ())
        values |= {f"{name} on walls": own for name, own in on_walls.items()}
    found = {name: np.quantile(own, _SHARES) for name, own in values.items()}
    return {f"{name} range": float(np.ptp(own)) for name, own in found.items()} | {
        f"{name} {share}": value
        for name, own in found.items()
        for share, value in zip(_SHARES, own.tolist(), strict=True)
    }
