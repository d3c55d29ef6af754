"""Array types shared by the numerical packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def unsigned(indices: Ints) -> Ints:
    """As uint32, which spares a kernel its test for negative ones. Int32 are not copied."""
    return np.ascontiguousarray(indices, np.int32).view(np.uint32)
