"""Section 4.1: clusters on the reference, then on each case."""

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Tasks
from flowtell.features.experiments import CLUSTERED
from flowtell.pipelines.per_case import per_case, per_reference
from flowtell.study import measuring
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings


def cluster_references(
    settings: StudySettings, references: Results, execution: ExecutionSettings
) -> Tasks:
    """Fit the scales and the mixture on each reference."""
    title, fitting = f"{settings.name}: clustering the reference", settings.features.clustering
    return per_reference(
        title, measuring.fit_clusters, references, execution, fitting, settings.seed
    )


def cluster_cases(
    settings: StudySettings, study: Study, clusters: Results, execution: ExecutionSettings
) -> Tasks:
    """Average each case over its propagated clusters (C-PROP) and its own (C-FREE)."""
    title, kinds = f"{settings.name}: clustering", settings.region_kinds(CLUSTERED)
    paths = {name: clusters.path(name) for name in study.references}
    return per_case(title, measuring.cluster, study, execution, paths, kinds)
