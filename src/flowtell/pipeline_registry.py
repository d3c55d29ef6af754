"""The project's pipelines, generated from the studies in the active conf."""

from pathlib import Path
from typing import Any

from kedro.framework.project import settings
from kedro.pipeline import Pipeline
from kedro.utils import find_kedro_project

from flowtell.pipelines.features import pipeline as features
from flowtell.pipelines.modeling import pipeline as modeling
from flowtell.pipelines.preprocessing import pipeline as preprocessing
from flowtell.pipelines.regions.pipeline import CLUSTERING, MORPHING
from flowtell.pipelines.reporting import pipeline as reporting
from flowtell.pipelines.sensing import pipeline as sensing
from flowtell.pipelines.simulation import pipeline as simulation
from flowtell.project.configuration import ProjectContext
from flowtell.project.parameters import Project

STAGES: dict[str, Any] = {
    "preprocessing": preprocessing,
    "clustering": CLUSTERING,
    "morphing": MORPHING,
    "sensing": sensing,
    "features": features,
    "modeling": modeling,
    "reporting": reporting,
}


def register_pipelines() -> dict[str, Pipeline]:
    """Kedro's entry point. Outside a session, as for `kedro registry`, conf is read afresh."""
    project = ProjectContext.active
    if project is None:
        root = Path(find_kedro_project(Path.cwd()) or Path.cwd())
        conf = str(root / settings.CONF_SOURCE)
        project = settings.CONFIG_LOADER_CLASS(conf, **settings.CONFIG_LOADER_ARGS).project(root)
    return pipelines_for(project)


def pipelines_for(project: Project) -> dict[str, Pipeline]:
    """A pipeline for each stage. The default is all of them but `simulation`."""
    stages = {
        name: Pipeline([*map(stage.create_pipeline, project.studies.values())])
        for name, stage in STAGES.items()
    }
    solving = Pipeline([simulation.create_pipeline(name) for name in project.simulations])
    everything = {"__default__": Pipeline(list(stages.values())), "simulation": solving, **stages}
    return {name: pipeline for name, pipeline in everything.items() if pipeline.nodes}
