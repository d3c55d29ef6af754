"""From a table of sensors, or the places allowed for them, to what they read in each case."""

import pandas as pd

from flowtell.datasets.raw import AS_SAVED
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Tasks
from flowtell.features.experiments import BUILT_IN
from flowtell.features.sensors.method import Sensors
from flowtell.features.settings import FeatureSettings
from flowtell.pipelines.per_case import per_case, task
from flowtell.sensors.settings import MODEL
from flowtell.sensors.tables import read_sensors
from flowtell.study import measuring
from flowtell.study.cases import Study
from flowtell.study.sensors import require_own_names
from flowtell.study.settings import StudySettings


def lay_sensors(
    settings: StudySettings,
    study: Study,
    references: Results,
    execution: ExecutionSettings,
    table: pd.DataFrame | None = None,
) -> Tasks:
    """Find each sensor's place on the first reference, whose coordinates they are given in."""
    used = {name: value for name, value in settings.features if name in Sensors.uses}
    if settings.sensors:
        frame = None if table is None or table.attrs.get(AS_SAVED) else table
        used["sensors"] = read_sensors(settings.root / settings.sensors, frame)
    require_own_names(used["sensors"], settings)
    name, features = study.references[0], FeatureSettings(**used)
    arguments = (references.path(name), BUILT_IN[MODEL], features, 0)
    tasks = {name: task(measuring.fit, *arguments, plugins={})}
    n_cells = references.meta(name)["n_cells"]
    return Tasks(f"{settings.name}: laying sensors", tasks, execution, n_cells, required=True)


def read_cases(
    settings: StudySettings, study: Study, extractors: Results, execution: ExecutionSettings
) -> Tasks:
    """Take each sensor's reading in each case, free of noise."""
    title = f"{settings.name}: reading sensors"
    return per_case(title, measuring.measure, study, execution, extractors.paths)
