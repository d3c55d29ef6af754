"""`flowtell predict`: a saved model's answers for raw solver files."""

import glob
import tempfile
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.terminal import say, show_table
from flowtell.commands.lookup import conditions_of, landmarks_of
from flowtell.commands.outputs import require_outside
from flowtell.execution.bundle import Bundle
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Task, Tasks
from flowtell.io.discovery import find_cases
from flowtell.io.options import ReadOptions
from flowtell.io.tables.files import write_csv
from flowtell.models.targets import Target
from flowtell.study.conditions import given_row
from flowtell.study.model import Model, model_file


def predict_cases(
    model: Path,
    cases: tuple[Path, ...],
    out: Path | None,
    shared: dict[str, str],
    conditions: Path | None,
    landmarks: Path | None,
    options: ReadOptions,
) -> None:
    """Print and write the answers for every good case, then refuse the bad ones together."""
    loaded = _model(model)
    names = list(dict.fromkeys(str(path) for case in cases for path in _expanded(case)))
    if out:
        require_outside(out, filter(None, [*map(Path, names), model, conditions, landmarks]))
    _check_options(loaded, model, shared, conditions, landmarks, options)
    rows = conditions_of(names, conditions) if conditions else {}
    marks = landmarks_of(names, landmarks) if landmarks else {}

    tasks = {}
    for i, name in enumerate(names):
        arguments = (name, rows.get(name, {}) | shared, marks.get(name), options)
        tasks[name] = Task(str(i), partial(_measure, model, *arguments))
    features, failures = _run(tasks, loaded)
    if features:
        answers = loaded.predict(features)
        _show(answers, loaded)
        if out:
            write_csv(answers, out)
            say(f"Wrote {out}")
    if failures:
        raise InputError("\n".join(failures))


def _expanded(case: Path) -> list[Path]:
    """A pattern in quotes, as `flowtell new` takes it, means its cases."""
    is_pattern = glob.has_magic(str(case)) and not case.exists()
    return list(find_cases(case).values()) if is_pattern else [case]


def _check_options(
    model: Model,
    path: Path,
    shared: dict[str, str],
    conditions: Path | None,
    landmarks: Path | None,
    options: ReadOptions,
) -> None:
    """Refuse, once and before any reading, what would fail for every case."""
    recipe = model.recipe
    if recipe.frame.landmarks and not landmarks:
        raise InputError(
            f"{path}: this model needs each case's landmarks "
            f"({', '.join(recipe.frame.landmarks)}). Give --landmarks FILE."
        )
    known = {column.casefold() for column in (*recipe.columns, "nu")}
    if unknown := [name for name in shared if name.casefold() not in known]:
        columns = ", ".join(recipe.columns) or "none"
        raise InputError(f"{path}: it has no condition {unknown[0]!r}. It has: {columns}.")
    if not conditions:
        given_row(recipe.columns, shared, options, str(path))


def _run(tasks: dict[str, Task], model: Model) -> tuple[dict[str, Any], list[str]]:
    """Several cases go to worker processes, where a reader that crashes costs one case alone."""
    if len(tasks) == 1:
        return {name: task.compute().meta for name, task in tasks.items()}, []
    with tempfile.TemporaryDirectory(prefix="flowtell-") as folder:
        done = Tasks("Reading", tasks, ExecutionSettings(), model.recipe.cells).run(Path(folder))
        failures = [c if name in c else f"{name}: {c}" for name, c in done.failures.items()]
        return {name: done.meta(name) for name in done}, failures


def _measure(model: Path, case: str, *arguments: Any) -> Bundle:
    return Bundle(_model(model).features(case, *arguments))


def _model(path: Path) -> Model:
    file = model_file(path).absolute()
    return _loaded(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _loaded(file: Path, _modified: int) -> Model:
    return Model.load(file)


def _show(answers: pd.DataFrame, model: Model) -> None:
    recipe, targets = model.recipe, model.predictor.targets
    columns = {target.name: _in_words(answers, target) for target in targets}
    flags = answers["unlike_training"].map({True: "UNLIKE the training cases", False: "ordinary"})
    say(f"{recipe.study}, {recipe.experiment}. In brackets: the 90% interval or set.", "bold")
    show_table(pd.concat([pd.DataFrame(columns, answers.index), flags.rename("flow")], axis=1))
    for target in targets:
        if target.classes:
            say(f"As {target.name}, this model knows only: {', '.join(target.classes)}.")
    if recipe.note:
        say(recipe.note.strip())
    if model.caveat:
        say(model.caveat, "yellow")


def _in_words(answers: pd.DataFrame, target: Target) -> list[str]:
    name, rows = target.name, answers.to_dict("records")
    if target.kind == "class":
        return [f"{r[name]}, p = {r[f'{name}.p.{r[name]}']:.2f} [{r[f'{name}.set']}]" for r in rows]
    text = "{:z.0f} [{:z.0f} to {:z.0f}]" if target.kind == "code" else "{:.4g} [{:.4g} to {:.4g}]"
    # A code is kept within its training range, where the number behind it may not be.
    ends = answers[[name, f"{name}.low", f"{name}.high"]].to_numpy(float)
    return [text.format(row[0], row.min(), row.max()) for row in ends]
