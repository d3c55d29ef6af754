"""Turn Ladson's wind-tunnel pressures on NACA 0012 into sensors.csv and readings.csv.

    python examples/tunnel_taps.py CP_Ladson.dat FOLDER

The measurements are by Ladson, Hill and Johnson (NASA TM 100526, 1987). docs/tunnel.md says where
the file is published, and why the noise is as it is.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.simulation.airfoil.shapes import REFERENCE

MACH = 0.3
OFFSET, GAIN = 0.01, 0.03
ZONE = re.compile(r'zone, t="Re=(\d+) million, alpha=([-\d.]+), (\w+) transition"([^z]*)')


def taps(x: Floats) -> pd.DataFrame:
    """Taps that run from the trailing edge along the lower side, and back along the upper."""
    sides = np.sign(np.arange(len(x)) - x.argmin())
    names = np.array(["nose", "upper", "lower"])[sides]
    return pd.DataFrame(
        {
            "sensor": [f"{name}_{100 * at:.1f}" for name, at in zip(names, x, strict=True)],
            "quantity": "cp",
            "x": x,
            "y": sides * REFERENCE.surfaces(x)[0],
            "noise": 0.02 + np.where(sides < 0, 0.001, 0.01) / (x + 0.02),
            "offset": OFFSET,
            "gain": GAIN,
        }
    )


def incompressible(cp: Floats) -> Floats:
    """The rule of von Karman and Tsien, solved for the pressure at Mach 0."""
    beta = np.sqrt(1 - MACH**2)
    return beta * cp / (1 - cp * MACH**2 / (2 + 2 * beta))


def convert(file: Path, folder: Path) -> None:
    runs = {
        (f"Re{reynolds}e6_{float(incidence):.0f}deg_{transition}", float(incidence)): np.array(
            numbers.split(), float
        ).reshape(-1, 2)
        for reynolds, incidence, transition, numbers in ZONE.findall(file.read_text())
    }
    positions = {tuple(run[:, 0]) for run in runs.values()}
    if len(positions) != 1:
        raise SystemExit(f"{file} is not CP_Ladson.dat, whose zones all have the same taps.")
    sensors = taps(np.array(positions.pop()))
    cases, incidences = zip(*runs, strict=True)
    values = incompressible(np.array([run[:, 1] for run in runs.values()]))
    readings = pd.DataFrame(values, pd.Index(cases, name="case"), sensors["sensor"])
    truth = {"camber": REFERENCE.camber, "thickness": REFERENCE.thickness, "incidence": incidences}
    folder.mkdir(parents=True, exist_ok=True)
    sensors.to_csv(folder / "sensors.csv", index=False, float_format="%.5g")
    readings.assign(**truth).to_csv(folder / "readings.csv", float_format="%.6g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path, help="CP_Ladson.dat")
    parser.add_argument("folder", type=Path, help="gets sensors.csv and readings.csv")
    convert(**vars(parser.parse_args()))
