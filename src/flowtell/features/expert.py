"""The regions that an expert defines (section 5.2), laid on a sample's mesh."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.features.cuts import section_cells, segment_cells, split_by_side
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import Box, Lines, Place, RegionSpec, Sections, Segment, WallBands
from flowtell.features.walls import Walls
from flowtell.flow.mesh import Mesh

Members = Iterator[tuple[str, Ints]]


def expert_regions(
    sample: PreparedFlow, specs: Mapping[str, RegionSpec], length: float = 1.0
) -> Regions:
    """The regions, for a sample whose unit is `length` in the coordinates of the specs."""
    members = {
        f"{name}{suffix}": cells
        for name, spec in specs.items()
        for suffix, cells in _members(name, spec, sample, length)
    }
    return Regions.from_cells(members, sample.weights)


def _members(name: str, spec: RegionSpec, sample: PreparedFlow, length: float) -> Members:
    mesh = sample.flow.mesh
    point = partial(_point, name=name, sample=sample, length=length)
    if isinstance(spec, Segment | Lines) and mesh.dim != 2:
        raise InputError(f"regions.{name}: lines need a 2D flow. In 3D, use `sections`.")

    def span(start: Place, end: Place) -> tuple[Floats, Floats]:
        if np.array_equal(point(start), point(end)):
            raise InputError(f"regions.{name}: {start} and {end} are one point. Move one.")
        return point(start), point(end) - point(start)

    match spec:
        case Segment():
            yield "", segment_cells(mesh, *span(spec.start, spec.end), (0, 1))[0]
        case Lines():
            origin, chord = span(spec.leading_edge, spec.trailing_edge)
            up = np.array([-chord[1], chord[0]])
            for i, x in enumerate(spec.x, 1):
                for j, cells in enumerate(segment_cells(mesh, origin + x * chord, up, spec.y), 1):
                    yield f"{i}_{j}", cells
        case Sections():
            yield from _sections(spec, mesh, span)
        case Box():
            low, high = np.sort([point(spec.low), point(spec.high)], axis=0)
            yield "", np.flatnonzero(((mesh.centers >= low) & (mesh.centers <= high)).all(axis=1))
        case WallBands():
            yield from Walls(mesh).bands(np.divide(spec.distances, length), spec.pieces)


def _sections(
    spec: Sections, mesh: Mesh, span: Callable[[Place, Place], tuple[Floats, Floats]]
) -> Members:
    start, axis = span(spec.start, spec.end)
    for i, share in enumerate(np.linspace(0, 1, spec.count), 1):
        origin = start + share * axis
        cells = section_cells(mesh, origin, axis)
        if spec.left is None or spec.right is None:
            yield f"{i}", cells
        else:
            sides = split_by_side(mesh, cells, origin, span(spec.right, spec.left)[1])
            yield from zip((f"{i}_left", f"{i}_right"), sides, strict=True)


def _point(place: Place, name: str, sample: PreparedFlow, length: float) -> Floats:
    if isinstance(place, str):
        place = place.casefold()
        if place not in sample.landmarks:
            known = ", ".join(sample.landmarks) or "none"
            raise InputError(f"regions.{name}: no landmark is named {place!r}. There are: {known}.")
        return sample.landmarks[place]
    if len(place) != sample.flow.dim:
        raise InputError(
            f"regions.{name}: {list(place)} has {len(place)} coordinates, and the flow is "
            f"{sample.flow.dim}D."
        )
    return np.divide(place, length)
