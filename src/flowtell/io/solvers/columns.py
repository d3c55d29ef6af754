"""Telling the coordinates from the fields among the named columns of a text file."""

import re
from collections.abc import Sequence

import numpy as np

from flowtell.base.arrays import Floats

_COORDINATE = re.compile(
    r"(?:coord(?:inates?)?|pos(?:ition)?|points?)?[-_ :]*([xyz]|(?<=:)[012])"
    r"(?:[-_ ]?(?:coord(?:inate)?|pos(?:ition)?))?\s*(?:[\[(]\s*(.*?)\s*[\])]|[_ ]([cmuµ]?m))?",
    re.IGNORECASE,
)
_METRES = {"cm": 1e-2, "mm": 1e-3, "um": 1e-6, "µm": 1e-6}


def coordinate_columns(names: Sequence[str]) -> dict[int, float]:
    """The columns of x, y and any z, each with its factor; none unless there are two.

    Lengths become metres if a speed is in m/s, so that the two have one unit.
    """
    in_si = any(re.search(r"[\[(_ ]m ?(/s|s\^?-1)", name) for name in names)
    found: dict[int, tuple[int, float]] = {}
    for column, name in enumerate(names):
        if match := _COORDINATE.fullmatch(name.strip()):
            factor = _METRES.get(match[2] or match[3], 1.0) if in_si else 1.0
            found.setdefault("xyz012".index(match[1].lower()) % 3, (column, factor))
    return dict(found[axis] for axis in sorted(found)) if len(found) > 1 else {}


def points_of(coordinates: Sequence[Floats]) -> Floats:
    """(n, 3) points, from two or three columns."""
    points = np.zeros((len(coordinates[0]), 3))
    for axis, values in enumerate(coordinates):
        points[:, axis] = values
    return points
