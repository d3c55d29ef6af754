"""A study's cases and tables, and the part that each column plays."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from flowtell.base.options import Options
from flowtell.io.options import ReadOptions


class CaseSettings(Options):
    """Where a study's cases and tables are. Relative paths start from `root`."""

    root: Path = Path()
    cases: str
    read: ReadOptions = ReadOptions()
    labels: str | None = None
    label_pattern: str | None = None
    landmarks: str | None = None
    skip_bad_cases: bool = False

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if (self.labels is None) == (self.label_pattern is None):
            raise ValueError("give either `labels` or `label_pattern`")
        return self


class LabelSettings(CaseSettings):
    """Which columns of the labels are predicted, and which are known beforehand."""

    targets: dict[str, Literal["class", "code", "real"] | None] = Field(min_length=1)
    group: str | None = None
    conditions: tuple[str, ...] = ()
    speed: PositiveFloat | str = 1.0
    length: PositiveFloat | str = 1.0

    @model_validator(mode="after")
    def _no_target_is_an_input(self) -> Self:
        inputs = {*self.conditions, self.speed, self.length, self.group, "nu"}
        if leaked := sorted(inputs.intersection(self.targets), key=str):
            raise ValueError(f"{leaked[0]!r} cannot be both a target and an input to the study")
        return self
