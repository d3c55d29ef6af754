"""From training sets to trained networks."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from flowtell.models.calibration.heads import output_slices
from flowtell.models.inputs.scaling import Scaler, SetScaler
from flowtell.models.neural.networks import Network
from flowtell.models.neural.run import TrainingRun
from flowtell.models.settings import ModelSettings
from flowtell.models.training_set import Fitted, TrainingSet

MIN_VALIDATION_GROUPS = 10
"""With fewer groups, one group would decide when to stop; split by case then, as the paper does."""


def fit_networks(
    datasets: Sequence[TrainingSet],
    scalers: Sequence[Scaler | SetScaler],
    settings: ModelSettings,
    share: float,
) -> list[list[Fitted]]:
    """A network for each training set, all trained in one stack, with each target's part of it."""
    from flowtell.models.neural import stack

    unordered = isinstance(scalers[0], SetScaler)
    runs = [
        TrainingRun.of(data, scaler, data.split([1 - share, share], MIN_VALIDATION_GROUPS) == 1)
        for data, scaler in zip(datasets, scalers, strict=True)
    ]
    if unordered:
        stack.train(stack.PointTransformer(runs, datasets[0].heads, settings))
    else:
        rivals = [run.twins() if settings.inputs == "components" else [run] for run in runs]
        stack.train(stack.MLP([*chain(*rivals)], datasets[0].heads, settings))
        runs = [min(own, key=lambda run: run.least_loss) for own in rivals]
    name = "Point Transformer" if unordered else "MLP"
    chosen = []
    for data, scaler, run in zip(datasets, scalers, runs, strict=True):
        n_blocks = len(settings.attention_widths) if unordered else 0
        network = Network(scaler, run.weights, np.array(run.history), n_blocks)
        outputs = np.full_like(run.y, np.nan)
        # Errors within a group that it has learnt from are far smaller than those on a new group.
        # They bound no interval, so a study borrows its folds' errors instead.
        if not np.isin(data.group_of[run.validation], data.group_of[~run.validation]).any():
            outputs[run.validation] = network(data.table[run.validation])
        parts = zip(data.heads, output_slices(data.heads), strict=True)
        chosen.append(
            [Fitted(network, p.start, h, outputs[:, p], run.y[:, p], name) for h, p in parts]
        )
    return chosen
