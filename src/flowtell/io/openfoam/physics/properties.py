"""Properties that are a number if they are constant, and else a function that computes them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.io.solution import Array

Property = float | Callable[[], Floats] | None  # None if flowtell does not know the model
# Each model's inputs, which are fields if they are p or T and else coefficients, and its formula.
Models = dict[str, tuple[str, Callable[..., Any]]]


def derived(function: Callable[..., Any], *inputs: Any) -> Any:
    """The function of properties, as a property."""
    if any(value is None for value in inputs):
        return None
    if not any(map(callable, inputs)):
        return function(*inputs)
    return lambda: function(*(value() if callable(value) else value for value in inputs))


def fractions(names: list[str], arrays: Mapping[str, Array], prefix: str = "alpha.") -> list[Any]:
    """Each one's share. One that has no field takes the rest; with more of those, none is known."""
    found = {
        name: derived(partial(np.clip, a_min=0.0, a_max=1.0), arrays[prefix + name].load)
        for name in names
        if prefix + name in arrays
    }
    rest = derived(lambda *shares: 1.0 - sum(shares), *found.values())
    return [found.get(name, rest if len(found) == len(names) - 1 else None) for name in names]


def mixed(shares: list[Any], values: list[Any]) -> Any:
    """The sum of properties, weighted by the shares. Components lie along a last axis."""
    total = 0.0
    for share, value in zip(shares, values, strict=True):
        term = derived(lambda a, b: (a[:, None] if np.ndim(b) == 2 else a) * b, share, value)
        total = derived(np.add, total, term)
    return total
