import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from flowtell.models.kernels.candidates import Candidate, InnerFolds, Inputs
from flowtell.models.kernels.directions import Directions
from flowtell.models.predictor import Predictor
from flowtell.models.scores import score
from flowtell.models.settings import ModelSettings
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.training_set import TrainingSet


def patients(n_groups, each=24, seed=0):
    """Faults of any severity, at four sites. The classes go either way, so no plane parts them."""
    rng = np.random.default_rng(seed)
    n, group = n_groups * each, np.repeat(np.arange(n_groups), each)
    site, severity = rng.integers(0, 4, n), rng.uniform(0.5, 3, n)
    sign = rng.choice([-1, 1], n)
    faults = (sign * severity)[:, None] * rng.normal(size=(4, 200))[site]
    anatomy = 0.7 * rng.normal(size=(n_groups, 200))
    table = pd.DataFrame(faults + anatomy[group] + 0.3 * rng.normal(size=(n, 200))).add_suffix(".p")
    labels = pd.DataFrame({"fault": np.where(site < 2, "bent", "swollen"), "severity": severity})
    return table, labels, pd.Series(group)


def fit(kind, table, labels, groups):
    targets = make_targets(labels, {"fault": "class", "severity": "real"})
    return fit_many(kind, [table], labels, targets, groups, ModelSettings(), [0])[0]


@pytest.mark.parametrize("shape", [(30, 8), (12, 40)])
def test_a_direction_is_a_unit_vector_whatever_the_size(shape):
    x = np.random.default_rng(0).normal(size=shape)
    directions = Directions.fit(x, np.arange(len(x)) % 3)
    np.testing.assert_allclose(np.linalg.norm(directions(x), axis=1), 1)
    np.testing.assert_allclose(directions(5 * x - 4 * x.mean(axis=0)), directions(x), atol=1e-9)


def test_like_cases_have_no_direction():
    x = np.ones((4, 3))
    assert not Directions.fit(x, np.arange(4) % 2)(x).any()


def test_the_same_fault_points_the_same_way_in_every_group():
    rng = np.random.default_rng(0)
    group, fault = np.divmod(np.arange(30), 5)
    x = 3 * rng.normal(size=(6, 200))[group] + rng.normal(size=(5, 200))[fault]
    z = Directions.fit(x, group)(x)
    assert pdist(z[fault == 0]).max() < 0.4 < 1 < pdist(z[group == 0]).min()


def test_auto_tells_a_new_patients_fault_where_a_plane_cannot():
    table, labels, groups = patients(16)
    auto, plane = (fit(kind, table[:144], labels, groups) for kind in ("auto", "linear"))
    assert "directions" in auto.description["fault"]
    assert "directions" not in auto.description["severity"]
    right = [score(m.predict(table[144:]), labels, m.targets)["accuracy"] for m in (auto, plane)]
    assert right[0] > 0.85 > 0.6 > right[1]

    state, arrays = auto.to_state()
    loaded = Predictor.from_state(json.loads(json.dumps(state)), arrays)
    pd.testing.assert_frame_equal(loaded.predict(table), auto.predict(table), check_exact=True)


def test_the_regions_of_the_faults_get_the_credit():
    rng = np.random.default_rng(0)
    group, site = np.arange(168) % 7, rng.integers(0, 4, 168)
    values = 0.7 * rng.normal(size=(7, 50, 10))[group] + 0.5 * rng.normal(size=(168, 50, 10))
    values[np.arange(168), site] += rng.uniform(2, 9, (168, 1)) * rng.normal(size=(4, 10))[site]
    columns = [f"patch{region}.q{quantity}" for region in range(50) for quantity in range(10)]
    table = pd.DataFrame(values.reshape(168, -1), columns=columns)
    labels = pd.DataFrame({"fault": np.where(site < 2, "bent", "swollen"), "severity": site})
    credit = fit("directions", table, labels, pd.Series(group)).region_importance()["fault"]
    assert credit[:4].sum() > 0.6


def test_a_judged_group_learns_from_no_group_that_the_axes_never_saw():
    table, labels, groups = patients(20, each=4)
    data = TrainingSet.of(table, labels, make_targets(labels, {"fault": "class"}), groups, 0)
    (head,), inner = data.heads, InnerFolds.of(data, ModelSettings(), strict=True)
    inputs, y, (_, judged) = Inputs.of("", data.table), data.encoded(head), inner.splits[0]
    assert len(set(data.group_of[judged])) > 1
    true, flipped = (
        Candidate("directions", inputs, head, labelled, inner).outputs
        for labelled in (y, np.where(judged[:, None], 1 - y, y))
    )
    np.testing.assert_allclose(true[judged], flipped[judged], atol=1e-9)


def test_a_class_that_is_the_groups_own_is_still_learnt():
    rng = np.random.default_rng(0)
    table, labels, groups = patients(60, each=3)
    ill = groups % 2 == 1
    table += 2 * np.outer(ill, rng.normal(size=200))
    labels["fault"] = np.where(ill, "ill", "well")
    answers = fit("auto", table[:90], labels, groups).predict(table[90:])
    assert (answers["fault"] == labels["fault"][90:]).mean() > 0.95


def test_without_groups_there_is_nothing_to_damp():
    table, labels, _ = patients(3)
    assert "directions" not in fit("auto", table, labels, None).description["fault"]
