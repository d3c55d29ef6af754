"""From a study's evaluations to its tables, figures and page."""

from functools import partial

import pandas as pd

from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import code_version, fingerprint
from flowtell.execution.tasks import Results, Task, Tasks
from flowtell.pipelines.per_case import measuring_version
from flowtell.pipelines.wiring import by_experiment
from flowtell.reporting import illustrations, pages, tables
from flowtell.reporting.drawing.sheet import png
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.findings.regions import most_unusual_field
from flowtell.reporting.illustrations import Illustrations
from flowtell.reporting.sensors import SensorFindings, positions
from flowtell.sensors.tables import sensors_table
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.settings import StudySettings

_WORST_DRAWN = 3


def tabulate_results(
    settings: StudySettings, study: Study, baselines: Results, **evaluations: Evaluation
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each experiment, and a row for each held-out prediction."""
    outcome = _outcome(settings, study, baselines, evaluations)
    return tables.results_table(outcome), tables.predictions_table(outcome)


def draw_figures(
    settings: StudySettings,
    study: Study,
    baselines: Results,
    features: pd.DataFrame,
    execution: ExecutionSettings,
    references: Results,
    reference_clusters: Results,
    reference_regions: Results | None = None,
    reference_expert: Results | None = None,
    morphs: Results | None = None,
    trained_on: Study | None = None,
    **evaluations: Evaluation,
) -> Tasks:
    """Draw the reference with its regions, the worst cases, and a morph."""
    outcome, first = _outcome(settings, study, baselines, evaluations), study.references[0]
    typical = (trained_on or study).cases[first].source
    laid = [found.path(first) for found in (reference_expert, reference_regions) if found]
    shares = {name: own for name, own in outcome.leading.importance.to_dict().items() if own}
    learned = [verdict.target.name for verdict in outcome.answer if verdict.is_sure]
    stored = references.path(first), [*laid, reference_clusters.path(first)]
    others = study.frame.fields or ()
    worst = {
        name: (study.cases[name].source, most_unusual_field(features.loc[first], name, others))
        for name in outcome.worst_cases(_WORST_DRAWN)
    }
    work = {
        "reference": partial(illustrations.reference, typical, *stored, shares, learned),
        "worst": partial(illustrations.worst_cases, (first, typical), worst),
    }
    if found := SensorFindings.of(outcome):
        work["sensors"] = partial(positions, typical, found.sensors)
    if quality := _morph_quality(study, morphs):
        name = max(quality, key=lambda case: quality[case]["max_volume_ratio"])
        work["morph"] = partial(illustrations.morph, name, study.cases[name].source, laid[-1])

    version = (code_version("reporting"), measuring_version())
    tasks = {name: Task(fingerprint(name, job.args, version), job) for name, job in work.items()}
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
    drawn = {name: figures.load(name, Illustrations) for name in figures}
    outcome = _outcome(settings, study, baselines, evaluations)
    page = pages.report_page(outcome, drawn, _morph_quality(study, morphs))
    return page.encode(), drawn["reference"].paraview.tobytes()


def list_sensors(
    settings: StudySettings,
    study: Study,
    baselines: Results,
    figures: Results,
    **evaluations: Evaluation,
) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    """The final model's sensors, the scores against their noise and number, and a picture."""
    found = SensorFindings.of(_outcome(settings, study, baselines, evaluations))
    assert found
    drawn = figures.load("sensors", Illustrations).figures["positions"]
    return sensors_table(found.sensors), found.curves, png([*drawn, *found.figures("count")])


def _outcome(
    settings: StudySettings, study: Study, baselines: Results, inputs: dict[str, Evaluation]
) -> Outcome:
    evaluations = by_experiment(settings, "evaluation", inputs)
    return Outcome(settings, study, evaluations, baselines.meta("baselines"))


def _morph_quality(study: Study, morphs: Results | None) -> dict[str, dict[str, float]]:
    first = study.references[0]
    return {name: morphs.meta(name)[first]["quality"] for name in study.cases} if morphs else {}
