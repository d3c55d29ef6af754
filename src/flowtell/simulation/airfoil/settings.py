"""Which airfoils a study simulates, and in what flow."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from flowtell.base.options import Options
from flowtell.simulation.airfoil.presets import PresetName

_Digit = Annotated[int, Field(ge=0, le=9)]
_Thickness = Annotated[int, Field(ge=5, le=50)]
_RoomyThickness = Annotated[int, Field(ge=12, le=50)]


class Freestream(Options):
    """The flow far from an airfoil of 1 m chord: m/s, degrees from the chord, and m2/s."""

    speed: float = Field(default=30.0, gt=0.0, le=100.0)
    incidence: float = Field(default=10.0, ge=-20.0, le=20.0)
    nu: float = Field(default=1.48e-5, gt=0.0, le=1e-2)


class _Family(Options):
    """Each digit's lowest and highest value, both included, and how the airfoils are solved."""

    camber: tuple[_Digit, _Digit] = (0, 9)
    position: tuple[_Digit, _Digit] = (0, 9)
    thickness: tuple[_Thickness, _Thickness] = (5, 50)
    preset: PresetName = "coarse"
    freestream: Freestream = Freestream()
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name in ("camber", "position", "thickness"):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"{name} must be [lowest, highest], not [{low}, {high}]")
        return self


class NacaSet(_Family):
    """Intact airfoils labelled by their digits. NACA 0012 is always one of the `cases`."""

    kind: Literal["naca"]
    cases: int = Field(default=3025, ge=1)


class DefectSet(_Family):
    """Each of 18 defects on `bases` airfoils thick enough for two cavities, and an intact 0012."""

    kind: Literal["defects"]
    bases: int = Field(default=200, ge=1)
    thickness: tuple[_RoomyThickness, _RoomyThickness] = (12, 50)


AirfoilSet = Annotated[NacaSet | DefectSet, Field(discriminator="kind")]
