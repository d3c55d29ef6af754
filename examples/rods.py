"""Solve air flow through banks of six heated rods, of which one is fouled and one deformed.

    python examples/rods.py FOLDER [COUNT] [--seed N] [--shared-mesh]

docs/examples.md gives the design. Lengths are in diameters of a rod.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from batch import FREE, NO_SLIP, balanced, command_line, fixed, generate, write_settings
from blocks import SIDES, flat_mesh, graded, grid, ring, square, write_flat_mesh

from flowtell.flow.mesh import Mesh
from flowtell.simulation.openfoam import uniform, write_field

DIAMETER, NU, PRANDTL, COLD, HOT = 5e-3, 1.5e-5, 0.71, 300, 330
PITCH, INLET, OUTLET = 2.5, -3.0, 17.5
RODS = [f"rod{number}" for number in range(1, 7)]
CENTERS = PITCH * grid(np.array([0.5, 1.5, 2.5]), np.array([-0.5, 0.5])).ravel()
KINDS = {"inlet": "patch", "outlet": "patch"} | dict.fromkeys(["walls", *RODS], "wall")
HEAT = {
    "type": "scalarTransport",
    "libs": ["solverFunctionObjects"],
    "field": "T",
    "D": NU / PRANDTL,
    "writeControl": "writeTime",
}


@dataclass
class Bank:
    fouled: str
    deformed: str
    speed: float  # m/s
    deposits: np.ndarray  # on each rod, as the depth of still air that insulates as much
    aspect: float  # of the deformed rod, an ellipse as large as the others
    tilt: float
    offsets: np.ndarray  # of each rod from its place
    cells: int  # along a pitch
    slip: float  # the deformed rod's slip length, on the shared mesh


def draw(random: np.random.Generator) -> Iterator[Bank]:
    classes = ["none", *RODS]
    for fouled, deformed in zip(balanced(classes, random), balanced(classes, random), strict=True):
        thick, thin = random.uniform(0.1, 0.3), random.uniform(0, 0.01, 6)
        yield Bank(
            fouled=fouled,
            deformed=deformed,
            speed=random.uniform(0.08, 0.1),
            deposits=np.where(np.array(RODS) == fouled, thick, thin),
            aspect=random.uniform(1.2, 1.5),
            tilt=random.uniform(0, np.pi),
            offsets=random.uniform(-0.02, 0.02, (6, 2)) @ [1, 1j],
            cells=random.integers(12, 17),
            slip=random.uniform(0.05, 0.1),
        )


def mesh_of(bank: Bank, shared: bool) -> Mesh:
    """A ring of cells from each rod to a square, between a block upstream and one downstream."""
    cells = 14 if shared else bank.cells
    tile = PITCH / 2 * square(cells)
    circle = 0.5 * np.exp(1j * np.pi * np.linspace(-0.25, 1.75, len(tile)))
    along, across = (part(circle * np.exp(-1j * bank.tilt)) for part in (np.real, np.imag))
    ellipse = circle / (2 * np.sqrt(along**2 / bank.aspect + across**2 * bank.aspect))
    y = np.linspace(-PITCH, PITCH, 2 * cells + 1)
    blocks = [grid(INLET * graded(cells, 2)[::-1], y)]
    for rod, center, offset in zip(RODS, CENTERS, bank.offsets, strict=True):
        outline = circle if shared else offset + (ellipse if rod == bank.deformed else circle)
        blocks.append(center + ring(outline, tile, graded(cells - 2, 5)))
    wake = 3 * PITCH + (OUTLET - 3 * PITCH) * graded(2 * cells, 4)
    return flat_mesh([*blocks, grid(wake, y)])


def write(case: Path, bank: Bank, shared: bool) -> None:
    mesh = mesh_of(bank, shared)
    at = mesh.face_centers[mesh.boundary] @ [1, 1j]
    names = np.select(
        [np.isclose(at.real, INLET), np.isclose(at.real, OUTLET), np.isclose(abs(at.imag), PITCH)],
        ["inlet", "outlet", "walls"],
        np.array(RODS)[abs(at[:, None] - CENTERS).argmin(axis=1)],
    )
    write_flat_mesh(case, mesh, names, KINDS, DIAMETER)
    write_settings(case, NU, functions={"heat": HEAT})

    velocity = {"inlet": fixed([bank.speed, 0, 0]), "outlet": FREE, "walls": NO_SLIP}
    pressure = dict.fromkeys(KINDS, FREE) | {"outlet": fixed(0)}
    temperature = {"inlet": fixed(COLD), "outlet": FREE, "walls": FREE}
    for rod, deposit in zip(RODS, bank.deposits, strict=True):
        # A deposit and a slip length both move the wall's value that far into the rod.
        gap = mesh.boundary_heights[names == rod] / 2
        slip = bank.slip * (rod == bank.deformed)
        slipping = {"type": "partialSlip", "valueFraction": gap / (gap + slip), "writeValue": True}
        velocity[rod] = slipping if shared else NO_SLIP
        temperature[rod] = {
            "type": "mixed",
            "refValue": uniform(HOT),
            "refGradient": uniform(0),
            "valueFraction": gap / (gap + deposit),
        }
    write_field(case / "0/U", [bank.speed, 0, 0], velocity | SIDES)
    write_field(case / "0/p", 0, pressure | SIDES)
    write_field(case / "0/T", COLD, temperature | SIDES)


if __name__ == "__main__":
    parser = command_line(__doc__, 70)
    parser.add_argument("--shared-mesh", action="store_true", help="give all cases one mesh")
    arguments = parser.parse_args()
    generate(arguments, draw, partial(write, shared=arguments.shared_mesh), ["fouled", "deformed"])
