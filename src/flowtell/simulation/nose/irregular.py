"""NoseREAL's pathologies: a synthetic test of distribution shift, not patients.

NosePAT pushes one smooth bump into a finished wall. Here the tissues themselves grow, lumpily,
in several places at once, and each airway has some of the other pathology too.
"""

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.simulation.nose.anatomy import SIDES, Growth, X, Y, Z, bell
from flowtell.simulation.nose.patients import Patient

_N_WAVES = 8


def irregular_growth(patient: Patient, pathology: str) -> Growth:
    """A patient's own pathology, with a lesser share of the other."""
    random = patient.random("pathology")
    side, opposite = random.permutation(list(SIDES)).tolist()
    grow = _crooked_septum if pathology == "deviation" else _lumpy_turbinates
    return grow(random, side, opposite)


def _crooked_septum(random: np.random.Generator, side: str, opposite: str) -> Growth:
    """A fold along a slanted crest, an S-bend, a spur, and a turbinate that fills the hollow."""
    centre, height, slant = random.uniform((28, 10, -0.1), (50, 20, 0.35))
    above_crest = Z - height - slant * (X - centre)
    fold = np.clip(1 - np.abs(above_crest) / 18, 0, 1) * bell(X, centre, random.uniform(10, 18))
    counter_bend = random.uniform(0, 0.5) * bell(X, centre + 24, 8) * bell(Z, 18, 10)
    bend = random.uniform(2.2, 3.2) * (fold - counter_bend) * (1 + 0.15 * _lumps(random, 25, 0))
    spur = random.uniform(0.5, 1.5) * bell(above_crest, 0, 2.5) * bell(X, centre + 8, 8)
    compensation = random.uniform(0.2, 0.7) * bell(X, centre, 15)
    return Growth(SIDES[side] * bend, {side: spur}, {(opposite, "inferior"): compensation})


def _lumpy_turbinates(random: np.random.Generator, side: str, opposite: str) -> Growth:
    """Lobed swellings of up to three turbinates, beside a slightly wavy septum."""
    peaks = {
        (side, "inferior"): random.uniform(1.5, 2.4),
        (side, "middle"): random.uniform(0.0, 1.5),
        (opposite, "inferior"): random.uniform(0.0, 1.2),
    }
    swellings = {
        turbinate: peak
        * bell(X, *random.uniform((30, 12), (62, 25)))
        * (1 + 0.3 * _lumps(random, 12, Y))
        for turbinate, peak in peaks.items()
    }
    waves = 0.4 * _lumps(random, 45, 0) * bell(X, 42, 20) * bell(Z, 18, 14)
    return Growth(waves, turbinates=swellings)


def _lumps(random: np.random.Generator, wavelength: float, y: Floats | float) -> Floats:
    """Smooth noise of unit variance on the grid; the same across the head if `y` is a number."""
    waves = random.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (_N_WAVES, 3))
    phases = random.uniform(0, 2 * np.pi, _N_WAVES)
    ripples = [
        np.cos(a * X + b * y + c * Z + phase)
        for (a, b, c), phase in zip(waves.tolist(), phases.tolist(), strict=True)
    ]
    return np.sqrt(2 / _N_WAVES) * np.sum(ripples, axis=0)
