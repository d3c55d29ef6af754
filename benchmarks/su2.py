"""`python -m benchmarks.su2 FOLDER`: small SU2 cases solved, read, compared and inspected.

Solved cases are kept in FOLDER. The values that are due are PyVista's, times the references that
SU2 prints in its log. The last column leaves out the forces and variable properties.
"""

import contextlib
import io
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pyvista

from benchmarks.su2_cases import CASES, solve
from flowtell.commands.inspect import inspect_case
from flowtell.flow.physics import Physics
from flowtell.flow.terms import momentum_residual, term_values
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder):
    print("| Case | Velocity's difference | Pressure's | Residual | As a plain flow |")
    print("|---|--:|--:|--:|--:|")
    for name, settings in CASES.items():
        case = solve(folder / name, settings)
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
            inspect_case(case, Path(out), ReadOptions())
        flow = read(case)
        residuals = [_residual(flow), _residual(_plain(flow))]
        cells = [f"{d:.0e}" for d in _differences(case)] + [f"{r:.3f}" for r in residuals]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _residual(flow):
    return momentum_residual(flow, term_values(flow))


def _plain(flow):
    return replace(flow, physics=Physics(density=flow.physics.density), terms=None)


def _differences(case):
    """The largest, over each field's range. PyVista takes a plain mean of a cell's points."""
    flow, log = read(case, time="latest"), (case / "log").read_text()
    grid = pyvista.read(max(case.glob("*.vtu"))).point_data_to_cell_data()

    def reference(name):
        return float(re.search(rf"\| +{name}\|[^|]+\|([^|]+)\|", log)[1])

    if "Velocity" not in grid.cell_data:
        grid["Velocity"] = grid["Momentum"] / grid["Density"][:, None]
        grid["Pressure"] = 0.4 * (
            grid["Energy"] - 0.5 * np.vecdot(grid["Momentum"], grid["Velocity"])
        )
    pairs = (
        (flow.fields["U"], grid["Velocity"][:, :2] * reference("Velocity Magnitude")),
        (flow.fields["p"] * flow.physics.density, grid["Pressure"] * reference(r"\w+ Pressure")),
    )
    return [np.abs(ours - theirs).max() / np.ptp(theirs) for ours, theirs in pairs]


if __name__ == "__main__":
    main()
