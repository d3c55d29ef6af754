"""Sections 4.4 and 5.6: cross-validation, and the model of all the data."""

import hashlib
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.execution.bundle import Bundle
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.features.experiments import EXPERIMENTS
from flowtell.project.tracking import Record
from flowtell.study import evaluation
from flowtell.study.cases import Study
from flowtell.study.conditions import needed_columns
from flowtell.study.evaluation import Evaluation
from flowtell.study.model import MODEL_FILE, Model, Recipe
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import FINAL, Training, plan_trainings, train


def train_models(
    settings: StudySettings,
    study: Study,
    features: pd.DataFrame,
    execution: ExecutionSettings,
    experiment: str,
    trained_on: Study | None = None,
    training_features: pd.DataFrame | None = None,
) -> Tasks:
    """Train a model for each fold, and one on all the data."""
    teacher, kind = trained_on or study, EXPERIMENTS[experiment].model
    known = features if training_features is None else training_features
    labels, groups = teacher.labels, teacher.groups
    rest = (study.targets, settings.model, settings.protocol.validation_share)
    data = [_digest(table) for table in (known, features, labels, pd.DataFrame(groups))]
    tasks = {}
    for batch in _batches(plan_trainings(study, settings, teacher), kind):
        digest = fingerprint(kind, batch, data, rest, code_version("models", "study"))
        compute = partial(train, kind, batch, known, features, labels, groups, *rest)
        tasks[batch[0].name] = Task(digest, compute)
    return Tasks(f"{settings.name}: training {experiment}", tasks, execution, required=True)


def score_models(
    settings: StudySettings, study: Study, trainings: Results, experiment: str
) -> Evaluation:
    """Score the held-out predictions."""
    metas = {k: meta for batch in trainings for k, meta in trainings.meta(batch)["parts"].items()}
    digest = fingerprint(trainings.fingerprints, _digest(study.labels))
    return evaluation.evaluate(experiment, digest, metas, study)


def score_baselines(
    settings: StudySettings,
    study: Study,
    execution: ExecutionSettings,
    trained_on: Study | None = None,
) -> Tasks:
    """Score the commonest answer, and a model that sees how a case was run but not its flow."""
    arguments = (study, settings, trained_on or study)
    digest = fingerprint(arguments, code_version("models", "study"))
    tasks = {"baselines": Task(digest, partial(evaluation.baselines, *arguments))}
    return Tasks(f"{settings.name}: baselines", tasks, execution, required=True)


def package_model(
    settings: StudySettings,
    study: Study,
    trainings: Results,
    experiment: str,
    **references: Results,
) -> Bundle:
    """Put the final model together with its reference and its recipe."""
    batch = next(name for name in trainings if FINAL in trainings.meta(name)["parts"])
    viscosities = {case.source.options.nu for case in study.cases.values()}
    read = settings.read
    if len(viscosities) == 1:
        read = read.model_copy(update={"nu": viscosities.pop()})
    recipe = Recipe(
        study=settings.name,
        experiment=experiment,
        note=settings.note,
        features=settings.features,
        frame=study.frame,
        read=read,
        conditions=settings.conditions,
        length=settings.length,
        speed=settings.speed,
        cells=study.largest_cells,
        columns=needed_columns(settings, (case.source for case in study.cases.values())),
    )
    parts = {kind: results[study.references[0]] for kind, results in references.items()}
    return Model.pack(recipe, trainings[batch].parts[FINAL], parts)


def track_experiments(settings: StudySettings, **results: Any) -> list[Record]:
    """Describe each experiment's run for MLflow, from its evaluation and its `<name>_model`."""
    return [
        _record(settings, results[name], results[f"{name}_model"]) for name in settings.experiments
    ]


def _record(settings: StudySettings, scored: Evaluation, model: Path) -> Record:
    kind = EXPERIMENTS[scored.experiment]
    parameters = {
        "experiment": scored.experiment,
        "regions": " + ".join(kind.region_kinds(settings.features)),
        "quantities": kind.features,
        "architecture": kind.model,
        **settings.model_dump(mode="json", exclude={"root", "note", "experiments"}),
    }
    recipe = Bundle.load(model / MODEL_FILE, with_arrays=False).meta["recipe"]
    return Record(settings.name, fingerprint(scored.fingerprint, recipe), parameters, scored, model)


def _batches(trainings: list[Training], kind: str) -> list[list[Training]]:
    """Networks train fastest several at a time; the split never depends on the machine."""
    if kind == "auto":
        return [[training] for training in trainings]
    alike = [list(same) for _, same in groupby(trainings, lambda training: training.grouped)]
    if len(alike) > 1:
        return alike
    half = len(trainings) // 2
    return [trainings[:half], trainings[half:]]


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table).to_numpy() if len(table) else b""
    return fingerprint(list(table.columns), hashlib.sha256(bytes(rows)).hexdigest())
