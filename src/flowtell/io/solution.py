"""What a format's reader hands over: a mesh, arrays under the solver's names, and stated facts.

All of it is in the file's own coordinates and units. A reader refuses no physics: it declares it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose
from typing import Any

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.boundaries import BoundaryKind
from flowtell.flow.fields import Dimensions, Role, Turbulence
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics


@dataclass(frozen=True)
class Array:
    """One of a file's arrays, or one that its reader derives, such as a mixture's density.

    Attributes:
        load: Reads the values, a row per cell or face. Most arrays are never asked for. A tensor
            is (n, 3, 3), nine components by rows, or six in VTK's order: xx, yy, zz, xy, yz, xz.
        at_points: Whether the file holds them at points.
        dimensions: If the file states them.
        role: If the reader knows it better than the name tells, as for a zone's marker.
    """

    load: Callable[[], Floats]
    at_points: bool = False
    dimensions: Dimensions | None = None
    role: Role | None = None


@dataclass(frozen=True)
class Patch:
    """A named part of the boundary.

    Attributes:
        faces: Indices into the faces of `Solution.mesh`.
        kind: If the file states it, or its boundary conditions leave no doubt.
        arrays: The values that the file has on these faces, under the names of the cells' arrays.
            One whose `load` gives None takes the values of the cells next to the faces.
    """

    faces: Ints
    kind: BoundaryKind | None = None
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Scales:
    """What a dimensionless file's arrays were divided by, in SI units; None if it is not known.

    Pressure was divided by density * speed^2, and lengths by nothing.
    """

    speed: float | None = None
    density: float | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class Statements:
    """What a case says of its physics; None where it is silent.

    Attributes:
        nu, mu, rho: Only if they are constant. One that varies is an array of that name.
        info: Goes to `Flow.info`.
        physics: With the arrays' names for its zones and scalars.
        viscosity_law: The kinematic viscosity at each strain rate, sqrt(2 S:S).
        relative_velocity: Whether the velocity is relative to `physics.frames`.
        unsteady: Whether the solver marched in time.
        scales: Marks the arrays as dimensionless. All else here stays in SI units.
        unevaluated: For `nu`, `rho` or `turbulence`, why it must be given as an option.
    """

    nu: float | None = None
    mu: float | None = None
    rho: float | None = None
    turbulence: Turbulence | None = None
    info: dict[str, Any] = field(default_factory=dict)
    physics: Physics = field(default_factory=Physics)
    viscosity_law: Callable[[Floats], Floats] | None = None
    relative_velocity: bool = False
    unsteady: bool | None = None
    scales: Scales | None = None
    unevaluated: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Series:
    """The saved times of an unsteady run on one fixed mesh.

    Attributes:
        times: Rising, without the initial conditions. Numbers of steps will do.
        at: The solution at one of them, on the same mesh. It keeps no values once it is dropped.
    """

    times: Sequence[float]
    at: Callable[[float], Solution]


@dataclass(frozen=True)
class Solution:
    """A solver's output at one time, before its names and units are understood.

    Attributes:
        mesh: The cells.
        axes: (dim, 3), the mesh's axes in the file's coordinates.
        arrays: By their names in the file.
        stated: What the case says of itself.
        is_sheet: Whether the file's cells are polygons, which a slice of a 3D flow has too.
        patches: The named boundaries. They need not cover the whole boundary. One named "" only
            gives values, for faces that have no name.
        series: If the run is unsteady and saved several times. A steady run's iterations are none.
    """

    mesh: Mesh
    axes: Floats
    arrays: dict[str, Array]
    stated: Statements = field(default_factory=Statements)
    is_sheet: bool = False
    patches: dict[str, Patch] = field(default_factory=dict)
    series: Series | None = None

    def load(self, name: str) -> Floats:
        return self.arrays[name].load()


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
            f"{'..., ' * (len(times) > 10)}{shown}, or latest."
        )
    return nearest
