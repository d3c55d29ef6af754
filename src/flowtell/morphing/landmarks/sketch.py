"""The little of a reference's boundary that laying a case on it takes, as plain numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.boundaries import sizes_and_normals
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.morphing.curves.outline import find_body, has_chord
from flowtell.morphing.landmarks.bodies import moments
from flowtell.morphing.landmarks.parts import Part, Parts, reference_parts
from flowtell.morphing.surface import unit

_SAMPLES = 96


@dataclass(frozen=True)
class Spots:
    """Places on a boundary, each with its part's kind and name, and a row: position, direction."""

    kinds: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    rows: tuple[list[float], ...] = ()

    @classmethod
    def at(cls, parts: list[Part], points: Floats, directions: Floats) -> Self:
        rows = np.hstack([points, unit(directions)]).tolist()
        return cls(tuple(p.kind for p in parts), tuple(p.name for p in parts), tuple(rows))

    @property
    def arrays(self) -> list[Floats]:
        """The positions and the directions."""
        return np.hsplit(np.array(self.rows), 2)

    def labels(self, other: Spots) -> np.ndarray:
        """What corresponding places share: their kind, and their name if both have those names."""
        ours, theirs = (
            {kind: {n for k, n in set(zip(*own, strict=True)) if k == kind} for kind in set(own[0])}
            for own in ((self.kinds, self.names), (other.kinds, other.names))
        )
        pairs = zip(self.kinds, self.names, strict=True)
        return np.array([f"{k} {name * (ours[k] == theirs.get(k))}" for k, name in pairs])


@dataclass(frozen=True)
class Sketch:
    """A boundary's openings, its bodies as a whole, and samples of it.

    Attributes:
        center, heading, size: The middle, direction and length of a chord; or else the bodies'
            centroid, the stream's direction, and the bodies' extent along that.
        by_chord: Which of the two.
        openings: Each one's centroid and mean normal.
        span: How far the openings lie from their middle.
    """

    center: list[float]
    heading: list[float]
    size: float
    by_chord: bool = False
    openings: Spots = Spots()
    span: float = 0.0
    samples: Spots = Spots()

    @classmethod
    def of_reference(cls, flow: Flow) -> Self | None:
        """None if the flow has neither a chord nor a stream."""
        if has_chord(flow.mesh):
            return cls.of_chord(flow)
        parts = reference_parts(flow)
        return cls.of_parts(flow.mesh, parts) if parts else None

    @classmethod
    def of_chord(cls, flow: Flow) -> Self:
        body = find_body(flow.mesh, flow.source)
        center, line = (body.leading_edge + body.trailing_edge) / 2, body.trailing_edge
        heading = (line - body.leading_edge) / body.chord
        return cls(center.tolist(), heading.tolist(), body.chord, by_chord=True)

    @classmethod
    def of_parts(cls, mesh: Mesh, parts: Parts, count: int = _SAMPLES) -> Self:
        faces = np.concatenate(parts.bodies or [mesh.boundary])
        size = float(np.ptp(mesh.centers_of(faces) @ parts.stream))
        openings, span = Spots(), 0.0
        if found := parts.openings:
            centers = np.array([moments(mesh, part.faces)[0] for part in found])
            areas = np.array([mesh.areas_of(part.faces).sum(axis=0) for part in found])
            radii = np.linalg.norm(areas, axis=1) ** (1 / (mesh.dim - 1)) / 2
            openings = Spots.at(found, centers, areas)
            span = float(np.sqrt(centers.var(axis=0).sum() + np.mean(radii**2)))
        center, samples = moments(mesh, faces)[0].tolist(), _samples(mesh, parts, count)
        return cls(center, parts.stream.tolist(), size, False, openings, span, samples)

    @property
    def length(self) -> float:
        """What a case's own length is measured by."""
        return self.span or self.size


def _samples(mesh: Mesh, parts: Parts, count: int) -> Spots:
    """Faces spread evenly over the bodies, and as many over the rest but for a far field."""
    owners, chosen = [], []
    for is_body in (False, True):
        group = [p for p in parts.parts if (p.kind == "body") == is_body and p.kind != "far field"]
        if group:
            faces = np.concatenate([part.faces for part in group])
            swept = sizes_and_normals(mesh, faces)[0].cumsum()
            # An irrational start, so that no sample falls between two of a row of equal faces.
            rows = np.unique(
                np.searchsorted(swept, (np.arange(count) + 0.5**0.5) / count * swept[-1])
            )
            ends = np.cumsum([len(part.faces) for part in group])
            owners += [group[i] for i in np.searchsorted(ends, rows, side="right")]
            chosen += faces[rows].tolist()
    faces = np.array(chosen, int)
    return Spots.at(owners, mesh.centers_of(faces), mesh.areas_of(faces))
