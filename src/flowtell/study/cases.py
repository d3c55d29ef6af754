"""A study's table of cases, put together and checked before any flow is read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.features.preparation import Frame
from flowtell.io.discovery import find_cases
from flowtell.io.labels import labels_from_names, read_labels
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.models.targets import Target, make_targets, typed_labels
from flowtell.models.validation import check_study
from flowtell.study.conditions import number, source_of
from flowtell.study.inputs import CaseSettings
from flowtell.study.settings import StudySettings
from flowtell.study.source import Source
from flowtell.study.stamps import stamped


@dataclass(frozen=True)
class Case:
    """One row of a study. Its `labels` are text, and empty for an unlabelled reference."""

    source: Source
    labels: dict[str, str]
    group: str | None
    conditions: dict[str, float]


@dataclass(frozen=True)
class Study:
    """The cases of a study, by id.

    Attributes:
        references: The first, and a second where a fold holds out the first one's group.
        unscored: Every case that conf names as a reference.
        left_out: Why each case that is not among `cases` was passed over.
        survey: What reading each case showed, once they have been read.
        largest_cells: The cells in the largest case; before the survey, an estimate.
    """

    cases: dict[str, Case]
    targets: list[Target]
    references: list[str]
    unscored: list[str]
    frame: Frame
    left_out: dict[str, str]
    survey: dict[str, dict[str, Any]] = field(default_factory=dict)
    largest_cells: float = 0

    @property
    def labels(self) -> pd.DataFrame:
        """The labels of every case that has them."""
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
    def reference_groups(self) -> list[str]:
        groups = (self.cases[name].group for name in self.references if name in self.cases)
        return [group for group in groups if group is not None]

    def without(self, causes: dict[str, str]) -> "Study":
        cases = {name: case for name, case in self.cases.items() if name not in causes}
        survey = {name: facts for name, facts in self.survey.items() if name in cases}
        return replace(self, cases=cases, survey=survey, left_out=self.left_out | causes)

    def check(self, settings: StudySettings) -> None:
        """Refuse a study that its protocols cannot validate."""
        if self.scored.empty:
            raise InputError(f"{settings.name}: no labelled case is left to score.")
        if settings.train_on is None:
            for protocol in settings.protocols:
                apart = self.reference_groups
                check_study(self.scored, self.targets, protocol, self.groups, settings.seed, apart)


def list_cases(settings: StudySettings, trained_on: Study | None = None) -> Study:
    """Find the cases and join them to their labels. `trained_on` lends its references."""
    paths = find_cases(settings.cases, settings.root)
    table, left_out = read_table(settings, list(paths))
    where = settings.labels or settings.label_pattern
    needed = [*settings.targets, *settings.conditions, settings.group, settings.speed]
    for column in [*needed, settings.length]:
        if isinstance(column, str) and column not in table:
            raise InputError(f"{where}: no column {column!r}. It has {quoted(table.columns, 20)}.")

    unscored = [] if trained_on else list(settings.references)
    if absent := [name for name in unscored if name not in table.index]:
        raise InputError(
            f"{settings.name}: the reference {quoted(absent)} is not among the cases, such as "
            f"{quoted(table.index, 3)}. Name one of those in `references`."
        )
    gaps = table[list(settings.targets)].isna()
    unlabelled = gaps.index[gaps.any(axis=1)]
    for name in unlabelled.difference(unscored):
        left_out[name] = f"{where} gives it no {quoted(gaps.columns[gaps.loc[name]])}."
    refuse_unless_skipped(left_out, settings)
    table = table.drop(list(left_out), errors="ignore")

    marks = read_marks(settings, table, settings.group)
    cases = {
        name: _case(name, paths[name], row, name not in unlabelled, marks, settings)
        for name, row in table.sort_index().to_dict("index").items()
    }
    if trained_on:
        study = replace(trained_on, cases=cases, unscored=[], left_out=left_out, survey={})
    else:
        targets = make_targets(table.drop(unlabelled, errors="ignore"), settings.targets)
        frame = cases[unscored[0]].source.as_frame(settings.features)
        study = Study(cases, targets, _references(cases, settings), unscored, frame, left_out)
    typed_labels(study.labels, study.targets)
    study.check(settings)
    return study


def read_table(settings: CaseSettings, ids: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The labels as text by case id, and the cases and rows that were passed over."""
    if settings.labels is None:
        return labels_from_names(ids, str(settings.label_pattern)), {}
    path = settings.root / settings.labels
    if not settings.skip_bad_cases:
        return read_labels(path, ids), {}
    table, unmatched = read_labels(path, ids, drop_unmatched=True)
    causes = {True: f"{path.name} has no row for it.", False: f"it is only a row in {path.name}."}
    cases = set(ids)
    return table, {name: causes[name in cases] for name in unmatched}


def refuse_unless_skipped(causes: dict[str, str], settings: StudySettings) -> None:
    """List all the bad cases together, unless the study is to go on without them."""
    if causes and not settings.skip_bad_cases:
        raise InputError(
            f"{settings.name}: {len(causes)} of its cases cannot be used.\n"
            + "".join(f"  {name}: {cause}\n" for name, cause in causes.items())
            + "Mend them, or go on without them by setting `skip_bad_cases: true` in conf, or:\n"
            f"  kedro run --params studies.{settings.name}.skip_bad_cases=true"
        )


def read_marks(
    settings: CaseSettings, table: pd.DataFrame, group: str | None
) -> dict[str, dict[str, np.ndarray]] | None:
    """The landmarks of the table's cases or groups, if the study has any."""
    if settings.landmarks is None:
        return None
    ids = [*table.index, *(table[group].dropna().unique() if group else [])]
    return read_landmarks(settings.root / settings.landmarks, dict.fromkeys(ids))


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
    labelled: bool,
    marks: dict[str, dict[str, np.ndarray]] | None,
    settings: StudySettings,
) -> Case:
    group = row[settings.group] if settings.group and pd.notna(row[settings.group]) else None
    own = landmarks_of(name, group, marks, str(settings.landmarks))
    source = source_of(path, name, row, settings.read, own, settings.length, settings.speed)
    return Case(
        stamped(source),
        {target: row[target] for target in settings.targets} if labelled else {},
        group,
        {column: number(row[column], column, name) for column in settings.conditions},
    )


def _references(cases: dict[str, Case], settings: StudySettings) -> list[str]:
    first, *others = settings.references
    group = cases[first].group
    shared = any(case.group == group for name, case in cases.items() if name != first)
    if group is None or not shared or all(p.split == "shuffled" for p in settings.protocols):
        return [first]
    for other in others:
        if cases[other].group != group:
            return [first, other]
    raise InputError(
        f"{settings.name}: the fold that holds out {settings.group} {group} cannot use its case "
        f"{first} as the reference. Add a case of another {settings.group} to `references`."
    )
