"""A flow made ready for regions: in the study's frame and units, with its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError
from flowtell.base.plugins import Plugin
from flowtell.features.cell_filter import kept_cells
from flowtell.features.settings import CellFilter
from flowtell.flow.flow import Flow
from flowtell.flow.terms import equation, term_values
from flowtell.morphing.pose import rigid_pose

Landmarks = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Frame:
    """What a study's cases have in common with its first reference.

    Attributes:
        landmarks: The reference's, in units of its length. Each case is turned and shifted onto
            them.
        length: The reference's length, the unit of the regions' coordinates.
        derived: Functions from a flow to further quantities, by name.
        kind: The reference's dimension and turbulence, once it has been read.
        terms: Those of its equation.
    """

    cell_filter: CellFilter = field(default_factory=CellFilter)
    landmarks: Landmarks = field(default_factory=dict)
    length: float = 1.0
    derived: dict[str, Plugin] = field(default_factory=dict)
    kind: tuple[int, str] | None = None
    terms: tuple[str, ...] = ()

    @property
    def others(self) -> list[str]:
        """The quantities beyond the paper's that are averaged."""
        return list(self.derived)


@dataclass(frozen=True, eq=False)
class PreparedFlow:
    """A flow in a frame.

    Attributes:
        flow: With its terms, and with a pressure whose volume-weighted mean is zero.
        kept: The cells that pass the small-cell filter.
        landmarks: Named points, in the flow's frame.
    """

    flow: Flow
    kept: Bools
    landmarks: dict[str, Floats]
    frame: Frame
    n_cells: int

    @property
    def weights(self) -> Floats:
        """Each cell's weight in equation 6: its volume, or zero if it is filtered out."""
        return self.flow.volumes * self.kept

    @property
    def landmark_points(self) -> Floats | None:
        """The landmarks in the order of their names, if there are any."""
        names = sorted(self.landmarks)
        return np.array([self.landmarks[name] for name in names]) if names else None


def prepare(
    flow: Flow,
    frame: Frame | None = None,
    landmarks: Landmarks | None = None,
    length: float = 1.0,
    speed: float = 1.0,
) -> PreparedFlow:
    """Make a flow ready for regions. If the frame is of no kind yet, this is its reference.

    Args:
        landmarks: The flow's own, in its file's coordinates.
        length, speed: The units to express the flow in.
    """
    frame = _like(flow, frame or Frame())
    rotation: Floats = np.eye(flow.dim)
    shift: Floats = np.zeros(flow.dim)
    names = sorted(frame.landmarks)
    points = _points(landmarks or {}, names, flow)
    if names:
        _require_inside(points, names, flow)
        rotation, shift = rigid_pose(points, length * _points(frame.landmarks, names, flow))
    if names or length != 1 or speed != 1:
        flow = flow.transformed(rotation, shift, length, speed)
    pressure = flow.fields["p"] - np.average(flow.fields["p"], weights=flow.volumes)
    flow = replace(flow, fields={**flow.fields, "p": pressure}, terms=term_values(flow))
    derived = {name: _derived(plugin, flow) for name, plugin in frame.derived.items()}
    return PreparedFlow(
        replace(flow, fields=flow.fields | derived),
        kept_cells(flow.volumes, frame.cell_filter, length, flow.dim),
        dict(zip(names, (points @ rotation.T + shift) / length, strict=True)),
        frame,
        flow.mesh.n_cells,
    )


def _like(flow: Flow, frame: Frame) -> Frame:
    """The frame, of this flow's kind. A flow of another kind than the reference is refused."""
    if frame.kind is None:
        return replace(frame, kind=(flow.dim, flow.turbulence), terms=equation(flow.turbulence))
    if (flow.dim, flow.turbulence) != frame.kind:
        raise InputError(
            f"{flow.source}: a {flow.dim}D {flow.turbulence} flow, where the reference is "
            f"{frame.kind[0]}D {frame.kind[1]}. Use cases of the reference's kind, or give "
            "`turbulence` if it was misread."
        )
    return frame


def _derived(plugin: Plugin, flow: Flow) -> Floats:
    values = np.asarray(plugin(flow), float)
    if values.shape not in (flow.volumes.shape, flow.centers.shape):
        raise InputError(
            f"{plugin.type} gave an array of shape {values.shape}. "
            "A derived quantity has a number, or a vector, for each cell."
        )
    return values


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
