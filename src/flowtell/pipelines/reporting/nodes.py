"""From a study's evaluations to its tables, figures and page."""

from functools import partial

import pandas as pd

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.pipelines.per_case import measuring_version
from flowtell.pipelines.wiring import by_experiment
from flowtell.reporting import illustrations, report, tables
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.settings import StudySettings
from flowtell.study.stored.model import DEFAULT_EXPERIMENT

PARAVIEW = "paraview"


def tabulate_results(
    settings: StudySettings, study: Study, baselines: Results, **evaluations: Evaluation
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each experiment, and a row for each held-out prediction."""
    ordered = list(by_experiment(settings, "evaluation", evaluations).values())
    return (
        tables.results_table(study, ordered, baselines.meta("baselines")),
        tables.predictions_table(study, ordered),
    )


def draw_figures(
    settings: StudySettings,
    study: Study,
    execution: ExecutionSettings,
    references: Results,
    reference_clusters: Results,
    reference_regions: Results | None = None,
    reference_expert: Results | None = None,
    morphs: Results | None = None,
    **inputs: Evaluation,
) -> Tasks:
    """Draw the reference, its regions, a morph, and each experiment's answers."""
    first, evaluations = study.references[0], by_experiment(settings, "evaluation", inputs)
    flow, clusters = references.path(first), reference_clusters.path(first)
    laid = [found.path(first) for found in (reference_expert, reference_regions) if found]
    auto = evaluations.get(DEFAULT_EXPERIMENT)
    painted = (flow, [*laid, clusters], auto.importance.to_dict() if auto else {})
    work = {
        "flow": partial(illustrations.reference_flow, flow),
        "clusters": partial(illustrations.reference_clusters, flow, clusters),
        PARAVIEW: partial(illustrations.paraview, *painted),
    }
    if auto:
        work["importance"] = partial(illustrations.importance, *painted)
    if laid:
        work["regions"] = partial(illustrations.reference_regions, flow, laid)
    if morphs:
        quality = _morph_quality(study, morphs)
        name = max(quality, key=lambda case: quality[case]["max_volume_ratio"])
        work["morph"] = partial(illustrations.morph, name, study.cases[name].source, laid[-1])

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
    files = {name: content.tobytes() for name, content in figures.items()}
    paraview = files.pop(PARAVIEW)
    ordered = list(by_experiment(settings, "evaluation", evaluations).values())
    quality = _morph_quality(study, morphs) if morphs else {}
    page = report.render(settings, study, ordered, baselines.meta("baselines"), files, quality)
    return page.encode(), paraview


def _morph_quality(study: Study, morphs: Results) -> dict[str, dict[str, float]]:
    return {name: morphs.meta(name)[study.references[0]]["quality"] for name in study.cases}
