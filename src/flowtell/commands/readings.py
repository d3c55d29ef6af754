"""`flowtell predict --readings` and `flowtell calibrate`. The first must start at once."""

from pathlib import Path

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.terminal import say
from flowtell.commands.answers import show_answers
from flowtell.commands.outputs import require_outside
from flowtell.execution import storage
from flowtell.io.refusals import naming
from flowtell.io.tables.files import write_csv
from flowtell.sensors.predictor import SensorPredictor
from flowtell.sensors.settings import MODEL
from flowtell.study.stored.dropped import why_outdated
from flowtell.study.stored.files import MODEL_FILE, model_file
from flowtell.study.stored.readings import answers_for, load_sensors, readings_for

_MOST_SHOWN, _MOST_NAMED = 100, 60


def predict_readings(
    model: Path, readings: Path, out: Path | None, shared: dict[str, str], sheet: str | None
) -> None:
    """Print and write the answers for each row."""
    file = model_file(model, MODEL)
    stored, predictor = load_sensors(file)
    if out:
        require_outside(out, [model, readings])
    answers = answers_for(predictor, readings_for(predictor, readings, shared, sheet))
    shown = answers[:_MOST_SHOWN]
    states = [_state(row) for row in shown.to_dict("records")]
    show_answers(shown, predictor.targets, {"readings": states}, stored["recipe"])
    if len(answers) > len(shown):
        say(
            f"These are the first of {len(answers):,} rows, of which "
            f"{answers['unlike_training'].sum():,} are flagged."
            + " Give --out for all."
            * (not out)
        )
    if predictor.n_real:
        say(f"The intervals were calibrated on {predictor.n_real} real measurements.")
    else:
        say(
            "No real measurement has calibrated this model. Its intervals hold for simulations, "
            "and are too narrow for real readings: see `flowtell calibrate`.",
            "yellow",
        )
    if caveat := why_outdated(file.parent):
        say(caveat, "yellow")
    if out:
        write_csv(answers, out)
        say(f"Wrote {out}")


def calibrate_model(
    model: Path, readings: Path, out: Path, shared: dict[str, str], sheet: str | None
) -> None:
    """Write a copy of a model, whose intervals and flag suit some labelled real readings."""
    from flowtell.project.mlmodel import write_mlflow_files
    from flowtell.sensors.recalibration import recalibrated

    file = model_file(model, MODEL)
    stored, predictor = load_sensors(file)
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} already exists and is not empty. Choose another name.")
    real = readings_for(predictor, readings, shared, sheet)
    with naming(readings):
        calibrated = recalibrated(predictor, real)
    write_mlflow_files(out)
    storage.save(stored | {"predictor": calibrated.to_state()}, out / MODEL_FILE)
    say(f"Made {out}, calibrated on {calibrated.n_real} real measurements.", "bold")
    _show_changes(predictor, calibrated, *(answers_for(p, real) for p in (predictor, calibrated)))


def _state(row: dict) -> str:
    def named(column: str) -> str:
        names = row[column]
        return names if len(names) <= _MOST_NAMED else f"{names.count(' | ') + 1} sensors"

    is_unlike = row["novelty"] > 1 or (row["unlike_training"] and not row["suspect_sensors"])
    parts = {
        "UNLIKE the training cases": is_unlike,
        f"SUSPECT, and left out: {named('suspect_sensors')}": row["suspect_sensors"],
        f"blank: {named('blank_sensors')}": row["blank_sensors"],
    }
    return "; ".join(text for text, holds in parts.items() if holds) or "ordinary"


def _show_changes(
    old: SensorPredictor, new: SensorPredictor, before: pd.DataFrame, after: pd.DataFrame
) -> None:
    for name in (target.name for target in new.targets if not target.classes):
        shift = (after[f"{name}.value"] - before[f"{name}.value"]).mean()
        widths = [(own[f"{name}.high"] - own[f"{name}.low"]).mean() for own in (before, after)]
        moved = f", and answers move by {shift:+.3g} on average" if shift else ""
        say(f"  {name}: intervals go from {widths[0]:.3g} to {widths[1]:.3g} wide{moved}")
    for name in (target.name for target in new.targets if target.classes):
        sizes = [own[f"{name}.set"].str.count(r" \| ").mean() + 1 for own in (before, after)]
        say(f"  {name}: sets go from {sizes[0]:.1f} to {sizes[1]:.1f} classes")
    flagged = [own["unlike_training"].sum() for own in (before, after)]
    say(f"  Of these measurements, {flagged[0]} were flagged before and {flagged[1]} are now.")
