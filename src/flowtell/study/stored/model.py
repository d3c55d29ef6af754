"""A trained model with its extractor and its way of reading cases: all that predicting needs."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.base.plugins import require_trusted
from flowtell.execution import storage
from flowtell.execution.fingerprint import code_version
from flowtell.features.extractor import Extractor
from flowtell.io.discovery import find_cases
from flowtell.io.options import ReadOptions
from flowtell.io.tables.lookup import conditions_of, landmarks_of
from flowtell.models.predictor import Predictor
from flowtell.sensors.predictor import STATE, SensorPredictor
from flowtell.study.conditions import condition_features, given_row, require_known, source_of
from flowtell.study.screening import Convergence
from flowtell.study.source import Source
from flowtell.study.stored.dropped import why_outdated
from flowtell.study.stored.files import model_file, opening
from flowtell.study.stored.migration import migrated
from flowtell.study.stored.readings import NO_SENSORS, answers_for, readings_for
from flowtell.study.survey import convergence_facts

_OTHER_CODE = (
    "This model was trained under another release of flowtell or of its numerical libraries, so "
    "its features may differ here. To be certain, use those releases, or run the study again."
)

Table = str | Path | Mapping[str, Any] | None


@dataclass(frozen=True)
class Recipe:
    """How a study read its cases.

    Attributes:
        columns: What each case must come with; see `needed_columns`.
        cells: The size of the largest training case.
        unlearned: The report's verdict on each target whose gain over chance may be luck.
    """

    study: str
    experiment: str
    note: str
    read: ReadOptions
    conditions: tuple[str, ...]
    length: float | str
    speed: float | str
    columns: tuple[str, ...]
    cells: float
    convergence: Convergence
    unlearned: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class StoredModel:
    """A model's file: with its predictor's `to_state`, and the `feature_code` that trained it."""

    recipe: Recipe
    extractor: Extractor
    predictor: tuple[dict[str, Any], dict[str, Any]]
    code: str


@dataclass(frozen=True, eq=False)
class NewCase:
    """A path, flow or PyVista mesh to answer for, and what is known of it beforehand."""

    source: Any
    conditions: Mapping[str, Any]
    landmarks: Mapping[str, Any]
    options: ReadOptions


@dataclass(frozen=True, eq=False)
class Model:
    """Answers from flows or readings. A `caveat` says why they may not be those of training."""

    recipe: Recipe
    extractor: Extractor
    predictor: Predictor | SensorPredictor
    caveat: str = ""

    def predict(
        self,
        cases: Any = None,
        conditions: Table = None,
        landmarks: Table = None,
        *,
        readings: Any = None,
        case_column: str | None = None,
        sheet: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The table of `flowtell predict`: a row of answers for each case.

        Args:
            cases: A path, glob, flow or PyVista mesh; a list of them; or a mapping of them by name.
            conditions: Values by name that all the cases share, or a table's path.
            landmarks: Points by name that all the cases share, or a table's path.
            readings: For a model of sensors, in place of cases: a table's path, a DataFrame, or
                a mapping from each sensor to its reading or readings.
            case_column, sheet: Where to look in the table of conditions, if it leaves a doubt.
            options: Those of `flowtell.read`, which override the study's own.
        """
        if (cases is None) == (readings is None):
            raise InputError("Give either cases or `readings`.")
        if isinstance(cases, pd.DataFrame) and isinstance(self.predictor, SensorPredictor):
            cases, readings = None, cases
        if readings is not None:
            if not isinstance(self.predictor, SensorPredictor):
                raise InputError(NO_SENSORS)
            if landmarks or case_column or options or isinstance(conditions, str | Path):
                raise InputError("With readings, give only `sheet` and a mapping of conditions.")
            read = readings_for(self.predictor, readings, conditions, sheet)
            return answers_for(self.predictor, read)
        given = validated(ReadOptions, options, "The options")
        new = self.new_cases(
            cases, [conditions], landmarks, given, case_column=case_column, sheet=sheet
        )
        return self.answers({name: self.measure(case) for name, case in new.items()})

    def new_cases(
        self,
        cases: Any,
        conditions: Sequence[Table],
        landmarks: Table,
        options: ReadOptions,
        **place: Any,
    ) -> dict[str, NewCase]:
        """The cases by name. What would fail for all of them is refused before any is read."""
        named, needed = _named(cases), self.extractor.frame.landmarks
        if needed and not landmarks:
            raise InputError(
                f"This model needs each case's landmarks ({', '.join(needed)}). "
                "Give --landmarks FILE."
            )
        rows: dict[str, dict[str, Any]] = {name: {} for name in named}
        for table in filter(None, conditions):
            if isinstance(table, Mapping):
                require_known(self.recipe.columns, table)
            for name, row in _by_case(table, list(named), partial(conditions_of, **place)).items():
                rows[name] |= row
        if not any(isinstance(table, str | Path) for table in conditions):
            given_row(self.recipe.columns, next(iter(rows.values())), options, next(iter(named)))
        marks = _by_case(landmarks or {}, list(named), landmarks_of)
        return {name: NewCase(named[name], rows[name], marks[name], options) for name in named}

    def source(self, case: NewCase) -> Source:
        """How a case is read and scaled."""
        recipe, on_disk = self.recipe, isinstance(case.source, str | os.PathLike)
        name = str(case.source) if on_disk else "a flow in memory"
        row = given_row(recipe.columns, case.conditions, case.options, name)
        reading = recipe.read.overridden(case.options)
        return source_of(name, name, row, reading, case.landmarks, recipe.length, recipe.speed)

    def measure(self, case: NewCase) -> tuple[dict[str, float], str]:
        """A case's features, exactly as in training, and why it looks unconverged, if it does."""
        recipe, source = self.recipe, self.source(case)
        in_memory = None if isinstance(case.source, str | os.PathLike) else case.source
        prepared = source.prepared(self.extractor.frame, in_memory)
        row = given_row(recipe.columns, case.conditions, case.options, source.path)
        known = condition_features({column: float(row[column]) for column in recipe.conditions})
        return self.extractor(prepared) | known, recipe.convergence.fault(
            convergence_facts(prepared.flow)
        )

    def answers(self, measured: Mapping[str, tuple[dict[str, float], str]]) -> pd.DataFrame:
        """A row for each measured case. One that looks unconverged is unlike the training cases."""
        features, faults = zip(*measured.values(), strict=True)
        answers = self.predictor.predict(pd.DataFrame(list(features), list(measured)))
        answers["unlike_training"] |= np.array(faults) != ""
        return answers.assign(unconverged=faults).rename_axis("case")


def load_model(path: str | Path, trusted: Collection[str] = ()) -> Model:
    """Open a model's folder, or the `auto` model in a study's folder of models.

    Args:
        trusted: The import paths of the users' code that the model may run. No other is imported.
    """
    file, trusted = model_file(Path(path)), [trusted] if isinstance(trusted, str) else trusted
    plain = storage.load(file)
    with opening(file):
        stored = storage.rebuilt(StoredModel, migrated(plain))
        require_trusted((plugin.type for plugin in stored.extractor.plugins), trusted)
        state, arrays = stored.predictor
        predictor = (
            SensorPredictor.from_state(state, arrays)
            if STATE in state
            else Predictor.from_state(state, arrays, trusted)
        )
    caveats = [why_outdated(file.parent), "" if stored.code == feature_code() else _OTHER_CODE]
    return Model(stored.recipe, stored.extractor, predictor, " ".join(filter(None, caveats)))


def feature_code() -> str:
    return code_version("flow", "clustering", "morphing", "features")


def _named(cases: Any) -> dict[str, Any]:
    """Paths go by themselves, a glob by its matches, and what is in memory by its position."""
    if isinstance(cases, Mapping | pd.Series):
        named = {str(name): case for name, case in cases.items()}
    else:
        named = {}
        for i, case in enumerate(cases if isinstance(cases, list | tuple | Iterator) else [cases]):
            if not isinstance(case, str | os.PathLike):
                named[str(i)] = case
            elif glob.has_magic(str(case)) and not Path(case).exists():
                named |= {str(path): path for path in find_cases(Path(case)).values()}
            else:
                named[str(case)] = case
    if not named:
        raise InputError("There is no case. Give at least one.")
    return named


def _by_case(table: Any, names: list[str], look_up: Any) -> dict[str, Any]:
    return (
        dict.fromkeys(names, table) if isinstance(table, Mapping) else look_up(names, Path(table))
    )
