"""Short digests that change whenever something that a result depends on changes."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

DIGEST_GLOB = "[0-9a-f]" * 24

LIBRARIES = ("numba", "numpy", "pyfmaps", "scikit-learn", "scipy", "torch", "vtk")
_ROOT = Path(__file__).parent.parent


def fingerprint(*parts: Any) -> str:
    """A digest of JSON values, dataclasses, paths and settings."""
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:24]


@cache
def code_version(*packages: str) -> str:
    """A digest of these subpackages, what all of them rest on, and the numerical libraries."""
    folders = [_ROOT / package for package in ("base", *packages)]
    kinds = ("*.py", "*.yml", "*.jinja")
    files = [file for folder in folders for kind in kinds for file in folder.rglob(kind)]
    sources = [file.read_bytes() for file in sorted([*files, _ROOT / "execution/storage.py"])]
    return fingerprint(sources, [version(name) for name in LIBRARIES])
