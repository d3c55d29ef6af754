import pytest

from flowtell import InputError
from flowtell.io.tables.lookup import conditions_of, landmarks_of

SPELLINGS = {
    "by folder": (["runs/a/flow.vtu", "runs/b/flow.vtu"], ["a", "b", "c"]),
    "by file": (["u1.5.vtu", "u1.vtu"], ["u1.5", "u1", "u2"]),
    "with suffixes": (["new/a.vtu", "new/b.vtu"], ["A.vtu", "B.vtu", "C.vtu"]),
    "without zeros": (["0012.vtu", "0015.vtu"], ["12", "15", "18"]),
    "by two folders": (["ill/a/flow.vtu", "well/a/flow.vtu"], ["ill/a", "well/a", "ill/b"]),
    "own name first": (["x/a.vtu", "x/b.vtu"], ["a", "x", "c"]),
    "from foamToVTK": (["a/VTK/a_9/internal.vtu", "b/VTK/b_9/internal.vtu"], ["a", "b", "c"]),
}


@pytest.fixture
def table(tmp_path):
    def write(names):
        rows = "".join(f"{name},tip,{i},0\n" for i, name in enumerate(names))
        (tmp_path / "table.csv").write_text(f"case,landmark,x,y\n{rows}")
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize(("cases", "names"), SPELLINGS.values(), ids=SPELLINGS)
def test_each_case_finds_its_own_row(table, cases, names):
    rows, marks = conditions_of(cases, table(names)), landmarks_of(cases, table(names))
    assert [rows[case]["x"] for case in cases] == ["0", "1"]
    assert [marks[case]["tip"][0] for case in cases] == [0, 1]


def test_conditions_may_name_cases_by_path(table):
    paths = [f"runs/{name}/flow.vtu" for name in "abc"]
    assert conditions_of(paths[1:2], table(paths))[paths[1]]["x"] == "1"


@pytest.mark.parametrize("lookup", [conditions_of, landmarks_of])
@pytest.mark.parametrize("names", [["u1", "u2"], ["runs/u1/flow.vtu", "runs/u2/flow.vtu"]])
def test_a_case_never_takes_another_one_s_row(table, lookup, names):
    with pytest.raises(InputError):
        lookup(["runs/u1.5/flow.vtu"], table(names))


def test_the_only_landmarks_serve_the_only_case(table):
    assert list(landmarks_of(["scan.vtu"], table(["patient 8"]))["scan.vtu"]) == ["tip"]


def test_conditions_whose_columns_disagree_need_the_case_column(tmp_path):
    (table := tmp_path / "table.csv").write_text("ID,design,speed\n1,2,30\n2,1,40\n")
    with pytest.raises(InputError, match="'ID' and 'design'"):
        conditions_of(["1.vtu"], table)
    assert conditions_of(["1.vtu"], table, case_column="design")["1.vtu"]["speed"] == "40"


def test_two_rows_for_a_case_are_refused(table):
    with pytest.raises(InputError, match="several rows"):
        conditions_of(["a.vtu"], table(["a", "a"]))
