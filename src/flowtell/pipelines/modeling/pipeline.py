"""modeling: tables of features -> scores, saved models and MLflow runs."""

from kedro.pipeline import Node, Pipeline

from flowtell.pipelines.modeling import nodes
from flowtell.pipelines.regions.pipeline import extractors_of
from flowtell.pipelines.wiring import EXECUTION, Wiring, of_experiments
from flowtell.study.settings import StudySettings

CASES = "{study}.good_cases"
TRAININGS = "{study}.{experiment}.trainings"


def create_pipeline(study: StudySettings) -> Pipeline:
    teacher = {"trained_on": "{trained}.good_cases"} if study.train_on else {}
    baselines = Wiring(study, "modeling").node(
        nodes.score_baselines, "{study}.baselines", study=CASES, execution=EXECUTION, **teacher
    )
    if study.train_on:
        teacher["training_features"] = "{trained}.{experiment}.features"
    experiments = (_experiment(study, name, teacher) for name in study.experiments)
    results = of_experiments(study, "evaluation") | of_experiments(study, "model")
    tracking = Wiring(study, "modeling").node(
        nodes.track_experiments, "{study}.mlflow_runs", study=CASES, **results
    )
    return Pipeline([baselines, tracking, *(node for own in experiments for node in own)])


def _experiment(study: StudySettings, name: str, teacher: dict[str, str]) -> list[Node]:
    node = Wiring(study, "modeling", name).node
    sensors = extractors_of(study, name) if study.experiment(name).takes_readings else {}
    return [
        node(
            nodes.train_models,
            TRAININGS,
            study=CASES,
            features="{study}.{experiment}.features",
            execution=EXECUTION,
            **teacher | sensors,
        ),
        node(
            nodes.score_models, "{study}.{experiment}.evaluation", study=CASES, trainings=TRAININGS
        ),
        node(
            nodes.package_model,
            "{study}.{experiment}.model",
            study=CASES,
            trainings=TRAININGS,
            scored="{study}.{experiment}.evaluation",
            **extractors_of(study, name),
        ),
    ]
