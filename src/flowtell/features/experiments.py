"""An experiment is data: which regions, which quantities, which model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from flowtell.base.options import Options
from flowtell.base.plugins import Plugin
from flowtell.features.averages import Averages
from flowtell.models.settings import ModelKind
from flowtell.sensors.settings import MODEL

Names = Annotated[tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Experiment(Options):
    """One entry under `experiments`; docs/extending.md describes each setting."""

    regions: Names = Field(min_length=1)
    otherwise: tuple[Names, ...] = ()
    quantities: Names = Field(("flow",), min_length=1)
    model: ModelKind | Literal["sensors"] | Plugin = "auto"
    summary: str = ""

    @property
    def takes_readings(self) -> bool:
        """Whether its model is the one that is trained and scored with the sensors' noise."""
        return self.model == MODEL

    @model_validator(mode="after")
    def _noise_is_counted(self) -> Self:
        sets = {name for choice in (self.regions, *self.otherwise) for name in choice}
        if sets != {MODEL} if self.takes_readings else MODEL in sets:
            raise ValueError(
                "`regions: sensors` and `model: sensors` go together and alone, since no other "
                "model allows for the readings' noise"
            )
        return self

    def row(self, averages: Mapping[str, Averages]) -> dict[str, float]:
        """One case's features. A set whose regions' names are taken puts its own before them."""
        row: dict[str, float] = {}
        for name in self.regions:
            own = averages[name].row(self.quantities)
            row |= own if row.keys().isdisjoint(own) else {f"{name}_{k}": own[k] for k in own}
        return row


BUILT_IN = {
    name: Experiment(**entry)
    for name, entry in yaml.safe_load(Path(__file__).with_suffix(".yml").read_text()).items()
}
EXPERIMENTS = {name: own for name, own in BUILT_IN.items() if not own.takes_readings}
"""Those that see the whole flow."""
