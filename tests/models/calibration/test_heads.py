import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from flowtell.models.calibration.heads import Head
from flowtell.models.targets import make_targets


def head_for(names):
    labels = pd.DataFrame({"kind": names})
    head = Head.fit(make_targets(labels, {"kind": "class"})[0], labels["kind"])
    return head, head.encode(labels["kind"])


def test_probabilities_are_those_of_logistic_regression():
    rng = np.random.default_rng(0)
    head, y = head_for(rng.choice(["a", "b"], 5000, p=[0.7, 0.3]))
    scores = 0.2 * y[:, 1:] + 0.2 * rng.normal(size=(5000, 1))
    outputs = np.hstack([1 - scores, scores])
    peer = LogisticRegression(alpha=1e-9).fit(scores, y[:, 1]).predict_proba(scores)
    np.testing.assert_allclose(head.sharpened(outputs, y).estimate(outputs), peer, atol=0.005)


def test_a_drift_towards_one_class_is_taken_out():
    head, y = head_for(["a", "b", "c"] * 20)
    outputs = 0.2 * y + [0.1, 0.5, 0.2]
    outputs[:6] = np.nan
    assert set(head.answers(outputs[6:], np.ones(54))["kind"]) == {"b"}
    assert list(head.sharpened(outputs, y).answers(outputs[6:9], np.ones(3))["kind"]) == [
        "a",
        "b",
        "c",
    ]
