"""scikit-learn transformers: flows in, a table of features out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import Frame, Landmarks, prepare
from flowtell.features.settings import FeatureSettings
from flowtell.flow.flow import Flow
from flowtell.io.reading import read

Case = Flow | str | Path | tuple[Flow | str | Path, Landmarks]
Quantities = str | Sequence[str]


class _RegionFeatures(TransformerMixin, BaseEstimator, ABC):
    reference: Case | None
    quantities: Quantities

    def fit(self, X: Iterable[Case], y: object = None) -> Self:
        """Lay the regions on the reference or, if none was given, on the first of these cases."""
        case = next(iter(X), None) if self.reference is None else self.reference
        if case is None:
            raise InputError("There is no flow to fit on. Give at least one, or a `reference`.")
        flow, landmarks = _opened(case)
        reference = prepare(flow, Frame(landmarks=landmarks), landmarks)
        regions, features, seed = self._settings()
        settings = validated(FeatureSettings, features, type(self).__name__)
        experiment = Experiment(regions=regions, quantities=self.quantities)
        self.extractor_ = Extractor.fit(reference, experiment, settings, seed)
        self.feature_names_ = list(self.extractor_(reference))
        return self

    def transform(self, X: Iterable[Case]) -> pd.DataFrame:
        """A row for each case, with columns `<region>.<quantity>`; NaN in an empty region."""
        check_is_fitted(self)
        extract = self.extractor_
        rows = [extract(prepare(flow, extract.frame, marks)) for flow, marks in map(_opened, X)]
        index = X.index if isinstance(X, pd.Series) else None
        return pd.DataFrame(rows, index, self.feature_names_, dtype=float)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.feature_names_, dtype=object)

    @abstractmethod
    def _settings(self) -> tuple[str, dict[str, Any], int]:
        """The set of regions, the settings under `features` in conf, and the seed."""


class ClusterFeatures(_RegionFeatures):
    """Averages over the reference's clusters, propagated to each flow (C-PROP).

    A case is a Flow, a path, or a pair of either and its landmarks (name -> point).

    Args:
        reference: The case that is clustered; by default, the first training case.
        n_components: The most clusters there can be.
        quantities: `table_1`; `flow`, without centroids and volumes; or `hand_crafted`.
        clustering: Further clustering settings, as in conf.
        random_state: The seed of the mixture's start.
    """

    def __init__(
        self,
        reference: Case | None = None,
        n_components: int = 16,
        quantities: Quantities = "table_1",
        clustering: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.reference = reference
        self.n_components = n_components
        self.quantities = quantities
        self.clustering = clustering
        self.random_state = random_state

    def _settings(self) -> tuple[str, dict[str, Any], int]:
        clustering = {"n_components": self.n_components, **(self.clustering or {})}
        return "propagated", {"clustering": clustering}, self.random_state


class MorphFeatures(_RegionFeatures):
    """Averages over regions of the reference, onto which each flow is morphed.

    A case is a Flow, a path, or a pair of either and its landmarks (name -> point).

    Args:
        reference: The case to morph onto; by default, the first training case.
        regions: By name, as in conf; by default, patches along the walls and the wake.
        quantities: `flow`; `table_1`, with centroids and volumes; or `hand_crafted`.
        morphing: Morphing settings, as in conf.
    """

    def __init__(
        self,
        reference: Case | None = None,
        regions: Mapping[str, Any] | None = None,
        quantities: Quantities = "flow",
        morphing: Mapping[str, Any] | None = None,
    ) -> None:
        self.reference = reference
        self.regions = regions
        self.quantities = quantities
        self.morphing = morphing

    def _settings(self) -> tuple[str, dict[str, Any], int]:
        given = {"regions": self.regions or {}, "morphing": self.morphing or {}}
        return "morphed" if self.regions else "patches", given, 0


def _opened(case: Case) -> tuple[Flow, Landmarks]:
    flow, landmarks = case if isinstance(case, tuple) else (case, {})
    return (flow if isinstance(flow, Flow) else read(flow)), landmarks
