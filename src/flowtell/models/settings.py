"""How models are trained and validated. Table 4 gives the networks, and section 5.6 the folds."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from flowtell.base.options import Options

ModelKind = Literal["mlp", "point_transformer", "auto", "gaussian_process", "linear", "directions"]


class ModelSettings(Options):
    """The networks' shapes and schedule, and the bounds on the kernel models' work."""

    mlp_widths: tuple[PositiveInt, ...] = Field((256, 128, 64, 32, 16, 8), min_length=1)
    mlp_learning_rate: float = Field(3e-3, gt=0, le=1)
    mlp_decay: float = Field(0.985, gt=0, le=1, description="The rate's factor per decay_steps.")
    decay_steps: int = Field(150, ge=1)
    attention_widths: tuple[Annotated[int, Field(gt=0, multiple_of=4)], ...] = Field(
        (32, 64), min_length=1
    )
    transformer_widths: tuple[PositiveInt, ...] = Field((128, 64, 32, 16), min_length=1)
    transformer_learning_rate: float = Field(3e-3, gt=0, le=1)
    batch_size: int = Field(32, ge=1)
    max_epochs: int = Field(1000, ge=1)
    patience: int = Field(20, ge=1)
    least_gain: float = Field(0.01, ge=0, lt=1, description="Of the loss, to renew the patience.")
    averaging: float = Field(0.1, ge=0, le=1, description="The share of the steps averaged over.")
    huber: float | None = Field(0.1, gt=0, description="The error beyond which the loss is linear.")
    inputs: Literal["components", "arcsinh", "standard"] = "components"
    accelerator: Literal["cpu", "gpu", "cuda", "mps", "auto"] = "cpu"
    tuning_cases: int = Field(500, ge=20, le=5000, description="Cases that fit a kernel's shape.")
    kernel_cases: int = Field(4000, ge=20, le=20000, description="Cases a kernel model keeps.")


PAPER = ModelSettings(
    mlp_learning_rate=1e-3,
    transformer_learning_rate=1e-4,
    batch_size=16,
    patience=10,
    least_gain=0.0,
    averaging=0.0,
    huber=None,
    inputs="standard",
)


class Protocol(Options):
    """How a study is scored.

    Attributes:
        split: `shuffled` folds are stratified by class; `grouped` ones also keep each group on
            one side; `leave_one_group_out` has a fold per group.
        folds: The number of shuffled or grouped folds.
        validation_share: The share of a training fold that stops a network early.
        trainings: How many models are trained when another study is the training set.
    """

    split: Literal["shuffled", "grouped", "leave_one_group_out"] = "shuffled"
    folds: int = Field(5, ge=2, le=100)
    validation_share: float = Field(0.2, gt=0, le=0.5)
    trainings: int = Field(11, ge=1, le=101)
