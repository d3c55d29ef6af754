"""Solve NACA four-digit airfoils, each at an incidence and a speed of its own.

    python examples/naca.py FOLDER [COUNT] [--seed N]

docs/examples.md gives the design.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from batch import command_line, generate

from flowtell.simulation.airfoil.case import write_case
from flowtell.simulation.airfoil.grid import o_grid
from flowtell.simulation.airfoil.guesses import potential_flow
from flowtell.simulation.airfoil.meshes import flat_mesh
from flowtell.simulation.airfoil.plan import airfoil_of, plan
from flowtell.simulation.airfoil.presets import PRESETS, Resolution
from flowtell.simulation.airfoil.settings import Freestream, NacaSet
from flowtell.simulation.airfoil.shapes import Airfoil

COARSE = PRESETS["coarse"]
WAKE_ANGLE = np.radians(5)  # the same for all, so that no mesh tells its incidence


@dataclass
class Flight:
    airfoil: Airfoil
    freestream: Freestream
    resolution: Resolution


def draw(random: np.random.Generator, around: int = 112, **ranges: Any) -> Iterator[Flight]:
    """Different airfoils from the ranges of a `NacaSet`, with about `around` faces on each."""
    _reference, *jobs = plan(NacaSet(kind="naca", seed=int(random.integers(2**31)), **ranges))
    for job in jobs:
        yield Flight(
            airfoil_of(job),
            Freestream(speed=random.uniform(20, 40), incidence=random.uniform(0, 10)),
            replace(
                COARSE.resolution,
                around=around + 2 * random.integers(-4, 5),
                layers=random.integers(40, 47),
            ),
        )


def write(case: Path, flight: Flight) -> None:
    nodes = o_grid(flight.airfoil, flight.resolution, WAKE_ANGLE)
    start = potential_flow(nodes, flight.freestream)
    write_case(case, flat_mesh(nodes), start, flight.freestream, COARSE)


if __name__ == "__main__":
    digits = ["airfoil.camber", "airfoil.position", "airfoil.thickness"]
    generate(command_line(__doc__, 360).parse_args(), draw, write, digits)
