import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from flowtell.models.kernels.discriminants import discriminant_axes
from flowtell.models.predictor import Predictor
from flowtell.models.scores import score
from flowtell.models.targets import make_targets
from tests.models.test_training import fit


def classes(n_classes, each):
    """Classes on a grid, so that most lie between others, under a far larger nuisance."""
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(n_classes), each)
    causes = np.column_stack([*np.divmod(y, 5), 10 * rng.normal(size=(len(y), 3))])
    return causes @ rng.normal(size=(5, 60)) + rng.normal(size=(len(y), 60)), y


def test_the_nearest_centroid_is_scikit_learns_class():
    x, y = classes(10, 40)
    x += 3 * np.random.default_rng(1).normal(size=x.shape)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.03).fit(x[:50], y[:50])
    axes, centroids = discriminant_axes(x[:50], np.eye(10)[y[:50]], 0.03)
    assert peer.score(x, y) < 0.9
    np.testing.assert_array_equal(cdist(x @ axes, centroids).argmin(axis=1), peer.predict(x))


def test_auto_tells_forty_classes_of_three_cases():
    x, y = classes(40, 10)
    table, labels = pd.DataFrame(x).add_suffix(".p"), pd.DataFrame({"kind": y.astype(str)})
    targets = make_targets(labels, {"kind": "class"})
    predictor = Predictor.from_state(*fit("auto", table[:100], labels, targets).to_state())
    answers = predictor.predict(table[100:])
    scores = score(answers, labels, targets)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01).fit(x[:100], y[:100])
    assert scores["accuracy"] > peer.score(x[100:], y[100:]) - 0.05 > 0.75
    assert scores["kind.coverage"] > 0.85
    assert answers["kind.set"].str.split("|").map(len).median() <= 2
