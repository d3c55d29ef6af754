"""Naming clusters by their role in the flow and their place, as an engineer would.

A cell is judged against the stream round it: the mean velocity and total pressure over the width
of the domain. Round a body that is the free stream, and in a duct the mean over its section.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import softmax

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.boundaries import find_walls
from flowtell.flow.fields import magnitudes
from flowtell.flow.flow import Flow

_JUDGED, _SURROUNDING = 200, 2000  # Cells of each cluster, and cells that make up the stream.
_LOSS = 0.1  # Of the stream's dynamic pressure: more total pressure is lost only to friction.
_HIGH = 0.5  # A pressure coefficient.
_FAST, _UNDISTURBED = 1.15, 0.08  # Of the stream's speed.
_BEHIND = 0.7  # The cosine between the stream and the way from the nearest wall.
_MINOR = 0.3  # The share of a cluster's cells from which a second role is named.
_MOST = 0.8  # The share of a cluster's cells that must lie on one side, for that to be named.
_ALONG_A_BODY = {"upstream": -0.1, "front": 0.25, "middle": 0.7, "rear": 1.1, "downstream": np.inf}
_ALONG_A_DUCT = {"near the inlet": 1 / 3, "midway": 2 / 3, "near the outlet": 1.0}


def cluster_names(flow: Flow, labels: Ints) -> list[str]:
    """A name of its own for each cluster, such as "boundary layer, rear, above the wall".

    Args:
        labels: Each cell's cluster, from 0; negative for none.
    """
    members = [_evenly(np.flatnonzero(labels == i), _JUDGED) for i in range(labels.max() + 1)]
    if "U" not in flow.fields:
        return [f"cluster {i}" for i in range(len(members))]
    scene, names, depths = _Scene.of(flow), [], []
    for cells in members:
        name, depth = scene.name(cells) if len(cells) else ("empty", 0.0)
        names.append(name)
        depths.append(depth)
    alike = defaultdict(list)
    for i in np.argsort(depths, kind="stable"):
        alike[names[i]].append(i)
    for same in alike.values():
        numbered = [f"layer {n}" for n in range(1, len(same) + 1)]
        for i, layer in zip(same, ["inner", "outer"] if len(same) == 2 else numbered, strict=True):
            names[i] += f", {layer}" * (len(same) > 1)
    return names


@dataclass(frozen=True, eq=False)
class _Scene:
    """A flow's walls, and cells drawn by volume, over which the stream is averaged.

    Attributes:
        body: Points on what stands in the stream. None in a duct, whose boundary is mostly wall.
    """

    flow: Flow
    walls: KDTree
    body: Floats | None
    surrounding: Ints
    width: float

    @classmethod
    def of(cls, flow: Flow) -> Self:
        mesh, parts = flow.mesh, flow.boundaries.values()
        faces, held = find_walls(mesh, flow.boundaries)[0], flow.volumes.cumsum()
        walls = KDTree(mesh.centers_of(faces))
        drawn = np.searchsorted(held, held[-1] * (np.arange(_SURROUNDING) + 0.5) / _SURROUNDING)
        width = 1.5 * np.quantile(walls.query(flow.centers[drawn])[0], 0.9)
        walled = sum(part.areas.sum() for part in parts if part.kind == "wall")
        body = None
        if walled < 0.5 * sum(part.areas.sum() for part in parts):
            # The ground lies along the stream, and is no part of the body.
            stream, normals = flow.fields["U"][drawn].mean(axis=0), mesh.areas_of(faces)
            facing = abs(normals @ stream) >= 0.1 * magnitudes(normals) * np.linalg.norm(stream)
            body = walls.data[facing] if facing.any() else walls.data
        return cls(flow, walls, body, drawn, width)

    def name(self, cells: Ints) -> tuple[str, float]:
        """The words for a cluster, and its median distance from the walls."""
        centers, velocity = self.flow.centers[cells], self.flow.fields["U"]
        squared = cdist(centers, self.flow.centers[self.surrounding], "sqeuclidean")
        nearness = softmax(-0.5 * squared / self.width**2, axis=1)
        stream = nearness @ velocity[self.surrounding]
        speed = np.maximum(nearness @ magnitudes(velocity[self.surrounding]), 1e-30)
        along = stream / np.maximum(magnitudes(stream), 1e-30)[:, None]
        loss = (nearness @ self._head(self.surrounding) - self._head(cells)) / (0.5 * speed**2)
        depth, nearest = self.walls.query(centers)
        outward = (centers - self.walls.data[nearest]) / np.maximum(depth, 1e-30)[:, None]

        direction, relative = along.mean(axis=0), velocity[cells] / speed[:, None]
        way, words = self._way(centers, direction)
        pace, downstream = magnitudes(relative), (outward * along).sum(axis=1)
        pressure = 1 - loss - pace**2
        sheared, behind = loss > _LOSS, (way > 1) | (downstream > _BEHIND)
        roles = {
            "separated flow": sheared & ((relative * along).sum(axis=1) < 0) & (pressure < _HIGH),
            "stagnation": (pressure > _HIGH) & (pace < 1) & (downstream < 0),
            "wake": behind & (loss > np.where(way > 1, _LOSS / 4, _LOSS)),
            "boundary layer": sheared,
            "core": np.full(len(cells), self.body is None),
            "accelerated flow": pace > _FAST,
            "outer flow": magnitudes(relative - along) > _UNDISTURBED,
            "free stream": np.full(len(cells), True),
        }
        role = _commonest(roles)
        place = [next((word for word, end in words.items() if np.median(way) <= end), "")]
        if self.body is not None or self.flow.dim == 2:
            place.append(_side(outward, direction))
        said = [role] if role == "free stream" else [role, *filter(None, place)]
        return ", ".join(said), float(np.median(depth))

    def _head(self, cells: Ints) -> Floats:
        pressure = self.flow.fields["p"][cells] if "p" in self.flow.fields else 0.0
        return pressure + 0.5 * magnitudes(self.flow.fields["U"][cells]) ** 2

    def _way(self, centers: Floats, direction: Floats) -> tuple[Floats, dict[str, float]]:
        """Each point's share of the way along the body or the duct, and the stretches' names."""
        if self.body is not None:
            extent = self.body @ direction
            return (centers @ direction - extent.min()) / (np.ptp(extent) or 1.0), _ALONG_A_BODY
        ends = [
            [part.centers for part in self.flow.boundaries.values() if part.kind == kind]
            for kind in ("inlet", "outlet")
        ]
        if not all(ends):
            return np.zeros(len(centers)), {}
        come, to_go = (KDTree(np.vstack(end)).query(centers)[0] for end in ends)
        return come / (come + to_go), _ALONG_A_DUCT


def _commonest(roles: dict[str, Bools]) -> str:
    """The role or two of most cells. Each cell has the first that fits it."""
    names, own = list(roles), np.argmax([*roles.values()], axis=0)
    shares = np.bincount(own, minlength=len(names)) / len(own)
    if shares[0] > _MINOR:  # Half of a bubble's cells move forwards.
        return names[0]
    first, second = np.argsort(-shares, kind="stable")[:2]
    return " and ".join(
        names[i] for i in sorted([first, second][: 2 if shares[second] > _MINOR else 1])
    )


def _side(outward: Floats, direction: Floats) -> str:
    """The side of their walls on which most cells lie, along an axis across the stream."""
    across = np.delete(np.arange(len(direction)), np.abs(direction).argmax())
    leaning = np.sign(outward[:, across]).mean(axis=0)
    if np.abs(leaning).max() < 2 * _MOST - 1:
        return ""
    axis, positive = across[np.abs(leaning).argmax()], leaning[np.abs(leaning).argmax()] > 0
    if (len(direction), axis) == (2, 1):
        return "above the wall" if positive else "below the wall"
    return f"{'+' if positive else '-'}{'xyz'[axis]} of the wall"


def _evenly(cells: Ints, count: int) -> Ints:
    return cells[np.linspace(0, len(cells) - 1, min(count, len(cells))).astype(int)]
