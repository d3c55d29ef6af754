import numpy as np
import pandas as pd

from flowtell.models.baselines import confounded_targets, forest_answers, most_frequent_answers
from flowtell.models.scores import score
from flowtell.models.settings import Protocol
from flowtell.models.targets import Target
from flowtell.models.validation import make_folds
from tests.models.tables import study


def test_the_most_frequent_answer_is_a_whole_training_combination():
    labels = pd.DataFrame({"a": list("1112233"), "b": list("5678899"), "c": list("1234500")})
    targets = [Target("a", "code"), Target("b", "code"), Target("c", "real")]
    answers = most_frequent_answers(labels, targets, [([0, 1, 2, 3, 4], [5, 6])])
    assert answers.loc[6].to_dict() == {"a": 2, "b": 8, "c": 3.0}


def test_metadata_that_give_a_target_away_are_found():
    _, labels, targets, _ = study()
    folds = make_folds(labels, targets, Protocol(folds=3), None, 0)
    cells = np.random.default_rng(1).integers(4000, 6000, len(labels)).astype(object)
    cells[0] = None
    innocent = pd.DataFrame({"solver": "simpleFoam", "cells": cells, "model": None}, labels.index)
    guilty = innocent.assign(solver=np.where(labels["side"] == "left", "SU2", "simpleFoam"))
    for metadata, expected in [(innocent, []), (innocent[["solver"]], []), (guilty, ["side"])]:
        scores = score(forest_answers(metadata, labels, targets, folds), labels, targets)
        assert confounded_targets(scores, targets) == expected
