"""MLflow's way into a saved model: `mlflow.pyfunc.load_model(folder).predict(cases)`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.io.options import ReadOptions
from flowtell.study.stored.model import Model, NewCase, load_model

type Cases = pd.DataFrame | Sequence[str | Path] | str | Path


@dataclass(frozen=True)
class PathModel:
    """Predicts from the paths of solver files, or from readings."""

    model: Model

    def predict(self, model_input: Cases, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Answers for a path, a list of paths, or a table of them.

        The table's columns are `path`, the model's conditions, and optionally `landmarks`, each
        cell of which maps names to points, and any of `flowtell.read`'s options. A model of
        sensors takes a table or mapping without `path` for readings.
        """
        is_sensing = self.model.extractor.experiment.takes_readings
        columns = list(model_input) if isinstance(model_input, pd.DataFrame | Mapping) else []
        if is_sensing and columns and "path" not in columns:
            return self.model.predict(readings=model_input)
        rows, measured = _rows(model_input), {}
        # A condition may be called `time`, say, and is then no option of reading.
        keys = ReadOptions.model_fields.keys() - set(self.model.recipe.columns)
        for i, row in enumerate(rows):
            given = {key: row[key] for key in keys if pd.notna(row.get(key))}
            options = validated(ReadOptions, given, str(row["path"]))
            marks = row["landmarks"] if pd.notna(row.get("landmarks")) else {}
            measured[str(i)] = self.model.measure(NewCase(row["path"], row, marks, options))
        answers = self.model.answers(measured)
        return answers.set_axis(pd.Index([str(row["path"]) for row in rows], name="case"))


def _rows(cases: Cases) -> list[Any]:
    if not isinstance(cases, pd.DataFrame):
        cases = pd.DataFrame({"path": [cases] if isinstance(cases, str | Path) else list(cases)})
    if "path" not in cases or cases.empty:
        raise InputError("There is no case. Give paths, or a table with them in a column `path`.")
    return cases.rename(columns=str).to_dict("records")


def _load_pyfunc(path: str) -> PathModel:
    model = load_model(path, os.environ.get("FLOWTELL_TRUSTED", "").split(","))
    if model.caveat:
        warnings.warn(model.caveat, stacklevel=2)
    return PathModel(model)
