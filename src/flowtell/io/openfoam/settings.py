"""A case's dictionaries and its solver's log, under either fork's names."""

import copy
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from flowtell.flow.fields import Turbulence
from flowtell.io.formats import head, tail
from flowtell.io.openfoam.dictionary import contents, read_dictionary, stored, without_case
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError, matches, unless_unevaluated

# The Foundation's name for a file, and the version from which it has that name.
_RENAMED = {
    "transportProperties": ("physicalProperties", 10),
    "thermophysicalProperties": ("physicalProperties", 10),
    "turbulenceProperties": ("momentumTransport", 8),
    "fvOptions": ("fvModels", 9),
}
_NEWEST = 99  # stands for the Foundation's development version
# These read one viscosity, and no turbulence model, rotating zones or sources.
_BARE_SOLVERS = ("icoFoam", "nonNewtonianIcoFoam", "mhdFoam", "dnsFoam")
_STEADY_SOLVERS = re.compile(r"[sS]imple|adjoint|boundaryFoam|potentialFoam")
_STEADY_SCHEMES = {"steadyState", "localEuler", "CoEuler", "SLTS"}
_OUR_FILES = re.compile(r".*Properties(\.\w+)?|.*Transport(\.\w+)?|fv[A-Z]\w+|g|controlDict")
_SOLVERS = re.compile(r"foam(Multi)?Run|(?!potential)\w+(?<!To)Foam")


@dataclass(frozen=True)
class Log:
    """What a solver's log tells.

    Attributes:
        end: The last time that the run reached.
        converged: Whether it met its residual controls; None if it had none.
        gradient: The last pressure gradient that a mean velocity force set.
    """

    file: Path
    program: str
    start: datetime | None
    end: float | None
    converged: bool | None
    gradient: float | None


class Settings:
    """A case's settings. Each file is read once, when it is first needed."""

    def __init__(self, case: Path) -> None:
        self.case, self.region = case, ""
        self._written: Path | None = None
        self._files: list[Path] = []
        self._dictionaries: dict[Path, Dictionary] = {}
        self.control = self.read(case / "system/controlDict")

    def of_region(self, region: str, written: Path | None) -> Settings:
        """`written` is a file of the solver's, whose banner tells which OpenFOAM it was."""
        settings = copy.copy(self)
        settings.region, settings._written = region, written
        return settings

    def read(self, path: Path) -> Dictionary:
        if path not in self._dictionaries:
            self._dictionaries[path] = read_dictionary(path, self.case, self._files)
        return self._dictionaries[path]

    def system(self, name: str) -> Dictionary:
        return self.read(self.case / "system" / self.region / name)

    def constant(self, name: str, phase: str = "") -> Dictionary:
        """The file of that name or of the Foundation's name for it, whichever the solver read."""
        new_name, since = _RENAMED.get(name, (name, 0))
        folder, suffix = self.case / "constant" / self.region, f".{phase}" * bool(phase)
        old, new = (self.read(folder / f"{each}{suffix}") for each in (name, new_name))
        if not (old and new):
            is_foreign = name == "fvOptions" and self.version == 0  # No case needs to have it.
            return old if old or is_foreign else new
        if self.version is None and old | {"FoamFile": []} != new | {"FoamFile": []}:
            raise UnevaluatedError(
                f"it has both {name} and {new_name}, and nothing tells which the solver read "
                "(the other one can be deleted)"
            )
        return new if (self.version or 0) >= since else old

    def all_files(self) -> list[Path]:
        """Every file of settings that a reading may open."""
        for folder in ("constant", "system"):
            for file in (self.case / folder / self.region).glob("*"):
                name = file.name.removesuffix(".gz")
                if _OUR_FILES.fullmatch(name) or name in ("functions", "dynamicMeshDict"):
                    self.read(file.with_name(name))
        for properties in list(self._dictionaries.values()):
            self.species(properties)
        self.gravity()
        return self._files + ([self.log.file] if self.log else [])

    def gravity(self) -> Dictionary:
        """Regions may share one file."""
        return self.constant("g") or self.read(self.case / "constant/g")

    def species(self, thermo: Dictionary) -> Dictionary:
        """The dictionary with an entry for each species."""
        name = unless_unevaluated(thermo.word, "foamChemistryThermoFile")
        return thermo if name is None else self.read(self.case / without_case(name)[0])

    @cached_property
    def solver(self) -> str:
        """The program, or the module that the Foundation's foamRun loads."""
        module = unless_unevaluated(self.control.word, "solver")
        return module or (self.log.program if self.log else self._application) or ""

    @property
    def is_bare(self) -> bool:
        return self.solver in _BARE_SOLVERS

    @cached_property
    def solves_pressure(self) -> bool:
        solvers = self.system("fvSolution").section("solvers")
        is_listed = any(matches(key, "p") for key in solvers)
        return bool(re.search(r"(?i)[sp]imple|piso|^ico", self.solver)) or is_listed

    @cached_property
    def version(self) -> int | None:
        """The Foundation's version that solved the case; 0 for OpenCFD's; None if nothing tells."""
        for file in filter(None, (self._written, self.log.file if self.log else None)):
            if found := re.search(rb"Version:\s+v?(\d+|dev)\b", contents(file, 1000)):
                number = _NEWEST if found[1] == b"dev" else int(found[1])
                return number if number <= _NEWEST else 0
        is_modular = "solver" in self.control or self._application in ("foamRun", "foamMultiRun")
        return _NEWEST if is_modular else None

    @cached_property
    def log(self) -> Log | None:
        """The log of the solver's latest run, by the dates that the logs themselves give."""
        application = self._application or "foamRun"
        names = ("log*", "*.log", "*.out", "log*/*")
        files = sorted({f for name in names for f in self.case.glob(name) if f.is_file()})
        logs = filter(None, (_read_log(file, application) for file in files))
        return max(logs, key=lambda log: (log.start or datetime.min, log.end or 0), default=None)

    @cached_property
    def is_unsteady(self) -> bool | None:
        if _STEADY_SOLVERS.search(self.solver):
            return False
        schemes = self.system("fvSchemes").section("ddtSchemes")
        for key in ("ddt(U)", "ddt(rho,U)", "default"):
            if words := unless_unevaluated(schemes.words, key):
                return _STEADY_SCHEMES.isdisjoint(words)
        return True if re.search(r"(?i)pimple|piso|^ico", self.solver) else None

    def turbulence(self, phase: str = "") -> tuple[Turbulence | None, str | None]:
        """The kind of turbulence, and the model's name."""
        if self.is_bare:
            return "laminar", None
        settings = self.constant("turbulenceProperties", phase)
        kind = settings.word("simulationType")
        if kind is None and stored(self.case / "constant/RASProperties"):
            kind = "RAS"
        kind = (kind or "").removesuffix("Model")
        section = settings.section(kind) or self.constant(f"{kind}Properties")
        model = unless_unevaluated(lambda: section.word(f"{kind}Model") or section.word("model"))
        if "laminar" in (kind, model):
            return "laminar", None
        kinds: dict[str, Turbulence] = {"RAS": "rans", "LES": "les"}
        return kinds.get(kind), model

    def laminar_model(self, phase: str = "") -> tuple[str | None, Dictionary]:
        """The name and coefficients of a laminar flow's model of stress, if it has one."""
        if self.is_bare or unless_unevaluated(self.turbulence, phase) != ("laminar", None):
            return None, Dictionary()
        laminar = self.constant("turbulenceProperties", phase).section("laminar")
        model = laminar.word("model" if "model" in laminar else "laminarModel")
        return model, Dictionary() if model in (None, "Stokes") else laminar.coefficients(model)

    def turbulent_prandtl(self) -> float | None:
        """That of a compressible flow, which is 1 unless the model's coefficients have another."""
        kind, model = self.turbulence()
        name = {"rans": "RAS", "les": "LES"}.get(kind or "", "")
        file = "thermophysicalTransport" if self.version else "turbulenceProperties"
        return self.constant(file).section(name).coefficients(model).number("Prt") or 1.0

    @cached_property
    def _application(self) -> str | None:
        return unless_unevaluated(self.control.word, "application")


def _read_log(file: Path, application: str) -> Log | None:
    """None if it is no solver's. One that has lost its banner is known by its name."""
    first, start = head(file), None
    if command := re.search(rb"^Exec\s*:\s*(\S+)(.*)", first, re.MULTILINE):
        program = Path(command[1].decode("latin-1")).stem
        is_solver = program == application or _SOLVERS.fullmatch(program)
        if not is_solver or re.search(rb"-postProcess|-dry-run", command[2]):
            return None
    elif file.name in ("log", "log.foamRun", f"log.{application}", f"{application}.log"):
        program = application
    else:
        return None
    if date := re.search(rb"^Date\s*: (\w+ \d+ \d+)\s+Time\s*: ([\d:]+)", first, re.MULTILINE):
        with suppress(ValueError):
            start = datetime.strptime(b" ".join(date.groups()).decode(), "%b %d %Y %H:%M:%S")
    last = tail(file, 65_536)
    end = _last_number(rb"(?:^Time =|solution converged in) ", last)
    # Steady solvers log that they met their residual controls; silence proves nothing.
    converged = False if re.search(rb"(?im)^\s*simple: convergence criteria", first) else None
    if b"solution converged in" in last.rpartition(b"\nTime = ")[2]:
        converged = True
    return Log(file, program, start, end, converged, _last_number(rb", pressure gradient = ", last))


def _last_number(before: bytes, text: bytes) -> float | None:
    found = re.findall(before + rb"(-?\d+\.?\d*(?:e[-+]?\d+)?)", text, re.MULTILINE)
    return float(found[-1]) if found else None
