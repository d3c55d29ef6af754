"""What to look at in a flow: a body in a stream, or a whole passage; and from which sides."""

from dataclasses import dataclass

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import Boundary
from flowtell.flow.flow import Flow

# A body that stands on a wall takes up less of its domain than this: along the stream, and across.
_SHORT, _NARROW = 0.6, 1 / 3
# The cosines within which a direction is taken for a coordinate axis: loosely, and strictly.
_ROUGHLY, _EXACTLY = 0.9, 0.9995
_MOST_INLETS = 6


@dataclass(frozen=True, eq=False)
class Subject:
    """What the pictures of a flow are framed on.

    Attributes:
        faces: The walls to show, without the ground or the sides of a tunnel.
        is_body: Whether the flow goes round them, and not through.
        stream: (dim,) the direction of the inflow; zero if there is none.
        inlets: (n, 2, dim) the centre of each inlet of a passage, and the direction of its flow.
        axes: (dim, dim) unit vectors along the stream or passage, up, and in 3D across.
    """

    faces: Ints
    is_body: bool
    stream: Floats
    inlets: Floats
    axes: Floats

    @classmethod
    def of(cls, flow: Flow) -> Subject:
        mesh, parts = flow.mesh, flow.boundaries.values()
        if mesh.is_surface:
            axes = _principal_axes(mesh.centers, mesh.volumes)
            return cls(np.empty(0, int), False, np.zeros(3), np.empty((0, 2, 3)), axes)
        entries = [part for part in parts if part.kind in ("inlet", "far field")]
        stream = _direction(sum((p.areas @ p.fields["U"] for p in entries), np.zeros(flow.dim)))
        faces, is_body = flow.walls
        if stream.any() and len(standing := _standing_body(flow, stream)):
            faces, is_body = standing, True
        inlets = [_inlet(part) for part in entries if part.kind == "inlet" and not is_body]
        if flow.dim == 2:
            axes = np.eye(2)
        elif is_body and stream.any():
            axes = _body_axes(flow, faces, stream)
        else:
            axes = _principal_axes(mesh.centers, mesh.volumes)
            # A slanted axis may point either way, so passages of any pose run from left to right.
            if inlets and axes[0].max() < 1 - 1e-9:
                axes[0] *= np.copysign(1, axes[0] @ (mesh.centers.mean(axis=0) - inlets[0][0]))
        return cls(
            faces, is_body, stream, np.reshape(inlets, (-1, 2, flow.dim))[:_MOST_INLETS], axes
        )


def _standing_body(flow: Flow, stream: Floats) -> Ints:
    """The walls that are off the sides of the domain's box, if they are small within it."""
    mesh = flow.mesh
    faces = flow.faces_of("wall")
    outside = mesh.centers_of(mesh.boundary)
    low, high, places = outside.min(axis=0), outside.max(axis=0), mesh.centers_of(faces)
    inner = (np.minimum(places - low, high - places) > 1e-5 * (high - low)).all(axis=1)
    if inner.sum() < 2:
        return faces[:0]
    shares, along = np.ptp(places[inner], axis=0) / (high - low), np.abs(stream).argmax()
    is_small = shares[along] < _SHORT and np.delete(shares, along).min() < _NARROW
    return faces[inner] if is_small else faces[:0]


def _inlet(part: Boundary) -> list[Floats]:
    center = np.average(part.centers, axis=0, weights=part.areas)
    return [center, _direction(part.areas @ part.fields["U"])]


def _body_axes(flow: Flow, faces: Ints, stream: Floats) -> Floats:
    """Up is away from the ground, or else the way in which the body is thinnest, as a wing is."""
    mesh, along = flow.mesh, _snapped(stream)
    others = np.delete(np.eye(3), np.abs(along).argmax(), axis=0)[::-1]
    ground = np.setdiff1d(flow.walls.faces, faces)
    facing = others @ mesh.areas_of(ground).sum(axis=0)
    extents = np.ptp(mesh.centers_of(faces) @ others.T, axis=0) * (1, 1.1)
    on_ground = np.abs(facing).max() > extents.prod()
    up = others[np.abs(facing).argmax() if on_ground else extents.argmin()]
    return _completed(along, up)


def _principal_axes(points: Floats, weights: Floats) -> Floats:
    """Across is the thinnest way, so that a slice through the middle shows a bent passage whole."""
    _, vectors = np.linalg.eigh(np.cov(points.T, bias=True, aweights=np.abs(weights)))
    return _completed(_snapped(vectors[:, 0], _EXACTLY), _snapped(vectors[:, 2]))[[1, 2, 0]]


def _completed(first: Floats, second: Floats) -> Floats:
    second = _direction(second - (second @ first) * first)
    return np.array([first, second, _forward(np.cross(first, second))])


def _snapped(direction: Floats, cosine: float = _ROUGHLY) -> Floats:
    direction = _forward(direction)
    return np.eye(3)[direction.argmax()] if direction.max() > cosine else direction


def _forward(direction: Floats) -> Floats:
    return direction * np.sign(direction[np.abs(direction).argmax()])


def _direction(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1.0)
