"""Regions by a user's own class, which has `fit(reference)` and `weights(flow)`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from flowtell.base.errors import InputError
from flowtell.base.plugins import Plugin
from flowtell.features.method import RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings


@dataclass(frozen=True, eq=False)
class CustomRegions(RegionMethod):
    """The classes under `features.methods`, and the attributes that fitting gave each."""

    plugins: dict[str, Plugin]
    attributes: dict[str, dict[str, Any]]

    uses = ("methods",)

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        return dict.fromkeys(settings.methods)

    @classmethod
    def fit(
        cls, reference: PreparedFlow, settings: FeatureSettings, sets: Collection[str], seed: int
    ) -> Self:
        plugins = {name: settings.methods[name] for name in sets}
        methods = {name: plugin() for name, plugin in plugins.items()}
        for method in methods.values():
            method.fit(reference.flow)
        return cls(plugins, {name: vars(method) for name, method in methods.items()})

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        return {name: self._regions(name, case) for name in self.plugins if name in sets}

    def _regions(self, name: str, case: PreparedFlow) -> Regions:
        method, volumes = self.plugins[name](), case.weights
        vars(method).update(self.attributes[name])
        shares = method.weights(case.flow)
        if not shares or any(
            np.shape(s) != volumes.shape or np.min(s) < 0 for s in shares.values()
        ):
            raise InputError(
                f"{self.plugins[name].type}.weights must map each region's name to an array "
                "with a weight of zero or more for every cell."
            )
        rows = [sparse.csr_array((share * volumes)[None]) for share in shares.values()]
        return Regions.from_matrix(list(map(str, shares)), sparse.vstack(rows, "csr"))
