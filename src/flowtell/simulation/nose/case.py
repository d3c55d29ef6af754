"""The OpenFOAM case of a steady inspiration: snappyHexMesh, a steady start, then LES."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.flow import Flow
from flowtell.simulation import openfoam
from flowtell.simulation.nose.settings import Inspiration

AIR_VISCOSITY, AIR_DENSITY = 1.5e-5, 1.2
NOSTRILS = ("nostril_left", "nostril_right")
# A flow has settled if its pressure drop and its split, averaged over each half of the averaging
# time, differ by less than this share.
_SETTLED = 0.02
_STEADY_ITERATIONS = 50
# A mesh that fails, in which walls touch, or on which the flow diverges, is made again with smaller
# cells. The last is used in any event.
_REMESHINGS = (1.0, 0.92, 0.84, 0.76)
# No true flow is as fast as all the air would be through this area (m2).
_LEAST_CREDIBLE_AREA = 2.5e-5


def solve(
    case: Path, points: Floats, patches: Mapping[str, Ints], inside: Floats, settings: Inspiration
) -> Flow:
    """The mean flow through a closed surface of `nostril_*`, `outlet` and `wall` triangles.

    Args:
        case: An empty folder, which is left holding the solved case.
        points: The surface's points (m), upright: its openings face down.
        patches: Each patch's (n, 3) triangles.
        inside: A point in the air.
        settings: The mesh, the flow rate and the times.
    """
    *firsts, last = (factor * settings.cell_size for factor in _REMESHINGS)
    for cell_size in firsts:
        try:
            write_mesh(case, points, patches, inside, cell_size)
            if not walls_touch(case):
                return _mean_flow(case, settings)
        except InputError:
            shutil.rmtree(case)
            case.mkdir()
    write_mesh(case, points, patches, inside, last)
    return _mean_flow(case, settings)


def _mean_flow(case: Path, settings: Inspiration) -> Flow:
    from flowtell.io.reading import read

    start_steadily(case, settings)
    simulate_eddies(case, settings)
    flow = read(case).loaded(())
    if (fastest := np.abs(flow.fields["U"]).max()) > settings.flow_rate / _LEAST_CREDIBLE_AREA:
        raise InputError(
            f"{case}: the flow diverged, to {fastest:.3g} m/s. Lower `time_step` or `cell_size`."
        )
    info = {"solver": "pimpleFoam", "turbulence_model": "WALE"} | _summary(case, settings)
    return replace(flow, info=info)


def write_mesh(
    case: Path, points: Floats, patches: Mapping[str, Ints], inside: Floats, cell_size: float
) -> None:
    """Fill the surface with cubes, snapped to the wall."""
    # A cell that is squashed against an opening diverges. So the nostrils are levelled onto a
    # plane of the grid, and the outlet is where the box's floor cuts the pharynx.
    points, nostrils = points.copy(), np.concatenate([patches[name] for name in NOSTRILS])
    points[nostrils, 2] = entrance = points[nostrils, 2].min()
    low = points.min(axis=0) - cell_size
    low[2] = entrance - cell_size * ((entrance - points[patches["outlet"], 2].max()) // cell_size)
    patches = {name: triangles for name, triangles in patches.items() if name != "outlet"}
    _write_surface(case / "constant" / "triSurface" / "airway.obj", points, patches)
    cell_centre = low + cell_size * ((inside - low) // cell_size + 0.5)
    counts = np.ceil((points.max(axis=0) - low) / cell_size).astype(int) + 1
    corners = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    block = ["hex", list(range(8)), counts.tolist(), "simpleGrading", (1, 1, 1)]
    kinds = {name: "wall" if name == "wall" else "patch" for name in patches}
    regions = {name: {"level": (0, 0), "patchInfo": {"type": kinds[name]}} for name in patches}
    snappy = {
        "castellatedMesh": True,
        "snap": True,
        "addLayers": False,
        "mergePatchFaces": False,
        "geometry": {
            "airway": {
                "type": "triSurfaceMesh",
                "file": '"airway.obj"',
                "regions": {name: {"name": name} for name in patches},
            }
        },
        "castellatedMeshControls": {
            "maxLocalCells": 10**8,
            "maxGlobalCells": 10**8,
            "minRefinementCells": 0,
            "nCellsBetweenLevels": 1,
            "features": [],
            "refinementSurfaces": {"airway": {"level": (0, 0), "regions": regions}},
            "resolveFeatureAngle": 60,
            "refinementRegions": {},
            "locationInMesh": cell_centre.tolist(),
            "allowFreeStandingZoneFaces": False,
            # The topological test closes every gap that is one cell wide.
            "useTopologicalSnapDetection": False,
        },
        "snapControls": {"nSmoothPatch": 2, "tolerance": 1.5, "nSolveIter": 10, "nRelaxIter": 4},
        "addLayersControls": {},
        "meshQualityControls": {
            "maxNonOrtho": 65,
            "maxBoundarySkewness": 20,
            "maxInternalSkewness": 4,
            "maxConcave": 80,
            "minVol": 1e-3 * cell_size**3,
            "minTetQuality": -1e30,
            "minArea": -1,
            "minTwist": 0.02,
            "minDeterminant": 0.001,
            "minFaceWeight": 0.05,
            "minVolRatio": 0.01,
            "minTriangleTwist": -1,
            "nSmoothScale": 4,
            "errorReduction": 0.75,
        },
        "mergeTolerance": 1e-6,
    }
    box = {
        "vertices": (low + cell_size * counts * np.array(corners)).tolist(),
        "blocks": block,
        "defaultPatch": {"name": "outlet", "type": "patch"},
    }
    _write_system(case, end=1, step=1, time_scheme="steadyState")
    openfoam.write_dictionary(case / "system" / "blockMeshDict", box)
    openfoam.write_dictionary(case / "system" / "snappyHexMeshDict", snappy)
    openfoam.run("blockMesh", case)
    openfoam.run("snappyHexMesh", case, "-overwrite")
    # Snapping may leave the fluxes of a moving mesh, which would not fit the next one.
    (case / "0" / "meshPhi").unlink(missing_ok=True)


def walls_touch(case: Path) -> bool:
    """Whether the mesh has closed a gap, so that its boundary's Euler number is not a sphere's."""
    from flowtell.io.openfoam.arrays import FoamFile

    folder = case / "constant" / "polyMesh"
    offsets, face_points = FoamFile(folder / "faces").faces()
    boundary = offsets[len(FoamFile(folder / "neighbour").labels()) :]
    corners = face_points[boundary[0] :]
    return len(np.unique(corners)) - len(corners) // 2 + len(boundary) - 1 != 2


def start_steadily(case: Path, settings: Inspiration) -> None:
    """Leave a rough laminar flow at time zero, which spares the LES most of its transient."""
    nostrils, still = f'"({"|".join(NOSTRILS)})"', openfoam.uniform((0, 0, 0))
    zero, free = openfoam.uniform(0), {"type": "zeroGradient"}
    suction = {"type": "flowRateOutletVelocity", "volumetricFlowRate": settings.flow_rate}
    velocity = {
        nostrils: {"type": "pressureInletOutletVelocity", "value": still},
        "outlet": suction | {"value": still},
        "wall": {"type": "noSlip"},
    }
    ambient = {"type": "totalPressure", "p0": zero, "value": zero}
    openfoam.write_field(case / "0" / "U", (0, 0, 0), velocity)
    openfoam.write_field(case / "0" / "p", 0, {nostrils: ambient, "outlet": free, "wall": free})
    openfoam.write_field(
        case / "0" / "nut", 0, {'".*"': free, "wall": {"type": "fixedValue", "value": zero}}
    )
    constant = case / "constant"
    openfoam.write_dictionary(
        constant / "transportProperties", {"transportModel": "Newtonian", "nu": AIR_VISCOSITY}
    )
    openfoam.write_dictionary(constant / "turbulenceProperties", {"simulationType": "laminar"})
    _write_system(case, end=_STEADY_ITERATIONS, step=1, time_scheme="steadyState")
    openfoam.run("simpleFoam", case)
    steady = case / str(_STEADY_ITERATIONS)
    for name in ("U", "p", "phi"):
        (steady / name).replace(case / "0" / name)
    shutil.rmtree(steady)


def simulate_eddies(case: Path, settings: Inspiration) -> None:
    """Run the LES from time zero, and write its means at the end."""
    model = {"LESModel": "WALE", "turbulence": True, "delta": "cubeRootVol"}
    openfoam.write_dictionary(
        case / "constant" / "turbulenceProperties", {"simulationType": "LES", "LES": model}
    )
    mean = {"mean": True, "prime2Mean": False, "base": "time"}
    averages = {
        "type": "fieldAverage",
        "libs": ["fieldFunctionObjects"],
        "timeStart": settings.transient + settings.time_step / 2,
        "writeControl": "writeTime",
        "fields": ["U", mean, "p", mean, "nut", mean],
    }
    functions = {
        "averages": averages,
        "left": _patch_history("nostril_left", "sum", "phi"),
        "suction": _patch_history("outlet", "areaAverage", "p"),
    }
    end = settings.transient + settings.averaging
    _write_system(case, end, settings.time_step, "backward", functions)
    openfoam.run("pimpleFoam", case)


def _summary(case: Path, settings: Inspiration) -> dict[str, Any]:
    """The left nostril's share of the flow, the pressure drop (Pa), and whether both settled."""
    left, suction = (
        np.loadtxt(case / "postProcessing" / name / "0" / "surfaceFieldValue.dat")
        for name in ("left", "suction")
    )
    averaged = left[:, 0] > settings.transient + settings.time_step / 2
    history = -np.column_stack([left[:, 1] / settings.flow_rate, suction[:, 1] * AIR_DENSITY])
    early, late = (half.mean(axis=0) for half in np.array_split(history[averaged], 2))
    split, drop = history[averaged].mean(axis=0).tolist()
    settled = bool(np.all(np.abs(late - early) < _SETTLED * np.array([1.0, drop])))
    return {"converged": settled, "flow_split": split, "pressure_drop": drop}


def _patch_history(patch: str, operation: str, field: str) -> dict[str, Any]:
    return {
        "type": "surfaceFieldValue",
        "libs": ["fieldFunctionObjects"],
        "regionType": "patch",
        "name": patch,
        "operation": operation,
        "fields": [field],
        "writeFields": False,
        "log": False,
    }


def _write_surface(path: Path, points: Floats, patches: Mapping[str, Ints]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write("v %.8f %.8f %.8f\n" * len(points) % tuple(points.ravel().tolist()))
        for name, triangles in patches.items():
            file.write(f"g {name}\n")
            file.write("f %d %d %d\n" * len(triangles) % tuple((triangles + 1).ravel().tolist()))


def _write_system(
    case: Path,
    end: float,
    step: float,
    time_scheme: str,
    functions: Mapping[str, Any] | None = None,
) -> None:
    steady = time_scheme == "steadyState"
    control = {
        "application": "simpleFoam" if steady else "pimpleFoam",
        "startFrom": "startTime",
        "startTime": 0,
        "stopAt": "endTime",
        "endTime": end,
        "deltaT": step,
        "writeControl": "timeStep",
        "writeInterval": round(end / step),
        "writeFormat": "binary",
        "writePrecision": 9,
        "functions": functions or {},
    }
    # Centred schemes wiggle in gaps that are three cells wide.
    advection = f"{'bounded ' if steady else ''}Gauss linearUpwind grad(U)"
    schemes = {
        "ddtSchemes": {"default": time_scheme},
        "gradSchemes": {"default": "Gauss linear"},
        "divSchemes": {"default": "Gauss linear", "div(phi,U)": advection},
        "laplacianSchemes": {"default": "Gauss linear limited 0.5"},
        "interpolationSchemes": {"default": "linear"},
        "snGradSchemes": {"default": "limited 0.5"},
    }
    pressure = {"solver": "GAMG", "smoother": "DIC", "tolerance": 1e-6, "relTol": 0.1}
    # symGaussSeidel diverges at the Courant numbers of the smallest snapped cells.
    velocity = {"solver": "PBiCGStab", "preconditioner": "DILU", "tolerance": 1e-5, "relTol": 0.1}
    solution = {
        "solvers": {
            "p": pressure,
            "pFinal": pressure | {"relTol": 0.05},
            "U": velocity,
            "UFinal": velocity | {"relTol": 0.01},
        },
        "SIMPLE": {"consistent": True},
        "PIMPLE": {"nOuterCorrectors": 1, "nCorrectors": 2},
        # A factor of one relaxes nothing, but keeps the smallest cells' diagonal positive.
        "relaxationFactors": {"equations": {'"U.*"': 0.85 if steady else 1}},
    }
    files: dict[str, Mapping[str, Any]] = {
        "controlDict": control,
        "fvSchemes": schemes,
        "fvSolution": solution,
    }
    for name, entries in files.items():
        openfoam.write_dictionary(case / "system" / name, entries)
