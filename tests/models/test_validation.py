import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from flowtell.base.errors import InputError
from flowtell.models.settings import ModelSettings, Protocol
from flowtell.models.validation import check_study, make_folds
from tests.models.tables import study

SPLITS = ["shuffled", "grouped", "leave_one_group_out"]
_, LABELS, TARGETS, GROUPS = study(83)


@pytest.mark.parametrize("split", SPLITS)
def test_each_case_is_tested_once_whatever_the_row_order(split):
    folds = make_folds(LABELS, TARGETS, Protocol(split=split), GROUPS, 0)
    assert len(folds) == (10 if split == "leave_one_group_out" else 5)
    assert sorted(case for _, test in folds for case in test) == list(LABELS.index)
    assert all(sorted(train + test) == list(LABELS.index) for train, test in folds)
    shuffled = LABELS.sample(frac=1, random_state=0)
    assert make_folds(shuffled, TARGETS, Protocol(split=split), GROUPS[::-1], 0) == folds


def test_shuffled_folds_are_stratified_and_seeded():
    folds = make_folds(LABELS, TARGETS, Protocol(), None, 0)
    counts = pd.DataFrame([LABELS["side"][test].value_counts() for _, test in folds])
    assert (counts.max() - counts.min()).max() <= 1
    assert folds != make_folds(LABELS, TARGETS, Protocol(), None, 1)


def test_a_rare_class_is_spread_over_the_folds():
    labels = LABELS.assign(side=["left"] * 2 + ["right"] * 81)
    for seed in range(20):
        check_study(labels, TARGETS, Protocol(), None, seed)


def test_groups_stay_whole_and_references_apart():
    protocol, apart = Protocol(split="grouped", folds=2), {"group3", "group4"}
    for seed in range(20):
        for train, test in make_folds(LABELS, TARGETS, protocol, GROUPS, seed, apart):
            assert not set(GROUPS[train]) & set(GROUPS[test])
            assert not apart <= set(GROUPS[test])


def test_no_fold_is_empty_when_groups_are_uneven():
    groups = pd.Series(["big"] * 79 + list("abcd"), LABELS.index)
    folds = make_folds(LABELS, TARGETS, Protocol(split="grouped"), groups, 0)
    assert sorted(len(test) for _, test in folds) == [1, 1, 1, 1, 79]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": LABELS[:4]}, "4 groups, too few for 5 folds"),
        (
            {"labels": LABELS[:4], "targets": TARGETS[:2], "protocol": Protocol(folds=2)},
            "leaves 2 cases",
        ),
        ({"labels": LABELS.assign(digit="7")}, "'digit' is '7' in every case"),
        ({"labels": LABELS.assign(side=np.where(GROUPS == "group1", "left", "right"))}, "only in"),
        ({"labels": pd.concat([LABELS, LABELS[:1]])}, "'case00000' more than once"),
        ({"groups": GROUPS.map(lambda _: "anna")}, "Every case is in the group 'anna'"),
        ({"groups": GROUPS[1:]}, "No group is given for 'case00000'"),
        ({"groups": None}, "needs groups"),
        ({"targets": []}, "no target"),
    ],
)
def test_bad_studies_are_refused(change, message):
    good = {"labels": LABELS, "targets": TARGETS, "groups": GROUPS, "seed": 0}
    good["protocol"] = Protocol(split="grouped")
    check_study(**good)
    with pytest.raises(InputError, match=message):
        check_study(**good | change)


@pytest.mark.parametrize("bad", [{"patients": 3}, {"batch_size": 0}, {"attention_widths": [30]}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        ModelSettings(**bad)
