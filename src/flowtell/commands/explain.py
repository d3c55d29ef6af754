"""`flowtell predict --report`: a page and ParaView files that show why a model answered."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.terminal import say
from flowtell.commands.outputs import require_outside
from flowtell.execution.atomic import replacing
from flowtell.io.export import write_vtu
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.explanation import Reason, explain
from flowtell.reporting.pages import render
from flowtell.study.stored.model import Model, NewCase

MOST_CASES = 100


def check_report(page: Path, cases: Collection[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any case is read, a report that could not or must not be written."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {page}: a report is a web page. End its name with .html.")
    if len(cases) > MOST_CASES:
        raise InputError(
            f"--report draws up to {MOST_CASES} cases, and these are {len(cases):,}. "
            "Predict them all with --out, then report on those of interest."
        )
    inputs = list(inputs)
    for path in (page, *_paraview_files(page, cases).values()):
        require_outside(path, inputs)


def write_report(
    page: Path,
    model: Model,
    cases: Mapping[str, NewCase],
    measured: Mapping[str, tuple[dict[str, float], str]],
    answers: pd.DataFrame,
) -> None:
    """Explain the cases that were measured, one at a time."""
    files = _paraview_files(page, cases)
    explained = {
        name: _explained(model, cases[name], measured[name][0], answers.loc[[name]], files[name])
        for name in measured
    }
    with replacing(page) as scratch:
        scratch.write_text(render("why", model=model, cases=explained, answers=answers), "utf-8")
    first, *others = (str(files[name]) for name in measured)
    say(f"Wrote {page} and, for ParaView, {first}" + f" and {len(others)} more" * bool(others))


def _explained(
    model: Model, case: NewCase, features: dict[str, float], answers: pd.DataFrame, file: Path
) -> tuple[list[Reason], str]:
    source = model.source(case)
    scene = Scene(source.read())
    prepared = source.prepared(model.extractor.frame, scene.flow)
    reasons, arrays = explain(model, prepared, scene, features, answers)
    write_vtu(scene.flow.loaded(prepared.frame.fields), arrays, file)
    return reasons, file.name


def _paraview_files(page: Path, cases: Collection[str]) -> dict[str, Path]:
    """Not the page's bare name, which a solver's own file may well have."""
    numbers = [f"-{i}" * (len(cases) > 1) for i in range(1, len(cases) + 1)]
    names = (page.with_name(f"{page.stem}-regions{number}.vtu") for number in numbers)
    return dict(zip(cases, names, strict=True))
