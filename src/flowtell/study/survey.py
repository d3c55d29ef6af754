"""What reading a case shows about it, by which it is judged against the others."""

import hashlib
from typing import Any

import numpy as np

from flowtell.features.preparation import PreparedFlow
from flowtell.flow.flow import Flow
from flowtell.flow.terms import momentum_residual, term_values
from flowtell.study.groups.shapes import shape_facts


def survey_facts(case: PreparedFlow) -> dict[str, Any]:
    """JSON values, none of which reaches a feature."""
    flow = case.flow
    # Cases that differ in a temperature alone have one velocity.
    names = ["U", *(case.frame.fields or ())] if "U" in case.fields else case.fields
    values = np.column_stack([flow.fields[name] for name in names])
    # Sorted and in single precision, so that a copy in another format or order is known too.
    sizes = np.sort(np.abs(values.astype(np.float32)), axis=None)
    return {
        "cells": flow.mesh.n_cells,
        "cells_kept": int(case.kept.sum()),
        "volume_kept": float(case.weights.sum() / flow.volumes.sum()),
        "digest": hashlib.sha256(sizes.tobytes()).hexdigest()[:24],
        "shape": shape_facts(flow.mesh),
        **{key: flow.info.get(key) for key in ("solver", "turbulence_model", "time_kind")},
        **convergence_facts(flow),
    }


def convergence_facts(flow: Flow) -> dict[str, Any]:
    """The momentum residual, and whether the solver says that it converged."""
    residual = momentum_residual(flow, term_values(flow))
    return {"residual": residual, "converged": flow.info.get("converged")}
