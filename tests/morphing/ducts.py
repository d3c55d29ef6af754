"""Ducts and bodies made of squares or cubes, with named boundaries and made-up flows."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.flow import Flow
from tests.meshes import from_corners


def blocks(inside, size, n):
    """The cells of a box from the origin, n to a unit, whose centres are `inside`."""
    dim, counts = len(size), np.multiply(size, n)
    cells = np.indices(counts).reshape(dim, -1)
    cells = cells[:, inside(*(cells + 0.5) / n)]
    steps = np.indices((2,) * dim).reshape(dim, -1)[:, [0, 2, 3, 1] if dim == 2 else slice(None)]
    corners = np.ravel_multi_index(cells[:, :, None] + steps[:, None], counts + 1)
    used, corners = np.unique(corners, return_inverse=True)
    points = np.column_stack(np.unravel_index(used, counts + 1)) / n
    return from_corners(points, corners.reshape(-1, 2**dim))


def through(mesh, **ends):
    """A stream along x. Each end is (axis, place); by default they are the box's two in x."""
    x, at = mesh.centers, mesh.face_centers[mesh.boundary]
    ends = ends or {"inlet": (0, 0), "outlet": (0, mesh.points[:, 0].max())}
    named = {
        name: NamedFaces(mesh.boundary[np.isclose(at[:, axis], place)], name.rstrip("12"))
        for name, (axis, place) in ends.items()
    }
    rest = np.setdiff1d(mesh.boundary, np.concatenate([part.faces for part in named.values()]))
    named["wall"] = NamedFaces(rest, "wall", {"T": 300 + 10 * mesh.face_centers[rest, 1]})
    velocity = 0.1 * np.sin(2 * x[:, ::-1]) * x[:, :1] + np.eye(mesh.dim)[0]
    fields = {
        "U": velocity,
        "p": np.cos(x.sum(axis=1)),
        "nut": 0 * x[:, 0],
        "T": 300 + 10 * x[:, 1],
    }
    return Flow(mesh, fields, 0.01, "laminar", named_boundaries=named)


def _off(centers, half, *x):
    gaps = abs(np.transpose(x)[:, None] - np.reshape(centers, (-1, len(x)))) / half
    return (gaps.max(axis=2) > 1).all(axis=1)


def step(rib=(2.5, 0), n=10):
    return through(
        blocks(lambda x, y: ((x > 1) | (y > 0.5)) & _off(rib, (0.2, 0.3), x, y), (5, 1), n)
    )


def rods(centers=((1, 0.5), (1, 1.5), (2.5, 1)), n=10):
    return through(blocks(lambda *x: _off(centers, 0.2, *x), (4, 2), n))


def house(half=(0.4, 0.5), n=10):
    return through(blocks(lambda *x: _off((2, 0), half, *x), (6, 3), n))


def tee(dim=2, n=6):
    mesh = blocks(lambda x, y, *_: (y < 1) | (abs(x - 2.5) < 0.5), (6, 3, 1)[:dim], n)
    return through(mesh, inlet=(0, 0), outlet1=(0, 6), outlet2=(1, 3))


def car(height=0.0, n=6):
    """A box in a wind tunnel, on the ground or at some height."""
    return through(blocks(lambda *x: _off((2, 1.5, height), (0.67, 0.5, 0.5), *x), (5, 3, 3), n))


def warped(flow, move):
    """The same values in the same cells, on points that have been moved."""
    return replace(flow, mesh=flow.mesh.moved(move(flow.mesh.points)))


def swelling(center, share):
    """Enlarges what lies within 0.7 of a place, and moves nothing beyond 1.5."""

    def move(points):
        spokes = points - center
        fade = np.clip((1.5 - abs(spokes).max(axis=1, keepdims=True)) / 0.8, 0, 1)
        return points + share * fade * spokes

    return move


def random_pose(dim, seed):
    """A rotation and a shift."""
    random = np.random.default_rng(seed)
    turn = Rotation.from_rotvec([0, 0, random.uniform(0.5, 6)])
    turn = Rotation.random(rng=random) if dim == 3 else turn
    return turn.as_matrix()[:dim, :dim], random.uniform(-20, 20, dim)
