"""Solving the flow around an airfoil, on ever finer meshes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.flow.flow import Flow
from flowtell.io.openfoam.arrays import FoamFile
from flowtell.simulation import openfoam
from flowtell.simulation.airfoil import guesses
from flowtell.simulation.airfoil.case import (
    FORCES,
    SOLVED_FIELDS,
    SOLVER,
    TURBULENCE_MODEL,
    write_case,
)
from flowtell.simulation.airfoil.grid import o_grid
from flowtell.simulation.airfoil.meshes import flat_mesh
from flowtell.simulation.airfoil.presets import PRESETS, Preset, PresetName
from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.airfoil.shapes import Airfoil


def solve(airfoil: Airfoil, freestream: Freestream, preset: PresetName, folder: Path) -> Flow:
    """The flow on one preset's mesh. Its OpenFOAM case is left in `folder/<preset>`."""
    return next(flow for name, flow in refinements(airfoil, freestream, folder) if name == preset)


def refinements(
    airfoil: Airfoil, freestream: Freestream, folder: Path
) -> Iterator[tuple[PresetName, Flow]]:
    """Solve each preset in turn, starting from the one before.

    A flow that never settles, such as a stalled one, is given as its mean over the second half of
    the iterations: unlike the last iteration, that changes little from one shape to the next.
    """
    coarser = None
    fields: guesses.Fields = {}
    for name, preset in PRESETS.items():
        case = folder / name
        nodes = o_grid(airfoil, preset.resolution, np.radians(freestream.incidence))
        if coarser is None:
            start = guesses.potential_flow(nodes, freestream)
        else:
            start = guesses.refined(fields, coarser, nodes)
        mesh = flat_mesh(nodes)
        write_case(case, mesh, start, freestream, preset)
        info = _outcome(case, openfoam.run(SOLVER, case), preset)

        time, suffix = case / str(info["iterations"]), "" if info["converged"] else "Mean"
        fields = {
            field: FoamFile(time / f"{field}{suffix}").internal_field(mesh.n_cells)
            for field in SOLVED_FIELDS
        }
        kept = {"U": fields["U"][:, :2].copy(), "p": fields["p"], "nut": fields["nut"]}
        yield name, Flow(mesh, kept, freestream.nu, "rans", str(case), info)
        coarser = nodes


def _outcome(case: Path, log: str, preset: Preset) -> dict[str, Any]:
    converged = re.search(r"solution converged in (\d+) iterations", log)
    history = np.loadtxt(case / FORCES, ndmin=2)
    _, cd, cl = history[-1] if converged else history[len(history) // 2 :].mean(axis=0)
    return {
        "solver": SOLVER,
        "turbulence_model": TURBULENCE_MODEL,
        "converged": converged is not None,
        "iterations": int(converged[1]) if converged else preset.max_iterations,
        "cl": round(float(cl), 4),
        "cd": round(float(cd), 5),
    }
