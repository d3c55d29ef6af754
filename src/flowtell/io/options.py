"""How a case is to be read, where it does not say."""

from typing import Literal

from pydantic import PositiveFloat

from flowtell.base.options import Options
from flowtell.flow.fields import Turbulence


class ReadOptions(Options):
    """The options of `flowtell.read`."""

    nu: PositiveFloat | None = None
    rho: PositiveFloat | None = None
    fields: dict[str, str | tuple[str, ...]] | None = None
    time: float | Literal["latest", "mean"] | None = None
    turbulence: Turbulence | None = None
    region: str | None = None
    equation: Literal["full", "paper"] | None = None

    def overridden(self, other: ReadOptions) -> ReadOptions:
        return self.model_copy(update=other.model_dump(exclude_none=True))
