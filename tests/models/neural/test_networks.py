import numpy as np
import torch

from flowtell.models.inputs.scaling import SetScaler
from flowtell.models.neural import networks
from flowtell.models.neural.stack import TORCH
from tests.models.tables import set_study

TABLE = set_study(12)[0]


def random_transformer():
    scaler, rng = SetScaler.fit(TABLE), np.random.default_rng(0)
    shapes = networks.transformer_shapes(scaler(TABLE).shape[-1], (8, 12), (6,), 2)
    weights = [rng.normal(0, 0.4, s) for shape in shapes for s in (shape, (1, shape[1]))]
    return networks.Network(scaler, tuple(weights), np.empty((0, 2)), n_blocks=2)


def test_the_order_of_regions_means_nothing():
    network, rng = random_transformer(), np.random.default_rng(1)
    shuffled = TABLE.copy()
    shuffled[:] = [rng.permutation(case.reshape(5, 3)).ravel() for case in TABLE.to_numpy()]
    assert network(TABLE).std(axis=0).min() > 1e-2
    np.testing.assert_allclose(network(shuffled), network(TABLE), atol=1e-12)


def test_absent_regions_are_masked_and_present_ones_are_not():
    network = random_transformer()
    padded = TABLE.assign(**{"cluster05.p": np.nan, "cluster06.p": np.nan})
    np.testing.assert_allclose(network(padded), network(TABLE), atol=1e-12)
    assert np.abs(network(padded.fillna({"cluster05.p": 1})) - network(TABLE)).min() > 1e-6
    assert np.isfinite(network(TABLE * np.nan)).all()


def test_numpy_and_torch_agree():
    network = random_transformer()
    weights = [torch.tensor(w[None]) for w in network.weights]
    outputs = networks.point_transformer(
        weights, torch.tensor(network.scaler(TABLE)[None]), TORCH, 2
    )
    np.testing.assert_allclose(outputs[0], network(TABLE), atol=1e-12)
