"""`flowtell predict`: a saved model's answers for raw solver files."""

import sys
import tempfile
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.terminal import say
from flowtell.commands.answers import show_answers
from flowtell.commands.outputs import require_outside
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.processes import run_apart
from flowtell.execution.tasks import Task, Tasks
from flowtell.io.options import ReadOptions
from flowtell.io.tables.files import write_csv
from flowtell.study.stored.files import model_file
from flowtell.study.stored.model import Model, NewCase, load_model


def predict_cases(
    model: Path,
    cases: tuple[Path, ...],
    out: Path | None,
    report: Path | None,
    shared: dict[str, str],
    conditions: Path | None,
    case_column: str | None,
    sheet: str | None,
    landmarks: Path | None,
    trusted: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Print and write the answers for every good case, then refuse the bad ones together."""
    if trusted:
        # Where Kedro found the user's code, if this is the project's folder.
        sys.path.append(str(Path("src").absolute()))
    loaded = _model(model, trusted)
    if report and loaded.extractor.experiment.takes_readings:
        raise InputError(
            "--report draws the regions behind an answer, and a model of sensors has none. "
            "The study's own report shows where they are."
        )
    new = loaded.new_cases(
        cases, [conditions, shared], landmarks, options, case_column=case_column, sheet=sheet
    )
    inputs = list(filter(None, [*map(Path, new), model, conditions, landmarks]))
    if out:
        require_outside(out, inputs)
    if report:
        from flowtell.commands import explain  # It loads what drawing needs.

        explain.check_report(report, new, inputs)
    tasks = {
        name: Task(str(i), partial(_measure, model, trusted, case))
        for i, (name, case) in enumerate(new.items())
    }
    measured, failures = _run(tasks, loaded)
    if measured:
        answers = loaded.answers(measured)
        _show(answers, loaded)
        if out:
            write_csv(answers, out)
            say(f"Wrote {out}")
        if report:
            explain.write_report(report, loaded, new, measured, answers)
    if failures:
        raise InputError("\n".join(failures))


def _run(tasks: dict[str, Task], model: Model) -> tuple[dict[str, Any], list[str]]:
    """Cases go to other processes, where a reader that crashes costs one case alone."""
    if len(tasks) == 1:
        return {name: run_apart(task.compute, name) for name, task in tasks.items()}, []
    with tempfile.TemporaryDirectory(prefix="flowtell-") as folder:
        done = Tasks("Reading", tasks, ExecutionSettings(), model.recipe.cells).run(Path(folder))
        return dict(done), [c if name in c else f"{name}: {c}" for name, c in done.failures.items()]


def _measure(model: Path, trusted: tuple[str, ...], case: NewCase) -> Any:
    loaded = _model(model, trusted)
    try:
        return loaded.measure(case)
    except InputError as error:
        is_table = Path(case.source).suffix.lower() in (".csv", ".xlsx")
        if is_table and loaded.extractor.experiment.takes_readings:
            raise InputError(f"{error}\nIf it holds sensors' readings, give --readings.") from None
        raise


def _model(path: Path, trusted: tuple[str, ...]) -> Model:
    file = model_file(path).absolute()
    return _loaded(file, trusted, file.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _loaded(file: Path, trusted: tuple[str, ...], _modified: int) -> Model:
    return load_model(file, trusted)


def _show(answers: pd.DataFrame, model: Model) -> None:
    flags = answers["unlike_training"].map({True: "UNLIKE the training cases", False: "ordinary"})
    flags = flags.where(answers["unconverged"] == "", "UNCONVERGED: " + answers["unconverged"])
    show_answers(answers, model.predictor.targets, {"flow": list(flags)}, vars(model.recipe))
    if model.caveat:
        say(model.caveat, "yellow")
