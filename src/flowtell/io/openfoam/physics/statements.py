"""What a case's settings say of a solution's physics, whether it is the case's own or an export."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from flowtell.flow import fields
from flowtell.flow.fields import Turbulence
from flowtell.flow.physics import Diffusivity
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError, unless_unevaluated
from flowtell.io.openfoam.fields import Snapshot
from flowtell.io.openfoam.physics.fluid import is_kinematic, phase_densities, phases, read_fluid
from flowtell.io.openfoam.physics.forces import Forces
from flowtell.io.openfoam.physics.properties import derived, fractions, mixed
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Array, Solution

_WRITTEN_VISCOSITY = re.compile(r"(strainRateViscosityModel:|generali[sz]edNewtonian:)?nu")


def declared(
    solution: Solution, settings: Settings, snapshot: Snapshot | None = None
) -> tuple[Solution, Forces]:
    """The solution with the case's statements, and the arrays that they need."""
    arrays, stated = dict(solution.arrays), solution.stated
    fluid = read_fluid(settings, arrays)
    unevaluated, others = fluid.unevaluated, []
    names = unless_unevaluated(phases, settings, arrays) or []
    if any(f"U.{phase}" in arrays for phase in names):
        others.append("slip between the phases")
        arrays = _mixture_fields(settings, arrays) | arrays

    viscosity = next(filter(_WRITTEN_VISCOSITY.fullmatch, arrays), None)
    if viscosity and (fluid.law or fluid.unknown_viscosity) and not names:
        arrays["nu"], fluid.law = arrays.pop(viscosity), None
    elif fluid.unknown_viscosity and not {"mu", "thermo:mu"} & arrays.keys():
        others.append(f"viscous stress ({fluid.unknown_viscosity})")
    constants = {}
    for name, dimensions in [("rho", fields.DENSITY), ("mu", fields.DYNAMIC_VISCOSITY)]:
        value = getattr(fluid, name)
        if callable(value):
            arrays.setdefault(name, Array(value, dimensions=dimensions))
        else:
            constants[name] = value

    turbulence, model = None, None
    try:
        turbulence, model = _turbulence(settings, arrays)
    except UnevaluatedError as error:
        unevaluated["turbulence"] = str(error)
    is_per_mass = is_kinematic(arrays) or (fluid.rho is None and "rho" not in arrays)
    forces = Forces(settings, arrays, snapshot, 1.0 if is_per_mass else constants.get("rho"))
    diffusivities = {"T": fluid.conduction} | _scalar_diffusivities(settings)
    physics = replace(
        stated.physics,
        gravity=forces.gravity,
        frames=tuple(forces.frames),
        driving_forces=tuple(forces.driving),
        other_forces=(*stated.physics.other_forces, *others, *forces.others),
        diffusivities={name: law for name, law in diffusivities.items() if law and name in arrays},
    )
    info: dict[str, Any] = {
        "solver": f"OpenFOAM {settings.solver}".strip(),
        "turbulence_model": model,
        "converged": settings.log and settings.log.converged,
    }
    stated = replace(
        stated,
        nu=None if callable(fluid.nu) else fluid.nu,
        mu=constants.get("mu"),
        rho=constants.get("rho"),
        viscosity_law=fluid.law,
        turbulence=turbulence,
        unsteady=settings.is_unsteady,
        unevaluated=unevaluated,
        physics=physics,
        info={key: value for key, value in (info | stated.info).items() if value is not None},
    )
    return replace(solution, arrays=arrays | forces.zones, stated=stated), forces


def _turbulence(
    settings: Settings, arrays: Mapping[str, Array]
) -> tuple[Turbulence | None, str | None]:
    """The case's model, or else that of the first phase that is turbulent."""
    found = settings.turbulence()
    if found[0] is None:
        each = [settings.turbulence(name[6:]) for name in arrays if name.startswith("alpha.")]
        each = [model for model in each if model[0]]
        return next((model for model in each if model[0] != "laminar"), (*each, found)[0])
    return found


def _mixture_fields(settings: Settings, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The velocity and eddy viscosity of phases that each have their own, weighted by mass."""
    densities = unless_unevaluated(phase_densities, settings, arrays) or {}
    volumes = fractions(list(densities), arrays)
    masses = [derived(np.multiply, *pair) for pair in zip(volumes, densities.values(), strict=True)]
    total = mixed(volumes, list(densities.values()))
    shares = [derived(np.divide, mass, total) for mass in masses]
    found = {}
    for name, dimensions in [("U", fields.SPEED), ("nut", fields.DIFFUSIVITY)]:
        each = [arrays.get(f"{name}.{phase}") for phase in densities]
        pairs = [(share, array.load) for share, array in zip(shares, each, strict=True) if array]
        if pairs and (load := mixed(*map(list, zip(*pairs, strict=True)))):
            found[name] = Array(load, dimensions=dimensions)
    return found


def _scalar_diffusivities(settings: Settings) -> dict[str, Diffusivity | None]:
    """Those of the scalars that function objects carry along."""

    def diffusivity(function: Dictionary) -> tuple[str, Diffusivity | None]:
        name = function.word("field") or "s"
        if "nut" in function or "phase" in function:
            return name, None
        if (constant := function.number("D")) is not None:
            return name, Diffusivity(constant)
        molecular, turbulent = (
            next((function.required(key) for key in keys if key in function), 1.0)
            for keys in (("alphaD", "alphal"), ("alphaDt", "alphat"))
        )
        # Without a turbulence model, OpenFOAM finds no viscosity.
        return name, Diffusivity() if settings.is_bare else Diffusivity(0.0, molecular, turbulent)

    functions = settings.control.section("functions") | settings.system("functions")
    carried = [f for f in functions.values() if isinstance(f, Dictionary)]
    found = (
        unless_unevaluated(diffusivity, f) for f in carried if f.get("type") == ["scalarTransport"]
    )
    return dict(filter(None, found))
