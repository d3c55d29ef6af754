"""A blank label leaves a case out of that target alone."""

import numpy as np
import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.models.baselines import forest_answers, most_frequent_answers
from flowtell.models.scores import confusion, score
from flowtell.models.settings import Protocol
from flowtell.models.validation import check_study, make_folds
from tests.models.tables import study
from tests.models.test_training import fit

TABLE, FULL, TARGETS, _ = study(60)
BLANK = FULL["side"] == "left"
LABELS = FULL.assign(digit=FULL["digit"].mask(BLANK), size=FULL["size"].mask(BLANK))


@pytest.mark.parametrize("kind", ["mlp", "linear"])
def test_each_target_learns_from_the_cases_that_it_labels(kind):
    answers = fit(kind, TABLE, LABELS, TARGETS).predict(TABLE)
    side = fit(kind, TABLE, FULL, TARGETS[2:]).predict(TABLE)
    numbers = fit(kind, TABLE[~BLANK], FULL, TARGETS[:2]).predict(TABLE)
    np.testing.assert_array_equal(answers["side.p.left"], side["side.p.left"])
    np.testing.assert_array_equal(answers["size.value"], numbers["size.value"])
    assert not answers["unlike_training"].any()


def test_two_labelled_cases_are_enough_and_one_is_not():
    labels = FULL.assign(size=FULL["size"][:2])
    for kind in ("auto", "mlp"):
        assert fit(kind, TABLE[:6], labels, TARGETS).predict(TABLE)["size"].notna().all()
    with pytest.raises(InputError, match="1 training cases have a label for 'size'"):
        fit("linear", TABLE[1:], labels, TARGETS)
    with pytest.raises(InputError, match="1 cases with a label for 'size'"):
        check_study(labels, TARGETS, Protocol(), None, 0)
    check_study(labels[:-1], TARGETS, Protocol(), None, 0, always=FULL[-1:])


def test_folds_share_out_the_labelled_cases():
    labels = FULL.assign(size=FULL["size"][:5])
    for seed in range(5):
        check_study(labels, TARGETS[1:2], Protocol(), None, seed)
        folds = make_folds(labels, TARGETS[1:2], Protocol(), None, seed)
        assert [labels["size"][test].count() for _, test in folds] == [1] * 5


def test_scores_baselines_and_figures_count_labelled_cases_alone():
    labels = LABELS.assign(side=LABELS["side"][3:])
    folds = make_folds(labels, TARGETS, Protocol(folds=2), None, 0)
    predicted = fit("linear", TABLE[:30], labels, TARGETS).predict(TABLE)
    cells = pd.DataFrame({"cells": range(60)}, labels.index)
    for answers in (
        predicted,
        most_frequent_answers(labels, TARGETS, folds),
        forest_answers(cells, labels, TARGETS, folds),
    ):
        found = score(answers, labels, TARGETS)
        for target in TARGETS:
            alone = score(answers.loc[labels[target.name].dropna().index], FULL, [target])
            own = {name: value for name, value in alone.items() if "." in name}
            assert {name: found[name] for name in own} == pytest.approx(own, nan_ok=True)
    assert score(predicted, labels, TARGETS)["accuracy"] > 0.9
    assert score(predicted[BLANK], labels, TARGETS)["size.n_samples"] == 0
    assert confusion(predicted, labels, TARGETS[2]).to_numpy().sum() == 57
