import pytest

from flowtell.base.errors import InputError
from flowtell.io.tables.landmarks import read_landmarks


def landmarks_of(tmp_path, text):
    (tmp_path / "marks.csv").write_text(text)
    found = read_landmarks(tmp_path / "marks.csv", ["007"])
    return {owner: {k: list(v) for k, v in marks.items()} for owner, marks in found.items()}


@pytest.mark.parametrize(
    "text",
    [
        "case,landmark,x,y,z\n007,tip,0.5,1.125,-2\nlater,tip,0,0,0\n",
        "case,landmark,x,y,z\n,,m,m,m\n007,tip,0.5,1.125,-2\nlater,tip,0,0,0\n",
        "n,case,landmark,x [m],y [m],z [m]\n1,007,tip,0.5,1.125,-2\n2,later,tip,0,0,0\n",
        "Points\n\nPatient; Landmark; Z; X; Y\n7; Tip; -2; 0,5; 1,125\nlater; tip; 0; 0; 0\n",
    ],
)
def test_landmarks_by_owner_and_name(tmp_path, text):
    expected = {"007": {"tip": [0.5, 1.125, -2.0]}, "later": {"tip": [0.0, 0.0, 0.0]}}
    assert landmarks_of(tmp_path, text) == expected


def test_2d_landmarks_have_no_z(tmp_path):
    assert landmarks_of(tmp_path, "case,landmark,x,y,z\na,tip,1,2,\n") == {"a": {"tip": [1, 2]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,tip,1,2\n", "no header"),
        ("case,x,y\na,1,2\n", "needs the columns"),
        ("case,landmark,x,y\na,tip,1,nan\n", "line 2 has 'nan' under 'y'"),
        ("case,landmark,x,y\na,tip,1,2\na,TIP,1,3\n", "line 3 gives TIP of a a second time"),
        ("case,landmark,x,y\n,tip,1,2\n", "line 2 must name"),
    ],
)
def test_bad_landmarks_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        landmarks_of(tmp_path, text)
