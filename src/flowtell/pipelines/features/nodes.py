"""Section 4.3: regional averages, gathered into a table for each experiment."""

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.execution.tasks import Results
from flowtell.features.method import Measurement
from flowtell.study.cases import Study, refuse_unless_skipped
from flowtell.study.conditions import condition_features
from flowtell.study.settings import StudySettings


def screen_cases(settings: StudySettings, study: Study, **averages: Results) -> Study:
    """Keep the cases that passed every stage, so that all experiments share them."""
    for results in averages.values():
        study = study.without(results.failures)
    refuse_unless_skipped(study.left_out, settings)
    for name in [] if settings.train_on else study.references:
        if name in study.left_out:
            raise InputError(f"{settings.name}: its reference fails: {study.left_out[name]}")
    study.check(settings)
    return study


def tabulate_features(
    settings: StudySettings, study: Study, experiment: str, **stages: Results
) -> pd.DataFrame:
    """A row for each reference and case, with a column for each region and quantity."""
    rows, row_of = {}, settings.experiment(experiment).row
    for name, case in study.cases.items():
        measured = [results.load(name, dict[str, Measurement]) for results in stages.values()]
        for reference in study.references:
            # Sensors are laid on the first reference alone.
            own = [stage.get(reference) or stage[study.references[0]] for stage in measured]
            averages = {k: v for stage in own for k, v in stage.averages.items()}
            known = own[0].scales | condition_features(case.conditions)
            rows[reference, name] = row_of(averages) | known
    index = pd.MultiIndex.from_tuples(list(rows), names=["reference", "case"])
    return pd.DataFrame(list(rows.values()), index).sort_index()
