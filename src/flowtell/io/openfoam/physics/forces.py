"""The forces that a case declares beyond pressure and stress.

One that has no term in flowtell's equation, or whose size is not known, is an other force.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from flowtell.flow.fields import NUMBER
from flowtell.flow.physics import DrivingForce, Gravity, RotatingFrame, Vector
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError
from flowtell.io.openfoam.fields import Snapshot
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Array

# Sources that leave momentum alone, and limits that a sound solution does not reach.
_NO_FORCE = re.compile(
    r"limit|bound|velocityDamping|scalar|symmTensor|radiation|viscousDissipation|buoyancyEnergy"
    r"|.*(Turb|[hH]eat|Temperature|TSource)"
)
# Forces that are written into a solver, and so stand in none of the case's files.
_SOLVERS_FORCES = {
    "mhdFoam": "magnetic force",
    "dnsFoam": "random forcing",
    "boundaryFoam": "driving pressure gradient",
    "PDRFoam": "drag of unresolved obstacles",
    "adjointShapeOptimizationFoam": "porosity",
    "driftFluxFoam": "drift of the dispersed phase",
    "incompressibleDriftFlux": "drift of the dispersed phase",
}


class Forces:
    """A case's forces at one time. `snapshot` is None for an export, which has no zones.

    `density` is what a source is divided by to give an acceleration; None if that varies.

    Attributes:
        zones: The arrays that mark the cells of frames and driving forces.
        fixed_patches: For each frame, the patterns of the patches that do not turn with it.
    """

    def __init__(
        self,
        settings: Settings,
        arrays: Mapping[str, Array],
        snapshot: Snapshot | None,
        density: float | None,
    ) -> None:
        self._settings, self._arrays, self._snapshot = settings, arrays, snapshot
        self._density = density
        self.gravity: Gravity | None = None
        self.frames: list[RotatingFrame] = []
        self.fixed_patches: list[list[str]] = []
        self.driving: list[DrivingForce] = []
        self.others: list[str] = list(filter(None, [_SOLVERS_FORCES.get(settings.solver)]))
        self.zones: dict[str, Array] = {}
        if settings.is_bare:
            return
        self._attempt("rotating frame", self._add_single_frame)
        self._attempt("rotating zones", self._add_zones)
        self._attempt("sources", self._add_sources)
        self._attempt("particles", self._add_clouds)
        self._attempt("a model of stress or porosity", self._add_models)
        if {"p_rgh", "p_gh"} & arrays.keys():
            self._attempt("gravity", self._add_gravity)

    def _attempt(self, force: str, add: Callable[[], None]) -> None:
        try:
            add()
        except UnevaluatedError:
            self.others.append(force)

    def _add_gravity(self) -> None:
        """OpenFOAM's p is the whole pressure, even where the solver works with p_rgh."""
        file = self._settings.gravity()
        if not (file and any(pull := _vector(file, "value"))):
            return
        transport = self._settings.constant("transportProperties")
        if {"beta", "TRef"} <= transport.keys() and "T" in self._arrays:
            expansion, reference = transport.required("beta"), transport.required("TRef")
            self.gravity = Gravity(pull, 0.0, "T", expansion, reference)
        else:
            self.gravity = Gravity(pull)

    def _add_single_frame(self) -> None:
        if "Urel" in self._arrays or (self._snapshot and self._snapshot.is_relative):
            frame = self._settings.constant("SRFProperties")
            speed = frame.coefficients("rpm").required("rpm") * np.pi / 30
            self._add_frame(frame, speed, None)

    def _add_zones(self) -> None:
        for name, zone in self._settings.constant("MRFProperties").sections().items():
            self._attempt(f"rotating zone {name}", partial(self._add_zone, zone))

    def _add_zone(self, zone: Dictionary) -> None:
        if not zone.switch("active", default=True):
            return
        key = "rpm" if "rpm" in zone else "omega"
        is_bare_rpm = key == "rpm" and "[" not in "".join(zone.words(key))
        if speed := zone.required(key) * (np.pi / 30 if is_bare_rpm else 1.0):
            self._add_frame(zone, speed, self._zone(zone))

    def _add_frame(self, entries: Dictionary, speed: float, zone: str | None) -> None:
        omega, origin = _along(_vector(entries, "axis"), speed), _vector(entries, "origin")
        self.fixed_patches.append(entries.words("nonRotatingPatches"))
        self.frames.append(RotatingFrame(omega, origin, zone))

    def _add_sources(self) -> None:
        for name, kind, source in self._sources():
            self._attempt(f"{kind} {name}", partial(self._add_source, name, kind, source))

    def _sources(self) -> Iterator[tuple[str, str, Dictionary]]:
        settings = self._settings
        models = settings.constant("fvOptions") or settings.system("fvOptions")
        for file in (models, settings.system("fvConstraints")):
            for name, source in (file.section("options") or file).sections().items():
                yield name, source.word("type") or "", source

    def _add_source(self, name: str, kind: str, source: Dictionary) -> None:
        entries = source.coefficients(kind)
        if _NO_FORCE.match(kind) or not source.switch("active", default=True):
            return
        start, snapshot = entries.number("timeStart"), self._snapshot
        elapsed = (
            snapshot.parts[0].time - start
            if snapshot and start is not None and start >= 0
            else None
        )
        if elapsed is not None and not 0 <= elapsed <= entries.required("duration"):
            return
        if kind == "buoyancyForce":
            self._add_gravity()
        elif kind.lower().endswith("meanvelocityforce") and snapshot:
            gradient = self._gradient(name, snapshot)
            self._add_driving(_along(_vector(entries, "Ubar"), gradient), entries)
        elif kind.lower().endswith("semiimplicitsource"):
            self._add_uniform_source(entries)
        else:
            self.others.append(f"{kind} {name}")

    def _gradient(self, name: str, snapshot: Snapshot) -> float:
        """A run that converges leaves it only in its log, which does not name the source."""
        saved, log = snapshot.properties(name), self._settings.log
        is_alone = sum("meanvelocityforce" in kind.lower() for _, kind, _ in self._sources()) == 1
        if not saved and is_alone and log and log.end == snapshot.parts[0].time and log.gradient:
            return log.gradient
        return saved.required("gradient")

    def _add_uniform_source(self, entries: Dictionary) -> None:
        rates = entries.section("injectionRateSuSp") or entries.section("sources")
        if not any(re.fullmatch(r"U(rel|\..*)?", name) for name in rates) and not rates.is_partial:
            return
        parts = rates.section("U")
        numbers = (
            parts.numbers("explicit") + parts.numbers("implicit") if parts else rates.numbers("U")
        )
        if len(numbers) != 4 or numbers[3] or entries.word("volumeMode") != "specific":
            raise UnevaluatedError("it is not a uniform force per unit volume")
        self._add_driving((numbers[0], numbers[1], numbers[2]), entries)

    def _add_driving(self, force: Vector, entries: Dictionary) -> None:
        if self._density is None:
            raise UnevaluatedError("it is not a uniform force per unit mass")
        x, y, z = (component / self._density for component in force)
        self.driving.append(DrivingForce((x, y, z), self._zone(entries)))

    def _add_clouds(self) -> None:
        folder = self._settings.case / "constant" / self._settings.region
        for file in sorted(folder.glob("*[cC]loud*Properties")):
            solution = self._settings.read(file).section("solution")
            if solution.switch("active", default=True) and solution.switch(
                "coupled", default=False
            ):
                self.others.append(f"particles of {file.name.removesuffix('Properties')}")
                self._add_gravity()

    def _add_models(self) -> None:
        settings = self._settings
        for phase in ("", *(name[6:] for name in self._arrays if name.startswith("alpha."))):
            model, coefficients = settings.laminar_model(phase)
            if model not in (None, "Stokes") and "viscosityModel" not in coefficients:
                self.others.append(f"viscoelastic stress ({model})")
        if "R" in self._arrays and settings.turbulence()[1] in ("LRR", "SSG", "EBRSM"):
            self.others.append("anisotropic Reynolds stress")
        porosity = settings.constant("porosityProperties")
        if porosity.switch("porosityEnabled", default=False):
            self.others.append("porosity")
        for name, zone in porosity.sections().items():
            if zone.switch("active", default=True):
                self.others.append(f"porous zone {name}")
        if settings.system("fvSolution").section("PIMPLE").switch("frozenFlow", default=False):
            self.others.append("a prescribed velocity")

    def _zone(self, entries: Dictionary) -> str | None:
        """The name of the array that marks the selected cells; None if all are selected."""
        mode = entries.word("selectionMode") or entries.word("select") or "cellZone"
        name = entries.word("cellZone") if mode == "cellZone" else None
        if "all" in (mode, name):
            return None
        marks = self._snapshot.mesh.zone(name) if name and self._snapshot else None
        if marks is None:
            raise UnevaluatedError("its cells are not known")
        self.zones[f"zone:{name}"] = Array(marks.copy, dimensions=NUMBER, role="geometry")
        return f"zone:{name}"


def _vector(entries: Dictionary, key: str) -> Vector:
    components = entries.numbers(key)
    if len(components) != 3:
        raise UnevaluatedError(f"{key} is not a vector")
    return components[0], components[1], components[2]


def _along(direction: Vector, size: float) -> Vector:
    x, y, z = (size * np.array(direction) / (np.linalg.norm(direction) or 1.0)).tolist()
    return x, y, z
