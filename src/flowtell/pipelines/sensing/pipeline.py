"""sensing: the reference and the cases -> each sensor's reading in each case."""

from kedro.pipeline import Pipeline

from flowtell.pipelines.regions.pipeline import SENSING
from flowtell.pipelines.sensing import nodes
from flowtell.pipelines.wiring import EXECUTION, Wiring
from flowtell.study.settings import StudySettings


def create_pipeline(study: StudySettings) -> Pipeline:
    if not study.region_sets(SENSING.name):
        return Pipeline([])
    node, laid = Wiring(study, SENSING.name).node, f"{{trained}}.{SENSING.extractors}"
    shared = {"study": "{study}.read_cases", "execution": EXECUTION}
    table = {"table": "{study}.sensors"} if study.sensors else {}
    laying = node(
        nodes.lay_sensors, laid, SENSING.nodes[0], references="{study}.references", **shared | table
    )
    read = f"{{study}}.{SENSING.averages}"
    reading = node(nodes.read_cases, read, SENSING.nodes[1], extractors=laid, **shared)
    return Pipeline([reading] if study.train_on else [laying, reading])
