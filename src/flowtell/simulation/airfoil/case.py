"""The simpleFoam case of an airfoil: steady, incompressible, Spalart-Allmaras."""

import math
from pathlib import Path
from typing import Any

from flowtell.flow.mesh import Mesh
from flowtell.simulation.airfoil.guesses import FREESTREAM_NU_TILDA, Fields
from flowtell.simulation.airfoil.meshes import FAR_FIELD, SIDES, WALL, slab_mesh
from flowtell.simulation.airfoil.presets import Preset
from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.openfoam import uniform, write_dictionary, write_field, write_poly_mesh

SOLVER = "simpleFoam"
TURBULENCE_MODEL = "SpalartAllmaras"
SOLVED_FIELDS = ("U", "p", "nut", "nuTilda")
FORCES = Path("postProcessing/forces/0/coefficient.dat")

# Least-squares gradients diverge on the flat cells at the wall.
_SCHEMES = {
    "ddtSchemes": {"default": "steadyState"},
    "gradSchemes": {"default": "Gauss linear"},
    "divSchemes": {
        "default": "none",
        "div(phi,U)": "bounded Gauss linearUpwind grad(U)",
        "div(phi,nuTilda)": "bounded Gauss upwind",
        "div((nuEff*dev2(T(grad(U)))))": "Gauss linear",
    },
    "laplacianSchemes": {"default": "Gauss linear corrected"},
    "interpolationSchemes": {"default": "linear"},
    "snGradSchemes": {"default": "corrected"},
    "wallDist": {"method": "meshWave"},
}


def write_case(
    case: Path, mesh: Mesh, start: Fields, freestream: Freestream, preset: Preset
) -> None:
    """Write the mesh, the starting fields and the dictionaries."""
    write_poly_mesh(case, *slab_mesh(mesh))
    for name, (wall, far_field) in _boundary_conditions(freestream).items():
        boundary = {WALL: wall, FAR_FIELD: far_field, SIDES: {"type": "empty"}}
        write_field(case / "0" / name, start.get(name, 0.0), boundary)
    dictionaries: dict[str, dict[str, Any]] = {
        "constant/transportProperties": {"transportModel": "Newtonian", "nu": freestream.nu},
        "constant/turbulenceProperties": {
            "simulationType": "RAS",
            "RAS": {"RASModel": TURBULENCE_MODEL},
        },
        "system/controlDict": _controls(freestream, preset),
        "system/fvSchemes": _SCHEMES,
        "system/fvSolution": _solution(preset),
    }
    for name, entries in dictionaries.items():
        write_dictionary(case / name, entries)


def _direction(degrees: float, length: float = 1.0) -> list[float]:
    return [length * math.cos(math.radians(degrees)), length * math.sin(math.radians(degrees)), 0.0]


def _boundary_conditions(freestream: Freestream) -> dict[str, tuple[dict, dict]]:
    def fixed(kind: str) -> dict[str, str]:
        return {"type": kind, "value": uniform(0.0)}

    def far(kind: str, value: float | list[float]) -> dict[str, str]:
        return {"type": kind, "freestreamValue": uniform(value), "value": uniform(value)}

    velocity = _direction(freestream.incidence, freestream.speed)
    return {
        "U": ({"type": "noSlip"}, far("freestreamVelocity", velocity)),
        "p": ({"type": "zeroGradient"}, far("freestreamPressure", 0.0)),
        "nut": (fixed("nutUSpaldingWallFunction"), fixed("calculated")),
        "nuTilda": (fixed("fixedValue"), far("freestream", FREESTREAM_NU_TILDA * freestream.nu)),
    }


def _controls(freestream: Freestream, preset: Preset) -> dict[str, Any]:
    forces = {
        "type": "forceCoeffs",
        "libs": ["forces"],
        "coefficients": ["Cd", "Cl"],
        "patches": [WALL],
        "rho": "rhoInf",
        "rhoInf": 1,
        "dragDir": _direction(freestream.incidence),
        "liftDir": _direction(freestream.incidence + 90),
        "CofR": [0.25, 0, 0],
        "magUInf": freestream.speed,
        "lRef": 1,
        "Aref": 1,
        "executeControl": "timeStep",
        "executeInterval": 10,
        "writeControl": "timeStep",
        "writeInterval": 10,
        "log": False,
    }
    averaged = {"mean": True, "prime2Mean": False, "base": "iteration"}
    means = {
        "type": "fieldAverage",
        "libs": ["fieldFunctionObjects"],
        "fields": [item for name in SOLVED_FIELDS for item in (name, averaged)],
        "timeStart": preset.max_iterations // 2,
        "writeControl": "writeTime",
        "log": False,
    }
    return {
        "application": SOLVER,
        "startFrom": "startTime",
        "startTime": 0,
        "stopAt": "endTime",
        "endTime": preset.max_iterations,
        "deltaT": 1,
        "writeControl": "timeStep",
        "writeInterval": preset.max_iterations,
        "writeFormat": "binary",
        "runTimeModifiable": False,
        "functions": {"forces": forces, "means": means},
    }


def _solution(preset: Preset) -> dict[str, Any]:
    loosely = {"tolerance": 1e-14, "relTol": 0.1, "maxIter": 30}
    tolerance = preset.tolerance
    return {
        "solvers": {
            "p": {"solver": "GAMG", "smoother": "DIC", **loosely},
            '"(U|nuTilda)"': {"solver": "PBiCGStab", "preconditioner": "DILU", **loosely},
        },
        "SIMPLE": {
            "consistent": True,
            "residualControl": {"U": tolerance, "p": tolerance, "nuTilda": 10 * tolerance},
        },
        "relaxationFactors": {
            "equations": {"U": preset.velocity_relaxation, "nuTilda": preset.turbulence_relaxation}
        },
    }
