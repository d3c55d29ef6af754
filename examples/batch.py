"""Solving a study's cases one after another with simpleFoam, for docs/examples.md."""

import argparse
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError
from flowtell.simulation.openfoam import environment, run, uniform, write_dictionary

FREE = {"type": "zeroGradient"}
NO_SLIP = {"type": "noSlip"}


def command_line(description: str, count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("folder", type=Path, help="gets runs/ and labels.csv")
    parser.add_argument("count", type=int, nargs="?", default=count, help=f"default: {count}")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    return parser


def balanced(classes: Sequence[str], random: np.random.Generator) -> Iterator[str]:
    """All the classes in a random order, again and again."""
    while True:
        yield from map(str, random.permutation(classes))


def generate(
    arguments: argparse.Namespace,
    draw: Callable[[np.random.Generator], Iterator[Any]],
    write: Callable[[Path, Any], None],
    labels: Sequence[str],
) -> None:
    """Solve the cases that the folder lacks, and write its labels.csv.

    Args:
        arguments: What `command_line` parsed.
        draw: Yields the design of one case after another.
        write: Sets up a design's simpleFoam case in a folder.
        labels: The attributes of a design that are its labels, such as `airfoil.camber`.
    """
    options = vars(arguments).copy()
    folder, count = options.pop("folder"), options.pop("count")
    designs = list(islice(draw(np.random.default_rng(arguments.seed)), max(count, 0)))
    if count < 1 or len(designs) < count:
        raise SystemExit(f"COUNT must be from 1 to the number of different designs, not {count}.")
    environment()  # raises at once if there is no OpenFOAM
    claim(folder, f"{', '.join(labels)} with {options}")

    rows = {}
    for number, design in enumerate(designs, 1):
        case = folder / "runs" / f"run{number:03d}"
        if not case.exists():
            print(f"{case.name} of {count}: {solve(case, design, write)}", flush=True)
        if case.exists():
            rows[case.name] = {label.split(".")[-1]: attrgetter(label)(design) for label in labels}
    pd.DataFrame.from_dict(rows, orient="index").to_csv(folder / "labels.csv", index_label="case")
    if len(rows) < count:
        raise SystemExit(f"{count - len(rows)} failed, and are kept in {folder / 'unfinished'}.")


def solve(case: Path, design: Any, write: Callable[[Path, Any], None]) -> str:
    """Say how a case ended. It gets to `case` only when solved, and with its last time alone."""
    unfinished = case.parents[1] / "unfinished" / case.name
    if unfinished.exists():
        shutil.rmtree(unfinished)
    write(unfinished, design)
    try:
        log = run("simpleFoam", unfinished)
    except InputError as error:
        return str(error)
    shutil.rmtree(unfinished / "0")
    unfinished.rename(case)
    with suppress(OSError):
        unfinished.parent.rmdir()
    return "converged" if "solution converged" in log else "not converged"


def claim(folder: Path, study: str) -> None:
    """Refuse a folder that holds anything else: its cases would be given this study's labels."""
    note = folder / ".study"
    if any(folder.glob("*")) and not (note.exists() and note.read_text() == study):
        raise SystemExit(
            f"{folder} holds other files, or a study with another seed or options. "
            "Name an empty folder, or repeat the command that filled this one."
        )
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    note.write_text(study)


def fixed(value: float | Sequence[float]) -> dict[str, str]:
    return {"type": "fixedValue", "value": uniform(value)}


def write_settings(
    case: Path, nu: float, turbulence: str | None = None, functions: Mapping[str, Any] | None = None
) -> None:
    """Write the dictionaries of a steady flow, laminar unless a turbulence model is named."""
    model = {"simulationType": "RAS", "RAS": {"RASModel": turbulence}}
    settings = {
        "constant/transportProperties": {"transportModel": "Newtonian", "nu": nu},
        "constant/turbulenceProperties": model if turbulence else {"simulationType": "laminar"},
        "system/controlDict": {
            "application": "simpleFoam",
            "startFrom": "startTime",
            "startTime": 0,
            "endTime": 2000,
            "deltaT": 1,
            "writeInterval": 2000,
            "writeFormat": "binary",
            "runTimeModifiable": False,
            "functions": functions or {},
        },
        "system/fvSchemes": {
            "ddtSchemes": {"default": "steadyState"},
            "gradSchemes": {"default": "Gauss linear"},
            "divSchemes": {
                "default": "Gauss linear",
                "div(phi,U)": "bounded Gauss linearUpwind grad(U)",
                "div(phi,T)": "bounded Gauss linearUpwind grad(T)",
                "div(phi,k)": "bounded Gauss upwind",
                "div(phi,epsilon)": "bounded Gauss upwind",
            },
            "laplacianSchemes": {"default": "Gauss linear corrected"},
            "interpolationSchemes": {"default": "linear"},
            "snGradSchemes": {"default": "corrected"},
        },
        "system/fvSolution": {
            "solvers": {
                "p": {"solver": "GAMG", "smoother": "DIC", "tolerance": 1e-10, "relTol": 0.1},
                '"(U|T|k|epsilon)"': {
                    "solver": "PBiCGStab",
                    "preconditioner": "DILU",
                    "tolerance": 1e-10,
                    "relTol": 0.1,
                },
            },
            "SIMPLE": {"consistent": True, "residualControl": {'".*"': 1e-5}},
            "relaxationFactors": {"equations": {'"(U|k|epsilon)"': 0.9}},
        },
    }
    for name, entries in settings.items():
        write_dictionary(case / name, entries)
