"""A study with the groups that its table and its meshes show."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from flowtell.base.errors import listed
from flowtell.models.targets import typed_labels
from flowtell.study.columns import names_groups, one_spelling
from flowtell.study.groups.joining import by_column, by_geometry
from flowtell.study.settings import StudySettings

if TYPE_CHECKING:
    from flowtell.study.cases import Study


def with_shapes(study: Study, settings: StudySettings, shapes: Mapping[str, Any]) -> Study:
    """The study with the cases of one geometry in one group, by each case's `shape_facts`."""
    shapes = {name: facts for name, facts in shapes.items() if name in study.cases}
    if not finds_groups(settings) or study.labels.empty or not shapes:
        return study
    labels = typed_labels(study.labels, study.targets)
    found = by_geometry(study.groups_or_ids, shapes, labels, study.targets)
    study = _with_groups(study, *found)
    if study.regrouped:
        study.check(settings)
    return study


def finds_groups(settings: StudySettings) -> bool:
    """Shuffled folds beside a named group are what the user asked for, if they wrote both."""
    protocol = settings.protocol
    is_asked = (
        settings.group and protocol.split == "shuffled" and "split" in protocol.model_fields_set
    )
    return settings.find_groups and not is_asked and not settings.train_on


def with_columns(study: Study, settings: StudySettings, unused: pd.DataFrame) -> Study:
    """The study with the groups that its table shows, checked."""
    if finds_groups(settings) and not study.labels.empty:
        labels = typed_labels(study.labels, study.targets)
        if settings.group and settings.protocol.split == "shuffled":
            words = [f"Cases that share a value of {settings.group} stay on one side of each fold."]
            study = _with_groups(replace(study, regrouped=True), study.groups_or_ids, words)
        for name in unused:
            column = one_spelling(unused[name])
            if name != settings.group and names_groups(column, labels):
                found = by_column(study.groups_or_ids, column, labels, study.targets)
                study = _with_groups(study, *found)
    study.check(settings)
    return study


def _with_groups(study: Study, groups: pd.Series, words: list[str]) -> Study:
    if not study.regrouped and groups.equals(study.groups_or_ids):
        return replace(study, grouping=study.grouping + words)
    cases = {name: replace(case, group=groups[name]) for name, case in study.cases.items()}
    # A fold cannot hold out the group of the reference that its regions are laid on.
    held = groups.reindex(study.references)
    twins = groups.index[groups.isin(held) & (held.nunique() == 1)].difference(study.unscored)
    if len(twins):
        words = [*words, f"The reference's group is trained on, never scored: {listed(twins, 5)}."]
    unscored, grouping = [*study.unscored, *twins], study.grouping + words
    return replace(study, cases=cases, unscored=unscored, regrouped=True, grouping=grouping)
