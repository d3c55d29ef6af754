"""A study, as conf describes it."""

from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from flowtell.clustering.settings import PAPER as PAPER_CLUSTERS
from flowtell.features.experiments import BUILT_IN, Experiment
from flowtell.features.extractor import methods_for, settled
from flowtell.features.settings import FeatureSettings
from flowtell.models.settings import PAPER as PAPER_NETWORKS
from flowtell.models.settings import ModelSettings, Protocol
from flowtell.study.inputs import LabelSettings

Split = Literal["shuffled", "grouped", "leave_one_group_out"]
NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_-]*$"


class StudySettings(LabelSettings):
    """One entry under `studies`; docs/studies.md describes each setting."""

    name: str = Field(pattern=NAME_PATTERN)
    note: str = ""

    references: tuple[str, ...] = Field(min_length=1)
    as_published: bool = False
    features: FeatureSettings = Field(FeatureSettings(), validate_default=True)
    experiments: tuple[str, ...] = Field(min_length=1)
    declared: dict[str, Experiment] = Field(BUILT_IN, exclude=True)

    train_on: str | None = None
    protocol: Protocol = Protocol()
    other_splits: tuple[Split, ...] = ()
    model: ModelSettings = Field(ModelSettings(), validate_default=True)
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def protocols(self) -> list[Protocol]:
        """The protocol whose scores count, then those reported beside it."""
        splits = dict.fromkeys([self.protocol.split, *self.other_splits])
        return [self.protocol.model_copy(update={"split": split}) for split in splits]

    @property
    def sensors(self) -> str | None:
        """The place of its table of sensors, if it has one."""
        return self.features.sensors if isinstance(self.features.sensors, str) else None

    @property
    def sensor_experiment(self) -> str | None:
        """The first of its experiments that takes readings."""
        return next((n for n in self.experiments if self.declared[n].takes_readings), None)

    def experiment(self, name: str) -> Experiment:
        return settled(self.declared[name], self.features)

    def region_sets(self, stage: str, experiment: str | None = None) -> list[str]:
        """The sets of regions that a pipeline finds, for one experiment or for all."""
        names = [experiment] if experiment else self.experiments
        used = (regions for name in names for regions in self.experiment(name).regions)
        shares = methods_for(used, self.features).items()
        return [regions for method, share in shares if method.stage == stage for regions in share]

    @field_validator("features")
    @classmethod
    def _published_clusters(
        cls, features: FeatureSettings, info: ValidationInfo
    ) -> FeatureSettings:
        if not info.data.get("as_published"):
            return features
        given = features.clustering.model_dump(exclude_unset=True)
        return features.model_copy(update={"clustering": PAPER_CLUSTERS.model_copy(update=given)})

    @field_validator("model")
    @classmethod
    def _published_networks(cls, model: ModelSettings, info: ValidationInfo) -> ModelSettings:
        given = model.model_dump(exclude_unset=True)
        return PAPER_NETWORKS.model_copy(update=given) if info.data.get("as_published") else model

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.experiments)) < len(self.experiments):
            raise ValueError("an experiment is listed twice")
        for name in self.experiments:
            if name not in self.declared:
                raise ValueError(f"there is no experiment {name!r}: use {', '.join(self.declared)}")
            try:
                self.experiment(name)
            except ValueError as error:
                raise ValueError(f"the experiment {name} {error}") from None
        return self
