"""What a field is, so that it can be scaled, turned and chosen without a list of names.

A field's rank is in its shape: (n,) is a scalar, (n, dim) a vector, (n, dim, dim) a tensor.
"""

from collections import UserDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from flowtell.base.arrays import Floats

# The powers of mass, length, time and temperature: the first four of OpenFOAM's.
Dimensions = tuple[float, float, float, float]
NUMBER: Dimensions = (0, 0, 0, 0)
SPEED: Dimensions = (0, 1, -1, 0)
SPEED_SQUARED: Dimensions = (0, 2, -2, 0)
DIFFUSIVITY: Dimensions = (0, 2, -1, 0)
DENSITY: Dimensions = (1, -3, 0, 0)
PRESSURE: Dimensions = (1, -1, -2, 0)
DYNAMIC_VISCOSITY: Dimensions = (1, -1, -1, 0)
TEMPERATURE: Dimensions = (0, 0, 0, 1)

# flow: in the momentum equation. quantity: any other physical field, such as a temperature.
# derived: a function of those, or a turbulence model's variable. geometry: of the shape or mesh.
# solver: a residual, a flux, a copy from an earlier time.
Role = Literal["flow", "quantity", "derived", "geometry", "solver"]
Turbulence = Literal["rans", "les", "laminar"]


@dataclass(frozen=True)
class FieldKind:
    """A field's dimensions, which are None if nothing tells them, and what it describes."""

    dimensions: Dimensions | None = None
    role: Role = "quantity"


# The fields that have one name and unit whatever their file calls them.
STANDARD = {
    "U": FieldKind(SPEED, "flow"),
    "p": FieldKind(SPEED_SQUARED, "flow"),
    "nut": FieldKind(DIFFUSIVITY, "flow"),
    "k": FieldKind(SPEED_SQUARED, "flow"),
    "rho": FieldKind(DENSITY, "flow"),
    "nu": FieldKind(DIFFUSIVITY, "flow"),
    "U_normal": FieldKind(SPEED, "quantity"),
    "U_covariance": FieldKind(SPEED_SQUARED, "flow"),
}


class LazyFields(UserDict[str, Any]):
    """Arrays by name, each of which may be given as a function that is called on first use."""

    def __getitem__(self, name: str) -> Floats:
        if callable(self.data[name]):
            self.data[name] = self.data[name]()
        return self.data[name]

    def __reduce__(self) -> tuple[type, tuple[dict[str, Floats]]]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"fields({', '.join(self)})"


def mapped(fields: Mapping[str, Floats], change: Callable[[str, Floats], Floats]) -> Any:
    """The fields, each changed by `change(name, values)`. Lazy ones stay lazy."""
    if not isinstance(fields, LazyFields):
        return {name: change(name, values) for name, values in fields.items()}

    def changed(name: str) -> Floats:
        return change(name, fields[name])

    return LazyFields({name: partial(changed, name) for name in fields})


def rank(values: Floats, dim: int) -> int:
    """0, 1 or 2. An array with any other number of components is a row of scalars."""
    return values.ndim - 1 if set(values.shape[1:]) == {dim} else 0


def turned(values: Floats, rotation: Floats) -> Floats:
    """A field's values in the axes that are the rows of `rotation`. A scalar's are not copied."""
    order = rank(values, rotation.shape[1])
    if order == 0:
        return values
    return values @ rotation.T if order == 1 else rotation @ values @ rotation.T


def unit(
    dimensions: Dimensions | None,
    length: float = 1.0,
    speed: float = 1.0,
    density: float = 1.0,
    temperature: float = 1.0,
) -> float:
    """The size of a field's unit in the system of these scales; 1 if its dimensions are unknown."""
    mass, distance, time, heat = dimensions or NUMBER
    return speed**-time * length ** (distance + time + 3 * mass) * density**mass * temperature**heat


def unit_name(dimensions: Dimensions | None) -> str:
    """Such as m2/s2. It holds if the case is in SI units, which flowtell does not need."""
    if dimensions is None:
        return ""
    powers = list(zip(("kg", "m", "s", "K"), dimensions, strict=True))
    above, below = (
        " ".join(base + f"{abs(p):g}" * (abs(p) != 1) for base, p in powers if p * sign > 0)
        for sign in (1, -1)
    )
    return (above or "1") + (f"/({below})" if " " in below else f"/{below}" if below else "")


def magnitudes(values: Floats) -> Floats:
    """(n,): a scalar's own values, or the norms of anything else."""
    return values if values.ndim == 1 else np.linalg.norm(values.reshape(len(values), -1), axis=1)
