"""A flow made ready for regions: in the study's frame and units, with its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from flowtell.base.arrays import Bools, Floats
from flowtell.base.errors import InputError, listed
from flowtell.base.plugins import Plugin
from flowtell.features.cell_filter import kept_cells
from flowtell.features.settings import CellFilter, FeatureSettings
from flowtell.flow.fields import mapped
from flowtell.flow.flow import Flow
from flowtell.flow.terms import equation, term_values, with_terms
from flowtell.morphing.landmarks.posing import pose_onto
from flowtell.morphing.landmarks.sketch import Sketch
from flowtell.morphing.pose import rigid_pose, similar_pose

Landmarks = Mapping[str, Sequence[float]]

_ROUNDING = 1e-9
# A flow without one of these terms lacks what it is computed from.
_NEVER_ZERO = {
    "advection": "velocity in a volume",
    "pressure_gradient": "pressure",
    "laminar_diffusion": "viscosity",
}


@dataclass(frozen=True)
class Frame:
    """What a study's cases have in common with its first reference.

    Attributes:
        landmarks: The reference's, in units of its length. Each case is turned and shifted onto
            them.
        length: The reference's length, the unit of the regions' coordinates.
        derived: Functions from a flow to further quantities, by name.
        fields: The files' further fields that are averaged; if None, the reference's physical ones.
        free_stream: Whether each case's unit of speed is that of its own far field or inlets.
        kind: The reference's dimension and turbulence, once it has been read.
        terms: Those of its equation.
        others: The quantities beyond the paper's: `fields`, their own terms, and `derived`.
        pose: Whether, without landmarks, each case is turned and shifted onto the `sketch`.
        own_length: Whether each case's unit of length is in proportion to its size.
        sketch: The reference's boundary in units of its length, if either needs it.
    """

    cell_filter: CellFilter = field(default_factory=CellFilter)
    landmarks: Landmarks = field(default_factory=dict)
    length: float = 1.0
    derived: dict[str, Plugin] = field(default_factory=dict)
    fields: tuple[str, ...] | None = None
    free_stream: bool = False
    kind: tuple[int, str] | None = None
    terms: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    pose: bool = False
    own_length: bool = False
    sketch: Sketch | None = None

    @classmethod
    def of(cls, settings: FeatureSettings, landmarks: Landmarks, length: float = 1.0) -> Self:
        """The frame of a study, given its first reference's landmarks and length."""
        marks = {name: [x / length for x in point] for name, point in landmarks.items()}
        taken = ("cell_filter", "derived", "fields", "free_stream", "pose", "own_length")
        return cls(landmarks=marks, length=length, **{key: getattr(settings, key) for key in taken})


@dataclass(frozen=True, eq=False)
class PreparedFlow:
    """A flow in a frame.

    Attributes:
        flow: Free of its files, with its terms, and with a pressure whose mean is zero.
        kept: The cells that pass the small-cell filter.
        landmarks: Named points, in the flow's frame.
        scales: Those that were taken from the flow itself, as features, lest they be lost.
        units: The length and speed, in the file's units, that are 1 here.
    """

    flow: Flow
    kept: Bools
    landmarks: dict[str, Floats]
    frame: Frame
    n_cells: int
    scales: dict[str, float]
    units: tuple[float, float] = (1.0, 1.0)

    @property
    def weights(self) -> Floats:
        """Each cell's weight in equation 6: its volume, or zero if it is filtered out."""
        return self.flow.volumes * self.kept

    @property
    def fields(self) -> dict[str, Floats]:
        """Those that are averaged."""
        names = ("U", "p", "nut", *self.frame.others)
        return {name: self.flow.fields[name] for name in names if name in self.flow.fields}

    @cached_property
    def terms(self) -> Floats:
        """The terms of the reference's equation, in its order. A force that is absent is zero."""
        flow, values = self.flow, term_values(self.flow)
        if equation(flow) == self.frame.terms:
            return values
        own = dict(zip(equation(flow), values.T.reshape(-1, flow.dim, len(values)), strict=True))
        absent = np.zeros(flow.centers.T.shape)
        return np.vstack([absent[:0], *(own.get(name, absent) for name in self.frame.terms)]).T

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
    frame = frame or Frame()
    _require_like(flow, frame)
    fields = physical_fields(flow) if frame.fields is None else frame.fields
    flow = flow.loaded(fields)
    scales = {}
    if frame.free_stream:
        if not (stream := free_stream_speed(flow)):
            raise InputError(
                f"{flow.source}: it has no stream through a far field or an inlet, whose speed is "
                "this study's unit. Use cases of the reference's kind, or set "
                "`features.free_stream` to false."
            )
        scales["condition.free_stream"], speed = stream / speed, stream
    names = sorted(frame.landmarks)
    points = _points(landmarks or {}, names, flow)
    rotation, shift, unit = _placed(flow, frame, points, length)
    if frame.own_length:
        scales["condition.own_length"], length = unit / length, unit
    if shift.any() or (rotation != np.eye(flow.dim)).any() or length != 1 or speed != 1:
        flow = flow.transformed(rotation, shift, length, speed)
    if "p" in flow.fields:
        flow = _about_mean_pressure(flow)
    read, flow = set(flow.fields), with_terms(flow)
    transport = [n for n in flow.fields if n not in read and n.rpartition("_")[0] in fields]
    derived = {name: _derived(name, plugin, flow) for name, plugin in frame.derived.items()}
    flow = replace(flow, fields={**flow.fields, **derived})
    flow.mesh.release_face_geometry()
    if frame.kind is None:
        kind, others = (flow.dim, flow.turbulence), (*fields, *transport, *derived)
        frame = replace(frame, fields=fields, kind=kind, terms=equation(flow), others=others)
        if (frame.pose or frame.own_length) and not names:
            frame = replace(frame, sketch=_sketch(flow))
    elif lacking := [name for name in frame.others if name not in flow.fields]:
        raise InputError(
            f"{flow.source}: it gives no diffusivity for {listed(lacking)}, as the reference does. "
            "Use cases in the reference's format."
        )
    return PreparedFlow(
        flow,
        kept_cells(flow.volumes, frame.cell_filter, length, flow.dim),
        dict(zip(names, (points @ rotation.T + shift) / length, strict=True)),
        frame,
        flow.mesh.n_cells,
        scales,
        (length, speed),
    )


def physical_fields(flow: Flow) -> tuple[str, ...]:
    """The fields that a study takes by default. A uniform one was set, not solved for."""
    return tuple(name for name in flow.quantities if np.ptp(flow.fields[name], axis=0).any())


def free_stream_speed(flow: Flow) -> float:
    """The mean speed over the far field, or else over the inlets; zero if there are none."""
    return flow.boundary_mean("U", "far field", "inlet") or 0.0


def _require_like(flow: Flow, frame: Frame) -> None:
    """Refuse a flow of another kind than the reference, or one that lacks what that has."""
    if frame.kind and (flow.dim, flow.turbulence) != frame.kind:
        raise InputError(
            f"{flow.source}: a {flow.dim}D {flow.turbulence} flow, where the reference is "
            f"{frame.kind[0]}D {frame.kind[1]}. Use cases of the reference's kind, or give "
            "`turbulence` if it was misread."
        )
    if lacking := [t for t in _NEVER_ZERO if t in frame.terms and t not in equation(flow)]:
        raise InputError(
            f"{flow.source}: it has no {_NEVER_ZERO[lacking[0]]}, and the reference has. Use "
            "cases of the reference's kind, or name what is missing with `fields` or `nu`."
        )
    if missing := [name for name in frame.fields or () if name not in flow.fields]:
        raise InputError(
            f"{flow.source}: it has no field {listed(missing)}, which the study averages. Have "
            "the solver write it, or train without it by listing the others in `features.fields`."
        )


def _placed(
    flow: Flow, frame: Frame, points: Floats, length: float
) -> tuple[Floats, Floats, float]:
    """The rotation and the shift that take a flow into the frame, and its own unit of length."""
    if names := sorted(frame.landmarks):
        _require_inside(points, names, flow)
        targets = _points(frame.landmarks, names, flow)
        length = 1 / similar_pose(points, targets).scale if frame.own_length else length
        return *rigid_pose(points, length * targets), length
    if frame.sketch:
        pose = pose_onto(flow, frame.sketch, None if frame.own_length else 1 / length)
        length = 1 / pose.scale if frame.own_length else length
        changes = np.append(pose.rotation - np.eye(flow.dim), pose.shift / frame.sketch.length)
        if frame.pose and abs(changes).max() > _ROUNDING:
            return pose.rotation, pose.shift * length, length
    return np.eye(flow.dim), np.zeros(flow.dim), length


def _sketch(reference: Flow) -> Sketch:
    if sketch := Sketch.of_reference(reference):
        return sketch
    raise InputError(
        f"{reference.source}: it has no inlet, far field or chord to take a pose or a length from. "
        "Give landmarks, or set `features.pose` and `features.own_length` to false."
    )


def _about_mean_pressure(flow: Flow) -> Flow:
    mean = np.average(flow.fields["p"], weights=flow.volumes)

    def shifted(name: str, values: Floats) -> Floats:
        return values - mean if name == "p" else values

    named = flow.named_boundaries
    named = {name: replace(own, fields=mapped(own.fields, shifted)) for name, own in named.items()}
    return replace(flow, fields=mapped(flow.fields, shifted), named_boundaries=named)


def _derived(name: str, plugin: Plugin, flow: Flow) -> Floats:
    if name in flow.fields:
        raise InputError(f"features.derived: the flow has a field {name!r}. Choose another name.")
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
