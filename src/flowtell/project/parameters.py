"""A project's parameters: its studies, the simulations that feed them, and where work runs."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from flowtell.base.errors import InputError
from flowtell.base.options import Options, validated
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.experiments import BUILT_IN, Experiment
from flowtell.simulation.airfoil.settings import AirfoilSet
from flowtell.simulation.nose.settings import NoseSet
from flowtell.study.settings import NAME_PATTERN, StudySettings

SimulationSet = Annotated[AirfoilSet | NoseSet, Field(discriminator="kind")]

# A study that is only tested takes these from the one that it is trained on.
_SHARED = (
    "targets",
    "conditions",
    "speed",
    "length",
    "references",
    "as_published",
    "features",
    "experiments",
    "model",
)


def _free_name(name: str) -> str:
    if name in ("baselines", "figures") or name.startswith("reference_"):
        raise ValueError("a study's own results go by that name: choose another")
    return name


class _Experiments(Options):
    experiments: dict[
        Annotated[str, Field(pattern=NAME_PATTERN), AfterValidator(_free_name)], Experiment
    ] = Field(default_factory=dict)


class Project(_Experiments):
    """Everything in conf's parameter files."""

    studies: dict[str, StudySettings] = Field(min_length=1)
    simulations: dict[Annotated[str, Field(pattern=NAME_PATTERN)], SimulationSet] = Field(
        default_factory=dict
    )
    execution: ExecutionSettings = ExecutionSettings()

    @classmethod
    def of(cls, parameters: dict[str, Any], root: Path, where: str) -> Project:
        """Check a conf's parameters, whose paths start from `root`. A study set to null is off."""
        given = {str(name): s for name, s in (parameters.get("studies") or {}).items() if s}
        own = validated(_Experiments, {"experiments": parameters.get("experiments") or {}}, where)
        shared = {"root": root, "declared": BUILT_IN | own.experiments}
        studies = {
            name: _completed(name, study, given, where) | {"name": name} | shared
            for name, study in given.items()
        }
        return validated(cls, parameters | {"studies": studies}, where)


def _completed(name: str, study: Any, studies: dict[str, Any], where: str) -> dict[str, Any]:
    if not isinstance(study, dict):
        raise InputError(f"{where}: studies.{name} must be a group of settings, such as `cases`.")
    if "train_on" not in study:
        return study
    other = studies.get(str(study["train_on"]))
    if not isinstance(other, dict) or "train_on" in other:
        raise InputError(f"{where}: studies.{name}.train_on must name a study that is trained.")
    if own := [key for key in _SHARED if key in study]:
        raise InputError(
            f"{where}: studies.{name} takes `{own[0]}` from {study['train_on']}. Remove it there."
        )
    return study | {key: other[key] for key in _SHARED if key in other}
