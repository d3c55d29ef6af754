"""SU2's units, forces and kinds of boundary. Each default here is SU2's own."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.flow.boundaries import BoundaryKind
from flowtell.flow.physics import (
    Axis,
    Diffusivity,
    DrivingForce,
    Gravity,
    Physics,
    RotatingFrame,
    Vector,
)
from flowtell.io.solution import Array, Scales, Solution, Statements
from flowtell.io.solvers.su2 import Config, configs_of

_GRAVITY = 9.80665
_COLDEST = 10.0  # K. Below it, SU2's temperature is a ratio.
_KINDS: dict[BoundaryKind, tuple[str, ...]] = {
    "wall": ("HEATFLUX", "ISOTHERMAL", "HEATTRANSFER", "EULER", "CHT_INTERFACE"),
    "inlet": ("INLET", "SUPERSONIC_INLET", "ENGINE_EXHAUST"),
    "outlet": ("OUTLET", "SUPERSONIC_OUTLET", "ENGINE_INFLOW"),
    "far field": ("FAR",),
    "symmetry": ("SYM",),
    "periodic": ("PERIODIC",),
}


def with_settings(solution: Solution, file: Path) -> Solution:
    """The solution with what its .cfg file declares, or without one what SU2's arrays betray."""
    configs = configs_of(file)
    if not configs:
        return by_arrays(solution)
    fluids = [[z for z in config.zones if _is_fluid(z)] or [config] for config in configs]
    readings = [_statements(zones, solution) for zones in fluids]
    if any(reading != readings[0] for reading in readings):
        raise InputError(
            f"{listed([config.file.name for config in configs])} could each have written it, and "
            "they differ in units or physics. Keep only the one that was run beside it."
        )
    config, stated = fluids[0][0], readings[0]
    arrays = _derived(config, solution, stated.scales or Scales(1.0, 1.0, 1.0)) | solution.arrays
    if not _is_gas(config):
        _check_fluid(config, solution, stated.scales or Scales(1.0, 1.0, 1.0))
    kinds = {
        name: kind
        for kind, markers in _KINDS.items()
        for zone in fluids[0]
        for marker in markers
        for name in zone.items(f"MARKER_{marker}")
    }
    patches = {n: replace(p, kind=kinds.get(n, p.kind)) for n, p in solution.patches.items()}
    physics = replace(stated.physics, extent=solution.stated.physics.extent)
    stated = replace(stated, physics=physics, info=stated.info | solution.stated.info)
    return replace(solution, arrays=arrays, stated=stated, patches=patches)


def _solver(config: Config) -> str:
    return config.word("SOLVER") or config.word("PHYSICAL_PROBLEM")


def _is_fluid(config: Config) -> bool:
    return _solver(config) not in ("HEAT_EQUATION", "ELASTICITY")


def _is_gas(config: Config) -> bool:
    return not _solver(config).startswith("INC_") and config.word("REGIME_TYPE") != "INCOMPRESSIBLE"


def _is_ideal(config: Config) -> bool:
    model = config.word("FLUID_MODEL", "STANDARD_AIR")
    is_si = config.word("SYSTEM_MEASUREMENTS", "SI") == "SI"
    return model in ("STANDARD_AIR", "IDEAL_GAS") and is_si and "NEMO" not in _solver(config)


def _gas(config: Config) -> tuple[float, float]:
    """The ratio of specific heats and the gas constant, which standard air does not let be set."""
    if config.word("FLUID_MODEL", "STANDARD_AIR") == "STANDARD_AIR":
        return 1.4, 287.058
    return config.number("GAMMA_VALUE", 1.4), config.number("GAS_CONSTANT", 287.058)


def _viscosity(config: Config, temperature: Floats | float) -> Floats | None:
    model = config.word("VISCOSITY_MODEL", "SUTHERLAND")
    if model == "CONSTANT_VISCOSITY":
        return np.full_like(temperature, config.number("MU_CONSTANT", 1.716e-5), float)
    if model != "SUTHERLAND":
        return None
    reference, shift = (
        config.number("MU_T_REF", 273.15),
        config.number("SUTHERLAND_CONSTANT", 110.4),
    )
    ratio = np.power(temperature / reference, 1.5) * (reference + shift) / (temperature + shift)
    return config.number("MU_REF", 1.716e-5) * ratio


def _statements(zones: list[Config], solution: Solution) -> Statements:
    config = zones[0]
    if len({_scales(zone) for zone in zones}) > 1:
        raise InputError(
            "its zones are made dimensionless by different references. Solve it with "
            "INC_NONDIM= DIMENSIONAL and REF_DIMENSIONALIZATION= DIMENSIONAL."
        )
    physics, *others = (_physics(zone, solution.mesh.dim) for zone in zones)
    if any(other != physics for other in others):
        physics = Physics(
            axis=physics.axis, other_forces=("zones with their own frames or forces",)
        )
    model = config.word("KIND_TURB_MODEL", "NONE")
    is_liquid = not _is_gas(config) and config.word("INC_DENSITY_MODEL") != "VARIABLE"
    has_one_viscosity = config.word("VISCOSITY_MODEL") == "CONSTANT_VISCOSITY"
    lacks_viscosity = "Laminar_Viscosity" not in solution.arrays and "EULER" not in _solver(config)
    return Statements(
        mu=config.number("MU_CONSTANT", 1.716e-5)
        if has_one_viscosity and lacks_viscosity
        else None,
        rho=_density(config) if is_liquid and "Density" not in solution.arrays else None,
        turbulence="laminar" if model == "NONE" else None,
        info={"solver": "SU2"} | ({} if model == "NONE" else {"turbulence_model": model}),
        physics=physics,
        unsteady=config.is_on("TIME_DOMAIN"),
        scales=_scales(config),
    )


def _density(config: Config) -> float:
    return config.number("INC_DENSITY_INIT", 1.2886)


def _scales(config: Config) -> Scales | None:
    if _is_gas(config):
        scheme = config.word("REF_DIMENSIONALIZATION", "DIMENSIONAL")
        return None if scheme == "DIMENSIONAL" else _free_stream(config, scheme)
    scheme = config.word("INC_NONDIM", "INITIAL_VALUES")
    if scheme == "DIMENSIONAL":
        return None
    if scheme == "REFERENCE_VALUES":
        names = ("VELOCITY", "DENSITY", "TEMPERATURE")
        return Scales(*(config.number(f"INC_{name}_REF", 1.0) for name in names))
    speed = math.hypot(*config.numbers("INC_VELOCITY_INIT", 1.0, 0.0, 0.0))
    return Scales(speed, _density(config), config.number("INC_TEMPERATURE_INIT", 288.15))


def _free_stream(config: Config, scheme: str) -> Scales:
    if not _is_ideal(config):
        return Scales()
    (gamma, gas), mach = _gas(config), config.number("MACH_NUMBER", 0.0)
    pressure = config.number("FREESTREAM_PRESSURE", 101325.0)
    temperature = config.number("FREESTREAM_TEMPERATURE", 288.15)
    if config.word("FREESTREAM_OPTION") == "DENSITY_FS":
        temperature = pressure / (gas * config.number("FREESTREAM_DENSITY", math.nan))
    density, sound = pressure / (gas * temperature), math.sqrt(gamma * gas * temperature)
    if "EULER" not in _solver(config) and config.word("INIT_OPTION", "REYNOLDS") == "REYNOLDS":
        is_moving = config.word("GRID_MOVEMENT", "NONE") != "NONE"
        speed = sound * (config.number("MACH_MOTION", 0.0) if is_moving else mach)
        viscosity, reynolds = _viscosity(config, temperature), config.number("REYNOLDS_NUMBER", 0.0)
        if viscosity is None or not speed * reynolds:
            return Scales()
        density = reynolds * float(viscosity) / (speed * config.number("REYNOLDS_LENGTH", 1.0))
    factors = {"FREESTREAM_VEL_EQ_MACH": 1.0, "FREESTREAM_VEL_EQ_ONE": mach}
    return Scales(sound * factors.get(scheme, gamma**-0.5), density, temperature)


def _vector(config: Config, key: str) -> Vector:
    x, y, z = config.numbers(key, 0.0, 0.0, 0.0)
    return x, y, z


def _physics(config: Config, dim: int) -> Physics:
    down: Vector = (0.0, -_GRAVITY, 0.0) if dim == 2 else (0.0, 0.0, -_GRAVITY)
    pull = _vector(config, "BODY_FORCE_VECTOR") if config.is_on("BODY_FORCE") else None
    model, gravity = config.word("INC_DENSITY_MODEL"), None
    if _is_gas(config):
        gravity = Gravity(down) if config.is_on("GRAVITY_FORCE") else None
    elif model == "BOUSSINESQ":
        expansion = config.number("THERMAL_EXPANSION_COEFF", 0.00347)
        ambient = config.number("INC_TEMPERATURE_INIT", 288.15)
        gravity = Gravity(down, _density(config), "Temperature", expansion, ambient)
    elif model == "VARIABLE" and pull:
        gravity, pull = Gravity(pull, _density(config)), None
    movement = config.word("GRID_MOVEMENT", "NONE")
    frame = RotatingFrame(_vector(config, "ROTATION_RATE"), _vector(config, "MOTION_ORIGIN"))
    turns = movement == "ROTATING_FRAME" and not any(_vector(config, "TRANSLATION_RATE"))
    others = {
        "a moving mesh": movement != "NONE" and not turns,
        "streamwise periodic forcing": config.word("KIND_STREAMWISE_PERIODIC", "NONE") != "NONE",
        "vorticity confinement": config.is_on("VORTICITY_CONFINEMENT"),
    }
    return Physics(
        gravity=gravity,
        frames=(frame,) if turns else (),
        axis=Axis((1.0, 0.0, 0.0)) if config.is_on("AXISYMMETRIC") else None,
        driving_forces=(DrivingForce(pull),) if pull else (),
        other_forces=tuple(name for name, is_declared in others.items() if is_declared),
        diffusivities=_diffusivities(config),
    )


def _diffusivities(config: Config) -> dict[str, Diffusivity]:
    if "EULER" in _solver(config) or not (_is_gas(config) or config.is_on("INC_ENERGY_EQUATION")):
        return {}
    model, turbulent = (
        config.word("CONDUCTIVITY_MODEL", "CONSTANT_PRANDTL"),
        1 / config.number("PRANDTL_TURB", 0.9),
    )
    if model == "CONSTANT_PRANDTL":
        return {"Temperature": Diffusivity(0.0, 1 / config.number("PRANDTL_LAM", 0.72), turbulent)}
    if (
        model != "CONSTANT_CONDUCTIVITY"
        or _is_gas(config)
        or config.word("INC_DENSITY_MODEL") == "VARIABLE"
    ):
        return {}
    conductivity = config.number(
        "THERMAL_CONDUCTIVITY_CONSTANT", config.number("KT_CONSTANT", 0.0257)
    )
    capacity = _density(config) * config.number("SPECIFIC_HEAT_CP", 1004.703)
    return {"Temperature": Diffusivity(conductivity / capacity, 0.0, turbulent)}


def _derived(config: Config, solution: Solution, scales: Scales) -> dict[str, Array]:
    """An ideal gas's pressure, temperature and viscosity, for a file of conservative variables."""
    arrays, (gamma, gas) = solution.arrays, _gas(config)
    momenta = [name for name in arrays if name.startswith("Momentum")]
    speed, density, degrees = scales.speed, scales.density, scales.temperature
    if not (momenta and {"Density", "Energy"} <= arrays.keys() and _is_ideal(config)):
        return {}
    if not (speed and density and degrees):
        return {}

    def pressure() -> Floats:
        momentum = np.column_stack([arrays[name].load() for name in momenta])
        rho, energy = arrays["Density"].load(), arrays["Energy"].load()
        if "Turb_Kin_Energy" in arrays:
            energy = energy - rho * arrays["Turb_Kin_Energy"].load()
        return (gamma - 1) * (energy - 0.5 * (momentum**2).sum(axis=1) / rho)

    def kelvins() -> Floats:
        return pressure() / arrays["Density"].load() * speed**2 / gas

    loaders = {"Pressure": pressure, "Temperature": lambda: kelvins() / degrees}
    if (
        "EULER" not in _solver(config)
        and config.word("VISCOSITY_MODEL", "SUTHERLAND") == "SUTHERLAND"
    ):
        loaders["Laminar_Viscosity"] = lambda: (
            np.asarray(_viscosity(config, kelvins())) / (density * speed)
        )
    return {name: Array(load, arrays["Energy"].at_points) for name, load in loaders.items()}


def _check_fluid(config: Config, solution: Solution, scales: Scales) -> None:
    """Refuse a .cfg file that was changed after the run, since its units would be wrong."""
    density, speed, due = scales.density or 1.0, scales.speed or 1.0, {}
    if config.word("INC_DENSITY_MODEL") != "VARIABLE":
        due["Density"] = _density(config) / density
    if config.word("VISCOSITY_MODEL") == "CONSTANT_VISCOSITY" and "EULER" not in _solver(config):
        due["Laminar_Viscosity"] = config.number("MU_CONSTANT", 1.716e-5) / (density * speed)
    for name in due.keys() & solution.arrays.keys():
        value = float(np.median(solution.arrays[name].load()))
        if not math.isclose(value, due[name], rel_tol=1e-3):
            raise InputError(
                f"its {name} is {value:.6g}, where {config.file} would give {due[name]:.6g}. "
                "Restore the settings that it was solved with, or solve it again."
            )


def by_arrays(solution: Solution) -> Solution:
    """What SU2's own arrays betray: that they have no units, and that the frame turns."""
    arrays, stated = solution.arrays, solution.stated
    if not {"Pressure_Coefficient", "Pressure", "Density"} <= arrays.keys():
        return solution
    if "Temperature" in arrays:
        is_scaled = bool(np.median(arrays["Temperature"].load()) < _COLDEST)
    else:
        pressure, coefficient = (arrays[key].load() for key in ("Pressure", "Pressure_Coefficient"))
        is_scaled = (arrays["Density"].load() == 1.0).all() and np.allclose(
            2 * pressure, coefficient
        )
    stated = replace(stated, scales=Scales() if is_scaled else None)
    if names := [name for name in arrays if name.startswith("Grid_Velocity")]:
        velocity = np.column_stack([arrays[name].load() for name in names])
        velocity = np.pad(velocity, ((0, 0), (0, 3 - velocity.shape[1])))
        if velocity.any():
            frame = _rigid_rotation(solution.mesh.centers @ solution.axes, velocity)
            physics = replace(
                stated.physics,
                frames=(frame,) if frame else (),
                other_forces=() if frame else ("a moving mesh",),
            )
            stated = replace(stated, physics=physics)
    return replace(solution, stated=stated)


def _rigid_rotation(places: Floats, velocity: Floats) -> RotatingFrame | None:
    """The frame for which velocity = omega x (place - origin), if there is one."""
    middle, mean = places.mean(axis=0), velocity.mean(axis=0)
    arms = places - middle
    inertia = (arms**2).sum() * np.eye(3) - arms.T @ arms
    omega = np.linalg.solve(inertia, np.cross(arms, velocity - mean).sum(axis=0))
    origin = middle + np.cross(omega, mean) / max(float(omega @ omega), 1e-300)
    misfit = np.linalg.norm(np.cross(omega, places - origin) - velocity)
    is_turning = np.linalg.norm(velocity - mean) > 1e-4 * np.linalg.norm(velocity)
    if is_turning and misfit < 1e-4 * np.linalg.norm(velocity):
        return RotatingFrame(tuple(omega.tolist()), tuple(origin.tolist()))
    return None
