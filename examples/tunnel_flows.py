"""Solve NACA four-digit airfoils from 0 to 16 degrees, at a wind tunnel's Reynolds numbers.

    python examples/tunnel_flows.py FOLDER [COUNT] [--seed N]

The first case is NACA 0012 at 8 degrees, on which the taps are laid out. No other case has that
shape. docs/tunnel.md gives the design.
"""

from collections.abc import Iterator

import numpy as np
from batch import command_line, generate
from naca import COARSE, Flight, write

from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.airfoil.shapes import REFERENCE, Airfoil

SPEED = 30.0


def draw(random: np.random.Generator) -> Iterator[Flight]:
    """Digits, incidence and the Reynolds number's logarithm, each uniform and independent."""
    yield flight(REFERENCE, 8.0, 6e6)
    while True:
        camber, position, thickness = map(int, random.integers([0, 2, 8], [7, 7, 25]))
        airfoil = Airfoil(camber, position if camber else 0, thickness)
        incidence, reynolds = random.uniform(0, 16), 3e6 * 3 ** random.uniform()
        if airfoil != REFERENCE:
            yield flight(airfoil, incidence, reynolds)


def flight(airfoil: Airfoil, incidence: float, reynolds: float) -> Flight:
    freestream = Freestream(speed=SPEED, incidence=incidence, nu=SPEED / reynolds)
    return Flight(airfoil, freestream, COARSE.resolution)


if __name__ == "__main__":
    labels = ["airfoil.camber", "airfoil.thickness", "freestream.incidence"]
    generate(command_line(__doc__, 400).parse_args(), draw, write, labels)
