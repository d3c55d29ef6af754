"""scikit-learn transformers: flows in, a table of features out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from flowtell.base.errors import InputError
from flowtell.base.options import validated
from flowtell.features.averages import Averages
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.experiments import quantities_for
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import Landmarks, PreparedFlow, prepare, require_like
from flowtell.features.settings import FeatureSettings
from flowtell.flow.flow import Flow
from flowtell.io.reading import read

Case = Flow | str | Path | tuple[Flow | str | Path, Landmarks]
Quantities = Literal["table_1", "flow", "hand_crafted"]


class _RegionFeatures(TransformerMixin, BaseEstimator, ABC):
    reference: Case | None
    quantities: Quantities

    def fit(self, X: Iterable[Case], y: object = None) -> Self:
        """Lay the regions on the reference or, if none was given, on the first of these cases."""
        case = next(iter(X), None) if self.reference is None else self.reference
        if case is None:
            raise InputError("There is no flow to fit on. Give at least one, or a `reference`.")
        flow, self.frame_ = _opened(case)
        self.kind_ = (flow.dim, flow.turbulence)
        reference = prepare(flow, None, self.frame_, self.frame_)
        self._lay(reference)
        self.feature_names_ = list(self._row(reference))
        return self

    def transform(self, X: Iterable[Case]) -> pd.DataFrame:
        """A row for each case, with columns `<region>.<quantity>`; NaN in an empty region."""
        check_is_fitted(self)
        rows = []
        for flow, landmarks in map(_opened, X):
            require_like(flow, *self.kind_)
            rows.append(self._row(prepare(flow, None, landmarks, self.frame_)))
        index = X.index if isinstance(X, pd.Series) else None
        return pd.DataFrame(rows, index, self.feature_names_, dtype=float)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.feature_names_, dtype=object)

    def _row(self, sample: PreparedFlow) -> dict[str, float]:
        averages = self._averages(sample)
        return averages.row(quantities_for(self.quantities, averages, FeatureSettings()))

    @abstractmethod
    def _lay(self, reference: PreparedFlow) -> None: ...

    @abstractmethod
    def _averages(self, sample: PreparedFlow) -> Averages: ...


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
        n_components: int = 10,
        quantities: Quantities = "table_1",
        clustering: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.reference = reference
        self.n_components = n_components
        self.quantities = quantities
        self.clustering = clustering
        self.random_state = random_state

    def _lay(self, reference: PreparedFlow) -> None:
        clustering = {"n_components": self.n_components, **(self.clustering or {})}
        settings = validated(FeatureSettings, {"clustering": clustering}, "ClusterFeatures")
        self.clusters_ = ReferenceClusters.fit(reference, settings.clustering, self.random_state)

    def _averages(self, sample: PreparedFlow) -> Averages:
        return self.clusters_.averages(sample, ["propagated"])["propagated"]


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

    def _lay(self, reference: PreparedFlow) -> None:
        given = {"regions": self.regions or {}, "morphing": self.morphing or {}}
        settings = validated(FeatureSettings, given, "MorphFeatures")
        kinds = ["morphed" if self.regions else "patches"]
        self.regions_ = ReferenceRegions.lay(reference, settings, kinds)

    def _averages(self, sample: PreparedFlow) -> Averages:
        (averages,) = self.regions_.target.averages(sample)[0].values()
        return averages


def _opened(case: Case) -> tuple[Flow, Landmarks]:
    flow, landmarks = case if isinstance(case, tuple) else (case, {})
    return (flow if isinstance(flow, Flow) else read(flow)), landmarks
