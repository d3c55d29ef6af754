"""Section 4.2: regions on the reference, then each case morphed onto them."""

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Tasks
from flowtell.features.experiments import MORPHED
from flowtell.pipelines.per_case import per_case, per_reference
from flowtell.study import measuring
from flowtell.study.cases import Study
from flowtell.study.settings import StudySettings


def lay_regions(
    settings: StudySettings, study: Study, references: Results, execution: ExecutionSettings
) -> Tasks:
    """Lay the expert's regions and the automatic patches on each reference."""
    features = settings.features
    # Only what the regions depend on, so that a change to the clustering redoes no morph.
    own = type(features)(regions=features.regions, morphing=features.morphing)
    arguments = (own, settings.region_kinds(MORPHED), study.frame.length)
    title = f"{settings.name}: laying regions"
    return per_reference(title, measuring.lay_regions, references, execution, *arguments)


def morph_cases(
    settings: StudySettings, study: Study, regions: Results, execution: ExecutionSettings
) -> Tasks:
    """Morph each case onto the reference, and average it over the regions there."""
    paths = {name: regions.path(name) for name in study.references}
    return per_case(f"{settings.name}: morphing", measuring.morph, study, execution, paths)
