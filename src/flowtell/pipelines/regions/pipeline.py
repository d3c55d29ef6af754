"""The references and the cases -> averages over regions, for one stage's region methods."""

from dataclasses import dataclass

from kedro.pipeline import Pipeline

from flowtell.pipelines.regions import nodes
from flowtell.pipelines.wiring import EXECUTION, Wiring
from flowtell.study.settings import StudySettings


@dataclass(frozen=True)
class Stage:
    """A stage's two datasets, and its two nodes.

    Attributes:
        drawn: Sets of regions that the report shows on the reference even if none is averaged.
    """

    name: str
    extractors: str
    averages: str
    nodes: tuple[str, str]
    drawn: tuple[str, ...] = ()

    def create_pipeline(self, study: StudySettings) -> Pipeline:
        node, sets = Wiring(study, self.name).node, study.region_sets(self.name)
        fit, average = ({"title": name.replace("_", " ")} for name in self.nodes)
        fitting = node(
            nodes.fit_regions,
            f"{{study}}.{self.extractors}",
            self.nodes[0],
            fit | {"sets": sets or self.drawn},
            references="{study}.references",
            execution=EXECUTION,
        )
        averaging = node(
            nodes.average_cases,
            f"{{study}}.{self.averages}",
            self.nodes[1],
            average,
            study="{study}.read_cases",
            extractors=f"{{trained}}.{self.extractors}",
            execution=EXECUTION,
        )
        fits = (sets or self.drawn) and not study.train_on
        return Pipeline([fitting] * bool(fits) + [averaging] * bool(sets))


EXPERT = Stage(
    "preprocessing", "reference_expert", "expert_averages", ("check_regions", "average_regions")
)
CLUSTERING = Stage(
    "clustering",
    "reference_clusters",
    "cluster_averages",
    ("cluster_references", "cluster_cases"),
    drawn=("propagated",),
)
MORPHING = Stage("morphing", "reference_regions", "morph_averages", ("lay_regions", "morph_cases"))
# Its nodes are those of pipelines/sensing.
SENSING = Stage("sensing", "reference_sensors", "sensor_averages", ("lay_sensors", "read_sensors"))


def averages_of(study: StudySettings, experiment: str | None = None) -> dict[str, str]:
    """A node's inputs for the averages that one experiment needs, or that all do."""
    return {s.averages: f"{{study}}.{s.averages}" for s in _stages(study, experiment)}


def extractors_of(study: StudySettings, experiment: str | None = None) -> dict[str, str]:
    """Likewise for the fitted extractors."""
    return {s.extractors: f"{{trained}}.{s.extractors}" for s in _stages(study, experiment)}


def _stages(study: StudySettings, experiment: str | None) -> list[Stage]:
    stages = (EXPERT, MORPHING, CLUSTERING, SENSING)
    return [s for s in stages if study.region_sets(s.name, experiment)]
