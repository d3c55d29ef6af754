"""Training many networks at once, as one LightningModule.

A step on 16 cases is nearly all overhead, so the folds share their steps: every weight has a
leading axis over the runs of the stack. Each run still has its own data, seed, epochs and
early stopping, and leaves the stack when it stops, so it ends as it would have alone.
"""

import itertools
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch import Tensor, nn

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.models.calibration.heads import Head, output_slices
from flowtell.models.neural import networks
from flowtell.models.neural.run import TrainingRun
from flowtell.models.settings import ModelSettings

TORCH = networks.Backend(torch.baddbmm, nn.functional.silu, torch.softmax)


class Stack(pl.LightningModule):
    """Networks of one architecture. Narrower inputs are padded with zeros, which learn nothing."""

    x: Tensor
    y: Tensor
    emphasis: Tensor

    def __init__(
        self, runs: Sequence[TrainingRun], heads: Sequence[Head], settings: ModelSettings
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.settings = settings
        self.runs = runs
        self.active = np.arange(len(runs))
        slices = zip(heads, output_slices(heads), strict=True)
        self.class_outputs = [outputs for head, outputs in slices if head.target.kind == "class"]
        self.n_targets = len(heads)
        self.register_buffer("x", _stacked([m.x for m in runs]))
        self.register_buffer("y", _stacked([m.y for m in runs]))
        self.register_buffer("emphasis", _stacked([m.emphasis[None] for m in runs]))
        first = [m.first_weights(self.shapes(m)) for m in runs]
        self.weights = nn.ParameterList(_stacked(layer) for layer in zip(*first, strict=True))
        self.averages: list[Tensor] = []
        self.steps = 0
        self.epochs = [m.epochs(settings.batch_size) for m in runs]
        self.pending = [next(epochs) for epochs in self.epochs]
        self.summed_loss = np.zeros(len(runs))

    def shapes(self, run: TrainingRun) -> networks.Shapes:
        """(inputs, outputs) of each of the run's dense layers."""
        raise NotImplementedError

    def learning_rate(self) -> float:
        """The rate for the coming step."""
        raise NotImplementedError

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Adam acts on each number alone, so runs do not influence each other."""
        return torch.optim.Adam(self.weights, self.learning_rate(), fused=True)

    def train_dataloader(self) -> Iterator[int]:
        """Only a counter: which cases come next depends on who has stopped."""
        return itertools.count()

    def training_step(self, _: int) -> None:
        """Take Adam steps until some run's epoch ends, then validate those runs."""
        n_steps = min(len(self.pending[m]) for m in self.active)
        batches = np.stack([self.pending[m][:n_steps] for m in self.active], axis=1)
        optimizer = self.trainer.optimizers[0]
        weights = list(self.weights)
        self.averages = self.averages or [weight.detach().clone() for weight in weights]
        losses = []
        for rows in batches:
            optimizer.param_groups[0]["lr"] = self.learning_rate()
            optimizer.zero_grad()
            loss = self.summed_losses(weights, self.active, rows)
            loss.backward(loss.new_tensor(1 / (rows >= 0).sum(axis=1)))
            optimizer.step()
            losses.append(loss.detach())
            self.steps += 1
            self._average(weights)
        self.summed_loss[self.active] += torch.stack(losses).sum(0).cpu().numpy()
        for m in self.active:
            self.pending[m] = self.pending[m][n_steps:]
        with torch.no_grad():
            self._end_epochs(optimizer)
        self.trainer.should_stop = not len(self.active)

    def summed_losses(self, weights: list[Tensor], runs: Ints, rows: Ints) -> Tensor:
        """Each run's pseudo-Huber loss and cross-entropy, summed over its rows other than -1."""
        index = torch.as_tensor(runs[:, None]), torch.as_tensor(rows)
        outputs, y = self(weights, self.x[index]), self.y[index]
        errors = (outputs - y).square() * self.emphasis[index[0][:, 0]]
        if bend := self.settings.huber:
            # A few stalled flows would otherwise decide the steps, and when to stop.
            errors = 2 * bend * ((errors + bend**2).sqrt() - bend)
        loss = errors.sum(-1)
        for part in self.class_outputs:
            loss = loss - (outputs[..., part].log_softmax(-1) * y[..., part]).sum(-1)
        return (loss * loss.new_tensor((rows >= 0) / self.n_targets)).sum(1)

    @torch.no_grad()
    def _average(self, weights: list[Tensor]) -> None:
        """Polyak's average over the latest steps, which is free of the batches' jitter."""
        span = 1 + self.settings.averaging * self.steps
        for average, weight in zip(self.averages, weights, strict=True):
            average.lerp_(weight, 1 / span)

    def _end_epochs(self, optimizer: torch.optim.Optimizer) -> None:
        places = [i for i, m in enumerate(self.active) if not len(self.pending[m])]
        ended = self.active[places]
        held = [np.flatnonzero(self.runs[m].validation) for m in ended]
        rows = np.full((len(ended), max(map(len, held))), -1)
        for row, cases in zip(rows, held, strict=True):
            row[: len(cases)] = cases
        weights = [average[places] for average in self.averages]
        losses = self.summed_losses(weights, ended, rows).cpu().numpy() / (rows >= 0).sum(axis=1)

        stopped = []
        for i, (m, loss) in enumerate(zip(ended, losses, strict=True)):
            run, epoch = self.runs[m], len(self.runs[m].history)
            run.history.append((self.summed_loss[m] / (~run.validation).sum(), loss))
            if epoch == 0 or loss < (1 - self.settings.least_gain) * run.least_loss:
                run.best = [w[i].cpu().numpy().copy() for w in weights]
                run.best_epoch = epoch
            stalled = epoch - run.best_epoch >= self.settings.patience
            if stalled or epoch + 1 == self.settings.max_epochs:
                stopped.append(m)
            self.pending[m], self.summed_loss[m] = next(self.epochs[m]), 0
        if stopped:
            self._keep(np.flatnonzero(~np.isin(self.active, stopped)), optimizer)

    def _keep(self, places: Ints, optimizer: torch.optim.Optimizer) -> None:
        self.active = self.active[places]
        self.averages = [average[places] for average in self.averages]
        states = [optimizer.state.pop(weight) for weight in self.weights]
        self.weights = nn.ParameterList(weight[places] for weight in self.weights)
        optimizer.param_groups[0]["params"] = list(self.weights)
        for weight, state in zip(self.weights, states, strict=True):
            optimizer.state[weight] = {k: v[places] if v.ndim else v for k, v in state.items()}


class MLP(Stack):
    """Table 4's MLP, with an exponentially decaying learning rate."""

    def shapes(self, run: TrainingRun) -> networks.Shapes:
        """(inputs, outputs) of each of the run's dense layers."""
        return networks.mlp_shapes(run.x.shape[-1], self.settings.mlp_widths, run.y.shape[1])

    def learning_rate(self) -> float:
        """The rate for the coming step."""
        decay = self.settings.mlp_decay ** (self.steps / self.settings.decay_steps)
        return self.settings.mlp_learning_rate * decay

    def forward(self, weights: list[Tensor], x: Tensor) -> Tensor:
        """(runs, cases, outputs)."""
        return networks.mlp(weights, x, TORCH)


class PointTransformer(Stack):
    """Table 4's Point Transformer, with a constant learning rate."""

    def shapes(self, run: TrainingRun) -> networks.Shapes:
        """(inputs, outputs) of each of the run's dense layers."""
        widths = self.settings.attention_widths, self.settings.transformer_widths
        return networks.transformer_shapes(run.x.shape[-1], *widths, run.y.shape[1])

    def learning_rate(self) -> float:
        """The rate for the coming step."""
        return self.settings.transformer_learning_rate

    def forward(self, weights: list[Tensor], x: Tensor) -> Tensor:
        """(runs, cases, outputs)."""
        return networks.point_transformer(weights, x, TORCH, len(self.settings.attention_widths))


def train(stack: Stack) -> None:
    """Train until every run has stopped."""
    with _quietly():
        try:
            trainer = pl.Trainer(
                accelerator=stack.settings.accelerator,
                devices=1,
                max_epochs=1,
                barebones=True,
                # Otherwise Lightning takes a SLURM job's tasks for parts of this training.
                plugins=[LightningEnvironment()],
            )
        except MisconfigurationException as error:
            raise InputError(
                f"The accelerator {stack.settings.accelerator!r} is not available on this "
                "machine. Set it to cpu or auto."
            ) from error
        try:
            trainer.fit(stack)
        except SystemExit as stop:
            # Lightning turns Ctrl-C and SIGTERM into an exit, the latter with status 0.
            raise KeyboardInterrupt from stop


def _stacked(arrays: Sequence[Floats]) -> Tensor:
    stacked = np.zeros((len(arrays), *np.max([a.shape for a in arrays], axis=0)), np.float32)
    for padded, array in zip(stacked, arrays, strict=True):
        padded[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stacked)


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence Lightning, and use one thread: more are slower at this size and change the sums."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels, threads = [logger.level for logger in loggers], torch.get_num_threads()
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    torch.set_num_threads(1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        torch.set_num_threads(threads)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
