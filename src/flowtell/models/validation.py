"""Folds (section 5.6), and the checks that a study can be validated at all."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from flowtell.base.arrays import Ints
from flowtell.base.errors import InputError, quoted
from flowtell.models.settings import Protocol
from flowtell.models.targets import Target, typed_labels

Fold = tuple[list[str], list[str]]

MIN_TRAINING_CASES = 4
MIN_LABELLED_CASES = 2
"""Of one target, whose label other cases leave blank."""


def make_folds(
    labels: pd.DataFrame,
    targets: Sequence[Target],
    protocol: Protocol,
    groups: pd.Series | None,
    seed: int,
    apart: Collection[str] = (),
) -> list[Fold]:
    """(training ids, test ids) for each fold, sorted, whatever the order of the labels' rows.

    Args:
        labels: The cases to score, by id.
        targets: Folds are stratified by those that are classes.
        protocol: The kind and number of folds.
        groups: Each case's group, by id. Shuffled folds ignore it.
        seed: Fixes the shuffle.
        apart: Two or more groups that no fold may hold out all together.
    """
    truth = typed_labels(labels, targets).sort_index()
    ids = truth.index
    if protocol.split == "shuffled":
        units, what, apart = pd.Series(ids, ids), "cases", ()
    else:
        units, what = _checked_groups(groups, ids, protocol), "groups"

    if protocol.split == "leave_one_group_out":
        fold_of = pd.factorize(units, sort=True)[0]
    elif units.nunique() < protocol.folds:
        raise InputError(
            f"The study has {units.nunique()} {what}, too few for {protocol.folds} folds. "
            f"Add {what}, or ask for fewer folds."
        )
    else:
        fold_of = deal(truth, targets, units, [1.0] * protocol.folds, seed, apart)
    return [(list(ids[fold_of != k]), list(ids[fold_of == k])) for k in np.unique(fold_of)]


def deal(
    truth: pd.DataFrame,
    targets: Sequence[Target],
    units: pd.Series,
    shares: Sequence[float],
    seed: int,
    apart: Collection[str] = (),
) -> Ints:
    """Each case's part, so that parts keep units whole and get their shares of every class.

    Units are shuffled, then dealt, the largest first, to the part that most lacks their classes.
    No part stays empty if there are as many units as parts.
    """
    unit_of, names = pd.factorize(units, sort=True)
    strata = [truth[t.name].to_numpy() == c for t in targets for c in t.classes]
    strata += [truth[t.name].notna().to_numpy() for t in targets if truth[t.name].hasnans]
    strata = [np.ones(len(truth), bool), *(stratum for stratum in strata if stratum.any())]
    counts = np.column_stack([np.bincount(unit_of, stratum) for stratum in strata])
    wanted = np.outer(shares, counts.sum(axis=0))

    order = np.random.default_rng(seed).permutation(len(names))
    order = order[np.argsort(-counts[order, 0], kind="stable")]
    separate = names.get_indexer(sorted(set(apart)))
    held = np.zeros_like(wanted)
    part_of = np.full(len(names), -1)
    for dealt, unit in enumerate(order):
        cost = ((held + counts[unit] / 2) / wanted) @ counts[unit]
        empty = held[:, 0] == 0
        if empty.sum() >= len(names) - dealt:
            cost[~empty] = np.inf
        if unit in separate and separate.min() >= 0:
            taken = set(part_of[separate[separate != unit]])
            if len(taken) == 1 and -1 not in taken:
                cost[taken.pop()] = np.inf
        part_of[unit] = cost.argmin()
        held[part_of[unit]] += counts[unit]
    return part_of[unit_of]


def check_study(
    labels: pd.DataFrame,
    targets: Sequence[Target],
    protocol: Protocol,
    groups: pd.Series | None,
    seed: int,
    apart: Collection[str] = (),
    always: pd.DataFrame | None = None,
) -> None:
    """Refuse, from its labels alone, a study whose folds could not be trained or trusted.

    The arguments are those of `make_folds`; `always` labels the cases that every fold trains on.
    """
    if not targets:
        raise InputError("The study has no target. Name a label column to predict.")
    if labels.index.has_duplicates:
        twice = labels.index[labels.index.duplicated()].unique()
        raise InputError(f"The labels list {quoted(twice)} more than once. Keep one row a case.")
    folds = make_folds(labels, targets, protocol, groups, seed, apart)
    truth = typed_labels(pd.concat([labels, always]), targets)
    for target in targets:
        if len(values := truth[target.name].dropna().unique()) < 2:
            raise InputError(
                f"The target {target.name!r} is {quoted(values) or 'blank'} in every case, "
                "so there is nothing to learn. Add other cases, or choose another target."
            )
    for train, test in folds:
        if len(train) < MIN_TRAINING_CASES:
            raise InputError(
                f"A fold leaves {len(train)} cases to train on, and a model needs at least "
                f"{MIN_TRAINING_CASES}. Add cases."
            )
        for target in targets:
            own = truth[target.name]
            _check_learnable(target, own.drop(test).dropna(), own[test].dropna())


def _check_learnable(target: Target, train: pd.Series, test: pd.Series) -> None:
    if len(train) < MIN_LABELLED_CASES:
        raise InputError(
            f"A fold leaves {len(train)} cases with a label for {target.name!r} to train on. "
            "Label more cases, or choose another target."
        )
    absent = sorted(set(test) - set(train))
    if absent and (target.kind == "class" or train.nunique() < 2):
        raise InputError(
            f"The target {target.name!r} is {quoted(absent)} only in "
            f"{quoted(test.index[test.isin(absent)])}, which one fold holds out, so its model "
            "could not learn that. Add such cases (in other groups, if the study has groups), "
            "or remove these."
        )


def _checked_groups(groups: pd.Series | None, ids: pd.Index, protocol: Protocol) -> pd.Series:
    if groups is None:
        raise InputError(
            f"The split {protocol.split!r} needs groups. Name the label column that holds them, "
            "or use shuffled folds."
        )
    groups = groups.reindex(ids)
    if groups.isna().any():
        raise InputError(f"No group is given for {quoted(ids[groups.isna()])}. Fill it in.")
    if groups.nunique() == 1:
        raise InputError(
            f"Every case is in the group {quoted(groups[:1])}, so no group can be held out. "
            "Add another group, or use shuffled folds."
        )
    return groups
