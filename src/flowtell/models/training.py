"""Training a model on each of many tables: folds, repeated trainings and the final refit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError
from flowtell.models import auto
from flowtell.models.auto import Choice
from flowtell.models.heads import output_slices
from flowtell.models.neural.member import Member
from flowtell.models.neural.networks import Network
from flowtell.models.novelty import Novelty
from flowtell.models.predictor import Predictor, Readout
from flowtell.models.scaling import Scaler, SetScaler
from flowtell.models.settings import ModelKind, ModelSettings
from flowtell.models.targets import Target
from flowtell.models.training_set import Lesson
from flowtell.models.validation import MIN_LABELLED_CASES, MIN_TRAINING_CASES

N_EXAMPLES = 64
MIN_VALIDATION_GROUPS = 10
"""With fewer groups, one group would decide when to stop; split by case then, as the paper does."""
MIN_MLP_CASES = 200
"""Below this, too few cases validate an MLP for `auto` to see it win, so it trains none."""


def fit_many(
    kind: ModelKind,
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
        kind: The model. `auto` chooses, per target, among the others but the Point Transformer.
        tables: Training features by case id. Their cases and columns may differ.
        labels, groups: By case id. A blank label leaves its case out of that target alone.
        targets: What to predict.
        settings: The models' shapes and schedule.
        seeds: One for each table.
        validation_share: The share of a table that stops a network early and calibrates it.
    """
    if kind not in get_args(ModelKind):
        raise InputError(f"There is no model {kind!r}. Use {', '.join(get_args(ModelKind))}.")
    if (fewest := min(map(len, tables))) < MIN_TRAINING_CASES:
        raise InputError(
            f"A model needs at least {MIN_TRAINING_CASES} cases to train on, and has {fewest}. "
            "Add cases."
        )
    wholes = [
        Lesson.of(table, labels, targets, groups, seed)
        for table, seed in zip(tables, seeds, strict=True)
    ]
    parts: dict[tuple[Target, ...], dict[int, Lesson]] = defaultdict(dict)
    for i, whole in enumerate(wholes):
        for shared, table in _labelled(whole):
            parts[shared][i] = Lesson.of(table, labels, shared, groups, whole.seed)
    chosen: list[dict[Target, Choice]] = [{} for _ in wholes]
    for shared, lessons in parts.items():
        fitted = _fit(kind, list(lessons.values()), settings, validation_share)
        for i, choices in zip(lessons, fitted, strict=True):
            chosen[i] |= zip(shared, choices, strict=True)
    return [
        _predictor(whole, [own[target] for target in targets], kind == "point_transformer")
        for whole, own in zip(wholes, chosen, strict=True)
    ]


def _labelled(lesson: Lesson) -> Iterator[tuple[tuple[Target, ...], pd.DataFrame]]:
    """Targets that label the same cases, and so can share a model, with those cases' features."""
    shared = defaultdict(list)
    for head in lesson.heads:
        shared[tuple(lesson.truth[head.target.name].notna())].append(head.target)
    for rows, targets in shared.items():
        if sum(rows) < MIN_LABELLED_CASES:
            raise InputError(
                f"{sum(rows)} training cases have a label for {targets[0].name!r}. Label more."
            )
        yield tuple(targets), lesson.table[list(rows)]


def _fit(
    kind: ModelKind, lessons: list[Lesson], settings: ModelSettings, share: float
) -> list[list[Choice]]:
    if kind == "auto":
        return _fit_auto(lessons, settings, share)
    if kind in auto.NAMES:
        return [
            auto.choose(one, [kind], {auto.EVERYTHING: list(one.table)}, settings)
            for one in lessons
        ]
    scaler = SetScaler if kind == "point_transformer" else Scaler
    return _fit_networks(lessons, [scaler.fit(one.table) for one in lessons], settings, share)


def _fit_auto(lessons: list[Lesson], settings: ModelSettings, share: float) -> list[list[Choice]]:
    chosen, large, scalers, names = [], [], [], []
    for i, lesson in enumerate(lessons):
        sets = auto.feature_sets(list(lesson.table))
        chosen.append(auto.choose(lesson, list(auto.NAMES), sets, settings))
        name, columns = next(iter(sets.items()))
        if len(lesson.table) >= MIN_MLP_CASES:
            large.append(i)
            scalers.append(Scaler.fit(lesson.table[columns]))
            names.append(name)
    # An MLP is judged beside models that never see a judged case's group, so nor may it.
    networks = _fit_networks([lessons[i] for i in large], scalers, settings, share, min_groups=2)
    for i, name, challengers in zip(large, names, networks, strict=True):
        chosen[i] = [
            replace(mlp, description=f"MLP on {name}")
            if auto.clearly_better(mlp.losses, held.losses, lessons[i].unit_of)
            else held
            for mlp, held in zip(challengers, chosen[i], strict=True)
        ]
    return chosen


def _fit_networks(
    lessons: Sequence[Lesson],
    scalers: Sequence[Scaler | SetScaler],
    settings: ModelSettings,
    share: float,
    min_groups: int = MIN_VALIDATION_GROUPS,
) -> list[list[Choice]]:
    if not lessons:
        return []
    from flowtell.models.neural import stack

    unordered = isinstance(scalers[0], SetScaler)
    members = [
        Member.of(lesson, scaler, lesson.split([1 - share, share], min_groups) == 1)
        for lesson, scaler in zip(lessons, scalers, strict=True)
    ]
    if unordered:
        stack.train(stack.PointTransformer(members, lessons[0].heads, settings))
    else:
        # Not in the paper. Where features are smooth and much alike, their small differences tell
        # most, and Adam is slow to find those; where they are noisy, decorrelating does harm.
        twins = [member.decorrelated() for member in members]
        stack.train(stack.MLP([*members, *twins], lessons[0].heads, settings))
        members = [min(p, key=lambda m: m.least_loss) for p in zip(members, twins, strict=True)]
    name = "Point Transformer" if unordered else "MLP"
    chosen = []
    for lesson, scaler, member in zip(lessons, scalers, members, strict=True):
        n_blocks = len(settings.attention_widths) if unordered else 0
        network = Network(scaler, member.weights, np.array(member.history), n_blocks)
        outputs = np.full_like(member.y, np.nan)
        outputs[member.validation] = network(lesson.table[member.validation])
        choices = []
        for head, part in zip(lesson.heads, output_slices(lesson.heads), strict=True):
            pair = outputs[:, part], member.y[:, part]
            choices.append(
                Choice(network, part.start, head.calibrated(*pair), head.losses(*pair), name)
            )
        chosen.append(choices)
    return chosen


def _predictor(lesson: Lesson, choices: Sequence[Choice], unordered: bool) -> Predictor:
    models = tuple(dict.fromkeys(choice.model for choice in choices))
    return Predictor(
        models,
        tuple(Readout(c.head, models.index(c.model), c.first, c.description) for c in choices),
        Novelty.fit(lesson.table, lesson.split([1.0] * 5), unordered),
        tuple(lesson.table.columns),
        lesson.table[:N_EXAMPLES].to_numpy(copy=True),
    )
