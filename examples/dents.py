"""Solve different NACA airfoils, each with one small dent or bump anywhere on either side.

    python examples/dents.py FOLDER [COUNT] [--seed N]

docs/examples.md gives the design. Lengths are in chords.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import naca
import numpy as np
from batch import balanced, command_line, generate

from flowtell.simulation.airfoil.shapes import Airfoil

FAMILY = {"camber": (0, 6), "position": (2, 7), "thickness": (12, 30), "cases": 703}


@dataclass(frozen=True)
class Dent:
    side: str
    position: float
    height: float  # a bump if positive
    width: float


@dataclass(frozen=True, kw_only=True)
class DentedAirfoil(Airfoil):
    dent: Dent

    def surfaces(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (upper, lower), dent = super().surfaces(x), self.dent
        offset = np.minimum(abs(x - dent.position) / dent.width, 0.5)
        rise = dent.height * np.cos(np.pi * offset) ** 2
        return (upper + rise, lower) if dent.side == "upper" else (upper, lower - rise)


def draw(random: np.random.Generator) -> Iterator[naca.Flight]:
    flights = naca.draw(random, around=256, **FAMILY)
    for flight, side in zip(flights, balanced(["upper", "lower"], random), strict=False):
        dent = Dent(
            side=side,
            position=round(random.uniform(0.08, 0.9), 4),
            height=random.choice([-1, 1]) * random.uniform(0.003, 0.02),
            width=random.uniform(0.1, 0.16),
        )
        yield replace(flight, airfoil=DentedAirfoil(**vars(flight.airfoil), dent=dent))


if __name__ == "__main__":
    labels = ["airfoil.dent.side", "airfoil.dent.position"]
    generate(command_line(__doc__, 500).parse_args(), draw, naca.write, labels)
