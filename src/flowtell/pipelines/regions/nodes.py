"""Region methods are fitted on each reference, and then measure each case."""

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Tasks
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import methods_for
from flowtell.features.settings import FeatureSettings
from flowtell.pipelines.per_case import per_case, task
from flowtell.study import measuring
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings


def fit_regions(
    settings: StudySettings,
    references: Results,
    execution: ExecutionSettings,
    sets: list[str],
    title: str,
) -> Tasks:
    """Fit an extractor of these sets of regions on each reference."""
    # Only what the methods depend on, so that a change to the clustering redoes no morph.
    uses = {name for method in methods_for(sets, settings.features) for name in method.uses}
    features = FeatureSettings(**{name: value for name, value in settings.features if name in uses})
    arguments = (Experiment(regions=tuple(sets)), features, settings.seed * ("seed" in uses))
    tasks = {
        name: task(measuring.fit, path, *arguments, plugins=features.methods)
        for name, path in references.paths.items()
    }
    n_cells = max(references.meta(name)["n_cells"] for name in references)
    return Tasks(f"{settings.name}: {title}", tasks, execution, n_cells, required=True)


def average_cases(
    settings: StudySettings,
    study: Study,
    extractors: Results,
    execution: ExecutionSettings,
    title: str,
) -> Tasks:
    """Average each case over the regions of each reference's extractor."""
    paths = {name: extractors.path(name) for name in study.references}
    return per_case(f"{settings.name}: {title}", measuring.measure, study, execution, paths)
