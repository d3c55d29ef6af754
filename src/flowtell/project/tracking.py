"""Recording experiments in MLflow, in a local SQLite file."""

import logging
import math
import re
import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from flowtell.execution.atomic import replacing, unwritable
from flowtell.project.mlmodel import mlflow_files
from flowtell.study.evaluation import Evaluation
from flowtell.study.model import MODEL_FILE

if TYPE_CHECKING:
    from mlflow import MlflowClient

_CURVE_POINTS = 100
_LONGEST_VALUE = 6000
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Record:
    """What to log of one experiment. A record whose fingerprint is logged already is skipped."""

    study: str
    fingerprint: str
    parameters: dict[str, Any]
    evaluation: Evaluation
    model: Path


def tracking_uri(folder: Path) -> str:
    return _uri(folder / "mlflow.db")


def follow_move(folder: Path) -> None:
    """MLflow records where artifacts are by absolute path, and has no call that changes it."""
    if not (folder / "mlflow.db").exists():
        return
    # A database that this cannot use is reported when a run logs to it.
    with suppress(sqlite3.Error), closing(sqlite3.connect(folder / "mlflow.db")) as database:
        places = database.execute("select name, artifact_location from experiments").fetchall()
        for name, old in places:
            new = _artifacts(folder, name)
            if old != new and old.startswith("file:") and old.endswith(f"/artifacts/{name}"):
                with database:
                    for table, column in _LOCATIONS:
                        database.execute(
                            f"update {table} set {column} = ?2 || substr({column}, length(?1) + 1) "
                            f"where instr({column} || '/', ?1 || '/') = 1",
                            (old, new),
                        )


def _artifacts(folder: Path, study: str) -> str:
    return (folder / "artifacts" / study).as_uri()


def log(records: Iterable[Record], folder: Path) -> None:
    """Log each record, and leave no run open, whether of this call or of an interrupted one."""
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import DatabaseError

    try:
        client = _client(folder)
        try:
            for record in records:
                _log_experiment(client, record, folder)
        finally:
            _close_open_runs(client)
    except (MlflowException, DatabaseError, OSError) as error:
        # The database's own words follow this mark, and then the whole statement.
        cause = re.search(r"\(sqlite3\.\w+\) (.*)", str(error))
        if cause is None and isinstance(error, MlflowException):
            raise OSError(
                f"{folder}: MLflow refused the results ({error}). Move that folder away to start "
                "a new record, then run again."
            ) from None
        raise unwritable(folder, cause[1] if cause else error) from None


def _log_experiment(client: "MlflowClient", record: Record, folder: Path) -> None:
    """A run for the experiment, with its parameters, scores and model, and its folds nested."""
    evaluation = record.evaluation
    found = client.get_experiment_by_name(record.study)
    if found is None:
        artifacts = _artifacts(folder, record.study)
        # Without this, the UI opens an experiment in its view for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        experiment = client.create_experiment(record.study, artifacts, kind)
    else:
        experiment = found.experiment_id
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(experiment)
    logged = f"tags.fingerprint = '{record.fingerprint}' and attributes.status = 'FINISHED'"
    if client.search_runs([experiment], logged, max_results=1):
        return

    tags = {"fingerprint": record.fingerprint}
    parent = client.create_run(experiment, run_name=evaluation.experiment, tags=tags).info.run_id
    history = evaluation.final["history"]
    _log_values(client, parent, record.parameters, evaluation.scores, history)
    for fold in evaluation.folds:
        name, nesting = f"{fold['split']} {fold['fold']}", {"mlflow.parentRunId": parent}
        child = client.create_run(experiment, run_name=name, tags=nesting).info.run_id
        facts = {key: fold[key] for key in ("split", "fold", "reference", "n_train")}
        facts |= {"experiment": evaluation.experiment, "chosen": fold["description"]}
        _log_values(client, child, facts, fold["scores"], fold["history"])
        client.set_terminated(child)
    for name in (*mlflow_files(), MODEL_FILE):  # And not the user's files beside them.
        client.log_artifact(parent, str(record.model / name), "model")
    client.set_terminated(parent)


def _uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def _client(folder: Path) -> "MlflowClient":
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    # The store logs a traceback for each error that it then raises.
    logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)
    database = folder / "mlflow.db"
    if not database.exists():
        # A database whose creation was cut short could never be opened again.
        with replacing(database) as scratch:
            MlflowClient(_uri(scratch)).search_experiments()
    return MlflowClient(tracking_uri(folder))


def _close_open_runs(client: "MlflowClient") -> None:
    """End the runs that an interruption left open. The project's lock rules out live ones."""
    experiments = [found.experiment_id for found in client.search_experiments()]
    for run in client.search_runs(experiments, "attributes.status = 'RUNNING'"):
        client.set_terminated(run.info.run_id, "KILLED")


def _log_values(
    client: "MlflowClient",
    run: str,
    parameters: Mapping[str, Any],
    scores: Mapping[str, float],
    curves: Mapping[str, list[float]],
) -> None:
    from mlflow.entities import Metric, Param

    now = int(1000 * time.time())
    points = [(name, value, 0) for name, value in _renamed(scores).items()]
    for name, curve in curves.items():
        stride = math.ceil(len(curve) / _CURVE_POINTS) or 1
        points += [(name, curve[epoch], epoch) for epoch in range(0, len(curve), stride)]
    flat = _renamed(pd.json_normalize(dict(parameters)).iloc[0].to_dict())
    client.log_batch(
        run,
        metrics=[Metric(name, value, now, step) for name, value, step in points if value == value],
        params=[Param(name, str(value)[:_LONGEST_VALUE]) for name, value in flat.items()],
    )


def _renamed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values under names that MLflow accepts, still distinct."""
    renamed: dict[str, Any] = {}
    for name, value in values.items():
        safe = re.sub(r"[^\w.\- ]|^\.+", "_", name)[-200:]
        while safe in renamed:
            safe += "_"
        renamed[safe] = value
    return renamed
