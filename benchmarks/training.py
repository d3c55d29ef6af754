"""Cross-validating the MLP, beside a plain Lightning loop over the folds.

Both sides have Table 4's batch size, schedule and early stopping, and the same first weights and
order of batches, so they do the same steps until rounding sets them apart. Both train each fold
on two scalings of its principal components, and keep the better. The table is synthetic,
since a step's cost depends on its shape alone. Our time also covers the scaling, the conformal
intervals and the flag on unlike cases; the peer is handed scaled arrays.
"""

import copy
import logging
import warnings

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.timing import Comparison, timed
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.neural.networks import mlp_shapes
from flowtell.models.neural.run import TrainingRun
from flowtell.models.settings import PAPER, Protocol
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.training_set import TrainingSet
from flowtell.models.validation import make_folds

SETTINGS = PAPER.model_copy(update={"inputs": "components"})


class PlainMLP(pl.LightningModule):
    def __init__(self, first_weights, emphasis):
        super().__init__()
        self.emphasis = torch.tensor(emphasis, dtype=torch.float32)
        layers = []
        for weight, bias in zip(first_weights[::2], first_weights[1::2], strict=True):
            layer = nn.Linear(*weight.shape)
            layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias[0])})
            layers += [layer, nn.SiLU()]
        self.layers = nn.Sequential(*layers[:-1])
        self.best_loss, self.best = np.inf, None

    def training_step(self, batch):
        return ((self.layers(batch[0]) - batch[1]).square() * self.emphasis).mean()

    def validation_step(self, batch):
        loss = self.training_step(batch)
        self.log("validation_loss", loss)
        if loss < self.best_loss:
            self.best_loss, self.best = loss, copy.deepcopy(self.layers.state_dict())

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), SETTINGS.mlp_learning_rate)
        factor = SETTINGS.mlp_decay ** (1 / SETTINGS.decay_steps)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, factor)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class SameBatches:
    """A batch sampler that follows a run's order."""

    def __init__(self, run):
        self.epochs = run.epochs(SETTINGS.batch_size)
        self.n_batches = -(-(~run.validation).sum() // SETTINGS.batch_size)

    def __len__(self):
        return self.n_batches

    def __iter__(self):
        for rows in next(self.epochs):
            yield rows[rows >= 0].tolist()


def plain_fit(run):
    """The least validation loss, the network from scaled features, and the number of epochs."""
    x, y = (torch.tensor(array, dtype=torch.float32) for array in (run.x, run.y))
    shapes = mlp_shapes(x.shape[1], SETTINGS.mlp_widths, y.shape[1])
    model = PlainMLP(run.first_weights(shapes), run.emphasis)
    trainer = pl.Trainer(
        accelerator="cpu",
        max_epochs=SETTINGS.max_epochs,
        callbacks=[pl.callbacks.EarlyStopping("validation_loss", patience=SETTINGS.patience)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    held = TensorDataset(x[run.validation], y[run.validation])
    trainer.fit(
        model,
        DataLoader(TensorDataset(x, y), batch_sampler=SameBatches(run)),
        DataLoader(held, batch_size=len(held)),
    )
    model.layers.load_state_dict(model.best)

    def network(x):
        mixed = x if run.mixing is None else x @ run.mixing
        return model.layers(torch.tensor(mixed, dtype=torch.float32)).detach().numpy()

    return float(model.best_loss), network, trainer.current_epoch


def synthetic_study(n_cases, n_features):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 10, (n_cases, 3))
    values = np.tanh((codes / 9 - 0.5) @ rng.normal(size=(3, n_features)))
    values += 0.05 * rng.normal(size=values.shape)
    ids = [f"case{i}" for i in range(n_cases)]
    table = pd.DataFrame(values, ids, [f"region{i}.p" for i in range(n_features)])
    labels = pd.DataFrame(codes, ids, ["first", "second", "third"])
    return table, labels, make_targets(labels, dict.fromkeys(labels, "code"))


def cross_validation(n_cases, n_features):
    table, labels, targets = synthetic_study(n_cases, n_features)
    folds = make_folds(labels, targets, Protocol(), None, 0)
    tables = [table.loc[train] for train, _ in folds]
    our_seconds, predictors = timed(
        lambda: fit_many("mlp", tables, labels, targets, None, SETTINGS, range(len(folds)))
    )

    datasets = [TrainingSet.of(t, labels, targets, None, seed) for seed, t in enumerate(tables)]
    scalers = [Scaler.fit(data.table) for data in datasets]
    runs = [
        TrainingRun.of(data, scaler, data.split([0.8, 0.2]) == 1)
        for data, scaler in zip(datasets, scalers, strict=True)
    ]
    pairs = [run.twins() for run in runs]
    peer_seconds, fitted = timed(lambda: [min(map(plain_fit, pair)) for pair in pairs])

    ours, theirs = [], []
    for (_, test), predictor, data, scaler, (_, network, _) in zip(
        folds, predictors, datasets, scalers, fitted, strict=True
    ):
        answers = predictor.predict(table.loc[test])
        outputs = network(scaler(table.loc[test]))
        for head, output in zip(data.heads, outputs.T, strict=True):
            truth = labels.loc[test, head.target.name]
            ours += list(abs(answers[f"{head.target.name}.value"] - truth))
            theirs += list(abs(head.estimate(output) - truth))
    return Comparison(
        "Cross-validating the MLP",
        f"5 folds of {n_cases:,} cases x {n_features} features (synthetic)",
        "A Lightning loop over the folds",
        peer_seconds,
        our_seconds,
        f"held-out MAE {np.mean(ours):.3f} after {sum(len(p.history) for p in predictors)} epochs; "
        f"the peer's {np.mean(theirs):.3f} after {sum(epochs for *_, epochs in fitted)}",
    )


def compare(full):
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # The first optimizer imports for seconds; time neither.
    with warnings.catch_warnings(action="ignore"):
        yield cross_validation(120, 48)
        yield cross_validation(600, 150)
        if full:
            yield cross_validation(3600, 150)
