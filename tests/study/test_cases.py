import pandas as pd
import pytest

from flowtell import InputError
from flowtell.execution import storage
from flowtell.study.cases import Study, list_cases, refuse_unless_skipped
from flowtell.study.settings import StudySettings
from flowtell.study.trainings import FINAL, plan_trainings


def patients(count=4, each=4):
    """A healthy, unlabelled case of each patient, and some with either fault."""
    rows = {}
    for p in range(1, count + 1):
        rows[f"p{p}_0"] = {"patient": f"p{p}", "fault": None, "speed": "1"}
        for i in range(1, each + 1):
            rows[f"p{p}_{i}"] = {"patient": f"p{p}", "fault": "ab"[i % 2], "speed": f"{i}"}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("case")


def settings_for(folder, table, **changes):
    """Settings over empty files: all that is tested here comes before any is read."""
    for name in table.index:
        (folder / f"{name}.flow").touch()
    table.to_csv(folder / "labels.csv")
    values = {
        "name": "s",
        "root": folder,
        "cases": "*.flow",
        "labels": "labels.csv",
        "targets": {"fault": None},
        "group": "patient",
        "references": [name for name in table.index if name.endswith("_0")],
        "experiments": ["auto"],
        "protocol": {"split": "leave_one_group_out"},
    }
    return StudySettings(**(values | changes))


def test_a_study_survives_being_stored(tmp_path):
    study = list_cases(settings_for(tmp_path, patients(), conditions=["speed"], speed="speed"))
    assert study.cases["p2_3"].conditions == {"speed": 3.0}
    assert study.cases["p2_3"].source.speed == 3.0
    assert storage.rebuilt(Study, storage.joined(*storage.split(study))) == study


@pytest.mark.parametrize(
    "protocol", [{"split": "leave_one_group_out"}, {"split": "grouped", "folds": 2}]
)
@pytest.mark.parametrize("seed", range(4))
def test_no_fold_sees_its_held_out_patient_even_as_the_reference(tmp_path, protocol, seed):
    table = patients()
    table.loc["p1_0", "fault"] = "a"
    settings = settings_for(tmp_path, table, protocol=protocol, seed=seed)
    study = list_cases(settings)
    *folds, final = plan_trainings(study, settings, study)
    for fold in folds:
        seen = set(table.loc[[*fold.train, fold.reference], "patient"])
        assert seen.isdisjoint(table.loc[fold.test, "patient"])
    scored = sorted(name for fold in folds for name in fold.test)
    assert scored == [name for name in table.index if not name.endswith("_0")]
    assert (final.split, sorted(final.train)) == (FINAL, ["p1_0", *scored])


def rare_class(table):
    table.loc["p2_1", "fault"] = "c"
    return table


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (rare_class(patients()), {}, "is 'c' only in 'p2_1'"),
        (patients().replace({"fault": {"b": "a"}}), {}, "'a' in every case"),
        (patients(1, 8), {}, "another patient"),
        (patients(), {"protocol": {"split": "grouped"}}, "4 groups, too few for 5 folds"),
        (patients(), {"references": ["p9_0"]}, "reference 'p9_0' is not among the cases"),
        (patients(), {"conditions": ["sped"]}, "no column 'sped'"),
        (
            patients().replace({"speed": {"2": "fast"}}),
            {"speed": "speed"},
            "speed of p1_2 is 'fast'",
        ),
    ],
)
def test_a_bad_study_is_refused_before_any_case_is_read(tmp_path, table, changes, message):
    with pytest.raises(InputError, match=message):
        list_cases(settings_for(tmp_path, table, **changes))


def test_unmatched_cases_and_rows_are_left_out_only_when_told_to(tmp_path):
    settings = settings_for(tmp_path, patients())
    (tmp_path / "p1_1.flow").rename(tmp_path / "stray.flow")
    with pytest.raises(InputError, match=r"(?s)(?=.*stray)(?=.*p1_1)"):
        list_cases(settings)
    study = list_cases(settings.model_copy(update={"skip_bad_cases": True}))
    assert sorted(study.left_out) == ["p1_1", "stray"]


def test_a_blank_label_leaves_a_case_out_of_that_target_alone(tmp_path):
    table = patients().assign(depth=[f"0.{i + 11}" for i in range(20)])
    table.loc["p2_1", "fault"] = None
    table.loc["p3_2", ["fault", "depth"]] = None
    settings = settings_for(tmp_path, table, targets={"fault": None, "depth": None})
    study = list_cases(settings)
    assert study.labels.loc["p2_1"].isna().to_dict() == {"fault": True, "depth": False}
    assert list(study.left_out) == ["p3_2"]
    refuse_unless_skipped(study.left_out, settings)


def test_tables_in_memory_stand_in_for_the_files(tmp_path):
    settings = settings_for(tmp_path, patients(), conditions=["speed"])
    given = patients().astype({"speed": float})
    assert list_cases(settings, labels=given) == list_cases(settings)
