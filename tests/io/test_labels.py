import openpyxl
import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.io.labels import labels_from_names, read_labels

IDS = ["0012", "2412", "Run é"]
CLEAN = "case,defect,angle\n0012,none,1.5\n2412,bump,-2\nRun é,bump,0.25\n"
EXPECTED = {"defect": ["none", "bump", "bump"], "angle": ["1.5", "-2", "0.25"]}


def labels_of(tmp_path, text, ids=IDS, encoding="utf-8", **options):
    path = tmp_path / "labels.csv"
    path.write_bytes(text.encode(encoding))
    return read_labels(path, ids, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("angle\n", "angle\n,-,deg\n").replace("1.5", "\uff11\uff0e\uff15"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Wind tunnel, March\nAuthor,Someone,2026\n\n" + CLEAN + ",,\n\nChecked twice\n",
        CLEAN.replace("case", "airfoil").replace("1.5", '"1,5"').replace("-2", "\u22122"),
        "Title\nairfoil,defect,angle\nRUN E\u0301 ,bump,0.25\n12.0,none,1.5\n2412.vtu, bump ,-2\n",
        ",defect,angle,id\n0,none,1.5,runs/0012/flow.vtu\n1,bump,-2,2412\n2,Bump,0.25,run_é\n",
        'case defect angle\n0012   none 1.5\n2412 bump  -2\n"Run é" bump 0.25\n',
        CLEAN.replace("0012", '="0012"').replace("\n", ",,\n") + "case,defect,angle,,\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_one(tmp_path, text):
    labels = labels_of(tmp_path, text)
    assert list(labels.index) == IDS
    assert labels.to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_not_guessed(tmp_path, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        labels_of(tmp_path, CLEAN, encoding=encoding)


def test_a_workbook_is_read_from_the_sheet_that_names_the_cases(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    rows = [["Labels"], [], ["case", "defect", "angle"], [12, "none", 1.5], [2412, "bump", -2.0]]
    for row in [*rows, ["Run é", "bump", 0.25]]:
        sheet.append([None, *row])
    book.save(tmp_path / "labels.xlsx")
    assert read_labels(tmp_path / "labels.xlsx", IDS).to_dict("list") == EXPECTED


def test_two_sheets_that_name_the_cases_are_refused_until_one_is_chosen(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "labels.xlsx") as book:
        for sheet, y in {"draft": ["a", "b"], "final": ["b", "a"]}.items():
            pd.DataFrame({"run": ["u", "v"], "y": y}).to_excel(book, sheet_name=sheet)
    with pytest.raises(InputError, match=r"'draft' and 'final'.*--sheet"):
        read_labels(path, ["u", "v"])
    with pytest.raises(InputError, match="no sheet 'last'"):
        read_labels(path, ["u", "v"], sheet="last")
    assert list(read_labels(path, ["u", "v"], sheet="final")["y"]) == ["b", "a"]


@pytest.mark.parametrize("text", [",run,y\n1,2,b\n2,1,a\n", "run,file,y\n2,2.vtu,b\n1,1.vtu,a\n"])
def test_unnamed_row_numbers_and_columns_that_agree_leave_no_doubt(tmp_path, text):
    assert list(labels_of(tmp_path, text, ["1", "2"])["y"]) == ["a", "b"]


def test_a_table_that_groups_thousands_in_one_column_does_so_in_all(tmp_path):
    labels = labels_of(tmp_path, "case;re;x\na;12.000;1.234,5\n", ["a"])
    assert list(labels.loc["a"]) == ["12000", "1234.5"]


def test_a_row_without_labels_is_kept(tmp_path):
    labels = labels_of(tmp_path, "case,defect,angle\n0012\n2412,N/A,-\nRun é,-,1\n")
    assert labels.isna().to_numpy().tolist() == [[True, True], [True, True], [False, False]]


def test_row_numbers_are_not_taken_for_the_case_column(tmp_path):
    labels = labels_of(tmp_path, "rank,case,y\n1,3,c\n2,1,a\n3,2,b\n", ["1", "2", "3"])
    assert list(labels["y"]) == ["a", "b", "c"]


def test_every_mismatch_is_listed_at_once(tmp_path):
    with pytest.raises(InputError) as refusal:
        labels_of(tmp_path, "airfoil,y\n4415,a\n0012,a\n12,b\n2412,b\n")
    for part in ("labels.csv", "0012 (lines 3, 4)", "4415 (line 2)", "case out): Run é"):
        assert part in str(refusal.value)


def test_the_unmatched_can_be_dropped(tmp_path):
    labels, unmatched = labels_of(tmp_path, "case,y\n4415,a\n0012,b\n", drop_unmatched=True)
    assert labels["y"].to_dict() == {"0012": "b"}
    assert unmatched == ["2412", "Run é", "4415"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (('"1,234"', '"2,5"'), ["1.234", "2.5"]),
        (('"1,234"', '"1,000.5"'), ["1234", "1000.5"]),
        (("1.234", '"1.000,5"'), ["1234", "1000.5"]),
        (("1.234", "1 000"), ["1.234", "1000"]),
        (('"1,5E-05"', "007"), ["1.5E-05", "007"]),
    ],
)
def test_a_column_decides_what_its_commas_mean(tmp_path, cells, expected):
    labels = labels_of(tmp_path, "case,y\na,{}\nb,{}\n".format(*cells), ["a", "b"])
    assert list(labels["y"]) == expected


@pytest.mark.parametrize(
    ("text", "ids", "cause"),
    [
        ("", ["a"], "empty"),
        ("a,1\nb,2\n", ["a", "b"], "no header"),
        ("case,y\nx,1\n", ["a"], "no column names any of the cases"),
        ("case\na\n", ["a"], "no label column"),
        ("case,y,Y\na,1,2\n", ["a"], "two columns are named"),
        ("case,y\na,1,5\n", ["a"], "line 2 has '5' in a column without a name"),
        ('case,y\na,"1,234"\n', ["a"], "may be 1234 or 1.234"),
        ('case,y\na,1.125\nb,"2,5"\n', ["a", "b"], "may be 1.125 or 1125"),
        ("case;y;z\na;1.125;1,2\n", ["a"], "may be 1.125 or 1125"),
        ("n,run,y\n1,2,a\n2,1,b\n3,33,c\n", ["1", "2", "3"], "'n' and 'run' both name"),
        ("n,case,y\n1,3,a\n2,x,b\n3,y,c\n", ["1", "2", "3"], "'n' and 'case' both name"),
        ("case,y\n12,1\n", ["012", "0012"], "012 or 0012"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, ids, cause):
    with pytest.raises(InputError, match=cause):
        labels_of(tmp_path, text, ids)


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "labels.csv").open("wb") as stream:
        stream.truncate(10**9)
    with pytest.raises(InputError, match="limit is"):
        read_labels(tmp_path / "labels.csv", IDS)


@pytest.mark.parametrize(
    "pattern",
    [
        "naca{camber:1}{position:1}{thickness}_*",
        r"(?P<camber>\d)(?P<position>\d)(?P<thickness>\d\d)",
    ],
)
def test_labels_from_names(pattern):
    labels = labels_from_names(["naca0012_a", "NACA2409_b"], pattern)
    expected = {"camber": ["0", "2"], "position": ["0", "4"], "thickness": ["12", "09"]}
    assert labels.to_dict("list") == expected
    assert labels.index.equals(pd.Index(["naca0012_a", "NACA2409_b"]))


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("run_{a}", "does not fit base"),
        ("run", "no label"),
        ("(?P<a>", "valid"),
        ("{a}{b}", "may split run_1"),
    ],
)
def test_a_bad_name_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        labels_from_names(["run_1", "base"], pattern)
