"""features: regional averages -> a table for each experiment."""

from kedro.pipeline import Pipeline

from flowtell.pipelines.features import nodes
from flowtell.pipelines.regions.pipeline import averages_of
from flowtell.pipelines.wiring import Wiring
from flowtell.study.settings import StudySettings


def create_pipeline(study: StudySettings) -> Pipeline:
    screening = Wiring(study, "features").node(
        nodes.screen_cases,
        "{study}.good_cases",
        study="{study}.read_cases",
        **averages_of(study),
    )
    tables = [
        Wiring(study, "features", name).node(
            nodes.tabulate_features,
            "{study}.{experiment}.features",
            study="{study}.good_cases",
            **averages_of(study, name),
        )
        for name in study.experiments
    ]
    return Pipeline([screening, *tables])
