"""Recording experiments in MLflow, at MLFLOW_TRACKING_URI or else in a local SQLite file."""

import json
import logging
import math
import os
import platform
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
from flowtell.execution.fingerprint import fingerprint
from flowtell.project.mlmodel import mlflow_files
from flowtell.study.evaluation import Evaluation
from flowtell.study.stored.files import MODEL_FILE

if TYPE_CHECKING:
    from mlflow import MlflowClient

_VARIABLE = "MLFLOW_TRACKING_URI"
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
    """What to log of one experiment. A record whose fingerprint is logged already is skipped.

    Attributes:
        cases, cases_digest: Where the study's cases are, and a digest of their flows and labels.
    """

    study: str
    cases: str
    cases_digest: str
    fingerprint: str
    parameters: dict[str, Any]
    evaluation: Evaluation
    model: Path


def tracking_uri(folder: Path) -> str:
    return os.environ.get(_VARIABLE) or _uri(folder / "mlflow.db")


def is_shared() -> bool:
    return bool(os.environ.get(_VARIABLE))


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
    """Log each record, and leave none of our runs open, of this call or of an interrupted one."""
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import DatabaseError

    shared = is_shared()
    # The project's lock rules out live runs under this tag; a shared store has other projects'.
    owner = fingerprint(platform.node(), folder) if shared else "local"
    try:
        client = _client(folder, shared)
        for record in records:
            experiment = _experiment(client, record.study, folder, shared)
            try:
                _log_run(client, experiment, record, {"flowtell.project": owner})
            finally:
                left = f"tags.`flowtell.project` = '{owner}' and attributes.status = 'RUNNING'"
                for run in client.search_runs([experiment], left):
                    client.set_terminated(run.info.run_id, "KILLED")
    except (MlflowException, DatabaseError, OSError) as error:
        if shared:
            remedy = "Mend or unset it, then run again: no model will be trained twice."
            raise OSError(f"{_VARIABLE}: MLflow took no results ({error}). {remedy}") from None
        # The database's own words follow this mark, and then the whole statement.
        cause = re.search(r"\(sqlite3\.\w+\) (.*)", str(error))
        if cause is None and isinstance(error, MlflowException):
            raise OSError(
                f"{folder}: MLflow refused the results ({error}). Move that folder away to start "
                "a new record, then run again."
            ) from None
        raise unwritable(folder, cause[1] if cause else error) from None


def _experiment(client: MlflowClient, study: str, folder: Path, shared: bool) -> str:
    found = client.get_experiment_by_name(study)
    if found is None:
        # A server has a place for artifacts. For a database file, MLflow would take this folder.
        scheme, _, database = tracking_uri(folder).partition(":///")
        beside = Path(database).absolute().parent if shared else folder
        artifacts = _artifacts(beside, study) if scheme == "sqlite" else None
        # Without this, the UI opens an experiment in its view for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(study, artifacts, kind)
    if found.lifecycle_stage == "deleted":
        if shared:  # Restoring it would bring back other people's runs.
            raise OSError(f"its experiment {study} is deleted: restore it, or rename the study")
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def _log_run(client: MlflowClient, experiment: str, record: Record, tags: dict[str, str]) -> None:
    """A run with the experiment's data, parameters, scores and model, and its folds nested."""
    from mlflow.entities import Dataset, DatasetInput

    logged = f"tags.fingerprint = '{record.fingerprint}' and attributes.status = 'FINISHED'"
    if client.search_runs([experiment], logged, max_results=1):
        return
    evaluation, source = record.evaluation, json.dumps({"uri": record.cases})
    data = DatasetInput(Dataset(f"{record.study}.cases", record.cases_digest, "local", source))

    def start(name: str, more: dict[str, str]) -> str:
        run = client.create_run(experiment, run_name=name, tags=tags | more).info.run_id
        client.log_inputs(run, [data])
        return run

    parent = start(evaluation.experiment, {"fingerprint": record.fingerprint})
    _log_values(client, parent, record.parameters, evaluation.scores, evaluation.final["history"])
    for fold in evaluation.folds:
        child = start(f"{fold['split']} {fold['fold']}", {"mlflow.parentRunId": parent})
        facts = {key: fold[key] for key in ("split", "fold", "reference", "n_train")}
        facts |= {"experiment": evaluation.experiment, "chosen": fold["description"]}
        _log_values(client, child, facts, fold["scores"], fold["history"])
        client.set_terminated(child)
    for name in (*mlflow_files(), MODEL_FILE):  # And not the user's files beside them.
        client.log_artifact(parent, str(record.model / name), "model")
    # This gives the run its "Register model" button, with no second copy of the files.
    model = {"run_id": parent, "artifact_path": "model", "flavors": {"python_function": {}}}
    model["utc_time_created"] = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
    client.set_tag(parent, "mlflow.log-model.history", json.dumps([model]))
    client.set_terminated(parent)


def _uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def _client(folder: Path, shared: bool) -> MlflowClient:
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    # The store logs a traceback for each error that it then raises.
    logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)
    database = folder / "mlflow.db"
    # Or it prints two links for each fold, and tries a dead server for four minutes.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    if not (shared or database.exists()):
        # A database whose creation was cut short could never be opened again.
        with replacing(database) as scratch:
            MlflowClient(_uri(scratch)).search_experiments()
    return MlflowClient(tracking_uri(folder))


def _log_values(
    client: MlflowClient,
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
