"""Healthy adults: the traits in which they differ, and the build and pose of each."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from flowtell.base.arrays import Floats

MILLIMETRE = 1e-3

# The ends of each trait's range. docs/noses.md gives the measurements behind them.
RANGES = {
    "size": (0.92, 1.08),
    "length": (0.94, 1.06),
    "height": (0.94, 1.06),
    "congestion": (-0.25, 0.25),
    "cycle": (-0.8, 0.8),
    "valve": (0.8, 1.05),
    "valve_skew": (-0.08, 0.08),
    "bow": (-0.4, 0.4),
    "turbinate_shift": (-2.0, 2.0),
    "pharynx": (0.88, 1.12),
}
_N_WAVES, _WAVELENGTH, _WAVE_HEIGHT = 4, 110.0, 0.7
_MOST_TILT_DEGREES, _MOST_OFFSET = 12.0, 0.03


@dataclass(frozen=True)
class Patient:
    """One person's healthy airway. Lengths are in millimetres.

    Attributes:
        name: The patient's id.
        seed: Decides the irregular build, the pose and the landmarks' errors.
        size: A factor on every length.
        length: A further factor from front to back.
        height: A further factor from floor to roof.
        congestion: How much the turbinates of both sides are swollen.
        cycle: The nasal cycle: how much the right turbinates are swollen and the left shrunk.
        valve: A factor on the width of both valves.
        valve_skew: What the right valve's factor gains and the left one's loses.
        bow: How far the middle of the septum stands to the right.
        turbinate_shift: How far back the turbinates' heads lie.
        pharynx: A factor on the nasopharynx's section.
    """

    name: str
    seed: int
    size: float = 1.0
    length: float = 1.0
    height: float = 1.0
    congestion: float = 0.0
    cycle: float = 0.0
    valve: float = 1.0
    valve_skew: float = 0.0
    bow: float = 0.0
    turbinate_shift: float = 0.0
    pharynx: float = 1.0

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of the patient's own, independent of those for other purposes."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def built(self, points: Floats) -> Floats:
        """Points of the standard head (mm), bent and stretched to this patient's build (m)."""
        random = self.random("build")
        directions = Rotation.random(_N_WAVES, rng=random).apply([1.0, 0.0, 0.0])
        phases = random.uniform(0.0, 2 * np.pi, _N_WAVES)
        heights = random.normal(0.0, _WAVE_HEIGHT, (_N_WAVES, 3))
        bent = points + np.sin(2 * np.pi / _WAVELENGTH * points @ directions.T + phases) @ heights
        return bent * (MILLIMETRE * self.size * np.array([self.length, 1.0, self.height]))

    def pose(self) -> tuple[Floats, Floats]:
        """How the patient lies in the scanner: a rotation matrix and a shift (m)."""
        tilt, offset = self.random("pose").uniform(-1.0, 1.0, (2, 3))
        rotation = Rotation.from_euler("xyz", _MOST_TILT_DEGREES * tilt, degrees=True)
        return rotation.as_matrix(), _MOST_OFFSET * offset


def population(prefix: str, count: int, seed: int) -> list[Patient]:
    """Patients on a Latin hypercube, so that even a few of them span every trait's range."""
    random = np.random.default_rng([seed, *prefix.encode()])
    design = qmc.LatinHypercube(len(RANGES), scramble=False, optimization="random-cd", rng=random)
    shares = design.random(count)
    traits = qmc.scale(shares, *zip(*RANGES.values(), strict=True)).round(3).tolist()
    return [
        Patient(f"{prefix}{i}", int(random.integers(2**31)), **dict(zip(RANGES, row, strict=True)))
        for i, row in enumerate(traits, start=1)
    ]
