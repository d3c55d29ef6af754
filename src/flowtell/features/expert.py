"""The regions that an expert defines (section 5.2), laid on a case's mesh."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.features.cells.cuts import section_cells, segment_cells, split_by_side
from flowtell.features.cells.walls import Walls
from flowtell.features.method import RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import (
    Box,
    FeatureSettings,
    Lines,
    Place,
    RegionSpec,
    Sections,
    Segment,
    WallBands,
)
from flowtell.flow.mesh import Mesh

Members = Iterator[tuple[str, Ints]]


@dataclass(frozen=True, eq=False)
class ExpertRegions(RegionMethod):
    """The expert's regions, laid on each case as it is."""

    specs: dict[str, RegionSpec]

    uses = ("regions",)

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        return {"expert": None if settings.regions else "regions"}

    @classmethod
    def fit(
        cls, reference: PreparedFlow, settings: FeatureSettings, sets: Collection[str], seed: int
    ) -> Self:
        reference_regions(reference, settings.regions)
        return cls(settings.regions)

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        return {"expert": expert_regions(case, self.specs)}


def reference_regions(reference: PreparedFlow, specs: Mapping[str, RegionSpec]) -> Regions:
    """The regions on the reference, where their faults show once, and not in every case."""
    regions = expert_regions(reference, specs)
    if not regions.volumes.any():
        raise InputError(
            f"{reference.flow.source}: no cell lies in any of `features.regions`. "
            "Give their positions in this file's coordinates."
        )
    return regions


def expert_regions(case: PreparedFlow, specs: Mapping[str, RegionSpec]) -> Regions:
    """The regions, whose positions are in the coordinates of the reference's file."""
    members = {
        f"{name}{suffix}": cells
        for name, spec in specs.items()
        for suffix, cells in _members(name, spec, case)
    }
    return Regions.from_cells(members, case.weights)


def _members(name: str, spec: RegionSpec, case: PreparedFlow) -> Members:
    mesh = case.flow.mesh
    point = partial(_point, name=name, case=case)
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
            yield from Walls(mesh).bands(np.divide(spec.distances, case.frame.length), spec.pieces)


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


def _point(place: Place, name: str, case: PreparedFlow) -> Floats:
    if isinstance(place, str):
        place = place.casefold()
        if place not in case.landmarks:
            known = ", ".join(case.landmarks) or "none"
            raise InputError(f"regions.{name}: no landmark is named {place!r}. There are: {known}.")
        return case.landmarks[place]
    if len(place) != case.flow.dim:
        raise InputError(
            f"regions.{name}: {list(place)} has {len(place)} coordinates, and the flow is "
            f"{case.flow.dim}D."
        )
    return np.divide(place, case.frame.length)
