"""A solved flow: a mesh, the fields on its cells, its boundaries and its physics."""

from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError, listed
from flowtell.flow.boundaries import (
    Boundary,
    BoundaryKind,
    NamedFaces,
    WallFaces,
    complete_boundaries,
    find_walls,
)
from flowtell.flow.fields import (
    STANDARD,
    FieldKind,
    Role,
    Turbulence,
    magnitudes,
    mapped,
    turned,
    unit,
)
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics


@dataclass(frozen=True, eq=False, repr=False)
class Flow:
    """A flow, with its pressure and viscosities in kinematic units.

    Attributes:
        mesh: The cells, in the file's order.
        fields: Float64 cell values. `U` (n_cells, dim), `p`, `nut` (zero if laminar) and the rest
            of `STANDARD` have those names in every format. Any other field has the file's name for
            it, and is read on first use. A flow may lack `p`, and a wall's surface `U` too.
        nu: The kinematic viscosity, or its mean; None if it is unknown.
        turbulence: Which momentum equation describes the flow.
        source: Where the flow came from, for messages.
        info: What the source says about itself, as JSON values: `solver`, `turbulence_model`,
            `converged` and the like. None of it reaches a feature.
        terms: The equation's terms, if they were computed earlier or on another mesh:
            (n_cells, n_terms * dim), the components of each term side by side.
        carried: The names of those terms, if they are not the ones that the flow would give.
        kinds: The dimensions and roles of fields that are not standard. `kind` gives any field's.
        named_boundaries: As the file gives them. `boundaries` completes them.
    """

    mesh: Mesh
    fields: MutableMapping[str, Floats]
    nu: float | None
    turbulence: Turbulence
    source: str = "a flow in memory"
    info: dict[str, Any] = field(default_factory=dict)
    terms: Floats | None = None
    carried: tuple[str, ...] | None = None
    kinds: dict[str, FieldKind] = field(default_factory=dict)
    physics: Physics = field(default_factory=Physics)
    named_boundaries: dict[str, NamedFaces] = field(default_factory=dict)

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
        """(n_cells,) cell volumes; areas in 2D and on a surface."""
        return self.mesh.volumes

    @cached_property
    def boundaries(self) -> dict[str, Boundary]:
        """By name. What the file leaves unsaid is inferred from the mesh and the velocity.

        A slice or a surface has none: its edges are where it was cut.
        """
        if self.physics.extent != "volume":
            return {}
        return complete_boundaries(self.mesh, self.fields, self.named_boundaries, self.physics)

    @cached_property
    def walls(self) -> WallFaces:
        """By `find_walls`, which is told only of boundaries that the file names."""
        return find_walls(self.mesh, self.boundaries if self.named_boundaries else None)

    def faces_of(self, kind: BoundaryKind) -> Ints:
        """The faces of all the boundaries of one kind."""
        parts = [part.faces for part in self.boundaries.values() if part.kind == kind]
        return np.concatenate([np.empty(0, int), *parts])

    def boundary_mean(self, name: str, *kinds: BoundaryKind) -> float | None:
        """A scalar's mean, or a vector's mean size, over the first of these kinds that it has."""
        for kind in kinds:
            if parts := [part for part in self.boundaries.values() if part.kind == kind]:
                total = sum(part.areas @ magnitudes(part.fields[name]) for part in parts)
                return float(total / sum(part.areas.sum() for part in parts))
        return None

    def kind(self, name: str) -> FieldKind:
        """A field's dimensions, and its role as far as its name and dimensions tell."""
        return self.kinds.get(name) or STANDARD.get(name) or FieldKind()

    def role(self, name: str) -> Role:
        """What a field describes. One that would be a quantity is read, for its values may tell."""
        role = self.kind(name).role
        if role == "quantity" and name not in STANDARD and _is_geometry(self, name):
            return "geometry"
        return role

    @property
    def quantities(self) -> list[str]:
        """The physical fields beside those of the momentum equation, such as a temperature."""
        return [name for name in self.fields if self.role(name) == "quantity"]

    def loaded(self, names: Iterable[str] | None = None) -> Flow:
        """The flow as plain data, free of its files: what its equation takes, and these fields.

        The default is its `quantities`.
        """
        names = list(self.quantities if names is None else names)
        if missing := [name for name in names if name not in self.fields]:
            raise InputError(
                f"{self.source}: it has no field {listed(missing)}. Its fields are "
                f"{listed(list(self.fields))}. Have the solver write what is missing."
            )
        if broken := [name for name in names if not np.isfinite(self.fields[name]).all()]:
            raise InputError(
                f"{self.source}: {listed(broken)} is NaN or infinite in some cells. Solve or "
                "export the case again, or choose the study's fields without it."
            )
        names += [*self.physics.fields, *["U_normal"] * bool(self.physics.axis)]
        kept = [name for name in self.fields if name in names or self.kind(name).role == "flow"]
        return replace(
            self,
            fields={name: self.fields[name] for name in kept},
            kinds={name: kind for name, kind in self.kinds.items() if name in kept},
            named_boundaries={
                key: replace(part, fields={n: part.fields[n] for n in kept if n in part.fields})
                for key, part in self.named_boundaries.items()
            },
        )

    def transformed(
        self, rotation: Floats, shift: Floats, length: float = 1.0, speed: float = 1.0
    ) -> Flow:
        """The same flow at points `(rotation @ x + shift) / length`, in units of `speed`."""

        def change(name: str, values: Floats) -> Floats:
            return turned(values / unit(self.kind(name).dimensions, length, speed), rotation)

        terms = self.terms
        if terms is not None:
            vectors = turned(terms.reshape(-1, self.dim), rotation)
            terms = vectors.reshape(terms.shape) * (length / speed**2)
        return replace(
            self,
            mesh=self.mesh.moved((self.mesh.points @ rotation.T + np.asarray(shift)) / length),
            fields=mapped(self.fields, change),
            nu=self.nu and self.nu / (speed * length),
            terms=terms,
            physics=self.physics.transformed(rotation, shift, length, speed),
            named_boundaries={
                name: replace(part, fields=mapped(part.fields, change))
                for name, part in self.named_boundaries.items()
            },
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "boundaries"}

    def __repr__(self) -> str:
        return (
            f"Flow({self.source}: {self.dim}D, {self.mesh.n_cells:,} cells, "
            f"{self.turbulence}, nu={'unknown' if self.nu is None else format(self.nu, '.4g')})"
        )


def _is_geometry(flow: Flow, name: str) -> bool:
    """Whether a field with no known unit holds whole numbers, volumes or coordinates."""
    values = flow.fields[name]
    dimensions = flow.kind(name).dimensions
    if any(dimensions or ()) or (values == values[0]).all():
        return False
    if (values == values.round()).all():
        return True
    some = slice(None, None, -(-len(values) // 2000))
    shape = np.column_stack([flow.centers[some], flow.volumes[some]]).T
    columns = values[some].reshape(shape.shape[1], -1).T
    return any(
        np.allclose(column, known, rtol=1e-4, atol=0) for column in columns for known in shape
    )
