"""An experiment is data: which regions, which quantities, which model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BeforeValidator, Field

from flowtell.base.options import Options
from flowtell.base.plugins import Plugin
from flowtell.features.averages import Averages
from flowtell.models.settings import ModelKind

Names = Annotated[tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Experiment(Options):
    """One entry under `experiments`; docs/extending.md describes each setting."""

    regions: Names = Field(min_length=1)
    otherwise: tuple[Names, ...] = ()
    quantities: Names = Field(("flow",), min_length=1)
    model: ModelKind | Plugin = "auto"
    summary: str = ""

    def row(self, averages: Mapping[str, Averages]) -> dict[str, float]:
        """One case's features. A set whose regions' names are taken puts its own before them."""
        row: dict[str, float] = {}
        for name in self.regions:
            own = averages[name].row(self.quantities)
            row |= own if row.keys().isdisjoint(own) else {f"{name}_{k}": own[k] for k in own}
        return row


EXPERIMENTS = {
    name: Experiment(**entry)
    for name, entry in yaml.safe_load(Path(__file__).with_suffix(".yml").read_text()).items()
}
