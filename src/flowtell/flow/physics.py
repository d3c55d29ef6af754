"""What a case declares beyond one fluid of constant properties in a fixed Cartesian frame.

Vectors have three components even in 2D, where z is across the plane. A zone is the name of a
field that is 1 in its cells and 0 elsewhere, so that it follows the cells wherever they go.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from flowtell.base.arrays import Floats, Ints

Vector = tuple[float, float, float]
ORIGIN: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Gravity:
    """Gravity, which acts on the density or on Boussinesq's 1 - expansion (T - T0).

    Attributes:
        omitted_density: The density whose hydrostatic pressure the file's pressure leaves out: 0
            in OpenFOAM's `p`, the operating density in Fluent, 1 if it is a kinematic pressure's.
        temperature: The name of the field T, in Boussinesq's approximation only.
    """

    acceleration: Vector
    omitted_density: float = 0.0
    temperature: str | None = None
    expansion: float = 0.0
    reference_temperature: float = 0.0


@dataclass(frozen=True)
class RotatingFrame:
    """The frame in which the flow is steady, everywhere or in a zone. `omega` is in rad/s."""

    omega: Vector
    origin: Vector = ORIGIN
    zone: str | None = None

    def spin(self, dim: int) -> Floats:
        """The (dim, dim) matrix that takes a vector v to omega x v."""
        return np.cross(np.eye(3), self.omega)[:dim, :dim]


@dataclass(frozen=True)
class Axis:
    """The axis of an axisymmetric flow, whose 2D mesh lies in a plane through it."""

    direction: Vector
    origin: Vector = ORIGIN


@dataclass(frozen=True)
class DrivingForce:
    """A uniform force per unit mass, such as a periodic channel's, everywhere or in a zone."""

    acceleration: Vector
    zone: str | None = None


@dataclass(frozen=True)
class Diffusivity:
    """A scalar's diffusivity: `constant + molecular * nu + turbulent * nut`.

    For a temperature, `molecular` is 1 / Pr and `turbulent` is 1 / Prt.
    """

    constant: float = 0.0
    molecular: float = 0.0
    turbulent: float = 0.0


@dataclass(frozen=True)
class Physics:
    """A flow's declared physics. The default is a plain flow's.

    Attributes:
        other_forces: In words, such as "porous zone filter", each declared force that has no term.
        diffusivities: By the scalar's name.
        extent: A slice of a 3D flow and a wall's surface have fields, but no equation.
        density: What the pressure was divided by. Reading sets it.
        variable: Which of the fields `rho` and `nu` the equation takes. Reading sets it.
    """

    gravity: Gravity | None = None
    frames: tuple[RotatingFrame, ...] = ()
    axis: Axis | None = None
    driving_forces: tuple[DrivingForce, ...] = ()
    other_forces: tuple[str, ...] = ()
    diffusivities: dict[str, Diffusivity] = field(default_factory=dict)
    extent: Literal["volume", "slice", "surface"] = "volume"
    density: float = 1.0
    variable: tuple[Literal["rho", "nu"], ...] = ()

    @property
    def fields(self) -> list[str]:
        """The fields that it refers to."""
        zones = [frame.zone for frame in self.frames] + [f.zone for f in self.driving_forces]
        temperature = self.gravity.temperature if self.gravity else None
        return [name for name in (*self.variable, *zones, temperature) if name]

    def frame_velocity(
        self, fields: Mapping[str, Floats], points: Floats, cells: slice | Ints = slice(None)
    ) -> Floats:
        """(n, dim): the velocity of the frames of these cells, at a point for each."""
        dim, total = points.shape[1], np.zeros_like(points)
        for frame in self.frames:
            own = (points - frame.origin[:dim]) @ frame.spin(dim).T
            total += own * fields[frame.zone][cells, None] if frame.zone else own
        return total

    def transformed(
        self, rotation: Floats, shift: Floats, length: float = 1.0, speed: float = 1.0
    ) -> Physics:
        """As `Flow.transformed`. A (2, 3) `rotation` takes it into the plane of a 2D mesh."""
        axes = np.zeros((3, 3))
        axes[: len(rotation), : rotation.shape[1]] = rotation
        if len(rotation) == 2:
            axes[2] = np.cross(axes[0], axes[1]) if rotation.shape[1] == 3 else (0, 0, 1)
        offset = np.pad(np.asarray(shift, float), (0, 3 - len(shift)))

        def vector(old: Vector, factor: float = 1.0, moved: Floats | float = 0.0) -> Vector:
            x, y, z = ((axes @ old + moved) * factor).tolist()
            return x, y, z

        def point(old: Vector) -> Vector:
            return vector(old, 1 / length, offset)

        pull, spin = length / speed**2, float(np.sign(np.linalg.det(axes))) * length / speed
        gravity, axis = self.gravity, self.axis
        return replace(
            self,
            gravity=gravity and replace(gravity, acceleration=vector(gravity.acceleration, pull)),
            frames=tuple(
                RotatingFrame(vector(frame.omega, spin), point(frame.origin), frame.zone)
                for frame in self.frames
            ),
            axis=axis and Axis(vector(axis.direction), point(axis.origin)),
            driving_forces=tuple(
                DrivingForce(vector(force.acceleration, pull), force.zone)
                for force in self.driving_forces
            ),
            diffusivities={
                name: replace(law, constant=law.constant / (speed * length))
                for name, law in self.diffusivities.items()
            },
        )
