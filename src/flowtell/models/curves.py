"""Learning curves: what a trained model answers once it has learnt from fewer of its cases.

Each model keeps its scaling and hyperparameters, so a point costs one solve and no tuning.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from flowtell.base.arrays import Floats
from flowtell.models.calibration.heads import Head
from flowtell.models.kernels.chain import RegressorChain, with_answers
from flowtell.models.predictor import Predictor, Refittable
from flowtell.models.training_set import TrainingSet

QUARTERS = (1, 2)
"""How many quarters of the training cases the curve's smaller points have."""


def smaller_models(
    predictor: Predictor, data: TrainingSet, most_cases: int
) -> list[tuple[int, Predictor]]:
    """Predictors of parts of the training set, each with its number of cases.

    The parts are stratified, and of whole groups if there are four. There are none for a network
    or a user's estimator, which would have to be trained anew, or if a part lacks a target's label.
    """
    if not all(isinstance(model, Refittable) for model in predictor.models):
        return []
    table, part_of = predictor.departures(data.table), data.split([1.0] * 4, min_groups=4)
    found = []
    for quarters in QUARTERS:
        truth = data.truth[part_of < quarters]
        if not truth.count().all():
            return []
        models = list(predictor.models)
        for readout in predictor.readouts:
            known = truth.dropna(subset=readout.head.target.name)[:most_cases]
            models[readout.model] = _refitted(models[readout.model], readout.head, table, known)
        found.append((len(truth), replace(predictor, models=tuple(models))))
    return found


def _refitted(model: Any, head: Head, table: pd.DataFrame, truth: pd.DataFrame) -> Any:
    def encoded(head: Head) -> Floats:
        return head.encode(truth[head.target.name])

    table = table.loc[truth.index]
    if not isinstance(model, RegressorChain):
        return model.refitted(table, encoded(head))
    links = tuple(replace(k, model=k.model.refitted(table, encoded(k.head))) for k in model.links)
    table = with_answers(table, links, [encoded(link.head) for link in links])
    return RegressorChain(links, model.model.refitted(table, encoded(head)))
