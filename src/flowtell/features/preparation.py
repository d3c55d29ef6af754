"""A flow made ready for regions: in the study's frame and units, with its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError
from flowtell.execution.bundle import Bundle
from flowtell.features.cell_filter import kept_cells
from flowtell.features.settings import CellFilter
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.terms import term_values
from flowtell.morphing.pose import rigid_pose

Landmarks = Mapping[str, Sequence[float]]


@dataclass(frozen=True, eq=False)
class PreparedFlow:
    """A prepared flow.

    Attributes:
        flow: With its terms, and with a pressure whose volume-weighted mean is zero.
        kept: The cells that pass the small-cell filter.
        landmarks: Named points, in the flow's frame.
    """

    flow: Flow
    kept: Bools
    landmarks: dict[str, Floats]

    @property
    def weights(self) -> Floats:
        """Each cell's weight in equation 6: its volume, or zero if it is filtered out."""
        return self.flow.volumes * self.kept

    @property
    def landmark_points(self) -> Floats | None:
        """The landmarks in the order of their names, if there are any."""
        names = sorted(self.landmarks)
        return np.array([self.landmarks[name] for name in names]) if names else None

    def to_bundle(self) -> Bundle:
        flow = self.flow
        meta = {
            "flow": {key: getattr(flow, key) for key in ("nu", "turbulence", "source", "info")},
            "dim": flow.dim,
            "cells": flow.mesh.n_cells,
            "fields": list(flow.fields),
            "landmarks": {name: point.tolist() for name, point in self.landmarks.items()},
        }
        arrays = {"kept": self.kept, "terms": term_values(flow), **flow.fields}
        return Bundle(meta, arrays | mesh_arrays(flow.mesh))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "PreparedFlow":
        meta, arrays = bundle.meta, bundle.arrays
        values = {name: arrays[name] for name in meta["fields"]}
        flow = Flow(mesh_from(arrays), values, terms=arrays["terms"], **meta["flow"])
        landmarks = {name: np.array(point) for name, point in meta["landmarks"].items()}
        return cls(flow, arrays["kept"].astype(bool), landmarks)


def mesh_arrays(mesh: Mesh) -> dict[str, np.ndarray]:
    return {part.name: getattr(mesh, part.name) for part in fields(Mesh)}


def mesh_from(arrays: Mapping[str, np.ndarray]) -> Mesh:
    return Mesh(**{part.name: arrays[part.name] for part in fields(Mesh)})


def prepare(
    flow: Flow,
    cell_filter: CellFilter | None = None,
    landmarks: Landmarks | None = None,
    frame: Landmarks | None = None,
    length: float = 1.0,
    speed: float = 1.0,
) -> PreparedFlow:
    """Make a flow ready for regions.

    Args:
        landmarks: The flow's own, in its file's coordinates.
        frame: The reference's, in units of its length. The flow is turned and shifted onto them.
        length, speed: The units to express the flow in.
    """
    rotation: Floats = np.eye(flow.dim)
    shift: Floats = np.zeros(flow.dim)
    names = sorted(frame or {})
    points = _points(landmarks or {}, names, flow)
    if frame:
        _require_inside(points, names, flow)
        rotation, shift = rigid_pose(points, length * _points(frame, names, flow))
    if frame or length != 1 or speed != 1:
        flow = flow.transformed(rotation, shift, length, speed)
    pressure = flow.fields["p"] - np.average(flow.fields["p"], weights=flow.volumes)
    return PreparedFlow(
        replace(flow, fields={**flow.fields, "p": pressure}, terms=term_values(flow)),
        kept_cells(flow.volumes, cell_filter or CellFilter(), length, flow.dim),
        dict(zip(names, (points @ rotation.T + shift) / length, strict=True)),
    )


def require_like(flow: Flow, dim: int, turbulence: str) -> None:
    """Refuse a flow whose terms are not those of the reference."""
    if (flow.dim, flow.turbulence) != (dim, turbulence):
        raise InputError(
            f"{flow.source}: a {flow.dim}D {flow.turbulence} flow, where the reference is "
            f"{dim}D {turbulence}. Use cases of the reference's kind, or give `turbulence` "
            "if it was misread."
        )


def _points(landmarks: Landmarks, names: list[str], flow: Flow) -> Floats:
    if missing := [name for name in names if name not in landmarks]:
        raise InputError(
            f"{flow.source}: lacks the landmarks {', '.join(missing)}. "
            "Add them to the landmarks table."
        )
    if any(len(landmarks[name]) < flow.dim for name in names):
        raise InputError(f"{flow.source}: a 3D flow, but its landmarks have no z. Add that column.")
    return np.array([landmarks[name][: flow.dim] for name in names], float).reshape(-1, flow.dim)


def _require_inside(points: Floats, names: list[str], flow: Flow) -> None:
    low, high = flow.mesh.points.min(axis=0), flow.mesh.points.max(axis=0)
    margin = 0.1 * (high - low).max()
    outside = ((points < low - margin) | (points > high + margin)).any(axis=1)
    if outside.any():
        raise InputError(
            f"{flow.source}: the landmarks {', '.join(np.array(names)[outside])} lie far outside "
            "its mesh. Give them in the mesh's own coordinates and unit of length."
        )
