"""The conformal map from outside the unit circle to outside a closed curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowtell.base.arrays import Floats

Complexes = NDArray[np.complexfloating[Any, Any]]


def edge_potentials(outline: Complexes) -> Floats:
    """The mean of log |distance| from each edge's middle (row) to each edge (column).

    An outline is a closed, anticlockwise polygon whose last point repeats its first.
    """
    edges = np.diff(outline)
    along = ((outline[:-1] + edges / 2)[:, None] - outline[:-1]) / edges
    return (along * np.log(along) + (1 - along) * np.log(along - 1)).real + np.log(abs(edges))


def boundary_angles(outline: Complexes) -> Floats:
    """Where on the circle each point of an outline lies, from 0 to 2 pi.

    The angle grows as the charge does on a conductor of that shape (Symm's integral equation).
    """
    system = np.pad(edge_potentials(outline), (0, 1), constant_values=1.0)
    system[-1, -1] = 0.0
    charges = np.linalg.solve(system, np.append(np.zeros(len(outline) - 1), 2 * np.pi))[:-1]
    return np.append(0.0, np.cumsum(charges))


def rings(outline: Complexes, log_radii: Floats) -> Complexes:
    """The images (n_radii, n) of circles, given the unit circle's at n evenly spaced angles."""
    orders = np.fft.fftfreq(len(outline), 1 / len(outline))
    growth = np.where(orders == 1, 1.0, -abs(orders))
    return np.fft.ifft(np.fft.fft(outline) * np.exp(np.outer(log_radii, growth)))
