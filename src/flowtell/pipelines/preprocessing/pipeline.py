"""preprocessing: a user's files -> the references, a survey of each case, the expert's regions."""

from kedro.pipeline import Pipeline

from flowtell.pipelines.preprocessing import nodes
from flowtell.pipelines.regions.pipeline import EXPERT
from flowtell.pipelines.wiring import EXECUTION, Wiring
from flowtell.project.catalog import RAW
from flowtell.study.settings import StudySettings

LISTED = "{study}.listed_cases"


def create_pipeline(study: StudySettings) -> Pipeline:
    node = Wiring(study, "preprocessing").node
    cases = {"study": LISTED, "references": "{trained}.references"}
    raw = {key: f"{{study}}.{key}" for key in RAW if getattr(study, key)}
    if study.train_on:
        known = {"trained_on": "{trained}.read_cases"}
        listing = [node(nodes.list_cases, LISTED, **raw, trained_on="{trained}.listed_cases")]
    else:
        known = {}
        listing = [
            node(nodes.list_cases, LISTED, **raw),
            node(nodes.read_references, "{study}.references", study=LISTED, execution=EXECUTION),
        ]
    return Pipeline(
        [
            *listing,
            EXPERT.create_pipeline(study),
            node(nodes.survey_cases, "{study}.surveys", **cases, execution=EXECUTION),
            node(
                nodes.check_cases, "{study}.read_cases", **cases, surveys="{study}.surveys", **known
            ),
        ]
    )
