"""reporting: evaluations -> results.csv, predictions.csv, report.html and regions.vtu."""

from kedro.pipeline import Pipeline

from flowtell.pipelines.regions.pipeline import SENSING, extractors_of
from flowtell.pipelines.reporting import nodes
from flowtell.pipelines.wiring import EXECUTION, Wiring, of_experiments
from flowtell.reporting.findings.outcome import leading_experiment
from flowtell.study.settings import StudySettings


def create_pipeline(study: StudySettings) -> Pipeline:
    node = Wiring(study, "reporting").node
    scored = of_experiments(study, "evaluation") | {"study": "{study}.good_cases"}
    scored["baselines"] = "{study}.baselines"
    teacher = {"trained_on": "{trained}.good_cases"} if study.train_on else {}
    morphs = {"morphs": "{study}.morph_averages"} if study.region_sets("morphing") else {}
    regions = extractors_of(study) | {"reference_clusters": "{trained}.reference_clusters"}
    regions.pop(SENSING.extractors, None)
    listed = ["{study}.sensor_table", "{study}.sensor_scores", "{study}.sensor_picture"]
    sensors = node(nodes.list_sensors, listed, figures="{study}.figures", **scored)
    return Pipeline(
        [
            *([sensors] if study.sensor_experiment else []),
            node(nodes.tabulate_results, ["{study}.results", "{study}.predictions"], **scored),
            node(
                nodes.draw_figures,
                "{study}.figures",
                features=f"{{study}}.{leading_experiment(study)}.features",
                execution=EXECUTION,
                references="{trained}.references",
                **(regions | morphs | teacher | scored),
            ),
            node(
                nodes.write_report,
                ["{study}.report", "{study}.paraview"],
                figures="{study}.figures",
                **(morphs | scored),
            ),
        ]
    )
