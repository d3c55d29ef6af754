"""An O-grid of quadrilaterals around an airfoil, as complex nodes x + iy.

Its rays follow a conformal map, so they leave the wall at right angles and never cross, whatever
the shape. Away from the wall they drift to angles that all shapes share, closest in the wake.
"""

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.simulation.airfoil import conformal
from flowtell.simulation.airfoil.conformal import Complexes
from flowtell.simulation.airfoil.presets import Resolution
from flowtell.simulation.airfoil.shapes import Airfoil

RADIUS = 500.0
CENTER = 0.5

# How much closer wall nodes and far rays stand there, as a share of their even spacing.
_NOSE_CROWDING = 0.55
_MIDDLE_CROWDING = 0.1
_WAKE_CROWDING = 0.7
_SAMPLES_PER_RAY = 16


def o_grid(airfoil: Airfoil, resolution: Resolution, wake_angle: float) -> Complexes:
    """The nodes as (layers + 1, around): from the wall outwards, anticlockwise from the tail."""
    even = np.linspace(0, 2 * np.pi, resolution.around, endpoint=False)
    far_angles = wake_angle + even - _WAKE_CROWDING * np.sin(even)
    rays = _rays(airfoil, resolution, far_angles).T
    lengths = np.cumsum(abs(np.diff(rays, prepend=rays[:, :1])), axis=1)
    # A boundary layer is thinnest at the nose.
    first = resolution.wall_height * (1 - 0.5 * (1 - rays[:, 0].real) ** 2)
    last = [np.interp(RADIUS, *ray) for ray in zip(abs(rays - CENTER), lengths, strict=True)]
    heights = _heights(first, np.array(last), resolution.layers).T
    heights += np.outer(_tail_padding(airfoil, rays[:, 0]), np.arange(resolution.layers + 1))
    nodes = np.column_stack([np.interp(*ray) for ray in zip(heights, lengths, rays, strict=True)])
    if not airfoil.defect.cut:
        nodes[1:, 0] += _to_bisector(nodes)
    nodes[-1] = CENTER + RADIUS * np.exp(1j * far_angles)
    return nodes


def _rays(airfoil: Airfoil, resolution: Resolution, far_angles: Floats) -> Complexes:
    """A finely sampled curve from each wall node to past the far field: (n_samples, around)."""
    around = resolution.around
    index = np.linspace(0, around, 2 * around + 1)
    wall = _wall(airfoil, index, around)
    angles = conformal.boundary_angles(wall)
    even = np.linspace(0, 2 * np.pi, _SAMPLES_PER_RAY * around, endpoint=False)
    log_radii = np.append(0.0, np.geomspace(resolution.wall_height / 4, 8.0, 3 * resolution.layers))
    rings = conformal.rings(_wall(airfoil, np.interp(even, angles, index), around), log_radii)

    near, far = angles[:-1:2], far_angles - np.angle(rings[-1, 0] - CENTER)
    drifted = near + np.outer(np.tanh(log_radii) ** 2, far - near)
    rays = np.array(
        [
            np.interp(at, even, ring, period=2 * np.pi)
            for at, ring in zip(drifted, rings, strict=True)
        ]
    )
    return rays + (wall[:-1:2] - rays[0])


def _wall(airfoil: Airfoil, index: Floats, around: int) -> Complexes:
    """The wall at fractional node indices from 0 to `around`; its corners are at whole ones."""
    half_base = _half_base(airfoil, around)
    from_tail = np.minimum(index, around - index)
    turn = np.pi * np.minimum((around / 2 - from_tail) / (around / 2 - half_base), 1.0)
    turn += _MIDDLE_CROWDING * np.sin(2 * turn) / 2 - _NOSE_CROWDING * np.sin(turn)
    upper, lower = _sides(airfoil, np.sin(turn / 2) ** 2)
    spread = np.sin(np.pi / 2 * np.minimum(from_tail / half_base, 1.0)) if half_base else 1.0
    own, other = np.where(index < around / 2, (upper, lower), (lower, upper))
    return own + (other - own) * (1 - spread) / 2


def _sides(airfoil: Airfoil, shares: Floats) -> list[Complexes]:
    """Points at shares of the way along each side.

    The way is measured along the chord at the nose, and along the wall at the tail, so that the
    two faces that meet there are equally long however steeply the tail droops.
    """
    x = np.linspace(0.0, airfoil.length, 2001)
    sides = []
    for side, y in enumerate(airfoil.surfaces(x)):
        way = np.append(0.0, np.cumsum(np.hypot(np.diff(x), np.diff(y) * x[1:] ** 2)))
        at = np.interp(shares * way[-1], way, x)
        sides.append(at + 1j * airfoil.surfaces(at)[side])
    return sides


def _half_base(airfoil: Airfoil, around: int) -> int:
    """Half the number of faces on the cut, which is also the index of its upper corner."""
    return round(around / 48) if airfoil.defect.cut else 0


def _tail_padding(airfoil: Airfoil, wall: Complexes) -> Floats:
    """Height to add to each layer where it turns round the tail, lest flat cells be skewed."""
    corner = _half_base(airfoil, len(wall))
    index = np.arange(len(wall))
    from_corner = np.maximum(np.minimum(index, len(wall) - index) - corner, 0)
    return 0.7 * abs(wall[corner + 1] - wall[corner]) / (1 + (from_corner / 3) ** 2)


def _to_bisector(nodes: Complexes) -> complex:
    """The shift that makes a sharp tail's ray bisect it, so that both cells there are convex."""
    step, sides = nodes[1, 0] - nodes[0, 0], nodes[0, 0] - nodes[0, [1, -1]]
    return abs(step) * np.exp(1j * np.angle(sides).mean()) - step


def _heights(first: Floats, last: Floats, layers: int) -> Floats:
    """Distances (layers + 1, around) from 0 to `last`, in steps that grow from `first`.

    The growth is geometric, and quickens in the outer layers, where the flow is almost uniform.
    """
    steps = np.linspace(0.0, 1.0, layers + 1)[:, None]
    steps += 0.3 * steps**6
    rate = np.log(last / first)
    for _ in range(20):
        rate = np.log1p(last / first * np.expm1(rate * steps[1])) / steps[-1]
    return last * np.expm1(rate * steps) / np.expm1(rate * steps[-1])
