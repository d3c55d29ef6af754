from dataclasses import replace

import numpy as np
import pandas as pd

from flowtell.models.kernels.candidates import Candidate, InnerFolds, Inputs
from flowtell.models.predictor import Predictor
from flowtell.models.scores import score
from flowtell.models.targets import make_targets
from flowtell.models.training_set import TrainingSet
from tests.models.tables import study
from tests.models.test_training import QUICK, fit


def test_a_reliable_code_helps_to_read_another():
    rng = np.random.default_rng(0)
    amount, place = rng.integers(0, 6, 400), rng.integers(0, 6, 400)
    table = pd.DataFrame(
        {"a.p": amount + rng.uniform(-0.25, 0.25, 400), "b.p": place * (amount + 0.5)}
    )
    labels = pd.DataFrame({"amount": amount, "place": place})
    both = make_targets(labels, {"amount": "code", "place": "code"})
    chained = Predictor.from_state(*fit("auto", table[:70], labels, both).to_state())
    alone = fit("auto", table[:70], labels, both[1:])
    assert chained.description["place"].endswith("given its answer for amount")
    errors = [score(p.predict(table[70:]), labels, both[1:])["place.mae"] for p in (chained, alone)]
    assert errors[0] < errors[1] / 2


def test_a_case_with_a_wrong_earlier_answer_is_judged_on_that_answer():
    table, labels, targets, groups = study(40)
    data = TrainingSet.of(table, labels, targets, groups, 0)
    asked, head = data.table.copy(), data.heads[1]
    asked.iloc[0] = asked.iloc[1]
    y, inner = data.encoded(head), InnerFolds.of(data, QUICK)
    others = data.group_of != data.group_of[0]
    inner = replace(inner, splits=[(np.flatnonzero(others), ~others)])
    inputs = Inputs.of("all", data.table, asked)
    candidate = Candidate("gaussian_process", inputs, head, y, inner)
    kernel, x = candidate._tuned(np.flatnonzero(others)), inputs.x[others]
    refitted = kernel.model(inputs.scaler, x, y[others])
    np.testing.assert_allclose(candidate.outputs[~others], refitted(asked[~others]), atol=1e-5)
