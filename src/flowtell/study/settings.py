"""A study, as conf describes it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flowtell.features.experiments import EXPERIMENTS, RegionKind
from flowtell.features.settings import FeatureSettings
from flowtell.models.settings import ModelSettings, Protocol
from flowtell.study.inputs import LabelSettings

Split = Literal["shuffled", "grouped", "leave_one_group_out"]
NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_-]*$"


class StudySettings(LabelSettings):
    """One entry under `studies`; docs/studies.md describes each setting."""

    name: str = Field(pattern=NAME_PATTERN)
    note: str = ""

    references: tuple[str, ...] = Field(min_length=1)
    features: FeatureSettings = FeatureSettings()
    experiments: tuple[str, ...] = Field(min_length=1)

    train_on: str | None = None
    protocol: Protocol = Protocol()
    other_splits: tuple[Split, ...] = ()
    model: ModelSettings = ModelSettings()
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def protocols(self) -> list[Protocol]:
        """The protocol whose scores count, then those reported beside it."""
        splits = dict.fromkeys([self.protocol.split, *self.other_splits])
        return [self.protocol.model_copy(update={"split": split}) for split in splits]

    def region_kinds(self, among: tuple[RegionKind, ...]) -> list[RegionKind]:
        """Those of these kinds of region that the study's experiments use."""
        used = [EXPERIMENTS[name].region_kinds(self.features) for name in self.experiments]
        return [kind for kind in among if any(kind in kinds for kinds in used)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.experiments)) < len(self.experiments):
            raise ValueError("an experiment is listed twice")
        for name in self.experiments:
            if name not in EXPERIMENTS:
                raise ValueError(f"there is no experiment {name!r}: use {', '.join(EXPERIMENTS)}")
            regions = EXPERIMENTS[name].regions
            if {"expert", "morphed"}.intersection(regions) and not self.features.regions:
                raise ValueError(f"the experiment {name} needs `features.regions`")
            if "morphed" in regions and not self.features.morph:
                raise ValueError(f"the experiment {name} needs `features.morph`")
        return self
