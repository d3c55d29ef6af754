import numpy as np
import pandas as pd

from flowtell.models.curves import smaller_models
from flowtell.models.inputs.columns import twin_of
from flowtell.models.kernels.mirrored import fit_mirrored
from flowtell.models.predictor import Predictor
from flowtell.models.targets import make_targets
from flowtell.models.training_set import TrainingSet
from tests.models.test_training import fit


def passages(sides, seed=0):
    """Two passages that share a flow unevenly. One is narrowed, near its start or its end."""
    rng = np.random.default_rng(seed)
    n, site = len(sides), rng.integers(0, 2, len(sides))
    lesion = np.zeros((n, 2, 8))
    lesion[np.arange(n), sides, 2 + 3 * site] = rng.uniform(0.4, 0.8, n)
    speeds = rng.uniform(0.5, 2, (n, 2, 1)) * np.exp(lesion + rng.normal(0, 0.03, lesion.shape))
    pressures = lesion + rng.normal(0, 0.05, lesion.shape)
    columns = {}
    for side, i in np.ndindex(2, 8):
        columns[f"side{side + 1}_slice{i}.speed"] = speeds[:, side, i]
        columns[f"side{side + 1}_patch{i}.p"] = pressures[:, side, i]
        columns[f"side{side + 1}_patch{i}.advection_x"] = speeds[:, side, i] ** 2
        columns[f"side{side + 1}_patch{i}.laminar_diffusion_x"] = speeds[:, side, 0] ** 2
        columns[f"patch{8 * side + i}.p"] = pressures[:, side, i]
    labels = pd.DataFrame({"site": np.array(["start", "end"])[site], "side": sides}).astype(str)
    return pd.DataFrame(columns), labels, make_targets(labels, dict.fromkeys(labels, "class"))


def test_a_lesion_is_known_on_a_side_where_none_was_seen():
    groups = pd.Series(np.arange(40) % 5)
    table, labels, targets = passages(np.repeat([0, 1], 40))
    predictor = Predictor.from_state(
        *fit("auto", table[:40], labels, targets[:1], groups=groups).to_state()
    )
    assert (predictor.predict(table[40:])["site"] == labels["site"][40:]).mean() > 0.95
    assert predictor.region_importance()["site"].idxmax()[-1] in "25"
    data = TrainingSet.of(table[:40], labels, targets[:1], groups, 0)
    _, half = smaller_models(predictor, data, 100)[-1]
    assert (half.predict(table[40:])["site"] == labels["site"][40:]).mean() > 0.9


def test_a_class_that_a_mirror_changes_is_learnt_without_one():
    table, labels, targets = passages(np.arange(100) % 2)
    predictor = fit("auto", table[:50], labels, targets)
    assert "mirrored" not in predictor.description["side"]
    assert (predictor.predict(table[50:])["side"] == labels["side"][50:]).all()


def test_a_case_and_its_image_get_one_answer_and_are_held_out_together():
    table, labels, _ = passages(np.arange(30) % 2)
    y, fold_of = pd.get_dummies(labels["site"]).to_numpy(float), np.arange(30) % 3
    model, outputs = fit_mirrored(table, y, np.arange(30), fold_of, 100)
    new = passages(np.zeros(5, int), seed=1)[0]
    np.testing.assert_allclose(model(new), model(new.rename(columns=twin_of)), atol=1e-8)
    flipped = np.where(fold_of[:, None] == 0, 1 - y, y)
    again = fit_mirrored(table, flipped, np.arange(30), fold_of, 100)[1]
    np.testing.assert_allclose(again[fold_of == 0], outputs[fold_of == 0], atol=1e-9)
