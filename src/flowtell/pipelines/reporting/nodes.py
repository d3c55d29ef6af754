"""From a study's evaluations to its tables, figures and page."""

from functools import partial

import pandas as pd

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.pipelines.per_case import measuring_version
from flowtell.reporting import illustrations, report, tables
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.model import DEFAULT_EXPERIMENT
from flowtell.study.settings import StudySettings

PARAVIEW = "paraview"


def tabulate_results(
    settings: StudySettings, study: Study, baselines: Results, **evaluations: Evaluation
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each experiment, and a row for each held-out prediction."""
    ordered = [evaluations[name] for name in settings.experiments]
    return (
        tables.results_table(study, ordered, baselines.meta("baselines")),
        tables.predictions_table(study, ordered),
    )


def draw_figures(
    settings: StudySettings,
    study: Study,
    execution: ExecutionSettings,
    references: Results,
    clusters: Results,
    regions: Results | None = None,
    morphs: Results | None = None,
    **evaluations: Evaluation,
) -> Tasks:
    """Draw the reference, its regions, a morph, and each experiment's answers."""
    first, specs = study.references[0], settings.features.regions
    flow, laid = references.path(first), regions.path(first) if regions else None
    auto = evaluations.get(DEFAULT_EXPERIMENT)
    painted = (flow, clusters.path(first), laid, auto.importance.to_dict() if auto else {})
    work = {
        "flow": partial(illustrations.reference_flow, flow),
        "clusters": partial(illustrations.reference_clusters, flow, clusters.path(first)),
        PARAVIEW: partial(illustrations.paraview, *painted),
    }
    if auto:
        work["importance"] = partial(illustrations.importance, *painted)
    if specs or settings.region_kinds(("patches",)):
        length = study.frame.length
        work["regions"] = partial(illustrations.reference_regions, flow, specs, length, laid)
    if morphs and laid:
        quality = _morph_quality(study, morphs)
        name = max(quality, key=lambda case: quality[case]["max_volume_ratio"])
        work["morph"] = partial(
            illustrations.morph, name, study.cases[name].source, study.frame, laid
        )

    version = (code_version("reporting"), measuring_version())
    tasks = {name: Task(fingerprint(name, job.args, version), job) for name, job in work.items()}
    for name, scored in evaluations.items():
        shown = (scored.predictions(scored.main_split), study.labels, study.targets)
        digest = fingerprint(scored.fingerprint, version)
        tasks[f"answers {name}"] = Task(digest, partial(illustrations.answers, *shown))
    return Tasks(f"{settings.name}: drawing", tasks, execution, study.largest_cells, required=True)


def write_report(
    settings: StudySettings,
    study: Study,
    baselines: Results,
    figures: Results,
    morphs: Results | None = None,
    **evaluations: Evaluation,
) -> tuple[bytes, bytes]:
    """The page, and the reference's regions for ParaView."""
    files = {name: illustrations.content(bundle) for name, bundle in figures.items()}
    paraview = files.pop(PARAVIEW)
    ordered = [evaluations[name] for name in settings.experiments]
    quality = _morph_quality(study, morphs) if morphs else {}
    page = report.render(settings, study, ordered, baselines.meta("baselines"), files, quality)
    return page.encode(), paraview


def _morph_quality(study: Study, morphs: Results) -> dict[str, dict[str, float]]:
    return {
        name: morphs.meta(name)["parts"][study.references[0]]["quality"] for name in study.cases
    }
