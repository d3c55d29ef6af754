"""From a glob and a table of labels to cases that have been read and checked."""

import logging
from dataclasses import replace

import pandas as pd

from flowtell.datasets.raw import AS_SAVED, Flows
from flowtell.execution import storage
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Tasks
from flowtell.features.preparation import Frame
from flowtell.pipelines.per_case import per_case, task
from flowtell.study import cases as listing
from flowtell.study import measuring
from flowtell.study.cases import Study
from flowtell.study.screening import require_distinct
from flowtell.study.settings import StudySettings

logger = logging.getLogger(__name__)

# No format stores a cell, with its points and fields, in much less than this.
_FEWEST_BYTES_PER_CELL = 15


def list_cases(
    settings: StudySettings, cases: Flows, trained_on: Study | None = None, **tables: pd.DataFrame
) -> Study:
    """Join the cases to their labels and landmarks, and refuse a study that cannot be validated."""
    # Of a file as people save it, which sheet, header and separator hold depends on the cases.
    given = {key: table for key, table in tables.items() if not table.attrs.get(AS_SAVED)}
    return listing.list_cases(settings, trained_on, paths=cases.paths, **given)


def read_references(settings: StudySettings, study: Study, execution: ExecutionSettings) -> Tasks:
    """Read each reference and compute its terms."""
    sources = {name: study.cases[name].source for name in study.references}
    first, frame = sources[study.references[0]], study.frame
    tasks = {
        name: task(measuring.prepare_reference, source, first, frame, plugins=frame.derived)
        for name, source in sources.items()
    }
    n_cells = max(source.size for source in sources.values()) / _FEWEST_BYTES_PER_CELL
    return Tasks(f"{settings.name}: reading the reference", tasks, execution, n_cells, True)


def survey_cases(
    settings: StudySettings, study: Study, references: Results, execution: ExecutionSettings
) -> Tasks:
    """Read each case, for its size and the balance of its terms."""
    study = _like_reference(study, references)
    return per_case(f"{settings.name}: reading", measuring.survey, study, execution)


def check_cases(
    settings: StudySettings,
    study: Study,
    references: Results,
    surveys: Results,
    trained_on: Study | None = None,
) -> Study:
    """Set aside the cases that could not be read, and refuse copies of one flow."""
    for name, cause in surveys.failures.items():
        logger.warning("%s: %s cannot be used: %s", settings.name, name, cause)
    survey = {name: surveys[name] for name in surveys}
    known = (
        {f"{settings.train_on}/{n}": f for n, f in trained_on.survey.items()} if trained_on else {}
    )
    require_distinct(survey | known)
    largest = max((facts["cells"] for facts in survey.values()), default=0)
    study = _like_reference(study, references).without(surveys.failures)
    return listing.screened(replace(study, survey=survey, largest_cells=largest), settings)


def _like_reference(study: Study, references: Results) -> Study:
    """The study, knowing what kind of flow its cases must be and about how large they are."""
    name = study.references[0]
    meta = references.meta(name)
    sizes = [case.source.size for case in study.cases.values()]
    own = study.cases[name].source.size if name in study.cases else min(sizes)
    frame = storage.rebuilt(Frame, meta["frame"])
    return replace(study, frame=frame, largest_cells=meta["n_cells"] * max(sizes) / max(own, 1))
