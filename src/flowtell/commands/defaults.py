"""The settings that `flowtell new` chooses for a user's cases and labels."""

import glob
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.base.options import validated
from flowtell.commands.reference import Geometry, Preview, choose_reference, preview_cases
from flowtell.commands.sensors import SensorRequest, add_sensors
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import settled
from flowtell.features.settings import FeatureSettings
from flowtell.io.discovery import find_cases
from flowtell.io.options import ReadOptions
from flowtell.io.tables.case_names import CaseNames
from flowtell.models.kinds import infer_kind
from flowtell.study.cases import landmarks_of, read_marks, read_table
from flowtell.study.columns import (
    copied_from,
    is_identifier,
    may_be_viscosity,
    named_like,
    names_groups,
    one_spelling,
)
from flowtell.study.conditions import source_of
from flowtell.study.inputs import CaseSettings
from flowtell.study.screening import require_balanced

_KINDS = ("class", "code", "real")
_FOLDS = 5
_REMEDIES = {
    "velocity": "If they do, name it: --fields U=ARRAY",
    "pressure": "If they do, name it: --fields p=ARRAY",
    "viscosity": "For the viscous term, give --nu",
}
# A column that is mostly blank is a target if it has this many labels, and otherwise remarks.
_FEWEST_LABELS = 8


@dataclass(frozen=True)
class Request:
    """The options of `flowtell new`."""

    cases: str | None = None
    labels: Path | None = None
    case_column: str | None = None
    sheet: str | None = None
    label_pattern: str | None = None
    targets: tuple[str, ...] = ()
    group: str | None = None
    find_groups: bool = True
    conditions: tuple[str, ...] = ()
    speed: str | None = None
    length: str | None = None
    landmarks: Path | None = None
    references: tuple[str, ...] = ()
    extra_fields: tuple[str, ...] = ()
    check_balance: bool = True
    skip_bad_cases: bool = False
    sensors: SensorRequest = field(default_factory=SensorRequest)
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Defaults:
    """A study's name and settings, as in conf.

    Attributes:
        left_out: What was passed over, in words.
        place: The `case_column` and `sheet` that the labels were read by.
    """

    name: str
    settings: dict[str, Any]
    left_out: list[str]
    place: dict[str, Any]
    preview: Preview


def choose_defaults(request: Request, folder: Path) -> Defaults:
    """Choose every setting that the request leaves open, for a project in `folder`."""
    if (request.labels is None) == (request.label_pattern is None):
        raise InputError("Give the cases' labels, with either --labels FILE or --label-pattern.")
    request.sensors.check()
    files = {
        "cases": str(request.cases),
        "labels": request.labels and str(request.labels.absolute()),
        "case_column": request.case_column,
        "sheet": request.sheet,
        "label_pattern": request.label_pattern,
        "landmarks": request.landmarks and str(request.landmarks.absolute()),
        "read": request.options.model_dump(mode="json", exclude_none=True),
        "skip_bad_cases": request.skip_bad_cases,
        "check_balance": request.check_balance,
    }
    paths = find_cases(str(request.cases))
    where = validated(CaseSettings, files, "The options")
    table, _ = read_table(where, list(paths))

    group = request.group and _column(request.group, table)
    conditions = [_column(name, table) for name in request.conditions]
    named = {name.casefold(): name for name in conditions}
    speed = _scale(request.speed, table) if request.speed else named.get("speed", 1.0)
    length = _scale(request.length, table) if request.length else named.get("length")
    # Dimensionless terms hide their scales, which the model may still need.
    conditions += [scale for scale in (speed, length) if isinstance(scale, str)]
    conditions = list(dict.fromkeys(conditions))
    targets, unfit = _targets(request, table, group, conditions)
    group = group or _group(request, table, targets, conditions)
    left_out = [f"the column {name}: {cause}" for name, cause in unfit.items() if name != group]
    given = [_case(name, table) for name in request.references]
    table = table[table[list(targets)].notna().any(axis=1) | table.index.isin(given)].copy()
    if group:
        table[group] = one_spelling(table[group])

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
    preview = preview_cases(sources, given)
    if request.check_balance:
        require_balanced(preview.survey, sources, "give --no-check-balance")
    left_out += [f"the {what}: the cases have none. {_REMEDIES[what]}" for what in preview.lacking]
    fields = _fields(request, preview, list(targets), left_out)
    features: dict[str, Any] = {
        "fields": fields,
        "free_stream": preview.speeds_vary and speed == 1.0,
        "own_length": preview.sizes_vary and not length,
        "pose": preview.can_pose and not marks,
    }
    geometry = choose_reference(sources, groups, given, preview, FeatureSettings(**features))
    is_airfoil = geometry.chord and not geometry.morph_refusal
    # In 2D the stations tell each wall from the others, and patches in the stream add only time.
    walls_suffice = geometry.is_flat and geometry.stations and not (is_airfoil or marks)
    features |= {
        "morph": geometry.morph_refusal is None and ("walls" if walls_suffice else True),
        # Round an airfoil, only the stations on its wall add to the patches.
        "stations": geometry.stations and ("walls" if is_airfoil else True),
        "regions": _regions(geometry),
    }

    scored = table.drop(geometry.references)
    folds = max(2, min(_FOLDS, scored[group].nunique() if group else len(scored)))
    settings = files | {
        "cases": _anchored(str(request.cases)),
        "targets": targets,
        "group": group,
        "find_groups": request.find_groups,
        "conditions": conditions,
        "speed": speed,
        "length": length or float(f"{geometry.length:.4g}"),
        "references": geometry.references,
        "protocol": {"split": "grouped", "folds": folds} if group else {"folds": folds},
        "features": features,
        "experiments": _experiments(features, geometry, left_out),
    }
    add_sensors(request.sensors, settings, preview.held)
    return Defaults(_study_name(folder), settings, left_out, table.attrs, preview)


def _study_name(folder: Path) -> str:
    """The folder's name, in the letters that Kedro allows in a namespace."""
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "_", plain).strip("-_") or "study"


def _targets(
    request: Request, table: pd.DataFrame, group: Any, conditions: list[str]
) -> tuple[dict[str, str | None], dict[str, str]]:
    """Each target's kind, and why each other column is none."""
    targets: dict[str, str | None] = {}
    unfit = {}
    for text in request.targets:
        name, colon, kind = text.rpartition(":")
        if not colon or text in table:
            name, kind = text, ""
        if kind and kind.lower() not in _KINDS:
            raise InputError(f"--target {text}: the kind is one of {', '.join(_KINDS)}.")
        column = _column(name, table)
        if column in (group, *conditions):
            raise InputError(f"{column!r} cannot be both a target and a group or condition.")
        targets[column] = kind.lower() or infer_kind(table[column], table)
    inputs = table[[name for name in table if name in (*conditions, "nu")]]
    rest = table.drop(columns=[*inputs, group], errors="ignore")
    for column in [] if request.targets else rest:
        if cause := _why_no_target(rest[column], rest.drop(columns=column), inputs):
            unfit[column] = cause
        else:
            targets[column] = infer_kind(table[column], table)
    if not targets:
        causes = "; ".join(f"{name}: {cause}" for name, cause in unfit.items())
        raise InputError(
            f"{request.labels or request.label_pattern}: no column can be a target "
            f"({causes or 'there are none'}). Add one, or name one with --target."
        )
    return targets, unfit


def _why_no_target(column: pd.Series, others: pd.DataFrame, inputs: pd.DataFrame) -> str:
    if column.count() < min(len(column) / 2, _FEWEST_LABELS):
        return "it is mostly blank"
    if column.nunique() < 2:
        return "it is the same for every case"
    others = others.loc[:, others.nunique() < column.nunique()]
    if is_identifier(column) or names_groups(column, others):
        return "it is an identifier"
    if may_be_viscosity(column):
        return "it may be the viscosity, whose column is spelt nu"
    if copies := copied_from(column, inputs):
        return f"it only repeats {quoted(copies)}"
    return "" if infer_kind(column) else "it looks like free text"


def _group(
    request: Request, table: pd.DataFrame, targets: dict[str, Any], used: list[str]
) -> str | None:
    """A column that names every case's group, if any group can be held out.

    The study finds other such columns by itself. One that conf names gets a second reference.
    """
    classes = [name for name, kind in targets.items() if kind == "class"]
    for name in table.drop(columns=[*targets, *used]) if request.find_groups else ():
        column = one_spelling(table[name])
        if (
            column.notna().all()
            and column.nunique() > 2
            and names_groups(column, table[[*targets]])
            and all(column.groupby(table[c]).nunique().min() > 1 for c in classes)
        ):
            return name
    return None


def _fields(
    request: Request, preview: Preview, targets: list[str], left_out: list[str]
) -> list[str]:
    if request.extra_fields:
        names = [name for name in dict.fromkeys(request.extra_fields) if name.lower() != "none"]
        if absent := [name for name in names if name not in preview.held]:
            raise InputError(
                f"--extra-field {absent[0]}: the cases do not all have it. They have "
                f"{quoted(preview.held, 30)}."
            )
        return names
    leaked = named_like(preview.fields, targets)
    left_out += [f"the field {name}: it is named like a target" for name in leaked]
    return [name for name in preview.fields if name not in leaked]


def _column(name: str, table: pd.DataFrame) -> str:
    for column in sorted(table, key=lambda column: column != name.strip()):
        if column.casefold() == name.strip().casefold():
            return column
    raise InputError(f"The labels have no column {name!r}. They have {quoted(table.columns, 20)}.")


def _case(name: str, table: pd.DataFrame) -> str:
    fitting = CaseNames(table.index).candidates(name)
    if len(fitting) != 1:
        raise InputError(f"--reference {name} must be one of the cases: {quoted(table.index)}.")
    return fitting[0]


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


def _experiments(features: dict[str, Any], geometry: Geometry, left_out: list[str]) -> list[str]:
    """Those that these settings allow."""
    settings, names = FeatureSettings(**features), []
    for name, experiment in EXPERIMENTS.items():
        with suppress(ValueError):
            settled(experiment, settings)
            names.append(name)
    if geometry.morph_refusal:
        used = "stations from inlet to outlet" if geometry.stations else "clusters alone"
        left_out.append(f"morphing, so `auto` uses {used}: {geometry.morph_refusal}")
    if geometry.chord is None:
        left_out.append("the expert's regions: only airfoils get them by default")
    return names


def _anchored(pattern: str) -> str:
    """The pattern as a project gives it, from wherever that project lies."""
    return str(Path(glob.escape(str(Path.cwd()))) / Path(pattern).expanduser())
