"""How a run ends: a summary in the terminal, and one page that links the studies' reports."""

import os
from collections.abc import Mapping
from pathlib import Path

from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from flowtell.execution.atomic import replacing
from flowtell.reporting.findings.outcome import Outcome, leading_experiment
from flowtell.reporting.pages import index_page
from flowtell.reporting.summary import print_answers, print_study
from flowtell.study.settings import StudySettings


def close_run(
    studies: Mapping[str, StudySettings], pipeline: Pipeline, catalog: CatalogProtocol, data: Path
) -> None:
    """Sum up the studies whose reports this pipeline wrote."""
    outcomes = {
        name: load_outcome(study, catalog)
        for name, study in studies.items()
        if f"{name}.report" in pipeline.outputs()
    }
    if not outcomes:
        return
    for outcome in outcomes.values():
        print_study(outcome)
    reports = {name: data / "08_reporting" / name / "report.html" for name in studies}
    index, first = data / "08_reporting" / "index.html", next(iter(outcomes))
    if len(studies) > 1:
        links = {
            name: Path(os.path.relpath(path, index.parent)).as_posix()
            for name, path in reports.items()
            if path.exists()
        }
        with replacing(index) as scratch:
            scratch.write_text(index_page(links, outcomes), "utf-8")
    model = data / "06_models" / first / leading_experiment(studies[first])
    print_answers(list(outcomes.values()), index if len(outcomes) > 1 else reports[first], model)


def load_outcome(study: StudySettings, catalog: CatalogProtocol) -> Outcome:
    name = study.name
    evaluations = {own: catalog.load(f"{name}.{own}.evaluation") for own in study.experiments}
    baselines = catalog.load(f"{name}.baselines").meta("baselines")
    return Outcome(study, catalog.load(f"{name}.good_cases"), evaluations, baselines)
