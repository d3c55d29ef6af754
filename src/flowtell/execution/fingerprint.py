"""Short digests that change whenever something that a result depends on changes."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

_LIBRARIES = ("numba", "numpy", "pyfmaps", "scikit-learn", "scipy", "torch", "vtk")


def fingerprint(*parts: Any) -> str:
    """A digest of JSON values, dataclasses, paths and settings."""
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:24]


@cache
def code_version(*packages: str) -> str:
    """A digest of these subpackages' source and of the numerical libraries' versions."""
    root = Path(__file__).parent.parent
    files = sorted(file for package in packages for file in (root / package).rglob("*.py"))
    return fingerprint([file.read_bytes() for file in files], [version(n) for n in _LIBRARIES])
