"""Infer from CFD results what no solver computes. Each public name is imported on first use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from flowtell.execution.caches import provide_caches

if TYPE_CHECKING:
    from flowtell.base.errors import InputError
    from flowtell.clustering.mixture import BayesianMixture
    from flowtell.features.transformers import ClusterFeatures, MorphFeatures
    from flowtell.flow.terms import equation_terms
    from flowtell.io.reading import read
    from flowtell.morphing.morph import morph
    from flowtell.study.stored.model import load_model

# Kedro, Kedro-Viz and MLflow all report usage unless this is set before they start.
os.environ.setdefault("DO_NOT_TRACK", "true")
provide_caches()

_MODULES = {
    "BayesianMixture": "clustering.mixture",
    "ClusterFeatures": "features.transformers",
    "InputError": "base.errors",
    "MorphFeatures": "features.transformers",
    "equation_terms": "flow.terms",
    "load_model": "study.stored.model",
    "morph": "morphing.morph",
    "read": "io.reading",
}
__all__ = [
    "BayesianMixture",
    "ClusterFeatures",
    "InputError",
    "MorphFeatures",
    "equation_terms",
    "load_model",
    "morph",
    "read",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'flowtell' has no attribute {name!r}")
    return getattr(import_module(f"flowtell.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
