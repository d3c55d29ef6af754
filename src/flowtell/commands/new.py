"""`flowtell new`: a small Kedro project that uses the installed package."""

import os
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.base.terminal import say
from flowtell.commands.defaults import Defaults, Request, choose_defaults
from flowtell.commands.outputs import require_outside
from flowtell.commands.reference import all_shapes
from flowtell.commands.sensors import lay_sensors
from flowtell.commands.skeleton import write_paper_project, write_project
from flowtell.models.targets import Target
from flowtell.study.cases import Study, list_cases
from flowtell.study.groups.finding import with_shapes
from flowtell.study.settings import StudySettings

# Kedro takes these for patterns in a project's path.
_SPECIAL = re.compile(r"[*?[{}]")
_TIMES = {
    "steady": "steady solutions",
    "mean": "each case's mean after its start-up",
    "snapshot": "single snapshots",
}


def new_project(folder: Path, request: Request) -> None:
    """Check the whole study first; nothing is written if it is refused."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not empty. Choose another name.")
    if odd := _SPECIAL.search(str(folder.resolve())):
        raise InputError(
            f"Kedro cannot run in {folder.resolve()}, a path with {odd[0]!r} in it. "
            "Make the project elsewhere; the cases may stay where they are."
        )
    enter = f"cd {shlex.quote(str(folder))}"
    if request.cases is None:
        if request != Request():
            raise InputError("Those options describe your own study. Give its --cases 'GLOB' too.")
        write_paper_project(folder)
        say(f"Made {folder}, with the demo's studies. With OpenFOAM on PATH, next:", "bold")
        say(f"  {enter} && kedro run --pipelines simulation && kedro run")
        return

    defaults = choose_defaults(request, folder)
    settings = validated(StudySettings, defaults.settings | {"name": defaults.name}, "The options")
    study = list_cases(settings)
    sources = {name: case.source for name, case in study.cases.items()}
    shapes = all_shapes(sources, defaults.preview) if settings.find_groups else {}
    study = with_shapes(study, settings, shapes or {})
    require_outside(folder, (Path(source.path) for source in sources.values()))
    _require_unmatched(folder, defaults)
    sensors = lay_sensors(settings, study)
    write_project(folder, defaults.name, defaults.settings)
    _report(defaults, settings, study, folder, sensors)
    if shapes is None:
        say("The run will read every mesh, and keep cases of one geometry on one side of a fold.")
    say(f"\nEdit conf/base/parameters.yml if you disagree. Next:\n  {enter} && kedro run")


def _require_unmatched(folder: Path, defaults: Defaults) -> None:
    """A run leaves a file for ParaView, which the next run must not take for a case."""
    pattern = os.path.normpath(defaults.settings["cases"])
    output = folder.resolve() / "data/08_reporting" / defaults.name / "regions.vtu"
    if "**" in pattern and fnmatch(str(output), pattern):
        raise InputError(f"{pattern} would match {folder}'s own files. Choose a place outside it.")


def _scale(scale: float | str) -> str:
    return f"the column {scale}" if isinstance(scale, str) else f"{scale:g}"


def _target(target: Target, study: Study) -> str:
    count = study.labels[target.name].count()
    return f"{target.name} ({target.kind}{f', {count} cases' * int(count < len(study.labels))})"


def _report(
    defaults: Defaults,
    settings: StudySettings,
    study: Study,
    folder: Path,
    sensors: list[tuple[str, str]],
) -> None:
    say(f"Made {folder}: the study {settings.name}, with {len(study.cases)} cases.", "bold")
    protocol, apart = study.protocols(settings)[0], f", keeping each {settings.group} on one side"
    column, sheet = (defaults.place.get(key) for key in ("case_column", "sheet"))
    times = {facts["time_kind"] for facts in defaults.preview.survey.values()}
    cases = study.cases.values()
    chosen = {
        "case names": column and f"the column {column}{f' of the sheet {sheet}' if sheet else ''}",
        "targets": ", ".join(_target(target, study) for target in study.targets),
        "conditions": ", ".join(settings.conditions),
        "time": " and ".join(
            words for kind, words in _TIMES.items() if kind in times and set(times) != {"steady"}
        ),
        "extra fields": ", ".join(settings.features.fields or ()) or "none",
        "reference": " and ".join(study.references) + ", never scored",
        "pose": "each case's, from its boundaries" if settings.features.pose else "",
        "length": _scale(settings.length)
        + ", and in proportion to each case's size" * settings.features.own_length,
        "speed": "each case's free stream or inflow"
        if settings.features.free_stream
        else _scale(settings.speed),
        "viscosity": "the column nu" if len({c.source.options.nu for c in cases}) > 1 else "",
        "folds": f"{protocol.folds}{apart if settings.group else ''}",
        "regions": "the paper's lines across the airfoil" if settings.features.regions else "",
        "experiments": ", ".join(settings.experiments),
    }
    passed_over = [f"the case {name}: {cause}" for name, cause in study.left_out.items()]
    for what, choice in [
        *chosen.items(),
        *sensors,
        *(("groups", words) for words in study.grouping),
        *(("left out", cause) for cause in [*passed_over, *defaults.left_out]),
    ]:
        if choice:
            say(f"  {what:<12} {choice}")
