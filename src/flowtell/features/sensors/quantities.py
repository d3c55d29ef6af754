"""What a sensor can read, in the units of the case's own file."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError, listed
from flowtell.features.preparation import PreparedFlow, free_stream_speed
from flowtell.flow.fields import SPEED_SQUARED, magnitudes, rank, unit, unit_name
from flowtell.flow.flow import Flow
from flowtell.flow.wall_values import on_faces, wall_values

_AT_REST = ("U", "U_normal")


@dataclass(frozen=True)
class Quantity:
    """A field's `component`, or its size if that is None; or the `wall_value` of that name.

    Its `unit` holds if the files are in SI units, and is blank if its dimensions are unknown.
    """

    name: str
    field: str
    unit: str
    component: tuple[int, ...] | None = ()
    wall_value: bool = False

    @property
    def is_velocity(self) -> bool:
        """Whether a wall has none of it to read."""
        return self.field in _AT_REST and not self.wall_value

    def in_stream(self, case: PreparedFlow, at_points: Callable[[Floats], Floats]) -> Floats:
        return self._reading(case, at_points(case.flow.fields[self.field]))

    def on_wall(self, case: PreparedFlow, faces: Ints) -> Floats:
        if not self.wall_value:
            return self._reading(case, on_faces(case.flow, self.field, faces))
        values = wall_values(case.flow, faces, [self.field])[self.name]
        if self.name == "wall_shear":
            return values * _pressure_unit(case)
        return values * unit(case.flow.kind(self.field).dimensions, *case.units) / case.units[0]

    def _reading(self, case: PreparedFlow, values: Floats) -> Floats:
        if self.field == "p":
            gauge = values - (case.flow.boundary_mean("p", "far field", "outlet") or 0.0)
            if self.name != "cp":
                return gauge * _pressure_unit(case)
            # A study that states no speed has a unit of 1, which is nobody's dynamic pressure.
            own = free_stream_speed(case.flow) or 1.0
            return 2 * gauge / (own if case.units[1] == 1 else 1.0) ** 2
        values = magnitudes(values) if self.component is None else values.T[self.component[::-1]]
        return values * unit(case.flow.kind(self.field).dimensions, *case.units)


def quantities_of(flow: Flow) -> dict[str, Quantity]:
    """All that sensors can read in a flow, by name."""
    has_units = flow.info.get("units") != "dimensionless"
    units = {name: unit_name(flow.kind(name).dimensions) * has_units for name in flow.fields}
    units["p"] = ("m2/s2" if flow.physics.density == 1 else "Pa") * has_units
    found = [Quantity("cp", "p", "1")] if "p" in flow.fields else []
    if "U" in flow.fields:
        found.append(Quantity("speed", "U", units["U"], None))
        if flow.nu and flow.boundaries:
            found.append(Quantity("wall_shear", "U", units["p"], wall_value=True))
    for name, values in flow.fields.items():
        order = rank(values, flow.dim)
        for axes in product(range(flow.dim), repeat=order) if values.ndim == order + 1 else ():
            suffix = "".join("xyz"[axis] for axis in axes)
            found.append(Quantity(f"{name}_{suffix}" if axes else name, name, units[name], axes))
        if values.ndim == 1 and flow.kind(name).role == "quantity" and flow.boundaries:
            per_length = "K/m" * (units[name] == "K")
            found.append(Quantity(f"{name}_flux", name, per_length, wall_value=True))
    return {quantity.name: quantity for quantity in found}


def quantity_named(name: str, known: dict[str, Quantity]) -> Quantity:
    """The quantity of that name, in any letter case that leaves no doubt."""
    fitting = [name] if name in known else [key for key in known if key.lower() == name.lower()]
    if len(fitting) != 1:
        raise InputError(
            f"No sensor can read {name!r}. The quantities are {listed(list(known))}. For another "
            "of the files' fields, add it to the study with --extra-field or `features.fields`."
        )
    return known[fitting[0]]


def _pressure_unit(case: PreparedFlow) -> float:
    return unit(SPEED_SQUARED, *case.units) * case.flow.physics.density
