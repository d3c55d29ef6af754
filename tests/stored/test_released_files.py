"""What a release stored still opens, and means the same. These files are never made again.

`version-1` is from a study of 25 bundled airfoils. Its samples are in tests/io. Its archive holds
the other kinds of model, each with what `flowtell predict` wrote; `auto_3d` is of twelve noses.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from flowtell import InputError, load_model, read
from flowtell.datasets.tables import FeaturesDataset
from flowtell.execution import storage
from flowtell.study.stored.migration import migrated
from tests.projects import DEMO, airfoil
from tests.stored.models import features_of

STORED = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("experiment", ["hc", "free_cr_fc", "auto"])
def test_a_model_gives_the_answers_that_it_gave(experiment):
    then = pd.read_csv(STORED / "answers.csv", dtype={"case": str}, index_col="case")
    then = then[then.pop("experiment") == experiment]
    model = load_model(STORED / f"{experiment}.npz")
    now = model.predict({case: airfoil(case) for case in then.index})[then.columns]
    # A case's own mixture may settle on another optimum where a processor rounds differently.
    if experiment == "free_cr_fc":
        now, then = (answers[["thickness"]] for answers in (now, then))
    tolerance = 0.1 if experiment == "free_cr_fc" else 0.01
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=tolerance, atol=0.01)


@pytest.fixture(scope="module")
def further(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version-1")
    shutil.unpack_archive(STORED / "further-models.tar.xz", folder, filter="data")
    return folder


@pytest.mark.parametrize(
    "name", ["cr_hc", "prop_cr_fc", "morph_hc", "morph_fc", "directions", "auto_3d"]
)
def test_every_other_kind_of_model_gives_the_answers_that_it_gave(further, name):
    then = pd.read_csv(further / f"{name}.csv", index_col="case")
    landmarks = DEMO / "nosepat/landmarks.csv" if name == "auto_3d" else None
    now = load_model(further / f"{name}.npz").predict(
        [DEMO / c for c in then.index], None, landmarks
    )
    now = now[then.columns].set_axis(then.index)
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=0.01, atol=0.01)


def test_a_model_goes_on_reading_one_snapshot_and_no_further_field():
    model = load_model(STORED / "auto.npz")
    assert (model.recipe.read.time, model.recipe.read.equation) == ("latest", "paper")
    flow = read(airfoil("2513"))
    heated = replace(flow, fields={**flow.fields, "T": 300 + flow.fields["p"]})
    plain, other = model.predict([flow, heated]).to_dict("records")
    assert plain == other


def test_features_open_and_are_still_those_of_their_flows():
    table = FeaturesDataset(filepath=str(STORED / "hc.parquet")).load()
    now = features_of(load_model(STORED / "hc.npz"), airfoil("0012"))
    assert table.shape == (25, 48)
    assert table.loc["0012", "0012"].to_dict() == pytest.approx(now)


def test_newer_features_are_refused(tmp_path):
    table = pd.read_parquet(STORED / "hc.parquet")
    table.attrs["format_version"] += 1
    table.to_parquet(tmp_path / "hc.parquet")
    with pytest.raises(Exception, match=r"hc\.parquet.*version 2.*Upgrade"):
        FeaturesDataset(filepath=str(tmp_path / "hc.parquet")).load()


def test_a_newer_predictor_is_refused(tmp_path):
    stored = migrated(storage.load(STORED / "hc.npz"))
    stored["predictor"][0]["format"] = 99
    storage.save(stored, tmp_path / "model.npz")
    with pytest.raises(InputError, match=r"model\.npz.*format 99.*Upgrade"):
        load_model(tmp_path)
