"""A case's limbs, walls and scales, and its quantities in a form that no pose changes."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.features.preparation import PreparedFlow
from flowtell.features.stations.limbs import Limbs
from flowtell.flow.boundaries import connected_parts
from flowtell.flow.fields import magnitudes, unit
from flowtell.flow.wall_values import on_faces, wall_values
from flowtell.morphing.curves.outline import find_body

_MOST_WALLS = 64


class Layout:
    """A case's limbs and walls, and its scales: the inlet's size and the mean speed through it."""

    def __init__(self, case: PreparedFlow) -> None:
        self.case, self.flow, self.mesh = case, case.flow, case.flow.mesh
        self.limbs, self.areas = Limbs.of(case.flow), np.zeros(len(self.mesh.owner))
        self.areas[self.mesh.boundary] = magnitudes(self.mesh.areas_of(self.mesh.boundary))
        inlet = self.limbs.inlet
        inflow = -self.outflow(inlet)
        self.stream = inflow @ on_faces(self.flow, "U", inlet)
        self.stream /= np.linalg.norm(self.stream) or 1.0
        self.speed = float(abs(inflow.sum()) / self.areas[inlet].sum()) or 1.0
        self.length = float(self.areas[inlet].sum()) ** (1 / (self.flow.dim - 1))

        walls = connected_parts(self.mesh, self.flow.faces_of("wall"))
        self.walls = sorted(walls, key=lambda faces: -self.areas[faces].sum())[:_MOST_WALLS]
        centers = [self._center(faces) - self._center(inlet) for faces in self.walls]
        self.places = np.reshape(centers, (-1, self.flow.dim)) / self.length

    def outflow(self, faces: Ints) -> Floats:
        return np.einsum("ij,ij->i", on_faces(self.flow, "U", faces), self.mesh.areas_of(faces))

    @cached_property
    def in_cells(self) -> dict[str, Floats]:
        """Speed, pressure, the terms' components along the flow, and the sizes of other fields."""
        velocity, speed = self.flow.fields["U"], magnitudes(self.flow.fields["U"])
        heading = velocity / np.maximum(speed, 1e-9 * self.speed)[:, None]
        vectors = self.case.terms.reshape(len(speed), -1, self.flow.dim)
        along = np.einsum("ctd,cd->tc", vectors, heading) * self.length / self.speed**2
        values = {
            "speed": speed / self.speed,
            **dict(zip(self.case.frame.terms, along, strict=True)),
        }
        for name in self.case.fields.keys() - {"U", "p"}:
            size = unit(self.flow.kind(name).dimensions, self.length, self.speed)
            values[name] = magnitudes(self.flow.fields[name]) / size
        return dict(sorted(values.items())) | self._pressure

    def on_walls(self, faces: Ints) -> dict[str, Floats]:
        values = wall_values(self.flow, faces, self.case.frame.fields or ())
        scales = {name: 1 / self.length if name.endswith("_flux") else 1.0 for name in values}
        scales["wall_shear"] = self.speed**2
        pressure = {name: p[self.mesh.owner[faces]] for name, p in self._pressure.items()}
        return {name: own / scales[name] for name, own in values.items()} | pressure

    def round_outline(self, faces: Ints) -> Floats:
        """From 0 to 1 along a lone 2D body, from its trailing edge; its leading edge is halfway."""
        body, shares = find_body(self.mesh, self.flow.source), np.zeros(len(self.areas))
        shares[body.faces] = body.stations
        return shares[faces]

    def round_body(self, faces: Ints, weights: Floats) -> Floats:
        """From 0 to 1 round a 2D body, starting behind it; from front to back of a 3D one."""
        center = weights @ self.mesh.centers_of(faces) / (weights.sum() or 1.0)
        spokes = self.mesh.centers_of(faces) - center
        along = spokes @ self.stream
        if self.flow.dim == 2:
            across = spokes @ [-self.stream[1], self.stream[0]]
            return np.arctan2(across, along) / (2 * np.pi) % 1
        return 0.5 + along / (2 * np.abs(along[weights > 0]).max(initial=1e-300))

    def totals(
        self, faces: Ints, wall: Ints, on_walls: Mapping[str, Floats]
    ) -> dict[str, dict[str, float]]:
        """Each opening's flow rate and means, each wall's means and pressure force, the scales."""
        rows, cells = {"scale": {"speed": self.speed, "length": self.length}}, self.in_cells
        scalars = [name for name in ("p", *(self.case.frame.fields or ())) if name in cells]
        outlets = {f"outlet{k + 1}": own for k, own in enumerate(self.limbs.outlets)}
        for name, own in {"inlet": self.limbs.inlet, **outlets}.items():
            share = self.areas[own] / self.areas[own].sum()
            rows[name] = {key: share @ cells[key][self.mesh.owner[own]] for key in scalars}
            rows[name]["flow_rate"] = self.outflow(own).sum() / self._unit_flow
        for i in np.unique(wall):
            own = faces[wall == i]
            share = self.areas[own] / self.areas[own].sum()
            rows[f"surface{i}"] = row = {key: share @ v[wall == i] for key, v in on_walls.items()}
            if "p" in on_walls:
                force = on_walls["p"][wall == i] @ self.mesh.areas_of(own) / self.areas[own].sum()
                row["drag"] = force @ self.stream
                row["lift"] = np.linalg.norm(force - row["drag"] * self.stream)
        return rows

    @cached_property
    def _pressure(self) -> dict[str, Floats]:
        """Above the outlets', if the flow has one."""
        if "p" not in self.flow.fields:
            return {}
        faces, pressure = np.concatenate(self.limbs.outlets), self.flow.fields["p"]
        level = np.average(pressure[self.mesh.owner[faces]], weights=self.areas[faces])
        return {"p": (pressure - level) / self.speed**2}

    @property
    def _unit_flow(self) -> float:
        return float(self.speed * self.areas[self.limbs.inlet].sum())

    def _center(self, faces: Ints) -> Floats:
        return np.average(self.mesh.centers_of(faces), axis=0, weights=self.areas[faces])
