"""Sharing each cell among clusters, so that their averages follow a shape without jumps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.clustering.responsibilities import expected_moments, log_densities
from flowtell.clustering.settings import ClusteringSettings
from flowtell.clustering.variational import Posterior, Prior, label_moments, update

# A stopping rule would give similar flows different numbers of them, and so a jump.
ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class Mixture:
    """A fitted mixture, as the sums over its rows, which a further fit can add to.

    Attributes:
        moments: (k, d + 1, d + 1) each component's sum of z z^T, where z = (1, row - center).
    """

    prior: Prior
    moments: Floats

    @classmethod
    def of(cls, rows: Floats, labels: Ints, settings: ClusteringSettings) -> Self:
        """The mixture whose components are these clusters, blurred."""
        ones = np.ones(len(rows))
        concentration = settings.concentration or 1 / settings.n_components
        prior = Prior.of(rows, ones, concentration, settings.reg_covar + settings.blur**2)
        return cls(prior, label_moments(rows, ones, labels, labels.max() + 1, prior.center))

    @cached_property
    def posterior(self) -> Posterior:
        return update(self.moments, self.prior)

    def sharpened(self, reg_covar: float) -> Self:
        """Without the blur."""
        return replace(self, prior=replace(self.prior, reg_covar=reg_covar))

    def adapted(self, rows: Floats, anchor: float) -> Self:
        """A fit to other rows, which starts from this mixture and has it as its prior.

        Unanchored, two flows a percent apart end in different optima.
        """
        known = anchor * self.moments
        weights = np.full(len(rows), self.moments[:, 0, 0].sum() / len(rows))
        mixture = self
        for _ in range(ITERATIONS):
            own, _ = expected_moments(rows, weights, self.prior.center, mixture.posterior.forms)
            mixture = replace(self, moments=known + own)
        return mixture

    def shares(self, rows: Floats, temperature: float) -> Floats:
        """(k, n_rows) each component's share of each row."""
        shares = np.empty((len(self.moments), len(rows)))
        for block, densities in log_densities(rows, self.prior.center, self.posterior.forms):
            shares[:, block] = densities.T
        if not temperature:
            return 1.0 * (shares.argmax(axis=0) == np.arange(len(shares))[:, None])
        shares -= shares.max(axis=0)
        shares /= temperature
        # Subnormal numbers are slow.
        np.exp(np.maximum(shares, -100.0, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        return shares
