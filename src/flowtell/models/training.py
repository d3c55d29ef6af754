"""Training a model on each of many tables: folds, repeated trainings and the final refit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.plugins import Plugin
from flowtell.models import auto
from flowtell.models.calibration.novelty import Novelty
from flowtell.models.inputs.departures import Departures
from flowtell.models.inputs.scaling import Scaler, SetScaler
from flowtell.models.neural.fitting import fit_networks
from flowtell.models.predictor import Predictor, Readout
from flowtell.models.settings import ModelKind, ModelSettings
from flowtell.models.targets import Target
from flowtell.models.training_set import Fitted, TrainingSet
from flowtell.models.validation import MIN_LABELLED_CASES, MIN_TRAINING_CASES

N_EXAMPLES = 64
NOVELTY_FOLDS = 5


def fit_many(
    kind: ModelKind | Plugin,
    tables: Sequence[pd.DataFrame],
    labels: pd.DataFrame,
    targets: Sequence[Target],
    groups: pd.Series | None,
    settings: ModelSettings,
    seeds: Sequence[int],
    validation_share: float = 0.2,
) -> list[Predictor]:
    """A predictor for each table, which has seen that table's cases and no others.

    Args:
        kind: The model. `auto` chooses, per target, among the kernel models.
            A `Plugin` names a scikit-learn estimator.
        tables: Training features by case id. Their cases and columns may differ.
        labels, groups: By case id. A blank label leaves its case out of that target alone.
        targets: What to predict.
        settings: The models' shapes and schedule.
        seeds: One for each table.
        validation_share: The share of a table that stops a network early and calibrates it.
    """
    if not isinstance(kind, Plugin) and kind not in get_args(ModelKind):
        raise InputError(f"There is no model {kind!r}. Use {', '.join(get_args(ModelKind))}.")
    if (fewest := min(map(len, tables))) < MIN_TRAINING_CASES:
        raise InputError(
            f"A model needs at least {MIN_TRAINING_CASES} cases to train on, and has {fewest}. "
            "Add cases."
        )
    wholes = [
        TrainingSet.of(table, labels, targets, groups, seed)
        for table, seed in zip(tables, seeds, strict=True)
    ]
    parts: dict[tuple[Target, ...], dict[int, TrainingSet]] = defaultdict(dict)
    departures = [Departures.fit(w.table) if kind == "auto" else Departures(()) for w in wholes]
    for i, whole in enumerate(wholes):
        for shared, table in _labelled(whole):
            parts[shared][i] = TrainingSet.of(
                departures[i](table), labels, shared, groups, whole.seed
            )
    chosen: list[dict[Target, tuple[Fitted, pd.Index]]] = [{} for _ in wholes]
    for shared, datasets in parts.items():
        fitted = _fit(kind, list(datasets.values()), settings, validation_share)
        for (i, data), own in zip(datasets.items(), fitted, strict=True):
            chosen[i] |= {t: (f, data.table.index) for t, f in zip(shared, own, strict=True)}
    return [
        _predictor(whole, [own[target] for target in targets], kind, added)
        for whole, own, added in zip(wholes, chosen, departures, strict=True)
    ]


def _labelled(data: TrainingSet) -> Iterator[tuple[tuple[Target, ...], pd.DataFrame]]:
    """Targets that label the same cases, and so can share a model, with those cases' features."""
    shared = defaultdict(list)
    for head in data.heads:
        shared[tuple(data.truth[head.target.name].notna())].append(head.target)
    for rows, targets in shared.items():
        if sum(rows) < MIN_LABELLED_CASES:
            raise InputError(
                f"{sum(rows)} training cases have a label for {targets[0].name!r}. Label more."
            )
        yield tuple(targets), data.table[list(rows)]


def _fit(
    kind: ModelKind | Plugin, datasets: list[TrainingSet], settings: ModelSettings, share: float
) -> list[list[Fitted]]:
    if isinstance(kind, Plugin):
        from flowtell.models.scikit.fitting import fit_plugin

        return [fit_plugin(kind, data) for data in datasets]
    if kind == "auto":
        return [
            auto.choose(one, list(auto.NAMES), auto.feature_sets(list(one.table)), settings)
            for one in datasets
        ]
    if kind in auto.NAMES:
        return [
            auto.choose(one, [kind], {auto.EVERYTHING: list(one.table)}, settings)
            for one in datasets
        ]
    scalers = [_scaler(kind, one.table, settings) for one in datasets]
    return fit_networks(datasets, scalers, settings, share)


def _scaler(kind: ModelKind, table: pd.DataFrame, settings: ModelSettings) -> Scaler | SetScaler:
    tails = settings.inputs == "standard"
    if kind == "mlp":
        return Scaler.fit(table, tails)
    scaler = SetScaler.fit(table, tails)
    return scaler.with_prototypes(table) if settings.inputs == "components" else scaler


def _predictor(
    data: TrainingSet,
    chosen: Sequence[tuple[Fitted, pd.Index]],
    kind: ModelKind | Plugin,
    departures: Departures,
) -> Predictor:
    """Calibrate each target's model, given with the cases that it learnt from."""
    table, readouts = data.table, []
    # The networks magnify small differences between features, and so those between meshes.
    unordered, any_mesh = kind == "point_transformer", kind not in ("mlp", "point_transformer")
    novelty, widening = Novelty.fit(table, data.split([1.0] * NOVELTY_FOLDS), unordered, any_mesh)
    models = tuple(dict.fromkeys(fitted.model for fitted, _ in chosen))
    for fitted, cases in chosen:
        head, own = fitted.head, widening[table.index.get_indexer(cases[: len(fitted.y)])]
        head = head.calibrated(fitted.losses, own)
        if head.margin and len(cases) < len(table):
            # A case to which the target does not apply is ordinary, whatever it is answered.
            outputs = fitted.model(departures(table.drop(cases)))[:, [fitted.first]]
            head = replace(head, margin=head.margin * max(2 * float(head.excess(outputs).max()), 1))
        readouts.append(Readout(head, models.index(fitted.model), fitted.first, fitted.description))
    examples = table[:N_EXAMPLES].to_numpy(copy=True)
    return Predictor(models, tuple(readouts), novelty, tuple(table.columns), examples, departures)
