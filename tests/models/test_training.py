import numpy as np
import pandas as pd
import pytest

from flowtell.base.errors import InputError
from flowtell.models.auto import clearly_better, feature_sets
from flowtell.models.calibration.heads import emphases
from flowtell.models.scores import score
from flowtell.models.settings import ModelSettings
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.training_set import TrainingSet
from tests.models.tables import set_study, study

QUICK = ModelSettings(
    mlp_widths=(32, 16),
    mlp_learning_rate=1e-2,
    attention_widths=(8, 8),
    transformer_widths=(8,),
    transformer_learning_rate=1e-2,
    max_epochs=25,
    tuning_cases=80,
)
KINDS = ["mlp", "point_transformer", "auto", "gaussian_process", "linear"]


def study_for(kind, n):
    return set_study(n) if kind == "point_transformer" else study(n)[:3]


def fit(kind, table, labels, targets, seed=0, groups=None, settings=QUICK):
    return fit_many(kind, [table], labels, targets, groups, settings, [seed])[0]


@pytest.mark.parametrize("kind", KINDS)
def test_models_learn_and_fall_to_chance_on_shuffled_labels(kind):
    table, labels, targets = study_for(kind, 400)
    shuffled = labels.sample(frac=1, random_state=0).set_axis(labels.index)
    real, control = (
        score(fit(kind, table[:100], y, targets).predict(table[100:]), y, targets)
        for y in (labels, shuffled)
    )
    assert real["accuracy"] > 0.9
    assert real.get("size.r2", 1) > 0.9
    assert control["side.accuracy"] < 0.6
    assert control.get("size.r2", 0) < 0.05


@pytest.mark.parametrize("kind", KINDS[:3])
def test_only_the_seed_and_the_training_cases_decide_the_model(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    table, labels, targets = study_for(kind, 40)
    before = table.copy()
    first = fit(kind, table[:30], labels, targets).predict(table)
    again = fit(kind, table[:30][::-1], labels[:30], targets).predict(table)
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(fit(kind, table[:30], labels, targets, seed=1).predict(table))
    pd.testing.assert_frame_equal(table, before)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", KINDS[:3])
def test_tables_may_differ_and_conditions_reach_the_model(kind):
    table, labels, targets = study_for(kind, 60)
    table = table.sample(frac=1, random_state=0).set_axis(table.index).iloc[:, :6]
    table["condition.rel.speed"] = (labels["side"] == "left") * 5.0
    tables = [table[:40], table.iloc[:50, 3:]]
    for predictor in fit_many(kind, tables, labels, targets[-1:], None, QUICK, [0, 1]):
        assert (predictor.predict(table[50:])["side"] == labels["side"][50:]).all()


@pytest.mark.parametrize("kind", ["mlp", "auto"])
def test_intervals_and_sets_cover_nine_in_ten(kind):
    table, labels, targets, _ = study(3000, noise=2)
    tables = [table[i : i + 180] for i in range(0, 1080, 180)]
    predictors = fit_many(kind, tables, labels, targets, None, QUICK, range(6))
    scores = score(pd.concat(p.predict(table[1080:]) for p in predictors), labels, targets)
    assert scores["side.accuracy"] < 0.88
    # A bound from 36 validation cases covers 34 in 37, and six such bounds vary by 0.018.
    for name in ("digit", "size", "side"):
        assert 0.86 < scores[f"{name}.coverage"] < 0.97


def test_intervals_are_for_new_groups():
    """Each group's label is off by an amount that only its own cases reveal."""
    rng = np.random.default_rng(0)
    group, cause = np.repeat(np.arange(200), 5), rng.normal(size=1000)
    table = pd.DataFrame(rng.normal(size=(200, 40))[group]).add_suffix(".p")
    table["d.p"] = cause
    labels = pd.DataFrame({"size": cause + rng.normal(size=200)[group]})
    targets = make_targets(labels, {"size": "real"})

    blind, grouped = (
        fit("auto", table[:150], labels, targets, groups=g) for g in (None, pd.Series(group))
    )
    assert 0.8 < score(grouped.predict(table[150:]), labels, targets)["size.coverage"] < 0.97
    assert grouped.readouts[0].head.tolerance > 4 * blind.readouts[0].head.tolerance


def test_auto_chooses_per_target():
    table, labels, _, _ = study(200)
    hidden = np.random.default_rng(0).uniform(-1, 1, 200)
    table["cluster01.advection_x"], labels["bent"] = hidden, np.cos(4 * hidden)
    targets = make_targets(labels, {"bent": "real", "digit": "code"})
    predictor = fit("auto", table, labels, targets)
    assert predictor.description["bent"] == "Gaussian process on all features"
    assert predictor.predict(table)["digit"].tolist() == labels["digit"].astype(int).tolist()


@pytest.mark.parametrize("name", ["T", "mixing_x", "buoyancy_y"])
def test_a_fault_that_shows_in_one_other_field_is_found_and_flagged(name):
    """The flow has no pressure, and only the other field knows which patch is at fault."""
    rng = np.random.default_rng(0)
    table = study(160)[0].filter(regex="U_x|advection")
    site = rng.integers(0, 4, 160)
    for i in range(4):
        table[f"patch{i}.{name}"] = (
            300 + table["patch3.U_x"] / 10 + rng.uniform(4, 9, 160) * (site == i)
        )
    labels = pd.DataFrame({"site": site}, table.index).astype(str)
    targets = make_targets(labels, {"site": "class"})
    assert f"patch0.{name}" in feature_sets(list(table))["the patch fields"]
    predictor = fit("auto", table[:60], labels, targets)
    assert score(predictor.predict(table[60:]), labels, targets)["accuracy"] > 0.95
    everywhere = table[60:].assign(**{f"patch{i}.{name}": 308.0 for i in range(4)})
    assert predictor.predict(everywhere)["unlike_training"].mean() > 0.9


def test_the_mlp_finds_a_small_difference_between_like_features():
    rng = np.random.default_rng(0)
    common, cause = rng.normal(size=(2, 300, 1))
    table = pd.DataFrame(common + 0.03 * cause * rng.normal(size=40)).add_suffix(".p")
    labels = pd.DataFrame({"size": cause[:, 0]})
    targets = make_targets(labels, {"size": "real"})
    settings = ModelSettings(mlp_widths=(32, 16), max_epochs=15)
    answers = fit("mlp", table[:200], labels, targets, settings=settings).predict(table[200:])
    assert score(answers, labels, targets)["size.r2"] > 0.8


def test_the_papers_inputs_are_plainly_standardised():
    table, labels, targets, _ = study(40)
    table = table[["patch0.p", "patch1.p"]] ** 5
    settings = QUICK.model_copy(update={"inputs": "standard", "max_epochs": 1})
    (network,) = fit("mlp", table, labels, targets, settings=settings).models
    expected = (table - table.mean()) / table.std(ddof=0)
    np.testing.assert_allclose(network.scaler(table), expected, atol=1e-6)


def test_an_error_of_one_counts_alike_in_codes_of_like_range():
    table, labels, _, _ = study(40)
    digit = labels["digit"].astype(int)
    labels = labels.assign(double=2 * digit, huge=1000 * digit)
    kinds = {"digit": "code", "double": "code", "huge": "code", "size": "real", "side": "class"}
    heads = TrainingSet.of(table, labels, make_targets(labels, kinds), None, 0).heads
    np.testing.assert_allclose(emphases(heads), [0.1, 0.4, 2.5, 1, 0, 0])


def test_feature_sets_follow_family_and_quantity():
    columns = ["box1.p", "box1.advection_x", "box2.advection_x", "zone0.p", "zone0.advection_x"]
    assert feature_sets([*columns, "condition.a"]) == {
        "the box fields": ["box1.p", "condition.a"],
        "all features": [*columns, "condition.a"],
    }
    assert list(feature_sets(columns[3:]).values()) == [["zone0.p"], columns[3:]]
    others = ["limb0_at00.p", "limb_q5.p", "inlet.p"]
    assert feature_sets([*columns, *others])["pooled departures"] == others[1:]


@pytest.mark.parametrize("kind", KINDS[:3])
def test_the_smallest_study_gets_answers_with_no_false_confidence(kind):
    table, labels, targets = study_for(kind, 20)
    answers = fit(kind, table[:4], labels, targets).predict(table)
    assert answers.notna().all(axis=None)
    assert set(answers["side.set"]) == {"left | right"}


def test_impossible_trainings_are_refused():
    table, labels, targets, _ = study(20)
    for kind, bad, message in [
        ("forest", table, "no model 'forest'"),
        ("mlp", table[:3], "at least 4 cases"),
        ("auto", table * 0, "No feature differs"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(kind, bad, labels, targets)


def test_a_win_in_one_group_of_three_is_not_clear():
    holder, challenger = np.ones(90), np.repeat([0.4, 1.1, 1.1], 30)
    challenger[5] = np.nan
    assert clearly_better(challenger, holder, np.arange(90))
    assert not clearly_better(challenger, holder, np.arange(90) // 30)
