"""The views of one flow: windows on a 2D one; the walls and slices of a 3D one."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.flow.fields import magnitudes
from flowtell.flow.flow import Flow
from flowtell.reporting.drawing.figure import Figure, placed, ticks
from flowtell.reporting.drawing.framing import Subject
from flowtell.reporting.drawing.polygons import Polygons, painted
from flowtell.reporting.drawing.view import PIXELS, View

# The room for a plot, in pixels: two to a row, one, and four.
_HALF, _WHOLE, _QUARTER = (420, 340), (970, 240), (144, 240)
_SLENDER = 3.5  # A window so much wider than it is high has a row to itself.
_LEAST = 70  # No plot is thinner: it is stretched.
_WAKE = 1.6  # How much more room there is behind a body than round it.
_SECTIONS = (0.3, 0.55)
_WALL_WIDTH = 9
_ARROW = 30


class Scene:
    """Views in the flow's own coordinates, framed on its `subject`."""

    def __init__(self, flow: Flow, subject: Subject | None = None) -> None:
        self.flow, self.mesh, self.subject = flow, flow.mesh, subject or Subject.of(flow)
        self.has_units = flow.info.get("units") != "dimensionless"
        self._metres = " m" * self.has_units

    @cached_property
    def main(self) -> View:
        """The one view that shows most of the flow."""
        if self.mesh.is_surface:
            return self.front
        return self.window(0.35) if self.flow.dim == 2 else self._lengthwise(2)

    @cached_property
    def front(self) -> View:
        """The 3D walls, at a slant from upstream and above."""
        return self._solid(1.0)

    @cached_property
    def back(self) -> View:
        return self._solid(-1.0)

    @cached_property
    def slices(self) -> list[View]:
        """In 3D: `main`, then from above round a body, or across a passage."""
        if self.flow.dim == 2 or self.mesh.is_surface:
            return [self.main]
        if self.subject.is_body:
            return [self.main, self._lengthwise(1)]
        low, high = self._extent[:, 0]
        across = (self._slice(0, low + share * (high - low), _QUARTER) for share in _SECTIONS)
        return [self.main, *filter(None, across)]

    @cached_property
    def maps(self) -> list[View]:
        """The views for values over regions, which lie mostly along the walls."""
        if self.flow.dim == 2:
            return [self.window(0.15, thick_walls=True)]
        return [self.front, self.back, *(self.slices if self.subject.is_body else [])]

    def window(self, margin: float, thick_walls: bool = False) -> View:
        """A 2D passage, or what lies within `margin` sizes of a body.

        With `thick_walls`, the cells on a wall are drawn thick enough to see.
        """
        window = self._framed(margin)
        view = self._flat(self._cells, window, (0, 1), _room(window))
        if thick_walls:
            walls = self._walls
            lines = _painted(walls.corners, walls, window, view.frame.size, _WALL_WIDTH * PIXELS)
            near = (view.cells >= 0) & (lines >= 0)
            return View(view.frame, np.where(near, _at(walls.cells, lines), view.cells))
        return view

    def inside(self, chosen: Bools) -> View:
        """Some cells of a 3D flow, seen through its walls."""
        if self.mesh.is_surface:
            return self.front
        owner, neighbour, chosen = self.mesh.owner, self.mesh.neighbour, np.append(chosen, False)
        faces = np.flatnonzero(chosen[owner] != chosen[neighbour])
        cells = np.where(chosen[owner[faces]], owner[faces], neighbour[faces])
        skin, front = Polygons.of_faces(self.mesh, faces, cells), self.front
        cells, light = self._lit(skin, 1.0, front.frame.size)
        assert front.light is not None
        frame = replace(front.frame, caption="Seen through the walls")
        return View(frame, cells, np.where(cells < 0, 0.6 + 0.4 * front.light, light))

    def showing(self, points: Floats) -> list[tuple[View, Floats]]:
        """Views for some points, with their places on each plot: in 2D, one that holds them all."""
        if self.flow.dim == 2:
            window = _box(np.vstack([self._framed(0.12), points]))
            room = 0.04 * np.ptp(window, axis=0).max()
            window = _box(np.vstack([window, points - room, points + room]))
            view = self._flat(self._cells, window, (0, 1), _WHOLE)
            return [(view, placed(points, window, view.frame.size))]
        views = []
        for view, side in ((self.front, 1.0), (self.back, -1.0)):
            camera, window = self._camera(side)
            views.append((view, placed(points @ camera[:2].T, window, view.frame.size)))
        return views

    @cached_property
    def _cells(self) -> Polygons:
        return Polygons.of_cells(self.mesh)

    @cached_property
    def _walls(self) -> Polygons:
        faces = self.subject.faces
        if self.mesh.is_surface:
            return self._cells
        return Polygons.of_faces(self.mesh, faces, self.mesh.owner[faces])

    @cached_property
    def _extent(self) -> Floats:
        """(2, dim) the corners of the whole mesh's box, along the subject's axes."""
        return _box(self.mesh.points @ self.subject.axes.T)

    def _framed(self, margin: float) -> Floats:
        """Likewise, of the part to show."""
        subject, whole = self.subject, self._extent
        if not subject.is_body:
            return whole + 0.015 * np.ptp(whole, axis=0).max() * np.array([[-1], [1]])
        box, sides = _box(self._walls.corners @ subject.axes.T), np.array([[-1], [1]])
        behind = np.maximum(sides * (subject.axes @ subject.stream), 0)
        box += sides * margin * np.ptp(box, axis=0).max() * (1 + _WAKE * behind)
        return box.clip(*whole)

    def _lengthwise(self, normal: int) -> View:
        """Through the middle of a body, or where most of a passage's flow goes."""
        mesh, direction, faces = self.mesh, self.subject.axes[normal], self.subject.faces
        if self.subject.is_body:
            heights, areas = mesh.centers_of(faces) @ direction, mesh.areas_of(faces)
            middle = np.quantile(heights, 0.5, weights=magnitudes(areas), method="inverted_cdf")
        else:
            heights, speeds = mesh.centers @ direction, magnitudes(self.flow.fields["U"])
            carried, edges = np.histogram(heights, 15, weights=mesh.volumes * speeds)
            middle = heights[np.abs(heights - edges[carried.argmax() :][:2].mean()).argmin()]
        view = self._slice(normal, float(middle))
        assert view is not None
        return view

    def _slice(
        self, normal: int, position: float, room: tuple[int, int] | None = None
    ) -> View | None:
        axes, shown = self.subject.axes, {0: (2, 1), 1: (0, 2), 2: (0, 1)}[normal]
        frame = self._framed(0.35)
        # To a round number, unless that would leave the mesh.
        digits = -int(np.floor(np.log10(np.ptp(frame[:, normal]) / 20)))
        for at in (round(position, digits), position):
            if len((cut := Polygons.of_slice(self.mesh, axes[normal], at, axes[[*shown]])).cells):
                window = frame[:, shown]
                if room:  # On the cut alone, and widened to fill the room.
                    window = _box(cut.corners)
                    half = (np.ptp(window, axis=0) / room).max() * np.array(room) * 0.55
                    window = window.mean(axis=0) + np.array([-half, half])
                view = self._flat(cut, window, shown, room or _room(window))
                if not (room or self.subject.is_body):
                    walls = self._walls
                    outline = _painted(
                        walls.corners @ axes[[*shown]].T, walls, window, view.frame.size
                    )
                    view = replace(view, shadow=outline >= 0)
                where = f"Slice at {self._name(normal)} = {at:z.4g}{self._metres}"
                if normal and axes[normal].max() < 1 - 1e-9:
                    where += f", normal to ({', '.join(f'{x:z.2f}' for x in axes[normal])})"
                view.frame.caption = ", ".join(filter(None, [where, view.frame.caption]))
                return view
        return None

    def _flat(
        self, polygons: Polygons, window: Floats, shown: tuple[int, int], room: tuple[int, int]
    ) -> View:
        true = _fitted(window, room)
        size = max(true[0], _LEAST), max(true[1], _LEAST)
        low, high = polygons.bounds
        polygons = polygons[np.flatnonzero(((high > window[0]) & (low < window[1])).all(axis=1))]
        frame = Figure("", size, "not to scale" * (size != true))
        x, y = (self._name(axis) + " (m)" * self.has_units for axis in shown)
        frame.axes(window, (x, y))
        if 0 in shown:
            self._stream_arrows(frame, self.subject.axes[[*shown]], window)
        return View(frame, _at(polygons.cells, _painted(polygons.corners, polygons, window, size)))

    def _solid(self, side: float) -> View:
        camera, window = self._camera(side)
        frame = Figure("", _fitted(window, _room(window)), margins=(50, 12, 12, 38))
        self._stream_arrows(frame, camera[:2], window)
        scale = float(frame.size[0] / np.ptp(window[:, 0]))
        length = np.diff(ticks(0, 100 / scale, 4))[0]
        origin = np.array([-12.0, frame.size[1]])
        for name, axis in zip("xyz", camera[:2].T * (1, -1), strict=True):
            if np.linalg.norm(axis) > 0.1:
                frame.arrow(origin, origin + 24 * axis, 1.5)
                tip = origin + 24 * axis + 7 * axis / np.linalg.norm(axis)
                frame.text(tip[0], tip[1], name)
        right, y = frame.size[0], frame.size[1] + 14
        frame.line([(right - length * scale, y), (right, y)], width=2)
        frame.text(right - length * scale - 6, y, f"{length:g}{self._metres}", "end")
        frame.caption = "The walls" if side > 0 else "The walls, from the opposite side"
        return View(frame, *self._lit(self._walls, side, frame.size))

    def _camera(self, side: float) -> tuple[Floats, Floats]:
        """The directions right, up and towards the eye; and the window that holds the walls."""
        along, up, _ = self.subject.axes
        along = -along if self.subject.is_body and along @ self.subject.stream < 0 else along
        toward = side * (np.cross(along, up) - 0.55 * along + 0.3 * up)
        right = np.cross(up, toward)
        camera = np.array([right, np.cross(toward, right), toward])
        camera /= np.linalg.norm(camera, axis=1)[:, None]
        box = _box(self._walls.corners @ camera[:2].T)
        return camera, box + 0.04 * np.ptp(box, axis=0).max() * np.array([[-1], [1]])

    def _lit(self, polygons: Polygons, side: float, size: tuple[int, int]) -> tuple[Ints, Floats]:
        camera, window = self._camera(side)
        facing = polygons.normals @ camera[2]
        order = np.argsort(polygons.bounds.mean(axis=0) @ camera[2])
        if self.subject.is_body and polygons is self._walls:
            order = order[facing[order] < 0]  # Its normals point into it.
        polygons = polygons[order]
        top = _painted(polygons.corners @ camera[:2].T, polygons, window, size)
        light = np.append(0.4 + 0.57 * np.abs(facing[order]), 1).astype(np.float32)
        return _at(polygons.cells, top), light[top]

    def _stream_arrows(self, frame: Figure, plane: Floats, window: Floats) -> None:
        """One into each inlet of a passage, or else one in the upper corner upstream."""
        subject, size = self.subject, np.array(frame.size)
        arrows = [(placed(plane @ at, window, frame.size), way) for at, way in subject.inlets]
        if not arrows:
            corner = np.where(plane[0] @ subject.stream < 0, size[0] - 26, 26), 22
            arrows = [(np.array(corner, float), subject.stream)]
        for middle, way in arrows:
            if (length := np.linalg.norm(step := plane @ way * (1, -1))) > 0.2:
                half = _ARROW / 2 * step / length
                middle = middle.clip(np.abs(half) + 2, size - np.abs(half) - 2)
                frame.arrow(middle - half, middle + half, 4)

    def _name(self, axis: int) -> str:
        """A coordinate's name, with a prime if the subject's axis is slanted to it."""
        axes = self.subject.axes
        nearest = linear_sum_assignment(np.abs(axes), maximize=True)[1][axis]
        return "xyz"[nearest] + "'" * bool(axes[axis, nearest] < 1 - 1e-9)


def _box(points: Floats) -> Floats:
    return np.array([[column.min() for column in points.T], [column.max() for column in points.T]])


def _room(window: Floats) -> tuple[int, int]:
    width, height = np.ptp(window, axis=0)
    return _WHOLE if width > _SLENDER * height else _HALF


def _fitted(window: Floats, room: tuple[int, int]) -> tuple[int, int]:
    extent = np.ptp(window, axis=0)
    width, height = np.ceil(extent * (room / extent).min() - 1e-6)
    return int(width), int(height)


def _painted(
    corners: Floats, polygons: Polygons, window: Floats, size: tuple[int, int], width: int = 0
) -> Ints:
    size = PIXELS * size[0], PIXELS * size[1]
    return painted(placed(corners, window, size), polygons.offsets, size, width)


def _at(cells: Ints, top: Ints) -> Ints:
    return np.append(cells, -1).astype(np.int32)[top]
