"""A study's cases and tables, and the part that each column plays."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from flowtell.base.options import Options
from flowtell.io.options import ReadOptions

# The columns that stand beside the targets' in tables of answers.
_TAKEN = {
    *("case", "experiment", "split", "fold", "all_right"),
    *("novelty", "unlike_training", "unconverged"),
}


class CaseSettings(Options):
    """Where a study's cases and tables are. Relative paths start from `root`."""

    root: Path = Path()
    cases: str
    read: ReadOptions = ReadOptions()
    labels: str | None = None
    label_pattern: str | None = None
    case_column: str | None = None
    sheet: str | None = None
    landmarks: str | None = None
    skip_bad_cases: bool = False
    check_balance: bool = True

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if (self.labels is None) == (self.label_pattern is None):
            raise ValueError("give either `labels` or `label_pattern`")
        return self


class LabelSettings(CaseSettings):
    """Which columns of the labels are predicted, and which are known beforehand."""

    targets: dict[str, Literal["class", "code", "real"] | None] = Field(min_length=1)
    group: str | None = None
    find_groups: bool = True
    conditions: tuple[str, ...] = ()
    speed: PositiveFloat | str = 1.0
    length: PositiveFloat | str = 1.0

    @property
    def inputs(self) -> list[str]:
        """The columns that reach the features. That of the viscosity need not exist."""
        scales = [scale for scale in (self.length, self.speed) if isinstance(scale, str)]
        return list(dict.fromkeys([*self.conditions, *scales, "nu"]))

    @model_validator(mode="after")
    def _targets_stand_apart(self) -> Self:
        for name in self.targets:
            if name in (*self.inputs, self.group):
                raise ValueError(f"{name!r} cannot be both a target and an input to the study")
            if name in _TAKEN or any(name.startswith(f"{other}.") for other in self.targets):
                raise ValueError(
                    f"the target {name!r} is named like a column of flowtell's answers: rename it"
                )
        return self
