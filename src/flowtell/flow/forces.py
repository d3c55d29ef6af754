"""The formula of each term. Cells are the last axis of every array here.

Variable density and viscosity take one path, whatever makes them vary: each stress is
div(rho nu ...) / rho, and the pressure's gradient is over the local density.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.threads import in_blocks
from flowtell.flow.derivatives import BLOCK, differentiate, gradient
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh

# Bradshaw's ratio of the turbulent shear stress to k.
BRADSHAW = 0.3


def from_forces(
    flow: Flow,
    work: Callable[[Forces], Floats],
    out: Floats,
    cells: Ints | None = None,
    scalars: Sequence[str] = (),
) -> None:
    """Fill the rows of `out`, one for all cells or for some, with `work`'s columns for a block."""
    names = ["U", "p", *["nut"] * (flow.turbulence != "laminar")]
    names += [*["k"] * (flow.turbulence == "rans"), *flow.physics.variable, "U_covariance"]
    fields = {name: flow.fields[name] for name in (*names, *scalars) if name in flow.fields}
    ends = np.cumsum([values[0].size for values in fields.values()])
    stacked, ambient = np.empty((flow.mesh.n_cells, ends[-1])), _ambient_weight(flow)
    # The file's other fields are read on first use, which is no work for several threads.
    flow = replace(flow, fields={name: flow.fields[name] for name in _also_needed(flow)})

    def stack(rows: slice) -> None:
        parts = [values[rows].reshape(-1, values[0].size) for values in fields.values()]
        np.concatenate(parts, axis=1, out=stacked[rows])

    def by_field(array: Floats) -> dict[str, Floats]:
        parts = zip(fields.items(), np.split(array, ends[:-1]), strict=True)
        return {n: part.reshape(own.shape[1:] + part.shape[1:]) for (n, own), part in parts}

    def use(rows: slice, slopes: Floats, curvatures: Floats) -> None:
        own = rows if cells is None else cells[rows]
        parts = map(by_field, (stacked[own].T.copy(), slopes, curvatures))
        out[rows] = work(Forces(flow, own, ambient, *parts)).T

    in_blocks(stack, len(stacked), BLOCK)
    differentiate(flow.mesh, stacked, use, cells)


def _also_needed(flow: Flow) -> list[str]:
    """The fields that some force takes without their derivatives."""
    names = [*flow.physics.fields, *["U_normal"] * bool(flow.physics.axis)]
    return [name for name in names if name in flow.fields]


class Forces:
    """The terms on a block of cells, each (dim, n), from the fields' values and derivatives."""

    def __init__(
        self,
        flow: Flow,
        cells: slice | Ints,
        ambient: float,
        values: dict[str, Floats],
        slopes: dict[str, Floats],
        curvatures: dict[str, Floats],
    ) -> None:
        self.flow, self.physics, self.cells, self.ambient = flow, flow.physics, cells, ambient
        self.values, self.slopes, self.curvatures = values, slopes, curvatures
        self.u, self.grad_u = values["U"], slopes["U"]

    def advection(self) -> Floats:
        return _dot(self.grad_u, self.u)

    def pressure_gradient(self) -> Floats:
        """Less that of the ambient fluid at rest, which would drown every other term."""
        slope = self.slopes["p"]
        if gravity := self.physics.gravity:
            held = self.ambient - gravity.omitted_density / self.physics.density
            slope = slope - held * self._column(gravity.acceleration)
        return slope / self._density

    def laminar_diffusion(self) -> Floats:
        if self.physics.variable:
            return self._stress("nu")
        return (self.flow.nu or 0.0) * self._laplacian

    def turbulent_diffusion(self) -> Floats:
        """As in the paper, without the transposed gradient of the velocity."""
        if "nut" not in self.values:
            return np.zeros_like(self.u)
        return self.values["nut"] * self._laplacian + _dot(self.grad_u, self._weighted("nut")[1])

    def tke_gradient(self) -> Floats:
        if "nut" not in self.values:
            return np.zeros_like(self.u)
        if "k" in self.values:
            return 2.0 / 3.0 * self._weighted("k")[1]
        # Bradshaw's k = nut * rate / 0.3, where rate = sqrt(2 S:S), by the chain rule.
        strain, (nut, nut_slope) = self._strain, self._weighted("nut")
        rate = np.sqrt(0.5 * np.einsum("ijn,ijn->n", strain, strain))
        rate_slope = np.einsum("ijn,ijkn->kn", strain, self.curvatures["U"])
        rate_slope /= np.where(rate > 0.0, rate, 1.0)
        return 2.0 / 3.0 / BRADSHAW * (rate * nut_slope + nut * rate_slope)

    def sgs_stress(self) -> Floats:
        return -self._stress("nut")

    def swirl(self) -> Floats:
        """The centripetal part of advection in an axisymmetric flow."""
        return -(self.flow.fields["U_normal"][self.cells] ** 2) * self._outward

    def rotation(self) -> Floats:
        """The rate of change, at a fixed point, of an absolute velocity that turns with its frame.

        With advection it makes up the relative advection, Coriolis and centrifugal forces.
        """
        total = np.zeros_like(self.u)
        for frame in self.physics.frames:
            total += self._zone(frame.zone) * (frame.spin(self.flow.dim) @ self.u)
        return total - _dot(self.grad_u, self._frame_velocity)

    def buoyancy(self) -> Floats:
        gravity = self.physics.gravity
        assert gravity is not None
        excess = (_weights(self.flow, self.cells) - self.ambient) / self._density
        return excess * self._column(gravity.acceleration)

    def driving_force(self) -> Floats:
        forces = self.physics.driving_forces
        return np.sum([self._zone(f.zone) * self._column(f.acceleration) for f in forces], axis=0)

    def resolved_stress(self) -> Floats:
        """div(rho R) / rho, where R is the covariance of the velocity's fluctuations."""
        covariance, slope = self._weighted("U_covariance")
        return np.einsum("ijjn->in", slope) + _dot(covariance, self._outward)

    def transport(self, scalar: str) -> tuple[Floats, Floats]:
        """A scalar's advection and diffusion, (n,) each. They are equal where it has no source."""
        law, slope = self.physics.diffusivities[scalar], self.slopes[scalar]
        diffusivity, change = (
            np.full(slope.shape[1], law.constant),
            law.constant * self._density_slope,
        )
        for name, share in (("nu", law.molecular), ("nut", law.turbulent)):
            value, value_slope = self._weighted(name)
            diffusivity, change = diffusivity + share * value, change + share * value_slope
        laplacian = np.einsum("jjn->n", self.curvatures[scalar]) + (slope * self._outward).sum(0)
        advection = ((self.u - self._frame_velocity) * slope).sum(axis=0)
        return advection, diffusivity * laplacian + (change * slope).sum(axis=0)

    def _stress(self, viscosity: str) -> Floats:
        """div(rho nu (2 S - 2/3 div u)) / rho. Only a variable density lets div u be non-zero."""
        nu, slope = self._weighted(viscosity)
        force = nu * self._laplacian + _dot(self._strain, slope)
        if "rho" not in self.values:
            return force
        hoop = (self.u * self._outward).sum(axis=0)
        divergence = np.einsum("iin->n", self.grad_u) + hoop
        change = np.einsum("iijn->jn", self.curvatures["U"]) - hoop * self._outward
        change += np.einsum("ijn,in->jn", self.grad_u, self._outward)
        return force + nu / 3.0 * change - 2.0 / 3.0 * divergence * slope

    def _weighted(self, name: str) -> tuple[Floats, Floats]:
        """A field f, and grad(rho f) / rho."""
        if name not in self.values:
            value = np.full(self.u.shape[1], (self.flow.nu or 0.0) if name == "nu" else 0.0)
            return value, value * self._density_slope
        value, slope = self.values[name], self.slopes[name]
        if "rho" in self.values:
            slope = slope + value[..., None, :] * self._density_slope
        return value, slope

    @cached_property
    def _density(self) -> Floats | float:
        """Over the one that the pressure was divided by."""
        return self.values["rho"] / self.physics.density if "rho" in self.values else 1.0

    @cached_property
    def _density_slope(self) -> Floats:
        """grad(rho) / rho."""
        if "rho" not in self.values:
            return np.zeros_like(self.u)
        return self.slopes["rho"] / self.values["rho"]

    @cached_property
    def _strain(self) -> Floats:
        """2 S."""
        return self.grad_u + self.grad_u.swapaxes(0, 1)

    @cached_property
    def _laplacian(self) -> Floats:
        laplacian = np.einsum("ijjn->in", self.curvatures["U"])
        if not self.physics.axis:
            return laplacian
        outward = self._outward
        return laplacian + _dot(self.grad_u, outward) - (self.u * outward).sum(axis=0) * outward

    @cached_property
    def _outward(self) -> Floats:
        """The radial unit vector over the radius, if the flow is axisymmetric; otherwise zero."""
        if not (axis := self.physics.axis):
            return np.zeros_like(self.u)
        across = np.array([-axis.direction[1], axis.direction[0]])
        heights = (self.flow.centers[self.cells] - axis.origin[:2]) @ across
        return across[:, None] / heights

    @cached_property
    def _frame_velocity(self) -> Floats:
        flow = self.flow
        return self.physics.frame_velocity(flow.fields, flow.centers[self.cells], self.cells).T

    def _zone(self, name: str | None) -> Floats:
        return self.flow.fields[name][self.cells] if name else np.ones(self.u.shape[1])

    def _column(self, vector: Sequence[float]) -> Floats:
        return np.array(vector[: self.flow.dim])[:, None]


def strain_rate(mesh: Mesh, velocity: Floats) -> Floats:
    """sqrt(2 S:S) in each cell."""
    slopes = gradient(mesh, velocity)
    return np.linalg.norm(slopes + slopes.swapaxes(1, 2), axis=(1, 2)) / np.sqrt(2.0)


def _weights(flow: Flow, cells: slice | Ints) -> Floats:
    """The density that gravity acts on, over the one that the pressure was divided by."""
    gravity = flow.physics.gravity
    if gravity and gravity.temperature:
        warmth = flow.fields[gravity.temperature][cells] - gravity.reference_temperature
        return 1.0 - gravity.expansion * warmth
    if "rho" in flow.physics.variable:
        return flow.fields["rho"][cells] / flow.physics.density
    return np.ones_like(flow.volumes[cells])


def _ambient_weight(flow: Flow) -> float:
    """The one of `_weights` from which buoyancy is least on average: of two phases, the lighter."""
    if not flow.physics.gravity:
        return 0.0
    weights = _weights(flow, slice(None))
    order = np.argsort(weights)
    shares = np.cumsum((flow.volumes / np.abs(weights))[order])
    # Interpolated, so that it does not jump as a case changes.
    return float(np.interp(shares[-1] / 2.0, shares, weights[order]))


def _dot(tensor: Floats, vector: Floats) -> Floats:
    return np.einsum("ijn,jn->in", tensor, vector)
