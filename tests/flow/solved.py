"""Small laminar cases, one of each kind of physics, that OpenFOAM solves in seconds."""

from dataclasses import dataclass, field, replace

import numpy as np

from flowtell.flow.terms import equation, momentum_residual, scalar_terms, term_values
from flowtell.simulation import openfoam
from flowtell.simulation.airfoil.meshes import slab_mesh
from flowtell.simulation.openfoam import Patch
from tests import meshes

N = 40
NO_SLIP, FREE, NO_FLUX = {"type": "noSlip"}, {"type": "zeroGradient"}, {"type": "fixedFluxPressure"}
UNITS = {"U": "0 1 -1 0", "Urel": "0 1 -1 0", "T": "0 0 0 1", "alpha.oil": "0 0 0 0"}
UNITS |= {"alphat": "0 2 -1 0", "p": "0 2 -2 0", "p_rgh": "0 2 -2 0"}
GRAVITY = {"dimensions": "[0 1 -2 0 0 0 0]", "value": [0, -9.81, 0]}
TURNING = {"origin": [0, 0, 0], "axis": [0, 0, 1]}


@dataclass
class Case:
    """`sides` gives each patch's type and the test of its faces' centres; the last takes the rest.

    `fields` gives each field's start and its conditions, of which `".*"` is the default.
    """

    solver: str
    mesh: object
    sides: dict
    fields: dict
    files: dict
    controls: dict = field(default_factory=dict)
    in_pascal: bool = False
    wedge: bool = False
    zone: object = None


def fixed(value):
    return {"type": "fixedValue", "value": openfoam.uniform(value)}


def box(length=1.0, height=1.0, bump=0.0, bottom=0.0, n=N):
    mesh = meshes.quadrilaterals(n, stretch=1.0)
    x, y = mesh.points.T
    y = y + bump * (1 - y) * (1 - np.cos(2 * np.pi * x)) / 2
    return mesh.moved(np.column_stack([length * x, bottom + height * y]))


def fluid(nu, **more):
    return {"constant/transportProperties": {"transportModel": "Newtonian", "nu": nu, **more}}


def air(energy="sensibleEnthalpy", sutherland=1.458e-6):
    kinds = {"type": "heRhoThermo", "mixture": "pureMixture", "transport": "sutherland"}
    kinds |= {"thermo": "hConst", "equationOfState": "perfectGas", "specie": "specie"}
    mixture = {
        "specie": {"molWeight": 28.96},
        "thermodynamics": {"Cp": 1005, "Hf": 0},
        "transport": {"As": sutherland, "Ts": 110.4},
    }
    properties = {"thermoType": kinds | {"energy": energy}, "mixture": mixture}
    return {"constant/thermophysicalProperties": properties}


def cavity(n=N):
    """A lid-driven cavity at a Reynolds number of 100."""
    sides = {"lid": ("wall", lambda x, y: y > y.max() - 1e-9), "walls": ("wall", None)}
    fields = {"U": ([0, 0, 0], {"lid": fixed([1, 0, 0]), ".*": NO_SLIP}), "p": (0, {".*": FREE})}
    return Case("simpleFoam", box(n=n), sides, fields, fluid(0.01))


def channel(n=N):
    """Flow over a bump, at a Reynolds number of 50."""
    sides = {
        "left": ("patch", lambda x, y: x < 1e-9),
        "right": ("patch", lambda x, y: x > x.max() - 1e-9),
        "walls": ("wall", None),
    }
    fields = {
        "U": ([1, 0, 0], {"left": fixed([1, 0, 0]), "right": FREE, ".*": NO_SLIP}),
        "p": (0, {"right": fixed(0), ".*": FREE}),
    }
    return Case("simpleFoam", box(3.0, bump=0.2, n=n), sides, fields, fluid(0.02))


def carreau(n=N):
    law = {"nu0": 0.2, "nuInf": 0.003, "k": 5, "n": 0.36}
    files = fluid(0.01, transportModel="BirdCarreau", BirdCarreauCoeffs=law)
    return replace(cavity(n), files=files)


def boussinesq(n=N):
    """A cavity between a hot and a cold wall, at a Rayleigh number of 10,000."""
    sides = {
        "hot": ("wall", lambda x, y: x < 1e-9),
        "cold": ("wall", lambda x, y: x > x.max() - 1e-9),
        "walls": ("wall", None),
    }
    computed = (0, {".*": {"type": "calculated", "value": "uniform 0"}})
    fields = {
        "U": ([0, 0, 0], {".*": NO_SLIP}),
        "p_rgh": (0, {".*": NO_FLUX | {"rho": "rhok", "value": "uniform 0"}}),
        "T": (300, {"hot": fixed(305), "cold": fixed(295), ".*": FREE}),
        "p": computed,
        "alphat": computed,
    }
    files = fluid(0.0046, beta=3e-3, TRef=290, Pr=0.71, Prt=0.85) | {"constant/g": GRAVITY}
    return Case("buoyantBoussinesqSimpleFoam", box(n=n), sides, fields, files)


def hot_air(n=N):
    """The same between walls at 900 and 300 K, with Sutherland's viscosity."""
    fields = {
        "U": ([0, 0, 0], {".*": NO_SLIP}),
        "p_rgh": (1e5, {".*": NO_FLUX | {"value": "uniform 1e5"}}),
        "T": (600, {"hot": fixed(900), "cold": fixed(300), ".*": FREE}),
        "p": (1e5, {".*": {"type": "calculated", "value": "uniform 1e5"}}),
    }
    case = replace(boussinesq(n), solver="buoyantSimpleFoam", fields=fields, in_pascal=True)
    return replace(case, mesh=box(0.015, 0.015, n=n), files=air() | {"constant/g": GRAVITY})


def compressible(n=N):
    """The channel with hot walls, and air that leaves it at about Mach 0.6."""
    case = channel(n)
    fields = {
        "U": ([100, 0, 0], {"left": fixed([100, 0, 0]), "right": FREE, ".*": NO_SLIP}),
        "p": (1e5, {"right": fixed(1e5), ".*": FREE}),
        "T": (300, {"left": fixed(300), "right": FREE, ".*": fixed(700)}),
    }
    files = air(sutherland=0.15)
    return replace(case, solver="rhoSimpleFoam", fields=fields, files=files, in_pascal=True)


def two_phases(n=N):
    """A lid that drives a light liquid over a heavy one, until they are steady."""
    case = cavity(n)
    heavy = (case.mesh.centers[:, 1] < 0.5).astype(float)
    fields = {
        "U": case.fields["U"],
        "p_rgh": (0, {".*": NO_FLUX | {"value": "uniform 0"}}),
        "alpha.oil": (heavy, {".*": FREE}),
    }
    liquids = {"oil": (0.05, 1000), "spirit": (0.02, 250)}
    phases = {
        k: {"transportModel": "Newtonian", "nu": nu, "rho": r} for k, (nu, r) in liquids.items()
    }
    files = {"constant/transportProperties": {"phases": list(liquids), "sigma": 0, **phases}}
    controls = {"endTime": 12, "deltaT": 0.01, "writeInterval": 1200}
    files["constant/g"] = GRAVITY
    return Case("interFoam", case.mesh, case.sides, fields, files, controls, in_pascal=True)


def rotating_zone(n=N):
    """An elliptic rotor in a round vessel, with a turning frame around it."""
    mesh = meshes.ring(2 * n, n // 2)
    radii = np.linspace(0.0, 1.0, n // 2 + 1).repeat(2 * n)[:, None]
    circle = mesh.points / np.linalg.norm(mesh.points, axis=1)[:, None]
    mesh = mesh.moved(circle * (0.4 + 0.6 * radii + [0.1, -0.1] * np.maximum(1 - radii / 0.7, 0)))
    sides = {"rotor": ("wall", lambda x, y: np.hypot(x, y) < 0.7), "vessel": ("wall", None)}
    fields = {"U": ([0, 0, 0], {".*": NO_SLIP}), "p": (0, {".*": FREE})}
    frame = {"cellZone": "zone", "active": True, "nonRotatingPatches": [], "omega": 2, **TURNING}
    files = fluid(0.01) | {"constant/MRFProperties": {"rotor": frame}}
    return Case(
        "simpleFoam",
        mesh,
        sides,
        fields,
        files,
        zone=np.arange(mesh.n_cells) < 2 * n * round(0.35 * n),
    )


def rotating_frame(n=N):
    """The channel, turning as a whole."""
    case = channel(n)
    fields = {"Urel": case.fields["U"], "p": case.fields["p"]}
    frame = {"SRFModel": "rpm", "rpmCoeffs": {"rpm": 4}, **TURNING}
    files = case.files | {"constant/SRFProperties": frame}
    return replace(case, solver="SRFSimpleFoam", fields=fields, files=files)


def wedge(n=N):
    """A closed cylinder with one end spinning, at a Reynolds number of 100."""
    sides = {
        "end": ("wall", lambda x, y: x < 1e-9),
        "core": ("patch", lambda x, y: y < y.min() + 1e-9),
        "walls": ("wall", None),
    }
    spinning = {"type": "rotatingWallVelocity", "origin": [0, 0, 0], "axis": [1, 0, 0], "omega": 1}
    velocity = {"end": spinning, "core": {"type": "slip"}, ".*": NO_SLIP}
    fields = {"U": ([0, 0, 0], velocity), "p": (0, {".*": FREE})}
    return Case("simpleFoam", box(bottom=1e-3, n=n), sides, fields, fluid(0.01), wedge=True)


def pipe(n=N):
    """The channel, turned about an axis: a pipe with a narrowing."""
    case = channel(n)
    mesh = case.mesh.moved(np.array([3.0, 1.001]) - case.mesh.points)
    sides = {"core": ("patch", lambda x, y: y < y.min() + 1e-9)} | case.sides
    fields = case.fields | {"U": ([1, 0, 0], case.fields["U"][1] | {"core": {"type": "slip"}})}
    return replace(case, mesh=mesh, sides=sides, fields=fields, wedge=True)


def driven(n=N):
    """The channel, periodic, and driven by a force that holds its mean velocity."""
    case = channel(n)
    sides = case.sides | {
        side: (f"cyclic; neighbourPatch {other}", case.sides[side][1])
        for side, other in (("left", "right"), ("right", "left"))
    }
    ends = {side: {"type": "cyclic"} for side in ("left", "right")}
    fields = {"U": ([1, 0, 0], ends | {".*": NO_SLIP}), "p": (0, ends | {".*": FREE})}
    force = {
        "type": "meanVelocityForce",
        "selectionMode": "all",
        "fields": ["U"],
        "Ubar": [1, 0, 0],
    }
    files = case.files | {"constant/fvOptions": {"drive": force}}
    return replace(case, sides=sides, fields=fields, files=files)


DARCY = 200.0


def porous(n=N):
    """The channel, with a filter across its middle third."""
    case = channel(n)
    axes = {"origin": [0, 0, 0], "e1": [1, 0, 0], "e2": [0, 1, 0]}
    law = {"type": "DarcyForchheimer", "d": [DARCY] * 3, "f": [0, 0, 0], "coordinateSystem": axes}
    law |= {"selectionMode": "cellZone", "cellZone": "zone"}
    source = {"type": "explicitPorositySource", "explicitPorositySourceCoeffs": law}
    files = case.files | {"constant/fvOptions": {"filter": source}}
    return replace(case, files=files, zone=np.abs(case.mesh.centers[:, 0] - 1.5) < 0.5)


def shedding(n=N):
    """An ellipse at incidence, shedding vortices at a Reynolds number of 150; 100 saved times."""
    mesh = meshes.ring(3 * n // 2, n, 0.03, 15.0, axes=(0.5, 0.35))
    sides = {"body": ("wall", lambda x, y: np.hypot(x, y) < 2), "outside": ("patch", None)}
    stream = [0.6, 0.8, 0]
    fields = {
        name: (
            value,
            {
                "body": wall,
                ".*": fixed(value) | {"type": kind, "freestreamValue": openfoam.uniform(value)},
            },
        )
        for name, value, wall, kind in (
            ("U", stream, NO_SLIP, "freestreamVelocity"),
            ("p", 0, FREE, "freestreamPressure"),
        )
    }
    controls = {"endTime": 110, "deltaT": 0.05, "writeInterval": 22}
    return Case("pimpleFoam", mesh, sides, fields, fluid(1 / 150), controls)


def steady_wake(n=N):
    """The same ellipse at a Reynolds number of 20, where it sheds nothing."""
    return replace(shedding(n), solver="simpleFoam", files=fluid(1 / 20), controls={})


# Each kind of case, the plain one of like resolution, and the term or physics that it adds.
CHECKS = (
    (carreau, cavity, {"variable": ()}),
    (hot_air, cavity, {"variable": ()}),
    (compressible, channel, {"variable": ()}),
    (two_phases, cavity, {"variable": ()}),
    (boussinesq, cavity, "buoyancy"),
    (hot_air, cavity, "buoyancy"),
    (rotating_frame, channel, "rotation"),
    (rotating_zone, cavity, "rotation"),
    (pipe, channel, {"axis": None}),
    (wedge, cavity, "swirl"),
    (driven, channel, "driving_force"),
    (shedding, steady_wake, "resolved_stress"),
)


def residual(flow, without=None):
    """The momentum residual, without a term or with some of the flow's physics changed."""
    if isinstance(without, dict):
        flow = replace(flow, physics=replace(flow.physics, **without))
    kept = np.repeat([term != without for term in equation(flow)], flow.dim)
    return momentum_residual(flow, term_values(flow) * kept)


def transport_residual(flow, scalar="T"):
    """How far a scalar's diffusion is from its advection, as a share of their sizes."""
    terms = scalar_terms(flow)
    advection, diffusion = terms[f"{scalar}_advection"], terms[f"{scalar}_diffusion"]
    return np.median(np.abs(advection - diffusion) / (np.abs(advection) + np.abs(diffusion)))


def solve(case, folder):
    """Write the case into a folder and run it, unless that was done before."""
    if (folder / f"log.{case.solver}").exists():
        return folder
    openfoam.write_poly_mesh(folder, *_solid(case))
    lids = {name: {"type": "wedge" if case.wedge else "empty"} for name in ("front", "back")}
    for name, (start, conditions) in case.fields.items():
        units = "1 -1 -2 0" if case.in_pascal and name.startswith("p") else UNITS[name]
        conditions = {f'"{key}"' if key == ".*" else key: own for key, own in conditions.items()}
        openfoam.write_field(folder / "0" / name, start, conditions | lids, f"[{units} 0 0 0]")
    files = {"constant/turbulenceProperties": {"simulationType": "laminar"}} | case.files
    for name, entries in (files | _numerics(case)).items():
        openfoam.write_dictionary(folder / name, entries)
    if case.zone is not None:
        cells = {"type": "cellSet", "name": "zone", "action": "new", "source": "labelToCell"}
        zone = {"type": "cellZoneSet", "name": "zone", "action": "new", "source": "setToCellZone"}
        actions = [cells | {"value": np.flatnonzero(case.zone).tolist()}, zone | {"set": "zone"}]
        openfoam.write_dictionary(folder / "system/topoSetDict", {"actions": actions})
        openfoam.run("topoSet", folder)
    openfoam.run(case.solver, folder)
    return folder


def _solid(case):
    flat, (mesh, _) = case.mesh, slab_mesh(case.mesh)
    x, y, z = mesh.points.T
    angle = np.radians(2.0) * (z - 0.5)
    across = (
        [y * np.cos(angle), y * np.sin(angle)] if case.wedge else [y, np.ptp(y) * (z - 0.5) / 10]
    )
    patches, rest = [], np.ones(len(flat.boundary), bool)
    for name, (kind, test) in case.sides.items():
        own = rest & (test(*flat.face_centers[flat.boundary].T) if test else True)
        faces = flat.boundary[own]
        patches.append(Patch(name, kind, faces[np.argsort(flat.face_centers[faces, 1])]))
        rest &= ~own
    back, front = np.split(np.arange(len(flat.owner), len(mesh.owner)), 2)
    kind = "wedge" if case.wedge else "empty"
    patches += [Patch("back", kind, back[::-1]), Patch("front", kind, front)]
    return mesh.moved(np.column_stack([x, *across])), patches


def _numerics(case):
    is_steady = not case.controls
    bounded = "bounded " * is_steady
    divergences = {'"div\\((rho)?[pP]hi,(U|Urel|T|h|K)\\)"': f"{bounded}Gauss linear"}
    divergences |= {"default": "Gauss linear", "div(phi,alpha)": "Gauss vanLeer"}
    schemes = {
        "ddtSchemes": {
            "default": "steadyState" if is_steady else "Euler" if case.in_pascal else "backward"
        },
        "gradSchemes": {"default": "Gauss linear"},
        "divSchemes": divergences,
        "laplacianSchemes": {"default": "Gauss linear corrected"},
        "interpolationSchemes": {"default": "linear"},
        "snGradSchemes": {"default": "corrected"},
    }
    loosely = {"tolerance": 1e-12 if is_steady else 1e-7, "relTol": 0.05}
    reference = {"pRefCell": 0, "pRefValue": 1e5 * ("T" in case.fields and case.in_pascal)}
    tolerances = {'"(U|Urel|T|h)"': 1e-6} if not case.wedge else {"p": 1e-6}
    solution = {
        "solvers": {
            '"p.*"': {"solver": "PCG", "preconditioner": "DIC", **loosely},
            '"(U|T|h).*"': {"solver": "PBiCGStab", "preconditioner": "DILU", **loosely},
            '"alpha.*"': {"nAlphaCorr": 1, "nAlphaSubCycles": 1, "cAlpha": 1},
        },
        "SIMPLE": {"residualControl": tolerances, **reference},
        "PIMPLE": {"nCorrectors": 2, **reference},
    }
    if is_steady:
        solution["relaxationFactors"] = {
            "fields": {'"p.*"': 0.3, "rho": 0.02},
            "equations": {'"U.*"': 0.7, '"(T|h)"': 0.9},
        }
    controls = {"application": case.solver, "startFrom": "startTime", "startTime": 0}
    controls |= {"stopAt": "endTime", "endTime": 4000, "deltaT": 1, "writeControl": "timeStep"}
    controls |= {"writeInterval": 4000, "writeFormat": "binary", "maxCo": 1, "maxAlphaCo": 1}
    return {
        "system/controlDict": controls | case.controls,
        "system/fvSchemes": schemes,
        "system/fvSolution": solution,
    }
