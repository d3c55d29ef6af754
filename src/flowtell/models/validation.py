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
        groups, what, apart = pd.Series(ids, ids), "cases", ()
    else:
        groups, what = _checked_groups(groups, ids, protocol), "groups"

    if protocol.split == "leave_one_group_out":
        fold_of = pd.factorize(groups, sort=True)[0]
    elif groups.nunique() < protocol.folds:
        raise InputError(
            f"The study has {groups.nunique()} {what}, too few for {protocol.folds} folds. "
            f"Add {what}, or ask for fewer folds."
        )
    else:
        fold_of = stratified_group_split(
            truth, targets, groups, [1.0] * protocol.folds, seed, apart
        )
    return [(list(ids[fold_of != k]), list(ids[fold_of == k])) for k in np.unique(fold_of)]


def stratified_group_split(
    truth: pd.DataFrame,
    targets: Sequence[Target],
    groups: pd.Series,
    shares: Sequence[float],
    seed: int,
    apart: Collection[str] = (),
) -> Ints:
    """Each case's part, so that parts keep groups whole and get their shares of every class.

    Groups are shuffled, then put, the largest first, in the part that most lacks their classes.
    No part stays empty if there are as many groups as parts.

    scikit-learn's `StratifiedGroupKFold` is as greedy, but refuses 40 classes of three cases for
    five folds, balances one target only, and has neither unequal shares nor groups kept `apart`.
    It also gives none of the demo's airfoil folds, so it would move the published scores.
    """
    group_of, names = pd.factorize(groups, sort=True)
    strata = [truth[t.name].to_numpy() == c for t in targets for c in t.classes]
    strata += [truth[t.name].notna().to_numpy() for t in targets if truth[t.name].hasnans]
    strata = [np.ones(len(truth), bool), *(stratum for stratum in strata if stratum.any())]
    counts = np.column_stack([np.bincount(group_of, stratum) for stratum in strata])
    wanted = np.outer(shares, counts.sum(axis=0))

    order = np.random.default_rng(seed).permutation(len(names))
    order = order[np.argsort(-counts[order, 0], kind="stable")]
    separate = names.get_indexer(sorted(set(apart)))
    held = np.zeros_like(wanted)
    part_of = np.full(len(names), -1)
    for placed, group in enumerate(order):
        cost = ((held + counts[group] / 2) / wanted) @ counts[group]
        empty = held[:, 0] == 0
        if empty.sum() >= len(names) - placed:
            cost[~empty] = np.inf
        if group in separate and separate.min() >= 0:
            taken = set(part_of[separate[separate != group]])
            if len(taken) == 1 and -1 not in taken:
                cost[taken.pop()] = np.inf
        part_of[group] = cost.argmin()
        held[part_of[group]] += counts[group]
    return part_of[group_of]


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
