"""The settings that `flowtell new` chooses for a user's cases and labels."""

import glob
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.base.options import validated
from flowtell.commands.reference import Geometry, look_at_cases
from flowtell.features.experiments import EXPERIMENTS
from flowtell.io.discovery import find_cases
from flowtell.io.options import ReadOptions
from flowtell.io.tables.case_names import CaseNames
from flowtell.models.kinds import infer_kind
from flowtell.study.cases import landmarks_of, read_marks, read_table
from flowtell.study.conditions import source_of
from flowtell.study.inputs import CaseSettings

_KINDS = ("class", "code", "real")
_FOLDS = 5


@dataclass(frozen=True)
class Request:
    """The options of `flowtell new`."""

    cases: str | None = None
    labels: Path | None = None
    label_pattern: str | None = None
    targets: tuple[str, ...] = ()
    group: str | None = None
    conditions: tuple[str, ...] = ()
    speed: str | None = None
    length: str | None = None
    landmarks: Path | None = None
    references: tuple[str, ...] = ()
    skip_bad_cases: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Defaults:
    """A study's name and settings, as in conf, and what was left out of it, in words."""

    name: str
    settings: dict[str, Any]
    left_out: list[str]


def choose_defaults(request: Request, folder: Path) -> Defaults:
    """Choose every setting that the request leaves open, for a project in `folder`."""
    if (request.labels is None) == (request.label_pattern is None):
        raise InputError("Give the cases' labels, with either --labels FILE or --label-pattern.")
    files = {
        "cases": str(request.cases),
        "labels": request.labels and str(request.labels.absolute()),
        "label_pattern": request.label_pattern,
        "landmarks": request.landmarks and str(request.landmarks.absolute()),
        "read": request.options.model_dump(mode="json", exclude_none=True),
        "skip_bad_cases": request.skip_bad_cases,
    }
    paths = find_cases(str(request.cases))
    where = validated(CaseSettings, files, "The options")
    table, passed_over = read_table(where, list(paths))
    left_out = [f"the case {name}: {cause}" for name, cause in passed_over.items()]

    group = request.group and _column(request.group, table)
    conditions = [_column(name, table) for name in request.conditions]
    named = {name.casefold(): name for name in conditions}
    speed = _scale(request.speed, table) if request.speed else named.get("speed", 1.0)
    length = _scale(request.length, table) if request.length else named.get("length")
    # Dimensionless terms hide their scales, which the model may still need.
    conditions += [scale for scale in (speed, length) if isinstance(scale, str)]
    conditions = list(dict.fromkeys(conditions))
    targets = _targets(request, table, {group, *conditions}, left_out)
    given = [_case(name, table) for name in request.references]
    unlabelled = _unlabelled(table[list(targets)].drop(given), request)
    left_out += [f"the case {name}: it has no {cause}" for name, cause in unlabelled.items()]
    table = table.drop(list(unlabelled))

    groups = table[group].dropna().to_dict() if group else {}
    marks = read_marks(where, table, group)
    sources = {
        name: source_of(
            paths[name],
            name,
            row,
            request.options,
            landmarks_of(name, groups.get(name), marks, str(request.landmarks)),
            length or 1.0,
            speed,
        )
        for name, row in table.to_dict("index").items()
    }
    geometry = look_at_cases(sources, groups, given)

    scored = table.drop(geometry.references)
    units = scored[group].nunique() if group else len(scored)
    settings = files | {
        "cases": _anchored(str(request.cases)),
        "targets": targets,
        "group": group,
        "conditions": conditions,
        "speed": speed,
        "length": length or float(f"{geometry.length:.4g}"),
        "references": geometry.references,
        "protocol": {
            "split": "grouped" if group else "shuffled",
            "folds": max(2, min(_FOLDS, units)),
        },
        "features": {"morph": geometry.morph_refusal is None, "regions": _regions(geometry)},
        "experiments": _experiments(geometry, left_out),
    }
    return Defaults(_study_name(folder), settings, left_out)


def _study_name(folder: Path) -> str:
    """The folder's name, in the letters that Kedro allows in a namespace."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "_", plain).strip("-_") or "study"


def _targets(
    request: Request, table: pd.DataFrame, inputs: set[Any], left_out: list[str]
) -> dict[str, str | None]:
    targets: dict[str, str | None] = {}
    for text in request.targets:
        name, colon, kind = text.rpartition(":")
        if not colon or text in table:
            name, kind = text, ""
        if kind and kind.lower() not in _KINDS:
            raise InputError(f"--target {text}: the kind is one of {', '.join(_KINDS)}.")
        column = _column(name, table)
        if column in inputs:
            raise InputError(f"{column!r} cannot be both a target and a group or condition.")
        targets[column] = kind.lower() or infer_kind(table[column])
    for column in [] if request.targets else table:
        if column in inputs or column.casefold() == "nu":
            continue
        if table[column].isna().mean() > 0.5:
            left_out.append(f"the column {column}: it is mostly blank")
        elif table[column].nunique() < 2:
            left_out.append(f"the column {column}: it is the same for every case")
        elif (inferred := infer_kind(table[column])) is None:
            left_out.append(f"the column {column}: it looks like free text")
        else:
            targets[column] = inferred
    if not targets:
        raise InputError(
            f"{request.labels or request.label_pattern}: no column can be a target "
            f"({'; '.join(left_out) or 'there are none'}). Add one, or name one with --target."
        )
    return targets


def _column(name: str, table: pd.DataFrame) -> str:
    for column in table:
        if column.casefold() == name.strip().casefold():
            return column
    raise InputError(f"The labels have no column {name!r}. They have {quoted(table.columns, 20)}.")


def _case(name: str, table: pd.DataFrame) -> str:
    fitting = CaseNames(table.index).candidates(name)
    if len(fitting) != 1:
        raise InputError(f"--reference {name} must be one of the cases: {quoted(table.index)}.")
    return fitting[0]


def _unlabelled(labels: pd.DataFrame, request: Request) -> dict[str, str]:
    """The targets that each case lacks, if the study may go on without such cases."""
    gaps = labels.isna()
    lacking = {name: quoted(gaps.columns[row]) for name, row in gaps.iterrows() if row.any()}
    if lacking and not request.skip_bad_cases:
        raise InputError(
            f"{request.labels or request.label_pattern}: {quoted(gaps.columns[gaps.any()])} is "
            f"blank for {quoted(lacking, 20)}. Fill it in, choose other columns with --target, "
            "or give --skip-bad-cases. A --reference needs no labels."
        )
    return lacking


def _scale(text: str, table: pd.DataFrame) -> float | str:
    try:
        value = float(text)
    except ValueError:
        return _column(text, table)
    if not 0 < value < float("inf"):
        raise InputError(f"A speed or length of {text} is no scale. Give a positive number.")
    return value


def _regions(geometry: Geometry) -> dict[str, Any]:
    if geometry.chord is None:
        return {}
    leading, trailing = ([float(f"{x:.7g}") for x in point] for point in geometry.chord)
    return {"line": {"kind": "lines", "leading_edge": leading, "trailing_edge": trailing}}


def _experiments(geometry: Geometry, left_out: list[str]) -> list[str]:
    names = list(EXPERIMENTS)
    if geometry.morph_refusal:
        names = [name for name in names if "morphed" not in EXPERIMENTS[name].regions]
        left_out.append(f"morphing, so `auto` uses clusters alone: {geometry.morph_refusal}")
    if geometry.chord is None:
        by_hand = [n for n in names if {"expert", "morphed"}.intersection(EXPERIMENTS[n].regions)]
        names = [name for name in names if name not in by_hand]
        left_out.append(f"{', '.join(by_hand)}: no regions. Only airfoils get them by default")
    return names


def _anchored(pattern: str) -> str:
    """The pattern as a project gives it, from wherever that project lies."""
    return str(Path(glob.escape(str(Path.cwd()))) / Path(pattern).expanduser())
