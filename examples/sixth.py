"""Solve turbulent wind over houses of different sizes, with four forms of roof.

    python examples/sixth.py FOLDER [COUNT] [--seed N]

docs/examples.md gives the design. Lengths are in metres, from the foot of the windward wall.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from batch import FREE, NO_SLIP, balanced, command_line, fixed, generate, write_settings
from blocks import SIDES, flat_mesh, graded, grid, write_flat_mesh

from flowtell.flow.mesh import Mesh
from flowtell.simulation.openfoam import uniform, write_field

NU, KARMAN, C_MU, ROUGHNESS = 1.5e-5, 0.41, 0.09, 0.03
INLET, OUTLET, SKY = -50, 150, 60
KINDS = {"inlet": "patch", "outlet": "patch", "sky": "patch", "ground": "wall", "house": "wall"}
# The height of a roof, as a share of its rise, from the windward eaves at 0 to the leeward at 1.
ROOFS = {
    "gable": lambda x: np.interp(x, [0, 1 / 2, 1], [0, 1, 0]),
    "saltbox": lambda x: np.interp(x, [0, 1 / 3, 1], [0, 1, 0]),
    "mansard": lambda x: np.interp(x, [0, 1 / 3, 2 / 3, 1], [0, 1, 1, 0]),
    "vault": lambda x: 4 * x * (1 - x),
}


@dataclass
class House:
    roof: str
    rise: float  # from the eaves to the ridge, as a share of the span
    span: float
    eaves: float
    wind: float  # m/s, 10 m above the ground


def draw(random: np.random.Generator) -> Iterator[House]:
    for roof in balanced(list(ROOFS), random):
        yield House(
            roof=roof,
            rise=round(random.uniform(0.1, 0.3), 3),
            span=random.uniform(8, 12),
            eaves=random.uniform(4, 6),
            wind=random.uniform(5, 15),
        )


def mesh_of(house: House) -> Mesh:
    """Two blocks beside the house and three above its eaves, the middle one lifted by the roof."""
    shares = np.linspace(0, 1, 31)
    windward = INLET * graded(26, 20)[::-1]
    leeward = house.span + (OUTLET - house.span) * graded(48, 25)
    low = np.linspace(0, house.eaves, round(house.eaves / 0.3) + 1)
    high = house.eaves + (SKY - house.eaves) * graded(36, 25)
    lift = house.rise * house.span * ROOFS[house.roof](shares)
    above = grid(house.span * shares, high) + 1j * np.outer(lift, 1 - graded(36, 25))
    return flat_mesh([above, *(grid(x, y) for x in (windward, leeward) for y in (low, high))])


def write(case: Path, house: House) -> None:
    mesh = mesh_of(house)
    x, y = mesh.face_centers[mesh.boundary].T
    edges = [np.isclose(x, INLET), np.isclose(x, OUTLET), np.isclose(y, SKY), np.isclose(y, 0)]
    names = np.select(edges, ["inlet", "outlet", "sky", "ground"], "house")
    write_flat_mesh(case, mesh, names, KINDS)
    write_settings(case, NU, "kEpsilon")

    # The inflow is the logarithmic layer that k-epsilon keeps unchanged over rough ground.
    friction = KARMAN * house.wind / np.log1p(10 / ROUGHNESS)
    k = friction**2 / np.sqrt(C_MU)

    def layer(y: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "U": np.outer(friction / KARMAN * np.log1p(y / ROUGHNESS), [1, 0, 0]),
            "k": np.full(len(y), k),
            "epsilon": friction**3 / (KARMAN * (y + ROUGHNESS)),
        }

    def law(kind: str, value: float = 0) -> dict[str, str]:
        return {"type": kind, "value": uniform(value)}

    walls = {"U": NO_SLIP, "k": law("kqRWallFunction", k), "epsilon": law("epsilonWallFunction", 1)}
    inflow, start = layer(y[names == "inlet"]), layer(mesh.centers[:, 1])
    for field, wall in walls.items():
        boundary = {
            "inlet": {"type": "fixedValue", "value": inflow[field]},
            "outlet": FREE,
            "sky": {"type": "slip"},
            "ground": wall,
            "house": wall,
        }
        write_field(case / "0" / field, start[field], boundary | SIDES)
    write_field(case / "0/p", 0, dict.fromkeys(KINDS, FREE) | {"outlet": fixed(0)} | SIDES)
    rough = law("nutkRoughWallFunction") | {
        "Ks": uniform(0.1),
        "Cs": uniform(9.8 * ROUGHNESS / 0.1),
    }
    viscosity = {"ground": rough, "house": law("nutkWallFunction")}
    write_field(case / "0/nut", 0, dict.fromkeys(KINDS, law("calculated")) | viscosity | SIDES)


if __name__ == "__main__":
    generate(command_line(__doc__, 60).parse_args(), draw, write, ["roof", "rise"])
