"""What reading a case shows about it, by which it is judged against the others."""

import hashlib
from typing import Any

import numpy as np

from flowtell.features.preparation import PreparedFlow
from flowtell.flow.terms import momentum_residual, term_values


def survey_facts(case: PreparedFlow) -> dict[str, Any]:
    """JSON values, none of which reaches a feature."""
    flow = case.flow
    # Sorted and in single precision, so that a copy in another format or order is known too.
    speeds = np.sort(np.abs(flow.fields["U"].astype(np.float32)), axis=None)
    return {
        "cells": flow.mesh.n_cells,
        "cells_kept": int(case.kept.sum()),
        "volume_kept": float(case.weights.sum() / flow.volumes.sum()),
        "residual": momentum_residual(flow, term_values(flow)),
        "digest": hashlib.sha256(speeds.tobytes()).hexdigest()[:24],
        **{key: flow.info.get(key) for key in ("solver", "turbulence_model", "converged")},
    }
