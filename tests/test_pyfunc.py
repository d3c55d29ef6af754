import mlflow.pyfunc
import pandas as pd
import pytest

from flowtell import InputError, load_model
from tests.commands.studies import NAMES, trained


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return trained(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def loaded(study):
    return mlflow.pyfunc.load_model(str(study.models / "auto"))


@pytest.fixture
def cases(study):
    return study.labels.loc[NAMES[:3]].assign(path=[str(study.case(name)) for name in NAMES[:3]])


def test_mlflow_gives_the_answers_of_the_training_features(study, loaded, cases):
    expected = load_model(study.models).predictor.predict(study.features["auto"].loc[cases.index])
    answers = loaded.predict(cases)
    assert list(answers.index) == list(cases["path"])
    pd.testing.assert_frame_equal(answers[expected.columns], expected.set_axis(answers.index))


def test_a_blank_option_is_no_option(loaded, cases):
    sparse = cases.assign(rho=[None, 1.0, None], turbulence=["rans", None, None], landmarks=None)
    pd.testing.assert_frame_equal(loaded.predict(sparse), loaded.predict(cases))


def test_bad_input_raises_input_error(loaded, cases):
    for given, cause in [
        (cases.drop(columns="path"), "column `path`"),
        (cases.assign(rho=-1), "rho"),
        (list(cases["path"]), "needs each case's Speed"),
        (cases["path"].iloc[0], "flow.vtu: the model needs"),
    ]:
        with pytest.raises(InputError, match=cause):
            loaded.predict(given)
