"""Nodes that belong to one stage of a study, or to one of its experiments."""

import warnings
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from kedro.pipeline import Node

from flowtell.study.settings import StudySettings

# Kedro says this of any dataset from another namespace, and a study may be trained on another's.
warnings.filterwarnings("ignore", message="One or more dataset names contain '.' characters")

EXECUTION = "params:execution"


class Wiring:
    """Makes a study's nodes. A dataset's name may hold {study}, {trained} and {experiment}.

    {trained} is the study that lends its references and training cases: usually the study itself.
    """

    def __init__(self, study: StudySettings, stage: str, experiment: str | None = None) -> None:
        self._stage, self._experiment = stage, experiment
        self._namespace = f"{study.name}.{experiment or stage}"
        self._names = {
            "study": study.name,
            "trained": study.train_on or study.name,
            "experiment": experiment,
        }

    def node(
        self,
        function: Callable[..., Any],
        outputs: str | list[str],
        name: str | None = None,
        constants: dict[str, Any] | None = None,
        /,
        **inputs: str,
    ) -> Node:
        """A node that is given its study's `settings`, and its `experiment` if it has one."""
        name = name or function.__name__
        constants = constants or ({"experiment": self._experiment} if self._experiment else {})
        function = update_wrapper(partial(function, **constants), function)
        inputs = {"settings": "params:studies.{study}", **inputs}
        return Node(
            function,
            {key: self._filled(dataset) for key, dataset in inputs.items()},
            self._filled(outputs) if isinstance(outputs, str) else [*map(self._filled, outputs)],
            name=name,
            tags=self._stage,
            namespace=self._namespace,
        )

    def _filled(self, dataset: str) -> str:
        return dataset.format(**self._names)


def of_experiments(study: StudySettings, dataset: str) -> dict[str, str]:
    """A node's inputs `<dataset>:<experiment>`, for each of the study's experiments."""
    return {f"{dataset}:{name}": f"{{study}}.{name}.{dataset}" for name in study.experiments}


def by_experiment(settings: StudySettings, dataset: str, inputs: dict[str, Any]) -> dict[str, Any]:
    """Those inputs by experiment, in the study's order."""
    return {name: inputs[f"{dataset}:{name}"] for name in settings.experiments}
