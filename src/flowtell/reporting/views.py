"""Ways of looking at a mesh: windows on a 2D one; the outside and slices of a 3D one.

3D pictures are sorted polygons in Matplotlib, not VTK's renderer. That needs OpenGL, and ends its
process with a segmentation fault on a node that has none. In software it is hardly faster:
ours takes 1.1 times as long on 16,000 and on 63,000 faces (`python -m benchmarks.rendering`).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.features.cells.walls import Walls
from flowtell.flow.mesh import Mesh
from flowtell.io.export import polygons

_OUTLINED_UP_TO = 30_000
_SLICES = (0.25, 0.4, 0.55, 0.7)


@dataclass(frozen=True, eq=False)
class View:
    """Flat polygons, back to front, each showing one cell.

    Attributes:
        corners: (n, k, 2); a polygon with fewer corners repeats its last.
        cells: (n,) the cell that each shows.
        light: (n,) how brightly each is lit, from 0 to 1.
        window: (2, 2) the lower and upper corner to show, with axes; None for a 3D picture.
    """

    corners: Floats
    cells: Ints
    light: Floats
    window: Floats | None = None

    def draw(self, axes: Axes, colours: Floats, outlined: bool = False) -> None:
        """Paint the polygons, given an RGBA colour for each."""
        lit = np.column_stack([colours[:, :3] * self.light[:, None], colours[:, 3]])
        lines = outlined and len(self.cells) < _OUTLINED_UP_TO
        axes.add_collection(
            PolyCollection(
                self.corners,  # type: ignore[arg-type]
                facecolors=lit,
                edgecolors="#0004" if lines else "none",
                linewidths=0.25,
                antialiaseds=lines,
            )
        )
        axes.set_aspect("equal")
        if self.window is None:
            axes.autoscale_view()
            axes.set_axis_off()
        else:
            axes.set(xlim=self.window[:, 0], ylim=self.window[:, 1])


class Scene:
    """The views of one mesh."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def walls(self) -> Walls:
        return Walls(self.mesh)

    def views(self) -> list[View]:
        """2D: close to the body and from afar, or the whole. 3D: the wall, and slices."""
        if self.mesh.dim == 3:
            return [
                self.surface(),
                self.surface(side=-1.0) if self.mesh.is_surface else self.slices(),
            ]
        return [self.near(), self.near(3.0)] if self.walls.immersed else [self.near()]

    def main(self) -> View:
        return self.surface() if self.mesh.dim == 3 else self.near()

    def near(self, margin: float = 0.3) -> View:
        """The 2D cells within `margin` sizes of the walls."""
        walls = self.walls
        reach = margin * walls.size if walls.immersed else 0.01 * walls.size
        window = np.array([walls.centers.min(axis=0) - reach, walls.centers.max(axis=0) + reach])
        corners = self.mesh.points[_padded(*polygons(self.mesh), np.arange(self.mesh.n_cells))]
        seen = ((corners.max(axis=1) > window[0]) & (corners.min(axis=1) < window[1])).all(axis=1)
        return View(corners[seen], np.flatnonzero(seen), np.ones(seen.sum()), window)

    def surface(self, chosen: Bools | None = None, side: float = 1.0) -> View:
        """The 3D walls, or the outside of the chosen cells, seen at a slant from one side."""
        mesh = self.mesh
        faces: Ints
        cells: Ints
        if mesh.is_surface:
            faces = cells = np.arange(mesh.n_cells) if chosen is None else np.flatnonzero(chosen)
        elif chosen is None:
            faces, cells = self.walls.faces, mesh.owner[self.walls.faces]
        else:
            faces, cells = self._skin(np.append(chosen, False))
        along, across, up = self._axes()
        toward = side * across - 0.55 * along + 0.3 * up
        return self._projected(faces, cells, toward, up, shaded=True)

    def slices(self) -> View:
        """Cuts across a 3D mesh's longest axis, side by side."""
        along, _, up = self._axes()
        heights, extent = self.mesh.centers @ along, self.walls.centers @ along
        reach = self.walls.size if self.walls.immersed else np.inf
        close = np.linalg.norm(self.mesh.centers - self.walls.centers.mean(axis=0), axis=1) < reach
        cuts, offset = [], 0.0
        for share in _SLICES:
            behind = np.append(heights > extent.min() + share * np.ptp(extent), False)
            faces, cells = self._skin(behind)
            inner = (self.mesh.neighbour[faces] >= 0) & close[cells]
            if inner.any():
                cut = self._projected(faces[inner], cells[inner], -along, up, shaded=False)
                cut.corners[..., 0] += offset - cut.corners[..., 0].min()
                offset += 1.1 * float(np.ptp(cut.corners[..., 0]))
                cuts.append(cut)
        if not cuts:
            return self.surface()
        width = max(cut.corners.shape[1] for cut in cuts)
        pad = [((0, 0), (0, width - cut.corners.shape[1]), (0, 0)) for cut in cuts]
        corners = [np.pad(cut.corners, own, "edge") for cut, own in zip(cuts, pad, strict=True)]
        cells = np.concatenate([cut.cells for cut in cuts])
        return View(np.concatenate(corners), cells, np.ones(len(cells)))

    def _axes(self) -> tuple[Floats, Floats, Floats]:
        """The longer and the shorter of the walls' horizontal axes, and z."""
        places = self.mesh.centers if self.mesh.is_surface else self.walls.centers
        longer = int(np.ptp(places[:, :2], axis=0).argmax())
        return np.eye(3)[longer], np.eye(3)[1 - longer], np.eye(3)[2]

    def _skin(self, chosen: Bools) -> tuple[Ints, Ints]:
        """The faces round the chosen cells, and the cell inside each. Entry -1 is the outside."""
        owner, neighbour = self.mesh.owner, self.mesh.neighbour
        faces = np.flatnonzero(chosen[owner] != chosen[neighbour])
        return faces, np.where(chosen[owner[faces]], owner[faces], neighbour[faces])

    def _projected(
        self, faces: Ints, cells: Ints, toward: Floats, up: Floats, shaded: bool
    ) -> View:
        mesh, toward = self.mesh, toward / np.linalg.norm(toward)
        right = np.cross(up, toward) / np.linalg.norm(np.cross(up, toward))
        lists = polygons(mesh) if mesh.is_surface else (mesh.face_offsets, mesh.face_points)
        corners = mesh.points[_padded(*lists, faces)]
        order = np.argsort(corners.mean(axis=1) @ toward)
        corners, cells = corners[order], cells[order]
        spokes = corners - corners[:, :1]
        normals = np.cross(spokes[:, :-1], spokes[:, 1:]).sum(axis=1)
        facing = np.abs(normals @ toward) / np.linalg.norm(normals, axis=1)
        light = 0.45 + 0.55 * facing if shaded else np.ones(len(faces))
        return View(corners @ np.column_stack([right, np.cross(toward, right)]), cells, light)


def _padded(offsets: Ints, items: Ints, rows: Ints) -> Ints:
    """These rows of a ragged list, each repeating its last item up to the longest's length."""
    starts, sizes = offsets[rows], np.diff(offsets)[rows]
    return items[starts[:, None] + np.minimum(np.arange(sizes.max(initial=1)), sizes[:, None] - 1)]
