import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import flowtell
from tests import meshes
from tests.projects import airfoil, airfoil_labels

TRANSFORMERS = [flowtell.ClusterFeatures, flowtell.MorphFeatures]


@pytest.fixture(scope="module")
def flows():
    return [flowtell.read(airfoil(name)) for name in airfoil_labels(24).index]


@pytest.mark.parametrize("transformer", TRANSFORMERS)
def test_a_pipeline_learns_the_camber_under_cross_validation(transformer, flows):
    model = make_pipeline(transformer(), SimpleImputer(), StandardScaler(), Ridge())
    camber = airfoil_labels(24)["camber"].astype(int)
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(model, flows, camber, cv=folds, error_score="raise").mean() > 0.5


@pytest.mark.parametrize("transformer", TRANSFORMERS)
def test_features_do_not_depend_on_the_order_of_cells(transformer, flows):
    table = transformer(flows[0]).fit([]).transform([flows[5]])
    reference, case = meshes.shuffled(flows[0], 1)[0], meshes.shuffled(flows[5], 2)[0]
    shuffled = transformer(reference).fit([]).transform([case])
    pd.testing.assert_frame_equal(shuffled, table, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("transformer", TRANSFORMERS)
def test_paths_give_what_flows_give_and_flows_are_left_unchanged(transformer, flows):
    before = {name: values.copy() for name, values in flows[0].fields.items()}
    fitted = transformer().fit(flows)
    table = fitted.transform(pd.Series({"a": flows[0], "b": airfoil()}))
    np.testing.assert_array_equal(table.loc["a"], table.loc["b"])
    assert list(table) == list(fitted.get_feature_names_out())
    assert flows[0].terms is None
    assert all(np.array_equal(flows[0].fields[name], values) for name, values in before.items())


def test_regions_are_given_as_in_conf(flows):
    regions = {"nose": {"kind": "box", "low": [-0.1, -0.1], "high": [0.1, 0.1]}}
    table = flowtell.MorphFeatures(regions=regions, quantities="hand_crafted").fit_transform(
        flows[:2]
    )
    assert list(table) == ["nose.speed", "nose.p"]


def test_a_flow_of_another_dimension_is_refused(flows):
    with pytest.raises(flowtell.InputError, match="3D rans flow, where the reference is 2D"):
        flowtell.ClusterFeatures().fit(flows).transform([meshes.smooth_flow(meshes.hexahedra())])
