"""NACA four-digit airfoils, and the defects of the paper's Table 2. Lengths are in chords."""

from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Floats

BUMP_HEIGHT = 0.02
BUMP_DEVIATION = 0.06
CUT_DEPTH = 0.025


@dataclass(frozen=True)
class Defect:
    """A bump (positive) or cavity (negative) of level -2 to 2 on each side, and a cut of 0 to 2."""

    upper: int = 0
    lower: int = 0
    cut: int = 0

    @property
    def code(self) -> str:
        """Such as `u+2_l-2_c0`."""
        return f"u{self.upper:+d}_l{self.lower:+d}_c{self.cut}".replace("+0", "0")


DEFECTS = tuple(
    Defect(level * upper, level * lower, level * cut)
    for upper, lower, cut in [
        *[(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)],
        *[(1, 1, 0), (-1, -1, 0), (1, -1, 0), (-1, 1, 0)],
        (0, 0, 1),
    ]
    for level in (1, 2)
)


@dataclass(frozen=True)
class Airfoil:
    """An airfoil whose intact chord runs from (0, 0) to (1, 0).

    Attributes:
        camber: The mean line's greatest height, in hundredths.
        position: Where it has that height, in tenths.
        thickness: In hundredths.
        defect: What was done to it.
    """

    camber: int
    position: int
    thickness: int
    defect: Defect = Defect()

    @property
    def code(self) -> str:
        """The four digits, such as `0012`."""
        return f"{self.camber}{self.position}{self.thickness:02d}"

    @property
    def length(self) -> float:
        """What the cut leaves of the chord."""
        return 1.0 - CUT_DEPTH * self.defect.cut

    def surfaces(self, x: Floats) -> tuple[Floats, Floats]:
        """The heights of the upper and lower sides.

        The thickness is added vertically. Added at right angles to the mean line, it would fold
        the lower side back on itself wherever a thick airfoil has its camber far forward.
        """
        # The last coefficient is the one that closes the trailing edge.
        profile = 0.2969 * np.sqrt(x) + np.polyval([-0.1036, 0.2843, -0.3516, -0.1260, 0.0], x)
        half = 0.05 * self.thickness * profile
        bump = BUMP_HEIGHT * np.exp(-0.5 * ((x - 0.5) / BUMP_DEVIATION) ** 2)
        middle = self._mean_line(x)
        return middle + half + self.defect.upper * bump, middle - half - self.defect.lower * bump

    def _mean_line(self, x: Floats) -> Floats:
        if self.position == 0:
            return np.zeros_like(x)
        peak = self.position / 10
        return self.camber / 100 * (1 - ((x - peak) / np.where(x < peak, peak, 1 - peak)) ** 2)


REFERENCE = Airfoil(0, 0, 12)
