"""Small SU2 cases, a kind of physics each: their meshes, their settings, and solving them."""

import subprocess
from itertools import pairwise

import numpy as np

_STEADY = {
    "MESH_FILENAME": "mesh.su2",
    "NUM_METHOD_GRAD": "WEIGHTED_LEAST_SQUARES",
    "MUSCL_FLOW": "YES",
    "SLOPE_LIMITER_FLOW": "NONE",
    "TIME_DISCRE_FLOW": "EULER_IMPLICIT",
    "CFL_NUMBER": 100,
    "LINEAR_SOLVER_PREC": "ILU",
    "LINEAR_SOLVER_ERROR": 0.01,
    "CONV_RESIDUAL_MINVAL": -10,
    "ITER": 300,
    "VISCOSITY_MODEL": "CONSTANT_VISCOSITY",
    "OUTPUT_FILES": "PARAVIEW",
}
_LIQUID = _STEADY | {
    "SOLVER": "INC_NAVIER_STOKES",
    "CONV_NUM_METHOD_FLOW": "FDS",
    "INC_DENSITY_INIT": 900.0,
    "INC_VELOCITY_INIT": "(2.0, 0, 0)",
    "MU_CONSTANT": 9.0,
    "INC_INLET_TYPE": "VELOCITY_INLET",
    "MARKER_INLET": "(left, 300, 2.0, 1, 0, 0)",
    "INC_OUTLET_TYPE": "PRESSURE_OUTLET",
    "MARKER_OUTLET": "(right, 0)",
    "MARKER_HEATFLUX": "(bottom, 0, top, 0)",
}
_HEATED = _LIQUID | {
    "INC_ENERGY_EQUATION": "YES",
    "INC_TEMPERATURE_INIT": 300,
    "CONDUCTIVITY_MODEL": "CONSTANT_PRANDTL",
    "MARKER_HEATFLUX": "(top, 0)",
    "MARKER_ISOTHERMAL": "(bottom, 450)",
}
_GAS = _STEADY | {
    "SOLVER": "NAVIER_STOKES",
    "CONV_NUM_METHOD_FLOW": "ROE",
    "MACH_NUMBER": 0.6,
    "REYNOLDS_NUMBER": 400,
    "VISCOSITY_MODEL": "SUTHERLAND",
    "CFL_NUMBER": 30,
    "MARKER_FAR": "(left, right, top)",
    "MARKER_ISOTHERMAL": "(bottom, 450)",
}
# Unless it says otherwise, SU2 writes an incompressible flow without dimensions, and a gas with.
CASES = {
    "incompressible": _LIQUID,
    "dimensional": _LIQUID | {"INC_NONDIM": "DIMENSIONAL"},
    "compressible": _GAS,
    "compressible, dimensionless": _GAS | {"REF_DIMENSIONALIZATION": "FREESTREAM_VEL_EQ_ONE"},
    "conservative variables": _GAS | {"VOLUME_OUTPUT": "COORDINATES, SOLUTION"},
    "heat and variable density": _HEATED
    | {
        "INC_DENSITY_MODEL": "VARIABLE",
        "FLUID_MODEL": "INC_IDEAL_GAS",
        "BODY_FORCE": "YES",
        "BODY_FORCE_VECTOR": "(0, -30, 0)",
    },
    "rotating": _LIQUID
    | {"GRID_MOVEMENT": "ROTATING_FRAME", "ROTATION_RATE": "0 0 3", "MOTION_ORIGIN": "0.5 0.1 0"},
    "body force": _LIQUID | {"BODY_FORCE": "YES", "BODY_FORCE_VECTOR": "(5, -20, 0)"},
    "axisymmetric": _LIQUID
    | {"AXISYMMETRIC": "YES", "MARKER_SYM": "(bottom)", "MARKER_HEATFLUX": "(top, 0)"},
    "unsteady": _LIQUID
    | {
        "TIME_DOMAIN": "YES",
        "TIME_MARCHING": "DUAL_TIME_STEPPING-2ND_ORDER",
        "TIME_STEP": 0.05,
        "TIME_ITER": 24,
        "INNER_ITER": 8,
        "OUTPUT_WRT_FREQ": 2,
        "ITER": None,
    },
}


def solve(folder, settings, shape=(60, 24)):
    """Solve in the folder, unless that is done. `SU2_CFD` must be on the path."""
    if (folder / "solved").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mesh.su2").write_text(_channel(*shape, bump_on_top="AXISYMMETRIC" in settings))
    lines = (f"{key}= {value}\n" for key, value in settings.items() if value is not None)
    (folder / "run.cfg").write_text("".join(lines))
    with (folder / "log").open("w") as log:
        subprocess.run(["SU2_CFD", "run.cfg"], cwd=folder, stdout=log, stderr=log, check=True)
    (folder / "solved").touch()
    return folder


def _channel(nx, ny, bump_on_top):
    """A channel of 1 by 0.3 with a bump on one wall."""
    x, share = np.meshgrid(np.linspace(0, 1, nx + 1), np.linspace(0, 1, ny + 1), indexing="ij")
    bump = 0.07 * np.exp(-(((x - 0.45) / 0.12) ** 2))
    y = share * (0.3 - bump) + (0 if bump_on_top else bump)
    ids = np.arange(x.size).reshape(x.shape)
    quads = np.stack([ids[:-1, :-1], ids[1:, :-1], ids[1:, 1:], ids[:-1, 1:]], -1).reshape(-1, 4)
    lines = ["NDIME= 2", f"NELEM= {len(quads)}", *(f"9 {a} {b} {c} {d}" for a, b, c, d in quads)]
    lines += [f"NPOIN= {x.size}", *(f"{a} {b}" for a, b in zip(x.flat, y.flat, strict=True))]
    sides = {"left": ids[0], "right": ids[-1], "bottom": ids[:, 0], "top": ids[:, -1]}
    lines.append(f"NMARK= {len(sides)}")
    for name, side in sides.items():
        lines += [f"MARKER_TAG= {name}", f"MARKER_ELEMS= {len(side) - 1}"]
        lines += [f"3 {a} {b}" for a, b in pairwise(side)]
    return "\n".join(lines) + "\n"
