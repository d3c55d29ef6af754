from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from flowtell import InputError
from flowtell.features.preparation import Frame
from flowtell.models.kinds import infer_kind
from flowtell.study.cases import list_cases
from flowtell.study.columns import is_identifier, one_spelling
from tests.study.test_cases import settings_for

RANDOM = np.random.default_rng(0)
Y, SPEED, SIZE = (RANDOM.uniform(low, 3 * low, 20).round(2) for low in (30, 1, 2))
FAULT = ["bump", "dent"] * 10


def study_of(folder, columns, **changes):
    table = pd.DataFrame(columns, pd.Index([f"c{i:02d}" for i in range(20)], name="case"))
    plain = {"group": None, "references": ["c00"], "protocol": {}, "targets": {"y": None}}
    settings = settings_for(folder, table, **(plain | changes))
    return list_cases(settings), settings


@pytest.mark.parametrize(
    ("columns", "changes", "named"),
    [
        ({"x": Y}, {"conditions": ["x"]}, "'x'"),
        ({"x": Y / 1000}, {"length": "x"}, "'x'"),
        ({"x": Y + 273.15}, {"speed": "x"}, "'x'"),
        ({"x": Y.round()}, {"conditions": ["x"]}, "'x'"),
        ({"x": Y}, {"group": "x"}, "'x'"),
        ({"nu": 1 / Y}, {}, "'nu'"),
        (
            {"nu": SPEED * SIZE / Y, "u": SPEED, "d": SIZE},
            {"conditions": ["u", "d"]},
            "'u', 'd', 'nu'",
        ),
        ({"y": FAULT, "x": [3, 1] * 10}, {"conditions": ["x"]}, "'x'"),
    ],
)
def test_a_copy_of_the_target_is_no_input(tmp_path, columns, changes, named):
    with pytest.raises(InputError, match=f"'y' only repeats {named},"):
        study_of(tmp_path, {"y": Y} | columns, **changes)


@pytest.mark.parametrize("y", [SPEED**2, SPEED + 0.1 * SPEED**2, (SPEED > 2) * 1, Y])
def test_a_target_may_depend_on_a_condition(tmp_path, y):
    study, _ = study_of(tmp_path, {"y": y.round(3), "u": SPEED}, conditions=["u"])
    assert len(study.labels) == 20


@pytest.mark.parametrize("header", ["Nu", "NU ", " nU"])
def test_a_nusselt_target_never_becomes_the_viscosity(tmp_path, header):
    study, _ = study_of(tmp_path, {header: Y * 1e-6}, targets={header.strip(): None})
    assert {case.source.options.nu for case in study.cases.values()} == {None}


def test_a_viscosity_may_stand_beside_a_nusselt_number(tmp_path):
    study, _ = study_of(tmp_path, {"Nu": Y, "nu": SPEED / 1e5}, targets={"Nu": None})
    assert [c.source.options.nu for c in study.cases.values()] == pytest.approx(SPEED / 1e5)


def test_a_viscosity_under_another_spelling_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="'NU' may be the viscosity"):
        study_of(tmp_path, {"y": Y, "NU": SPEED / 1e5})


def test_a_field_named_like_a_target_is_refused(tmp_path):
    study, settings = study_of(tmp_path, {"wall_t": Y}, targets={"wall_t": None})
    replace(study, frame=Frame(others=("T",))).check(settings)
    with pytest.raises(InputError, match="field 'WallT'"):
        replace(study, frame=Frame(others=("T", "WallT"))).check(settings)


@pytest.mark.parametrize(
    "name", ["novelty", "unlike_training", "unconverged", "fold", "y.low", "nu"]
)
def test_a_target_cannot_take_the_name_of_an_answer_or_the_viscosity(tmp_path, name):
    with pytest.raises(ValidationError, match=f"'{name}'"):
        study_of(tmp_path, {"y": Y, name: SPEED}, targets={"y": None, name: None})


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("job_id", [5, 9, 2, 7], True),
        ("JobNumber", [5, 5, 2, 2], True),
        ("Auftrag", [48211, 48230, 48212, 48290], True),
        ("No.", [1, 2, 3, 4], True),
        ("patient", ["Ann", "Ann", "Bo", "Bo"], True),
        ("Versuch", range(1, 15), True),
        ("angle", range(15), False),
        ("temperature", [1201, 1207, 1215, 1230], False),
        ("fault_id", [1, 2, 1, 2], False),
        ("shape", ["round", "square"] * 2, False),
        ("ID", [0.51, 0.62, 0.7, 0.9], False),
        ("Re", [100000, 101000, 102000, 103000], False),
        ("angle", [1, 2, 3, 4], False),
    ],
)
def test_identifiers(header, values, expected):
    assert is_identifier(pd.Series(values, name=header).astype(str)) == expected


def test_whole_millimetres_are_measured_and_naca_digits_are_codes():
    def kinds(**spans):
        table = pd.DataFrame({k: RANDOM.integers(*span, 400) for k, span in spans.items()})
        return [infer_kind(table[name].astype(str), table) for name in table]

    assert kinds(position=(31, 70), height=(3, 9), rod=(1, 7)) == ["real", "real", "code"]
    assert kinds(m=(0, 10), p=(0, 10), t=(5, 51)) == ["code"] * 3
    assert kinds(camber=(0, 10), thickness=(6, 25), x_mm=(1, 5)) == ["code", "code", "real"]


def test_spellings_of_one_group():
    column = pd.Series(["1", "01", "1.0", "10", "1e1", "A", "a", None], dtype=object)
    assert list(one_spelling(column).fillna("")) == ["1", "1", "1", "10", "10", "A", "A", ""]
