"""Linear discriminants, for a target of more than two classes.

A regression on indicators answers nearly zero for each of many classes, and a class that lies
between others never comes first, which is known as masking. scikit-learn's discriminants refuse a
fold with one case of each class, and when shrunk are cubic in the number of features.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.models.inputs.scaling import Scaler, principal_axes

SHRINKAGES = (0.003, 0.03, 0.3)
MOST_AXES = 200


@dataclass(frozen=True, eq=False)
class Discriminants:
    """Scores each class by the distance to its centroid, once `axes` have made classes round."""

    scaler: Scaler
    axes: Floats
    centroids: Floats
    shrinkage: float

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(n_cases, n_classes) raw outputs."""
        return _scores(self.scaler(table) @ self.axes, self.centroids)

    def refitted(self, table: pd.DataFrame, y: Floats) -> Self:
        """The model of other training cases, with the same shrinkage."""
        principal = _leading_axes(x := self.scaler(table))
        axes, centroids = discriminant_axes(x @ principal, y, self.shrinkage)
        return replace(self, axes=principal @ axes, centroids=centroids)


def fit_discriminants(
    scaler: Scaler, x: Floats, y: Floats, fold_of: Ints
) -> list[tuple[Discriminants, Floats]]:
    """For each shrinkage, the model of all the cases, and each case's outputs without its fold."""
    principal = _leading_axes(x)
    z, fits = x @ principal, []
    for shrinkage in SHRINKAGES:
        outputs = np.empty_like(y)
        for fold in np.unique(fold_of):
            axes, centroids = discriminant_axes(z[fold_of != fold], y[fold_of != fold], shrinkage)
            outputs[fold_of == fold] = _scores(z[fold_of == fold] @ axes, centroids)
        axes, centroids = discriminant_axes(z, y, shrinkage)
        fits.append((Discriminants(scaler, principal @ axes, centroids, shrinkage), outputs))
    return fits


def discriminant_axes(x: Floats, y: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """The axes, and on them the centroid of each class of the indicators `y`; NaN if it is absent.

    The covariance within classes is shrunk towards a sphere of the same size.
    """
    counts = y.sum(axis=0)[:, None]
    means = y.T @ x / counts.clip(min=1)
    within = x - y @ means
    variances, axes = np.linalg.eigh(within.T @ within / len(x))
    axes /= np.sqrt((1 - shrinkage) * variances + shrinkage * max(variances.mean(), 1e-9))
    axes = axes @ np.linalg.svd(means @ axes, full_matrices=False)[2].T
    return axes, np.where(counts > 0, means @ axes, np.nan)


def _leading_axes(x: Floats) -> Floats:
    return principal_axes(x)[0][:, :MOST_AXES]


def _scores(z: Floats, centroids: Floats) -> Floats:
    """Student's log density, not Gauss's: three cases a class tell little of its tails."""
    scores = -np.log1p(cdist(z, centroids, "sqeuclidean") / z.shape[1])
    return np.fmax(scores, np.nanmin(scores, axis=1, keepdims=True))
