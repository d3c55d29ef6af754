"""preprocessing: a user's files -> the references, a survey of each case, the expert's regions."""

from kedro.pipeline import Pipeline

from flowtell.pipelines.preprocessing import nodes
from flowtell.pipelines.regions.pipeline import EXPERT
from flowtell.pipelines.wiring import EXECUTION, Wiring
from flowtell.study.settings import StudySettings


def create_pipeline(study: StudySettings) -> Pipeline:
    node = Wiring(study).node
    cases = {"study": "{study}.cases", "references": "{trained}.references"}
    if study.train_on:
        listing = [node(nodes.list_cases, "{study}.cases", trained_on="{trained}.cases")]
        known = {"trained_on": "{trained}.read_cases"}
    else:
        known = {}
        listing = [
            node(nodes.list_cases, "{study}.cases"),
            node(
                nodes.read_references,
                "{study}.references",
                study="{study}.cases",
                execution=EXECUTION,
            ),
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
