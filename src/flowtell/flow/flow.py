"""A solved flow: a mesh, the fields on its cells, and the fluid's viscosity."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.mesh import Mesh

Turbulence = Literal["rans", "les", "laminar"]


@dataclass(frozen=True, eq=False, repr=False)
class Flow:
    """An incompressible flow, in kinematic units.

    Attributes:
        mesh: The cells, in the file's order.
        fields: Float64 cell values: `U` (n_cells, dim), `p`, `nut` (zero if laminar), maybe `k`.
        nu: The kinematic viscosity.
        turbulence: Which momentum equation describes the flow.
        source: Where the flow came from, for messages.
        info: What the source says about itself, as JSON values: `solver`, `turbulence_model`,
            `converged` and the like. None of it reaches a feature.
        terms: The equation's terms, if they were computed on another mesh and carried here:
            (n_cells, n_terms * dim), the components of each term side by side.
    """

    mesh: Mesh
    fields: dict[str, Floats]
    nu: float
    turbulence: Turbulence
    source: str = "a flow in memory"
    info: dict[str, Any] = field(default_factory=dict)
    terms: Floats | None = None

    @property
    def dim(self) -> int:
        """2 or 3."""
        return self.mesh.dim

    @property
    def centers(self) -> Floats:
        """(n_cells, dim) cell centroids."""
        return self.mesh.centers

    @property
    def volumes(self) -> Floats:
        """(n_cells,) cell volumes; areas in 2D."""
        return self.mesh.volumes

    def transformed(
        self, rotation: Floats, shift: Floats, length: float = 1.0, speed: float = 1.0
    ) -> "Flow":
        """The same flow at points `(rotation @ x + shift) / length`, in units of `speed`."""
        units = {"U": speed, "p": speed**2, "k": speed**2, "nut": speed * length}
        fields = {name: values / units[name] for name, values in self.fields.items()}
        fields["U"] = fields["U"] @ rotation.T
        terms = self.terms
        if terms is not None:
            turned = terms.reshape(-1, self.dim) @ rotation.T
            terms = turned.reshape(terms.shape) * (length / speed**2)
        mesh = self.mesh.moved((self.mesh.points @ rotation.T + np.asarray(shift)) / length)
        return replace(self, mesh=mesh, fields=fields, nu=self.nu / (speed * length), terms=terms)

    def __repr__(self) -> str:
        return (
            f"Flow({self.source}: {self.dim}D, {self.mesh.n_cells:,} cells, "
            f"{self.turbulence}, nu={self.nu:.4g})"
        )
