"""A study's table of cases, put together and checked before any flow is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.features.preparation import Frame
from flowtell.io.discovery import find_cases
from flowtell.io.labels import labels_from_names, read_labels
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.models.settings import Protocol
from flowtell.models.targets import Target, make_targets, typed_labels
from flowtell.models.validation import check_study
from flowtell.study.columns import checked_kinds, named_like, one_spelling
from flowtell.study.conditions import number, source_of
from flowtell.study.groups.finding import finds_groups, with_columns, with_shapes
from flowtell.study.inputs import CaseSettings
from flowtell.study.screening import require_balanced
from flowtell.study.settings import StudySettings
from flowtell.study.source import Source
from flowtell.study.stamps import stamped

_UNLABELLED = "it has no label."


@dataclass(frozen=True)
class Case:
    """One row of a study. Its `labels` are text, without those that are blank."""

    source: Source
    labels: dict[str, str]
    group: str | None
    conditions: dict[str, float]


@dataclass(frozen=True)
class Study:
    """The cases of a study, by id.

    Attributes:
        references: The first, and a second where a fold holds out the first one's group.
        unscored: Every case that conf names as a reference, and the rest of a group that holds
            all the `references`.
        left_out: Why each case that is not among `cases` was passed over.
        survey: What reading each case showed, once they have been read.
        largest_cells: The cells in the largest case; before the survey, an estimate.
        regrouped: Whether the folds keep groups whole although conf does not ask for that.
        grouping: What was done about cases of one geometry or subject, in sentences.
    """

    cases: dict[str, Case]
    targets: list[Target]
    references: list[str]
    unscored: list[str]
    frame: Frame
    left_out: dict[str, str]
    survey: dict[str, dict[str, Any]] = field(default_factory=dict)
    largest_cells: float = 0
    regrouped: bool = False
    grouping: list[str] = field(default_factory=list)

    @property
    def labels(self) -> pd.DataFrame:
        """The labels of every case that has any."""
        rows = {name: case.labels for name, case in self.cases.items() if case.labels}
        return pd.DataFrame.from_dict(rows, orient="index", columns=[t.name for t in self.targets])

    @property
    def scored(self) -> pd.DataFrame:
        """The labels of the cases that are held out in turn."""
        return self.labels.drop(self.unscored, errors="ignore")

    @property
    def groups(self) -> pd.Series | None:
        groups = pd.Series({name: case.group for name, case in self.cases.items()})
        return groups if groups.notna().any() else None

    @property
    def groups_or_ids(self) -> pd.Series:
        """Each case's group; where it has none, its own id."""
        return pd.Series({name: case.group or name for name, case in self.cases.items()})

    @property
    def reference_groups(self) -> list[str]:
        groups = (self.cases[name].group for name in self.references if name in self.cases)
        return [group for group in groups if group is not None]

    def without(self, causes: dict[str, str]) -> Study:
        cases = {name: case for name, case in self.cases.items() if name not in causes}
        survey = {name: facts for name, facts in self.survey.items() if name in cases}
        return replace(self, cases=cases, survey=survey, left_out=self.left_out | causes)

    def protocols(self, settings: StudySettings) -> list[Protocol]:
        """The settings' protocols, as the groups that were found make them."""
        if not self.regrouped:
            return settings.protocols
        main = "grouped" if settings.protocol.split == "shuffled" else settings.protocol.split
        count = len({self.cases[name].group for name in self.scored.index})
        folds = max(2, min(settings.protocol.folds, count))
        splits = dict.fromkeys([main, *settings.other_splits])
        return [settings.protocol.model_copy(update={"split": s, "folds": folds}) for s in splits]

    def check(self, settings: StudySettings) -> None:
        """Refuse a study that its protocols cannot validate, or whose flows hold a target."""
        if self.scored.empty:
            raise InputError(f"{settings.name}: no labelled case is left to score.")
        names = [*self.frame.others, *(self.frame.fields or ()), *self.frame.derived]
        if leaked := named_like(names, settings.targets):
            raise InputError(
                f"{settings.name}: the field {leaked[0]!r} is named like a target, and may hold "
                "it. List the other fields in `features.fields`, or rename the column."
            )
        rest = (self.groups, settings.seed, self.reference_groups)
        labels, groups = self.labels, self.groups_or_ids
        always = labels[~groups[labels.index].isin(groups[self.scored.index])]
        try:
            for protocol in [] if settings.train_on else self.protocols(settings):
                check_study(self.scored, self.targets, protocol, *rest, always)
        except InputError as error:
            if not self.regrouped:
                raise
            raise InputError(
                f"{error} {' '.join(self.grouping)} To score new runs of known geometries "
                "instead, give --no-find-groups, or `find_groups: false` in conf."
            ) from None


def list_cases(
    settings: StudySettings,
    trained_on: Study | None = None,
    *,
    paths: Mapping[str, Path] | None = None,
    labels: pd.DataFrame | None = None,
    landmarks: pd.DataFrame | None = None,
) -> Study:
    """Find the cases and join them to their labels. `trained_on` lends its references.

    `paths`, `labels` and `landmarks` stand in for the files that the settings name.
    """
    paths = paths or find_cases(settings.cases, settings.root)
    table, left_out = read_table(settings, list(paths), labels)
    kinds = checked_kinds(table, settings)
    if settings.group:
        table[settings.group] = one_spelling(table[settings.group])
    unscored = [] if trained_on else list(settings.references)
    if absent := [name for name in unscored if name not in table.index]:
        raise InputError(
            f"{settings.name}: the reference {quoted(absent)} is not among the cases, such as "
            f"{quoted(table.index, 3)}. Name one of those in `references`."
        )
    unlabelled = table.index[table[list(kinds)].isna().all(axis=1)].difference(unscored)
    table, left_out = table.drop(unlabelled), left_out | dict.fromkeys(unlabelled, _UNLABELLED)

    marks = read_marks(settings, table, settings.group, landmarks)
    cases = {
        name: _case(name, paths[name], row, marks, settings)
        for name, row in table.sort_index().to_dict("index").items()
    }
    if trained_on:
        study = replace(
            trained_on,
            cases=cases,
            unscored=[],
            left_out=left_out,
            survey={},
            regrouped=False,
            grouping=[],
        )
    else:
        frame = cases[unscored[0]].source.as_frame(settings.features)
        references = _references(cases, settings)
        study = Study(cases, make_targets(table, kinds), references, unscored, frame, left_out)
    typed_labels(study.labels, study.targets)
    return with_columns(
        study, settings, table.drop(columns=[*kinds, *settings.inputs], errors="ignore")
    )


def screened(study: Study, settings: StudySettings) -> Study:
    """The study once its cases have been read: refused if unbalanced, and grouped by geometry."""
    if settings.check_balance:
        sources = {name: case.source for name, case in study.cases.items()}
        require_balanced(study.survey, sources, "set `check_balance: false` in conf")
    return with_shapes(study, settings, {name: f["shape"] for name, f in study.survey.items()})


def read_table(
    settings: CaseSettings, ids: list[str], frame: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The labels as text by case id, and the cases and rows that were passed over."""
    if settings.labels is None:
        return labels_from_names(ids, str(settings.label_pattern)), {}
    path = settings.root / settings.labels
    read = partial(read_labels, case_column=settings.case_column, sheet=settings.sheet, frame=frame)
    if not settings.skip_bad_cases:
        return read(path, ids), {}
    table, unmatched = read(path, ids, drop_unmatched=True)
    causes = {True: f"{path.name} has no row for it.", False: f"it is only a row in {path.name}."}
    cases = set(ids)
    return table, {name: causes[name in cases] for name in unmatched}


def refuse_unless_skipped(causes: dict[str, str], settings: StudySettings) -> None:
    """List all the bad cases together, unless the study is to go on without them."""
    causes = {name: cause for name, cause in causes.items() if cause != _UNLABELLED}
    if causes and not settings.skip_bad_cases:
        raise InputError(
            f"{settings.name}: {len(causes)} of its cases cannot be used.\n"
            + "".join(f"  {name}: {cause}\n" for name, cause in causes.items())
            + "Mend them, or go on without them by setting `skip_bad_cases: true` in conf, or:\n"
            f"  kedro run --params studies.{settings.name}.skip_bad_cases=true"
        )


def read_marks(
    settings: CaseSettings,
    table: pd.DataFrame,
    group: str | None,
    frame: pd.DataFrame | None = None,
) -> dict[str, dict[str, np.ndarray]] | None:
    """The landmarks of the table's cases or groups, if the study has any."""
    if settings.landmarks is None:
        return None
    ids = [*table.index, *(table[group].dropna().unique() if group else [])]
    return read_landmarks(settings.root / settings.landmarks, dict.fromkeys(ids), frame)


def landmarks_of(
    case: str, group: str | None, marks: dict[str, dict[str, np.ndarray]] | None, where: str
) -> dict[str, np.ndarray]:
    """A case's own landmarks, or else its group's."""
    own = {} if marks is None else marks.get(case, marks.get(group or case))
    if own is None:
        raise InputError(f"{where}: no landmarks for {case}. Add its rows.")
    return own


def _case(
    name: str,
    path: Path,
    row: dict[str, Any],
    marks: dict[str, dict[str, np.ndarray]] | None,
    settings: StudySettings,
) -> Case:
    group = row[settings.group] if settings.group and pd.notna(row[settings.group]) else None
    own = landmarks_of(name, group, marks, str(settings.landmarks))
    source = source_of(path, name, row, settings.read, own, settings.length, settings.speed)
    return Case(
        stamped(source),
        {target: row[target] for target in settings.targets if pd.notna(row[target])},
        group,
        {column: number(row[column], column, name) for column in settings.conditions},
    )


def _references(cases: dict[str, Case], settings: StudySettings) -> list[str]:
    first, *others = settings.references
    group = cases[first].group
    shared = any(case.group == group for name, case in cases.items() if name != first)
    is_asked = any(protocol.split != "shuffled" for protocol in settings.protocols)
    if group is None or not shared or not (is_asked or finds_groups(settings)):
        return [first]
    for other in others:
        if cases[other].group != group:
            return [first, other]
    if not is_asked:
        return [first]
    raise InputError(
        f"{settings.name}: the fold that holds out {settings.group} {group} cannot use its case "
        f"{first} as the reference. Add a case of another {settings.group} to `references`."
    )
