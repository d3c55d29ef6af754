"""Solve a backward-facing step with a rib on its floor or ceiling, for docs/tutorial.md.

    python examples/step.py FOLDER [COUNT]

FOLDER gets COUNT OpenFOAM cases in runs/ with their labels.csv, and two more in new/.
"""

import sys
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
from batch import FREE, NO_SLIP, fixed, write_settings

from flowtell.simulation.openfoam import run, write_dictionary, write_field

# Lengths are in millimetres. The step is at x = 0, and the fluid is air.
INLET, OUTLET, STEP, CEILING, RIB_WIDTH = -20, 160, 10, 20, 5
CELL = (2.0, 1.0)
NU = 1.5e-5


def block_mesh(wall: str, position: float, height: float) -> dict:
    """A grid of blocks, less those that the step and the rib fill."""
    rib = (0, height) if wall == "floor" else (CEILING - height, CEILING)
    xs = [INLET, 0, position, position + RIB_WIDTH, OUTLET]
    ys = sorted({0, STEP, CEILING, *rib})
    vertices = list(product(xs, ys, (0, 1)))
    blocks, inlet, outlet, sides = [], [], [], []
    for (x0, x1), (y0, y1) in product(pairwise(xs), pairwise(ys)):
        if (x1 == 0 and y1 <= STEP) or (x0 == position and rib[0] <= y0 < rib[1]):
            continue
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        back, front = ([vertices.index((x, y, z)) for x, y in corners] for z in (0, 1))
        cells = [round((x1 - x0) / CELL[0]), round((y1 - y0) / CELL[1]), 1]
        blocks += ["hex", back + front, cells, "simpleGrading", [1, 1, 1]]
        sides += [back[::-1], front]
        inlet += [[back[0], front[0], front[3], back[3]]] * (x0 == INLET)
        outlet += [[back[1], back[2], front[2], front[1]]] * (x1 == OUTLET)
    return {
        "scale": 0.001,
        "vertices": vertices,
        "blocks": blocks,
        "defaultPatch": {"name": "walls", "type": "wall"},
        "boundary": [
            *("inlet", {"type": "patch", "faces": inlet}),
            *("outlet", {"type": "patch", "faces": outlet}),
            *("sides", {"type": "empty", "faces": sides}),
        ],
    }


def write(case: Path, wall: str, position: float, height: float, speed: float) -> None:
    write_dictionary(case / "system/blockMeshDict", block_mesh(wall, position, height))
    write_settings(case, NU)
    sides = {"sides": {"type": "empty"}}
    velocity = {"inlet": fixed([speed, 0, 0]), "outlet": FREE, "walls": NO_SLIP}
    write_field(case / "0/U", [0, 0, 0], velocity | sides)
    write_field(case / "0/p", 0, {"inlet": FREE, "outlet": fixed(0), "walls": FREE} | sides)
    run("blockMesh", case)


def solve(case: Path, wall: str, position: float, height: float, speed: float) -> None:
    write(case, wall, position, height, speed)
    run("simpleFoam", case)


def main(folder: Path, count: int) -> None:
    random, rows = np.random.default_rng(0), {}
    for i in range(count):
        rows[f"run{i + 1:02d}"] = {
            "wall": ("floor", "ceiling")[i % 2],
            "position": round(random.uniform(30, 70), 1),
            "height": round(random.uniform(3, 8), 1),
            "speed": round(random.uniform(0.08, 0.14), 3),
        }
    for name, row in rows.items():
        solve(folder / "runs" / name, **row)
    pd.DataFrame.from_dict(rows, orient="index").to_csv(folder / "labels.csv", index_label="case")
    solve(folder / "new/a", "floor", position=42.5, height=6.5, speed=0.1)
    solve(folder / "new/b", "ceiling", position=61.5, height=4.5, speed=0.1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 40)
