"""What an OpenFOAM case's settings and log say of its physics, in either fork's spelling."""

from pathlib import Path
from typing import Any

from flowtell.flow.flow import Turbulence
from flowtell.io.formats import head, tail
from flowtell.io.openfoam.dictionary import Dictionary, number, read_dictionary, word
from flowtell.io.refusals import unsupported_physics
from flowtell.io.solution import Statements

_FILES = {
    "control": ("system/controlDict",),
    "fluid": (
        "constant/transportProperties",
        "constant/thermophysicalProperties",
        "constant/physicalProperties",
        "constant/phaseProperties",
    ),
    "turbulence": (
        "constant/RASProperties",
        "constant/LESProperties",
        "constant/turbulenceProperties",
        "constant/momentumTransport",
    ),
    "sources": ("constant/fvOptions", "system/fvOptions", "constant/fvModels"),
    "rotation": ("constant/MRFProperties", "constant/SRFProperties"),
    "porosity": ("constant/porosityProperties",),
    "motion": ("constant/dynamicMeshDict",),
}
_OFF = ("no", "off", "false", "none", "0")
_GAS_CONSTANT = 8314.46  # J / (kmol K)


class Settings:
    """A case's dictionaries. `files` lists all that was read."""

    def __init__(self, case: Path) -> None:
        self.files: list[Path] = []
        self._topics: dict[str, Dictionary] = {topic: {} for topic in _FILES}
        for topic, names in _FILES.items():
            for name in names:
                self._topics[topic] |= read_dictionary(case / name, case, self.files)
        control = self._topics["control"]
        self._application = word(control, "application")
        self._solver = word(control, "solver") or self._application
        logs = [
            case / name for name in (f"log.{self._application}", f"{self._application}.log", "log")
        ]
        self._log = next((log for log in logs if log.is_file()), None)
        self.files += filter(None, [self._log])

    def statements(self, *, nu_is_given: bool) -> Statements:
        """The stated physics, once it is known to be of a kind that flowtell describes."""
        self._refuse_other_physics()
        fluid = self._topics["fluid"]
        law = word(fluid, "transportModel") or word(fluid, "viscosityModel")
        law = word(self._topics["turbulence"], "laminar", "viscosityModel") or law
        if law not in (None, "Newtonian", "constant") and not nu_is_given:
            raise unsupported_physics("non-Newtonian", f"its viscosity model is {law}")
        turbulence, model = self._turbulence()
        info: dict[str, Any] = {
            "solver": f"OpenFOAM {self._solver or ''}".strip(),
            "turbulence_model": model,
            "converged": self._converged(),
        }
        return Statements(
            nu=number(fluid, "nu"),
            mu=number(fluid, "mixture", "transport", "mu"),
            rho=number(fluid, "mixture", "equationOfState", "rho"),
            turbulence=turbulence,
            info={key: value for key, value in info.items() if value is not None},
        )

    def gas_constant(self) -> float | None:
        """R in p = rho R T, if the fluid is a perfect gas."""
        fluid = self._topics["fluid"]
        weight = number(fluid, "mixture", "specie", "molWeight")
        is_perfect = word(fluid, "thermoType", "equationOfState") == "perfectGas"
        return _GAS_CONSTANT / weight if weight and is_perfect else None

    def _turbulence(self) -> tuple[Turbulence | None, str | None]:
        settings = self._topics["turbulence"]
        kind = word(settings, "simulationType") or ("RAS" if "RASModel" in settings else "")
        kind = kind.removesuffix("Model")
        model = (
            word(settings, kind, "model")
            or word(settings, kind, f"{kind}Model")
            or word(settings, f"{kind}Model")
        )
        if "laminar" in (kind, model) or self._solver == "icoFoam":
            return "laminar", None
        kinds: dict[str, Turbulence] = {"RAS": "rans", "LES": "les"}
        return kinds.get(kind), model

    def _converged(self) -> bool | None:
        """Steady solvers log that they met their residual controls; silence proves nothing."""
        if self._log is None:
            return None
        if b"solution converged in" in tail(self._log):
            return True
        return False if b"\nsimple: convergence criteria" in head(self._log).lower() else None

    def _refuse_other_physics(self) -> None:
        topics = self._topics
        if "phases" in topics["fluid"]:
            raise unsupported_physics("multiphase", "its properties list phases")
        if "SRFModel" in topics["rotation"]:
            raise unsupported_physics("rotating", "it has SRFProperties")
        for name, zone in _active(topics["rotation"]).items():
            if number(zone, "omega") != 0.0:
                raise unsupported_physics("rotating", f"MRFProperties has the zone {name}")
        for name in _active(topics["porosity"]):
            raise unsupported_physics("porous", f"porosityProperties has the zone {name}")
        for name, source in _active(topics["sources"]).items():
            kind = word(source, "type") or ""
            if "poros" in kind.lower():
                raise unsupported_physics("porous", f"its source {name} is {kind}")
            if kind.startswith(("MRF", "rotorDisk")):
                raise unsupported_physics("rotating", f"its source {name} is {kind}")
        if "rotatingmotion" in repr(topics["motion"]).lower():
            raise unsupported_physics("rotating", "dynamicMeshDict turns its mesh")


def _active(entries: Dictionary) -> dict[str, Dictionary]:
    return {
        name: entry
        for name, entry in entries.items()
        if isinstance(entry, dict) and name != "FoamFile" and word(entry, "active") not in _OFF
    }
