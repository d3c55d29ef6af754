"""Keeping cases of one geometry or subject on one side of each fold, where they can be held out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from flowtell.base.errors import InputError, counted, listed
from flowtell.models.targets import Target
from flowtell.study.groups.shapes import same_geometry

# A geometry with several labels is a test rig, not a specimen, if it has this share of the cases.
_RIG = 0.25
_MANY = 5


def by_column(
    groups: pd.Series, column: pd.Series, labels: pd.DataFrame, targets: Sequence[Target]
) -> tuple[pd.Series, list[str]]:
    """The groups, joined where cases share a value of the column; and what was done, in words."""
    keys = column.reindex(groups.index).dropna()
    after = _joined(groups, keys, labels, targets, 0.5)
    return after, _in_words(f"a value of {column.name}", groups, after, keys)


def by_geometry(
    groups: pd.Series, shapes: Mapping[str, Any], labels: pd.DataFrame, targets: Sequence[Target]
) -> tuple[pd.Series, list[str]]:
    """The same for geometries on which two cases share a label.

    All of such a geometry's cases go together: a model that had seen it under its other labels
    alone would answer with those, and do worse than chance.
    """
    after, twins = groups, []
    for keys in same_geometry(shapes, labels):
        own = labels.reindex(keys.index).groupby(keys)
        twins.append(keys[keys.map((own.nunique() < own.count()).any(axis=1)).astype(bool)])
        after = _joined(after, twins[-1], labels, targets, _RIG)
    # One body in several domains need not be one geometry, so only the same domain is spoken of.
    _require_unnamed(twins[1], labels, targets)
    return after, _in_words("a geometry and a label", groups, after, twins[1])


def _joined(
    groups: pd.Series,
    keys: pd.Series,
    labels: pd.DataFrame,
    targets: Sequence[Target],
    share: float,
) -> pd.Series:
    """Join the groups that share a key, except into one that no fold could hold out."""
    group, names = pd.factorize(groups)
    key, n = pd.factorize(keys)[0], len(names) + len(keys)
    ends = group[groups.index.get_indexer(keys.index)], len(names) + key
    links = sparse.coo_array((np.ones(len(keys)), ends), (n, n))
    part = pd.Series(connected_components(links, directed=False)[1][group], groups.index)

    own = labels.groupby(part)
    is_rig = (own.nunique() != 1).all(axis=1) & (own.size() >= share * len(labels))
    needed = set(is_rig.index[is_rig])
    for target in targets:
        values = labels[target.name].dropna()
        kinds = values if target.kind == "class" or values.nunique() <= 2 else 0 * values
        holders = part[values.index]
        needed.update(holders[holders.groupby(kinds).transform("nunique") == 1])
    return groups.where(part.isin(needed), groups.groupby(part).transform("min"))


def _in_words(what: str, before: pd.Series, after: pd.Series, keys: pd.Series) -> list[str]:
    joined = after[before.groupby(after).transform("nunique") > 1]
    parted = keys[after[keys.index].groupby(keys).transform("nunique") > 1]
    words = []
    if len(joined):
        words.append(
            f"Cases that share {what} stay on one side of each fold: "
            f"{len(joined)} cases, in {counted(joined.nunique(), 'group')}."
        )
    if len(parted):
        words.append(
            f"{len(parted)} cases ({listed(parted.index, 3)}) share {what} across the folds, as "
            "the model could not be trained without them. Their scores tell of further such runs, "
            "not of new geometries or subjects."
        )
    return words


def _require_unnamed(keys: pd.Series, labels: pd.DataFrame, targets: Sequence[Target]) -> None:
    """A target that names each geometry keeps all of them in training, and flatters any other."""
    classes = labels.reindex(keys.index)[[t.name for t in targets if t.kind == "class"]]
    counts = classes.nunique()[classes.groupby(keys).nunique().max() == 1]
    naming, coarser = (
        list(counts.index[c]) for c in (counts == keys.nunique(), counts < keys.nunique())
    )
    if keys.nunique() >= _MANY and naming and coarser:
        raise InputError(
            f"The target {naming[0]!r} has a class for each geometry, so that none can be held "
            f"out, and {coarser[0]!r} would be scored on geometries that the model has seen. "
            f"Make {naming[0]!r} the group (--group), or the only target (--target)."
        )
