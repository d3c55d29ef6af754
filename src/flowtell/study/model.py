"""A trained model with its reference and feature recipe: all that predicting needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from flowtell.base.errors import InputError
from flowtell.execution.bundle import Bundle
from flowtell.execution.fingerprint import code_version
from flowtell.features.averages import Averages, regional_averages
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.expert import expert_regions
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.settings import FeatureSettings
from flowtell.io.options import ReadOptions
from flowtell.models.predictor import Predictor
from flowtell.study.conditions import condition_features, given_row, source_of
from flowtell.study.source import Frame

MODEL_FILE = "model.npz"
DEFAULT_EXPERIMENT = "auto"
_FEATURE_CODE = ("flow", "clustering", "morphing", "features")
_OTHER_CODE = (
    "This model was trained under another release of flowtell or of its numerical libraries, so "
    "its features may differ here. To be certain, use those releases, or run the study again."
)


@dataclass(frozen=True)
class Recipe:
    """How a study turned its files into one experiment's features.

    Attributes:
        columns: What each case must come with; see `needed_columns`.
        cells: The size of the largest training case.
    """

    study: str
    experiment: str
    note: str
    features: FeatureSettings
    frame: Frame
    read: ReadOptions
    conditions: tuple[str, ...]
    length: float | str
    speed: float | str
    columns: tuple[str, ...]
    cells: float


@dataclass(frozen=True, eq=False)
class Model:
    """Answers from raw solver files. A `caveat` says why they may not be those of training."""

    recipe: Recipe
    predictor: Predictor
    clusters: ReferenceClusters | None
    regions: ReferenceRegions | None
    caveat: str = ""

    @staticmethod
    def pack(recipe: Recipe, final: Bundle, references: dict[str, Bundle]) -> Bundle:
        """The stored form, from the final training and the reference's clusters or regions."""
        parts = {"predictor": Bundle(final.meta["state"], final.arrays), **references}
        stored = TypeAdapter(Recipe).dump_python(recipe, mode="json")
        return Bundle.of(parts, recipe=stored, code=code_version(*_FEATURE_CODE))

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        """Open a model's folder, or the `auto` model in a study's folder of models."""
        file = model_file(Path(path))
        bundle = Bundle.load(file)
        try:
            parts = bundle.parts
            return cls(
                TypeAdapter(Recipe).validate_python(bundle.meta["recipe"]),
                Predictor.from_state(parts["predictor"].meta, parts["predictor"].arrays),
                ReferenceClusters.from_bundle(parts["clusters"]) if "clusters" in parts else None,
                ReferenceRegions.from_bundle(parts["regions"]) if "regions" in parts else None,
                "" if bundle.meta.get("code") == code_version(*_FEATURE_CODE) else _OTHER_CODE,
            )
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{file}: not a flowtell model ({error}). Copy it again.") from error

    def features(
        self,
        case: str | Path,
        conditions: Mapping[str, Any] | None = None,
        landmarks: Mapping[str, Any] | None = None,
        options: ReadOptions | None = None,
    ) -> dict[str, float]:
        """A case's features, exactly as in training. `options` override the study's own."""
        recipe, given = self.recipe, options or ReadOptions()
        row = given_row(recipe.columns, conditions or {}, given, str(case))
        known = {name: float(row[name]) for name in recipe.conditions}
        reading = recipe.read.overridden(given)
        source = source_of(
            case, str(case), row, reading, landmarks or {}, recipe.length, recipe.speed
        )
        sample, experiment = source.prepared(recipe.frame), EXPERIMENTS[recipe.experiment]

        averages: dict[str, Averages] = {}
        if "expert" in experiment.regions:
            regions = expert_regions(sample, recipe.features.regions, recipe.frame.length)
            averages["expert"] = regional_averages(regions, sample.flow)
        if self.clusters:
            averages |= self.clusters.averages(sample, experiment.regions)
        if self.regions:
            averages |= self.regions.target.averages(sample)[0]
        return experiment.row(averages, recipe.features) | condition_features(known)

    def predict(self, features: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
        """A row of answers for each case's features."""
        table = pd.DataFrame(list(features.values()), index=list(features))
        return self.predictor.predict(table).rename_axis("case")


def model_file(path: Path) -> Path:
    """The file that a model's path means."""
    for file in (path, path / MODEL_FILE, path / DEFAULT_EXPERIMENT / MODEL_FILE):
        if file.is_file():
            return file
    below = [
        file for d in ("*", "*/*", "data/06_models/*/*") for file in path.glob(f"{d}/{MODEL_FILE}")
    ]
    others = ", ".join(str(file.parent) for file in sorted(below))
    remedy = f"Name one of {others}." if others else "`kedro run` leaves them in data/06_models."
    raise InputError(f"{path}: no model here. {remedy}")
