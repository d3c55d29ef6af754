"""Any scikit-learn classifier or regressor, for any kind of target."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.multioutput import MultiOutputRegressor
from skops import io

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.base.plugins import Plugin
from flowtell.models.calibration.heads import Head
from flowtell.models.inputs.scaling import Scaler
from flowtell.models.scikit.stored import StoredEstimator, outputs_of
from flowtell.models.training_set import Fitted, TrainingSet

INNER_FOLDS = 5
MOST_BINS = 20
CASES_A_BIN = 4


def fit_plugin(plugin: Plugin, data: TrainingSet) -> list[Fitted]:
    """A copy of the user's estimator for each target."""
    try:
        estimator = plugin()
        if not isinstance(estimator, BaseEstimator) or not (
            is_classifier(estimator) or is_regressor(estimator)
        ):
            raise TypeError("it is neither a scikit-learn classifier nor a regressor")
        unseeded = (k for k, v in estimator.get_params().items() if v is None)
        estimator.set_params(**{k: data.seed for k in unseeded if k.endswith("random_state")})
        return [_fit_target(estimator, data, head) for head in data.heads]
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The model {plugin.type} cannot be trained: {error}") from error


def _fit_target(estimator: Any, data: TrainingSet, head: Head) -> Fitted:
    scaler, y = Scaler.fit(data.table), data.encoded(head)
    x, fold_of = scaler(data.table), data.split([1.0] * INNER_FOLDS)
    outputs = np.empty_like(y)
    for fold in np.unique(fold_of):
        fitted, levels = _fit(estimator, x[fold_of != fold], y[fold_of != fold])
        outputs[fold_of == fold] = outputs_of(fitted, x[fold_of == fold], levels)
    fitted, levels = _fit(estimator, x, y)
    model = StoredEstimator(scaler, np.frombuffer(io.dumps(fitted), np.uint8), levels)
    return Fitted(model, 0, head.sharpened(outputs, y), outputs, y, type(estimator).__name__)


def _fit(estimator: Any, x: Floats, y: Floats) -> tuple[Any, Floats]:
    """A fitted copy, and its `levels`. A regressor learns each class's indicator."""
    if is_regressor(estimator):
        if y.shape[1] > 1:
            return MultiOutputRegressor(estimator).fit(x, y), y[:0]
        return clone(estimator).fit(x, y[:, 0]), y[:0]
    classes = np.unique(
        y.argmax(axis=1) if y.shape[1] > 1 else _bins(y[:, 0]), return_inverse=True
    )[1]
    levels = pd.DataFrame(y).groupby(classes).mean().to_numpy()
    return (clone(estimator) if len(levels) > 1 else DummyClassifier()).fit(x, classes), levels


def _bins(y: Floats) -> Ints:
    """A number as classes: its few values, or else ranges that hold equally many cases."""
    most, values = np.clip(len(y) // CASES_A_BIN, 2, MOST_BINS), np.unique(y)
    edges = values if len(values) <= most else np.quantile(y, np.arange(1, most) / most)
    return np.searchsorted(edges, y)
