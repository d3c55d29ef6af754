import os
import signal

import numpy as np
import pytest
import torch

from flowtell.base.errors import InputError
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.neural import networks, stack
from flowtell.models.neural.run import TrainingRun
from flowtell.models.settings import ModelSettings
from flowtell.models.training_set import TrainingSet
from tests.models.tables import study

SETTINGS = ModelSettings(mlp_widths=(8, 4), mlp_learning_rate=0.05, decay_steps=2, patience=2)


def runs_and_heads():
    """Runs that differ in their cases, columns and seed."""
    table, labels, targets, _ = study(70)
    tables = [table[:30], table.iloc[:, :9], table[20:]]
    datasets = [TrainingSet.of(t, labels, targets, None, seed) for seed, t in enumerate(tables)]
    return [
        TrainingRun.of(one, Scaler.fit(one.table), one.split([4, 1]) == 1) for one in datasets
    ], datasets[0].heads


def train_alone(run):
    """The validation losses of an ordinary torch loop."""
    x, y = torch.tensor(run.x), torch.tensor(run.y)
    shapes = networks.mlp_shapes(x.shape[1], SETTINGS.mlp_widths, 4)
    weights = [torch.tensor(w, requires_grad=True) for w in run.first_weights(shapes)]

    def loss(rows):
        w1, b1, w2, b2, w3, b3 = weights
        f = torch.nn.functional
        out = f.silu(f.silu(x[rows] @ w1 + b1) @ w2 + b2) @ w3 + b3
        squared = 2 * f.mse_loss(out[:, :2], y[rows, :2])
        return (squared + f.cross_entropy(out[:, 2:], y[rows, 2:].argmax(1))) / 3

    optimizer = torch.optim.Adam(weights, 0.05)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.985**0.5)
    losses = []
    for batches in run.epochs(16):
        for rows in batches:
            optimizer.zero_grad()
            loss(rows[rows >= 0]).backward()
            optimizer.step()
            schedule.step()
        losses.append(loss(run.validation).item())
        if np.argmin(losses) < len(losses) - 2:
            return losses


def test_each_run_trains_and_stops_as_it_would_alone():
    runs, heads = runs_and_heads()
    features = [run.x for run in (*runs, runs[2])]
    runs.append(runs[2].decorrelated())
    stack.train(stack.MLP(runs, heads, SETTINGS))
    assert len({len(run.history) for run in runs}) > 1
    for run, x in zip(runs, features, strict=True):
        expected = train_alone(run)
        np.testing.assert_allclose(np.array(run.history)[:, 1], expected, rtol=1e-2)
        out = networks.mlp(run.weights, x[run.validation], networks.NUMPY)
        y = run.y[run.validation]
        entropy = -np.log((networks.NUMPY.softmax(out[:, 2:], 1) * y[:, 2:]).sum(1))
        kept = (((out - y)[:, :2] ** 2).sum(1) + entropy).mean() / 3
        assert kept == pytest.approx(min(expected), rel=1e-2)


def test_ctrl_c_stays_a_keyboard_interrupt():
    class Interrupted(stack.MLP):
        def training_step(self, _):
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            stack.train(Interrupted(*runs_and_heads(), SETTINGS))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_absent_accelerator_is_refused():
    with pytest.raises(InputError, match="'cuda' is not available"):
        stack.train(stack.MLP(*runs_and_heads(), ModelSettings(accelerator="cuda")))
