"""What a set of nose simulations is made of."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flowtell.base.options import Options

N_PATIENTS = 7
# Two sides, four sites and three severities of each of two pathologies.
N_DEFORMATIONS = 48
N_IRREGULAR_PATIENTS = 10


class Inspiration(Options):
    """How an airway's flow is simulated, in SI units.

    Attributes:
        cell_size: The edge of the mesh's cubes. Larger ones would not fit the narrowest gaps.
        flow_rate: The air drawn through both nostrils; 16 litres a minute is quiet breathing.
        time_step: Of the LES.
        transient: The time that passes before averaging starts.
        averaging: The time over which the fields are averaged.
    """

    cell_size: float = Field(default=0.9e-3, ge=0.2e-3, le=1.3e-3)
    flow_rate: float = Field(default=16e-3 / 60, ge=5e-5, le=1e-3)
    time_step: float = Field(default=1e-3, ge=1e-6, le=2e-3)
    transient: float = Field(default=0.04, ge=0.0, le=10.0)
    averaging: float = Field(default=0.06, ge=0.004, le=10.0)


class NoseSet(Options):
    """A seeded set of airways. A smaller set is the start of a larger one.

    Attributes:
        kind: `nosepat` is seven patients, healthy and with deformations carried from the first.
            `nosereal` is other patients, each with an irregular pathology of their own.
        n_cases: The number of pathological cases.
        seed: Decides the patients and their pathologies.
        flow: How each is simulated.
    """

    kind: Literal["nosepat", "nosereal"]
    n_cases: int = Field(ge=0)
    seed: int = Field(default=0, ge=0)
    flow: Inspiration = Inspiration()

    @model_validator(mode="after")
    def _has_that_many_cases(self) -> Self:
        most = N_PATIENTS * N_DEFORMATIONS if self.kind == "nosepat" else N_IRREGULAR_PATIENTS
        if self.n_cases > most:
            raise ValueError(f"{self.kind} has {most} distinct cases: lower n_cases")
        return self
