"""Sections 4.4 and 5.6: cross-validation, and the model of all the data."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.plugins import Plugin
from flowtell.execution import storage
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.execution.user_code import plugin_version
from flowtell.features.extractor import Extractor
from flowtell.pipelines.wiring import by_experiment
from flowtell.project.tracking import Record
from flowtell.reporting.findings.outcome import Outcome
from flowtell.study import evaluation
from flowtell.study.cases import Study
from flowtell.study.conditions import needed_columns
from flowtell.study.evaluation import Evaluation
from flowtell.study.screening import Convergence
from flowtell.study.sensors import Instruments, final_predictor, reading_only, train_sensors
from flowtell.study.settings import StudySettings
from flowtell.study.stored.files import MODEL_FILE
from flowtell.study.stored.model import Recipe, StoredModel, feature_code
from flowtell.study.trainings import batches, final_state, plan_trainings, train


def train_models(
    settings: StudySettings,
    study: Study,
    features: pd.DataFrame,
    execution: ExecutionSettings,
    experiment: str,
    trained_on: Study | None = None,
    training_features: pd.DataFrame | None = None,
    reference_sensors: Results | None = None,
) -> Tasks:
    """Train a model for each fold, and one on all the data."""
    teacher, kind = trained_on or study, settings.experiment(experiment).model
    known = features if training_features is None else training_features
    labels, groups = teacher.labels, teacher.groups
    trainer: Any = train
    rest: tuple[Any, ...] = (study.targets, settings.model, settings.protocol.validation_share)
    model: Any = kind
    if reference_sensors:
        laid = reference_sensors.load(study.references[0], Extractor)
        trainer, model, rest = train_sensors, Instruments.of(laid, settings), (study.targets,)
    data = [_digest(table) for table in (known, features, labels, pd.DataFrame(groups))]
    code = [
        code_version("models", "sensors", "study"),
        plugin_version(kind) if isinstance(kind, Plugin) else "",
    ]
    tasks = {}
    for batch in batches(plan_trainings(study, settings, teacher), kind):
        digest = fingerprint(model, batch, data, rest, code)
        compute = partial(trainer, model, batch, known, features, labels, groups, *rest)
        tasks[batch[0].name] = Task(digest, compute)
    return Tasks(f"{settings.name}: training {experiment}", tasks, execution, required=True)


def score_models(
    settings: StudySettings, study: Study, trainings: Results, experiment: str
) -> Evaluation:
    """Score the held-out predictions."""
    metas = {k: meta for batch in trainings for k, meta in trainings.meta(batch).items()}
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
    scored: Evaluation,
    experiment: str,
    **extractors: Results,
) -> StoredModel:
    """Put the final model together with its extractor and its way of reading cases."""
    viscosities = {case.source.options.nu for case in study.cases.values()}
    read = settings.read
    if len(viscosities) == 1:
        read = read.model_copy(update={"nu": viscosities.pop()})
    verdicts = Outcome(settings, study, {experiment: scored}, {}).verdicts[experiment]
    recipe = Recipe(
        study=settings.name,
        experiment=experiment,
        note=settings.note,
        read=read,
        conditions=settings.conditions,
        length=settings.length,
        speed=settings.speed,
        cells=study.largest_cells,
        convergence=Convergence.of(study.survey),
        unlearned={v.target.name: v.word for v in verdicts if len(v.errors) and not v.is_sure},
        columns=needed_columns(settings, (case.source for case in study.cases.values())),
    )
    parts = [results.load(study.references[0], Extractor) for results in extractors.values()]
    extractor = Extractor.gathered(parts, settings.experiment(experiment), settings.features)
    if extractor.experiment.takes_readings:
        predictor = final_predictor(trainings)
        extractor = reading_only(extractor, predictor.sensors)
        return StoredModel(recipe, extractor, predictor.to_state(), feature_code())
    return StoredModel(recipe, extractor, final_state(trainings), feature_code())


def track_experiments(settings: StudySettings, study: Study, **results: Any) -> list[Record]:
    """Describe each experiment's run for MLflow, from its evaluation and its model."""
    scored, models = (by_experiment(settings, kind, results) for kind in ("evaluation", "model"))
    return [_record(settings, study, scored[name], models[name]) for name in settings.experiments]


def _record(settings: StudySettings, study: Study, scored: Evaluation, model: Path) -> Record:
    declared = settings.declared[scored.experiment]
    parameters = {
        "experiment": scored.experiment,
        "regions": " + ".join(settings.experiment(scored.experiment).regions),
        "quantities": " + ".join(declared.quantities),
        "architecture": declared.model_dump()["model"],
        **settings.model_dump(mode="json", exclude={"root", "note", "experiments"}),
    }
    stored = storage.load(model / MODEL_FILE, with_arrays=False)
    digest = fingerprint(scored.fingerprint, stored["recipe"], stored["extractor"])
    flows = {name: facts["digest"] for name, facts in study.survey.items()}
    cases = (str(settings.root / settings.cases), fingerprint(flows, _digest(study.labels))[:8])
    return Record(settings.name, *cases, digest, parameters, scored, model)


def _digest(table: pd.DataFrame) -> str:
    # pandas hashes column by column, and features have thousands.
    numbers = np.ascontiguousarray(table.select_dtypes("float"))
    rest = pd.util.hash_pandas_object(table.select_dtypes(exclude="float")) if len(table) else []
    rows = numbers.tobytes() + np.asarray(rest).tobytes()
    return fingerprint(list(table.columns), hashlib.sha256(rows).hexdigest())
