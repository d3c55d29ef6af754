import os
import signal

import numpy as np
import pytest
import torch
from scipy import special, stats

from flowtell.base.errors import InputError
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.neural import networks, stack
from flowtell.models.neural.run import TrainingRun
from flowtell.models.settings import PAPER, ModelSettings
from flowtell.models.training_set import TrainingSet
from tests.models.tables import study

SMALL = {"mlp_widths": (8, 4), "mlp_learning_rate": 0.05, "decay_steps": 2, "patience": 2}
SETTINGS = PAPER.model_copy(update=SMALL)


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
    runs.append(runs[2].twins()[1])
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


def test_the_kept_weights_average_the_steps_and_are_judged_by_the_pseudo_huber_loss():
    class Watched(stack.MLP):
        def _average(self, weights):
            steps.append(weights[0].detach().numpy()[0].copy())
            super()._average(weights)

    steps, ((run, *_), heads) = [], runs_and_heads()
    settings = ModelSettings(**SMALL, batch_size=4, max_epochs=1, averaging=1)
    stack.train(Watched([run], heads, settings))
    first = run.first_weights(networks.mlp_shapes(run.x.shape[1], (8, 4), 4))[0]
    assert len(steps) == 6
    np.testing.assert_allclose(run.weights[0], np.mean([first, *steps], axis=0), atol=1e-6)
    out, y = networks.mlp(run.weights, run.x[run.validation], networks.NUMPY), run.y[run.validation]
    errors = 2 * special.pseudo_huber(0.1, (out - y)[:, :2]).sum(1)
    entropy = -(special.log_softmax(out[:, 2:], 1) * y[:, 2:]).sum(1)
    assert run.least_loss == pytest.approx((errors + entropy).mean() / 3, rel=1e-4)


def test_the_papers_inputs_are_only_standardised():
    table = study(70)[0].iloc[:, :6].dropna()
    table.iloc[0] *= 100
    np.testing.assert_allclose(Scaler.fit(table, tails=True)(table), stats.zscore(table), atol=1e-9)
    assert not np.allclose(Scaler.fit(table)(table), stats.zscore(table), atol=0.1)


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
