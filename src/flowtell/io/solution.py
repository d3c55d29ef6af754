"""What a format's reader hands over: a mesh, arrays under the solver's names, and stated facts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import isclose
from typing import Any

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.flow import Turbulence
from flowtell.flow.mesh import Mesh


@dataclass(frozen=True)
class Array:
    """One of a file's arrays.

    Attributes:
        load: Reads the values, a row per cell. Most arrays are never asked for.
        at_points: Whether the file holds them at points.
        dynamic: Whether the file says that the unit holds a density; None if it is silent.
    """

    load: Callable[[], Floats]
    at_points: bool = False
    dynamic: bool | None = None


@dataclass(frozen=True)
class Statements:
    """What a case says of its physics; None where it is silent. `info` goes to `Flow.info`."""

    nu: float | None = None
    mu: float | None = None
    rho: float | None = None
    turbulence: Turbulence | None = None
    info: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Solution:
    """A solver's output, before its names and units are understood.

    Attributes:
        mesh: The cells.
        axes: (dim, 3), the mesh's axes in the file's coordinates.
        arrays: By their names in the file.
        stated: What the case says of itself.
        is_sheet: Whether the file's cells are polygons, which a slice of a 3D flow has too.
    """

    mesh: Mesh
    axes: Floats
    arrays: dict[str, Array]
    stated: Statements = field(default_factory=Statements)
    is_sheet: bool = False


def choose_time(times: Iterable[float], wanted: float | None) -> float:
    """The time that was asked for, or the last."""
    times = sorted(set(times))
    if wanted is None:
        return times[-1]
    nearest = min(times, key=lambda time: abs(time - wanted))
    if not isclose(nearest, wanted, rel_tol=1e-6):
        shown = ", ".join(f"{time:g}" for time in times[-10:])
        raise InputError(
            f"there is no time {wanted:g}. Give time= (--time) one of "
            f"{'..., ' * (len(times) > 10)}{shown}, or leave it out for the last."
        )
    return nearest
