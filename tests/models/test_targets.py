import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.models.kinds import infer_kind
from flowtell.models.targets import Target, make_targets, typed_labels


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["bump", "dent", "bump", "dent"], "class"),
        (["0012", "-2", "3.0", None], "code"),
        (["1", "2.5", "1e-3"], "real"),
        (["1", "2", "3", "4o"], "code"),
        (["rerun on Monday", "mesh is poor", "fine", "ask again"], None),
        ([None, None], None),
    ],
)
def test_kinds_are_inferred(values, kind):
    assert infer_kind(pd.Series(values)) == kind


def test_a_study_may_mix_kinds():
    labels = pd.DataFrame({"a": ["02", "1"], "b": ["02", "1"], "c": ["0.5", "1"]}, ["x", "y"])
    targets = make_targets(labels, {"a": "class", "b": None, "c": None})
    assert targets == [Target("a", "class", ("02", "1")), Target("b", "code"), Target("c", "real")]
    assert typed_labels(labels, targets).loc["x"].tolist() == ["02", 2, 0.5]


@pytest.mark.parametrize(
    ("value", "target", "message"),
    [
        ("4o", Target("t", "code"), r"not a number for 'y' \(found '4o'\)"),
        ("inf", Target("t", "real"), "not a number"),
        ("2.5", Target("t", "code"), "not whole for 'y'.*t:real"),
        ("3", Target("t", "class", ("1", "2")), "none of '1', '2' for 'y'"),
        ("1", Target("u", "code"), "no column 'u'. Choose among 't'"),
    ],
)
def test_bad_labels_are_refused_by_case(value, target, message):
    with pytest.raises(InputError, match=message):
        typed_labels(pd.DataFrame({"t": ["1", value]}, ["x", "y"]), [target])


@pytest.mark.parametrize(
    ("kind", "message"), [(None, "free text"), ("int", "unknown kind"), ("class", "limit is 100")]
)
def test_bad_targets_are_refused(kind, message):
    with pytest.raises(InputError, match=message):
        make_targets(pd.DataFrame({"t": [f"note {i}" for i in range(101)]}), {"t": kind})
