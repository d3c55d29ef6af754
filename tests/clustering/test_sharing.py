import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from flowtell.clustering.settings import ClusteringSettings
from flowtell.clustering.sharing import Mixture

MEANS = np.array([[0.0, 0.0], [6.0, 0.0], [0.0, 6.0]])


def draw(means, seed=0, each=20_000):
    labels = np.arange(len(means)).repeat(each)
    return means[labels] + np.random.default_rng(seed).normal(size=(len(labels), 2)), labels


@pytest.mark.parametrize(("blur", "temperature"), [(0, 1), (1, 1), (0.5, 5)])
def test_shares_are_the_tempered_densities_of_the_blurred_clusters(blur, temperature):
    known, labels = draw(MEANS)
    mixture = Mixture.of(known, labels, ClusteringSettings(blur=blur))
    rows = np.random.default_rng(1).uniform(0, 5, (200, 2))
    densities = np.array(
        [
            multivariate_normal(own.mean(axis=0), np.cov(own.T) + blur**2 * np.eye(2)).logpdf(rows)
            for own in np.split(known, 3)
        ]
    )
    expected = softmax(densities / temperature, axis=0)
    np.testing.assert_allclose(mixture.shares(rows, temperature), expected, atol=0.01)
    assert (mixture.shares(rows, 0).argmax(axis=0) == expected.argmax(axis=0)).mean() > 0.97


@pytest.mark.parametrize("anchor", [0.25, 1, 3])
def test_an_adapted_mixture_moves_to_its_flow_as_far_as_the_anchor_lets_it(anchor):
    mixture = Mixture.of(*draw(MEANS), ClusteringSettings(blur=0))
    shift = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 0.0]])
    adapted = mixture.adapted(draw(MEANS + shift, seed=1, each=5000)[0], anchor)
    np.testing.assert_allclose(adapted.posterior.means, MEANS + shift / (1 + anchor), atol=0.04)
