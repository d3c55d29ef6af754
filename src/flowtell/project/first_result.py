"""Finishing a study's `auto` before its other experiments train, which takes far longer."""

import math
import os

from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from flowtell.base.errors import listed
from flowtell.base.terminal import say
from flowtell.execution.tasks import Tasks
from flowtell.models.targets import Target
from flowtell.study.stored.files import DEFAULT_EXPERIMENT


class FirstResult:
    """Kedro would train every experiment before it scores any, so this calls `auto`'s nodes early.

    They find their work done when their own turn comes.
    """

    def __init__(self, pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        self._pipeline, self._catalog = pipeline, catalog
        self._shown: set[str] = set()

    def before_saving(self, dataset: str, data: object) -> None:
        study, _, rest = dataset.partition(".")
        auto, catalog = f"{study}.{DEFAULT_EXPERIMENT}", self._catalog
        is_other = rest.endswith(".trainings") and dataset != f"{auto}.trainings"
        if not (is_other and isinstance(data, Tasks)) or study in self._shown:
            return
        wanted = {f"{auto}.evaluation", f"{auto}.model"}
        if not wanted <= self._pipeline.all_outputs() or (
            catalog.exists(dataset) and data.gave(catalog.load(dataset))
        ):
            return
        self._shown.add(study)
        for node in self._pipeline.to_outputs(*wanted).nodes:
            if node.namespace == auto and "modeling" in node.tags:
                for name, made in node.run({n: catalog.load(n) for n in node.inputs}).items():
                    catalog.save(name, made)
        scores = catalog.load(f"{auto}.evaluation").scores
        found = [_in_words(own, scores) for own in catalog.load(f"{study}.good_cases").targets]
        say(f"{study}: on held-out cases, {DEFAULT_EXPERIMENT} gets {listed(found, 4)}.", "bold")
        model = os.path.relpath(catalog.load(f"{auto}.model"))
        say(f"Its model is ready in {model}. The other experiments follow.")


def _in_words(target: Target, scores: dict[str, float]) -> str:
    if target.discrete:
        return f"{target.name} right in {scores.get(f'{target.name}.accuracy', math.nan):.1%}"
    return f"{target.name} within {scores.get(f'{target.name}.mae', math.nan):.3g} on average"
