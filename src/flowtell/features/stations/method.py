"""Averages at stations in the stream and on the walls, and over whole openings and walls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.features.averages import Averages
from flowtell.features.cells.means import plain_means
from flowtell.features.method import Measurement, RegionMethod
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings
from flowtell.features.stations.layout import Layout

_STATIONS = 32
_BODY_STATIONS = 8
_OUTLINE_STATIONS = 128
# A wall that lines less of its limb than this is a body in it.
_LINING = 0.5


@dataclass(frozen=True, eq=False)
class Stations(RegionMethod):
    """The reference's connected walls, by which a case's own are told apart.

    Attributes:
        stream: The direction of its inflow.
        places: (n_walls, dim) each wall's centre, from the inlet's, in the inlet's size.
        bodies: Whether each wall is a body in the stream, and not a lining.
        outline: The number of stations along a 2D body that is the only wall; else 0.
    """

    stream: Floats
    places: Floats
    bodies: tuple[bool, ...]
    n_limbs: int
    outline: int

    uses = ("stations",)

    @classmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        whole = None if settings.stations is True else "stations"
        return {"stations": whole, "walls": None if settings.stations else whole, "totals": whole}

    @classmethod
    def fit(
        cls,
        reference: PreparedFlow,
        settings: FeatureSettings,
        sets: Collection[str],
        seed: int = 0,
    ) -> Self:
        layout = Layout(reference)
        limb, share, owner = layout.limbs.limb, layout.limbs.share, reference.flow.mesh.owner
        bodies = [bool(np.ptp((limb + share)[owner[faces]]) < _LINING) for faces in layout.walls]
        outline = 0
        if bodies == [True] and reference.flow.dim == 2 and reference.flow.walls.immersed:
            outline = int(np.clip(len(layout.walls[0]) // 2, _BODY_STATIONS, _OUTLINE_STATIONS))
        return cls(layout.stream, layout.places, tuple(bodies), int(limb.max()) + 1, outline)

    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """For drawing; a station on a wall is shown by the cells next to it."""
        layout = Layout(case)
        faces, wall = self._matched(layout)
        lining = self._wall_stations(layout, faces, wall)
        beside = replace(lining, cells=layout.mesh.owner[faces][lining.cells], n_cells=case.n_cells)
        return {"walls": beside, "stations": self._stations(layout)}

    def _measure(self, sets: Collection[str], case: PreparedFlow) -> Measurement:
        layout, found = Layout(case), {}
        faces, wall = self._matched(layout)
        on_walls = layout.on_walls(faces)
        if "stations" in sets:
            found["stations"] = plain_means(self._stations(layout), layout.in_cells)
        if "walls" in sets:
            found["walls"] = plain_means(self._wall_stations(layout, faces, wall), on_walls)
        if "totals" in sets:
            found["totals"] = self._tabulated(layout.totals(faces, wall, on_walls))
        return Measurement(found)

    def _stations(self, layout: Layout) -> Regions:
        limbs, weights = layout.limbs, layout.case.weights
        tracks = {f"limb{k}": weights * (limbs.limb == k) for k in range(self.n_limbs)}
        return _along({name: (limbs.share, own, self._count) for name, own in tracks.items()})

    def _wall_stations(self, layout: Layout, faces: Ints, wall: Ints) -> Regions:
        cells, areas = layout.mesh.owner[faces], layout.areas[faces]
        tracks = {}
        for i, is_body in enumerate(self.bodies):
            own = areas * (wall == i)
            if is_body:
                share = (
                    layout.round_outline(faces) if self.outline else layout.round_body(faces, own)
                )
                tracks[f"body{i}"] = share, own, self.outline or _BODY_STATIONS
            for k in range(0 if is_body else self.n_limbs):
                lining = own * (layout.limbs.limb[cells] == k)
                tracks[f"wall{i}_{k}"] = layout.limbs.share[cells], lining, self._count
        return _along(tracks)

    def _tabulated(self, totals: dict[str, dict[str, float]]) -> Averages:
        """A row for each of the reference's openings and walls, whichever the case has."""
        outlets = (f"outlet{k}" for k in range(1, max(self.n_limbs, 2)))
        names = ("scale", "inlet", *outlets, *(f"surface{i}" for i in range(len(self.bodies))))
        quantities = tuple(dict.fromkeys(key for row in totals.values() for key in row))
        values = [[totals.get(name, {}).get(key, np.nan) for key in quantities] for name in names]
        return Averages.of(names, quantities, np.array(values))

    @property
    def _count(self) -> int:
        return _STATIONS if self.n_limbs == 1 else _STATIONS // 2

    def _matched(self, layout: Layout) -> tuple[Ints, Ints]:
        """The faces of the case's walls, and for each the reference's wall that it stands for."""
        # Two reflections make the least turn from the case's stream to the reference's.
        places = layout.places
        for mirror in (layout.stream + self.stream, self.stream):
            if np.linalg.norm(mirror) < 1e-6:
                mirror = np.linalg.svd(self.stream[None])[2][-1]
            places = places - 2 * np.outer(places @ mirror, mirror) / (mirror @ mirror)
        theirs, ours = linear_sum_assignment(cdist(self.places, places, "sqeuclidean"))
        walls = [layout.walls[j] for j in ours]
        return np.concatenate([np.empty(0, int), *walls]), theirs.repeat([*map(len, walls)] or 0)


def _along(tracks: Mapping[str, tuple[Floats, Floats, int]]) -> Regions:
    """For each (share, weights, count), so many stations. Two share each cell or face."""
    names, blocks = [], []
    for name, (share, weights, count) in tracks.items():
        items = np.flatnonzero(weights)
        place = np.clip(share[items] * count - 0.5, 0, count - 1)
        before = np.minimum(place.astype(int), count - 2)
        parts = np.r_[before + 1 - place, place - before] * np.tile(weights[items], 2)
        where = np.r_[before, before + 1], np.tile(items, 2)
        blocks.append(sparse.csr_array((parts, where), (count, len(weights))))
        names += [f"{name}_at{i:02d}" for i in range(count)]
    return Regions.from_matrix(names, sparse.vstack(blocks or [sparse.csr_array((0, 0))], "csr"))
