"""Predictors that earlier releases stored, brought to today's form. Their answers do not change."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np


def from_format_1(packed: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Plain containers, from a tree in which each part named its class and each array its key."""
    if isinstance(packed, list):
        return [from_format_1(item, arrays) for item in packed]
    if isinstance(packed, str):
        return re.sub(r"^hint:(?=.*\.(code|over-?\d+)$)", "chain:", packed)
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        return arrays[packed["array"]]
    fields = {name: from_format_1(value, arrays) for name, value in packed["fields"].items()}
    if packed["type"] == "HintedModel":
        fields["links"] = fields.pop("hints")
    return fields
