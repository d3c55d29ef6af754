"""The physics that a Fluent case declares, in the Scheme lists of its settings."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import h5py
import numpy as np

from flowtell.flow.fields import Turbulence
from flowtell.flow.physics import Axis, Diffusivity, Gravity, Physics, RotatingFrame, Vector
from flowtell.io.solution import Statements

_MODELS: dict[str, tuple[Turbulence, str]] = {
    "rp-lam?": ("laminar", "none"),
    "rp-les?": ("les", "LES"),
    "rp-des?": ("les", "DES"),
    "rp-sa?": ("rans", "Spalart-Allmaras"),
    "rp-ke?": ("rans", "k-epsilon"),
    "rp-kw?": ("rans", "k-omega"),
}
_MOVING = ("sg-dynmesh?", "mgrid-motion?")
_OTHER_FORCES = {
    "a moving mesh": _MOVING,
    "a porous zone": ("porous?",),
    "the forces between phases": ("sg-mphase?",),
    "particles": ("sg-dpm?",),
}
_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"


@dataclass(frozen=True)
class Settings:
    """Lists such as `(gravity? #t)`, `(porous? . #f)` and `(mrf-omega (constant . 5) ...)`."""

    text: str

    @classmethod
    def of(cls, file: h5py.File, *names: str) -> Settings:
        texts = (file.get(f"settings/{name} Variables") for name in names)
        return cls(b"\n".join(text[0] for text in texts if text is not None).decode("latin-1"))

    def is_on(self, *switches: str) -> bool:
        return any(f"({s} . #t)" in self.text or f"({s} #t)" in self.text for s in switches)

    def number(self, name: str, method: str = "constant") -> float | None:
        """A plain value, or that of the method in use, which is the first of those listed."""
        start = self.text.find(f"({name} ")
        pattern = re.compile(rf"(?:\. |\({method} \. )?{_NUMBER}\)")
        match = pattern.match(self.text, start + len(name) + 2) if start >= 0 else None
        return float(match[1]) if match else None

    def vector(self, pattern: str, axes: str = "xyz") -> Vector:
        x, y, z = (self.number(pattern.format(axis)) or 0.0 for axis in axes)
        return x, y, z

    @property
    def fluids(self) -> dict[str, Settings]:
        """Each fluid zone's own settings, by its name."""
        zones = re.findall(
            r"(?ms)^\(\d+ \(\d+ fluid (\S+)[^)]*\)\((.*?)(?=^\(\d+ \(|\Z)", self.text
        )
        return {name: Settings(text) for name, text in zones}

    @property
    def material(self) -> Settings:
        """The fluid's properties, if all zones have one fluid."""
        names = {
            n
            for zone in self.fluids.values()
            for n in re.findall(r"\(material \. (.+?)\)", zone.text)
        }
        found = [re.search(rf"\({re.escape(name)} fluid (.*)", self.text) for name in names]
        return Settings(found[0][1] if len(found) == 1 and found[0] else "")

    @property
    def moves(self) -> bool:
        return self.is_on(*_MOVING)


def statements(settings: Settings, mean_density: Callable[[], float]) -> Statements:
    """A rotating frame's zone is an array named after the zone."""
    others = [name for name, switches in _OTHER_FORCES.items() if settings.is_on(*switches)]
    frames = []
    for name, zone in settings.fluids.items():
        if zone.is_on("sources?") and re.search(r"-momentum \(+(?!inactive)\w", zone.text):
            others.append(f"the momentum source in {name}")
        if not zone.is_on("mrf-motion?"):
            continue
        rate, axis = zone.number("mrf-omega"), np.array(zone.vector("mrf-a{}", "ijk"))
        is_nested = zone.number("mrf-relative-to-thread") not in (None, -1)
        if rate is None or is_nested or any(zone.vector("mrf-grid-{}-vel")) or not axis.any():
            others.append(f"the moving frame of {name}")
            continue
        axis = np.eye(3)[0] if settings.is_on("rp-axi?") else axis / np.linalg.norm(axis)
        frames.append(
            RotatingFrame(tuple((rate * axis).tolist()), zone.vector("mrf-{}-origin"), name)
        )
    if settings.number("periodic/pressure-derivative") or settings.is_on(
        "periodic/specify-mass-flow?"
    ):
        others.append("a periodic pressure gradient")
    turbulence, model = next((v for k, v in _MODELS.items() if settings.is_on(k)), (None, None))
    return Statements(
        turbulence=turbulence,
        info={"turbulence_model": model} if model else {},
        physics=Physics(
            gravity=_gravity(settings, mean_density) if settings.is_on("gravity?") else None,
            frames=tuple(frames),
            axis=Axis((1.0, 0.0, 0.0)) if settings.is_on("rp-axi?") else None,
            other_forces=tuple(others),
            diffusivities=_diffusivities(settings),
        ),
        relative_velocity=bool(frames) and "(solve-absolute-velocities? #f)" in settings.text,
        unsteady=settings.is_on("rp-unsteady?"),
    )


def _gravity(settings: Settings, mean_density: Callable[[], float]) -> Gravity:
    """Fluent's pressure leaves out the weight of the operating density, by default the mean."""
    pull, material = settings.vector("gravity/{}"), settings.material
    if density := material.number("density", "boussinesq"):
        expansion, ambient = (
            material.number("therm-exp-coeff"),
            settings.number("operating-temperature"),
        )
        return Gravity(pull, density, "SV_T", expansion or 0.0, ambient or 0.0)
    is_given = settings.is_on("use-operating-density?")
    return Gravity(
        pull, (settings.number("operating-density") or 0.0) if is_given else mean_density()
    )


def _diffusivities(settings: Settings) -> dict[str, Diffusivity]:
    names = ("thermal-conductivity", "specific-heat", "viscosity")
    conductivity, capacity, viscosity = map(settings.material.number, names)
    if not (settings.is_on("rf-energy?") and conductivity and capacity and viscosity):
        return {}
    turbulent = 1 / (settings.number("keprt") or 0.85)
    return {"SV_T": Diffusivity(0.0, conductivity / (capacity * viscosity), turbulent)}
