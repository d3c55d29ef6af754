import pandas as pd

from flowtell.io.labels import read_labels
from flowtell.io.tables.files import write_csv


def test_formulas_are_disarmed_and_numbers_left_alone(tmp_path):
    frame = pd.DataFrame(
        {"=head": ["@SUM(A1)", "-1.5", "a;=1"], "x": [-1.0, 2.0, None]},
        index=pd.Index(["=1+1", "+a", "0012"], name="case"),
    )
    before = frame.copy()
    write_csv(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "case,'=head,x",
        "'=1+1,'@SUM(A1),-1.0",
        "'+a,-1.5,2.0",
        "0012,a;'=1,",
    ]
    pd.testing.assert_frame_equal(frame, before)


def test_what_is_written_reads_back(tmp_path):
    frame = pd.DataFrame({"case": ["=1+1", "../é"], "-y": ["-cut", '<b>"a", b</b>']})
    write_csv(frame, tmp_path / "out.csv")
    labels = read_labels(tmp_path / "out.csv", frame["case"])
    assert labels.reset_index().to_dict("list") == frame.to_dict("list")
