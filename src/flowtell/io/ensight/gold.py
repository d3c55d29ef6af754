"""EnSight Gold with unstructured parts, as C binary or ASCII.

VTK's readers of it crash, hang or return stray memory on a truncated file, so it is read here.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.io.ensight.case_file import Entry, other_variant, read_entries
from flowtell.io.formats import head
from flowtell.io.grids.cells import POLYGON, POLYHEDRON, Cells
from flowtell.io.grids.unstructured import grid_solution
from flowtell.io.limits import check_claim
from flowtell.io.refusals import damaged
from flowtell.io.solution import Solution, Statements, choose_time

# An element's name is its shape and its number of points, of which the corners come first.
_ELEMENT = re.compile(r"(g_)?(point|bar|tria|quad|tetra|pyramid|penta|hexa|nsided|nfaced)(\d*)")
_SHAPES = {"point": 1, "bar": 3, "tria": 5, "quad": 9, "tetra": 10, "pyramid": 14, "penta": 13}
_SHAPES |= {"hexa": 12, "nsided": POLYGON, "nfaced": POLYHEDRON}
_KEYWORD_LINE = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z]", re.IGNORECASE)
_LINE_BYTES = 80


class _Stream:
    """A file's lines of text and runs of numbers, in turn."""

    def __init__(self, path: Path, byte_order: str | None) -> None:
        """The byte order is None for ASCII."""
        self.path, self._order, self._data = path, byte_order, path.read_bytes()
        self._at, self._parsed = 0, np.empty(0)

    def line(self) -> str:
        """The next line, in lower case; blank at the file's end."""
        if len(self._parsed):
            raise damaged(self.path, "a list is longer than announced")
        start = self._at
        if self._order:
            self._at += _LINE_BYTES
        else:
            self._at = self._data.find(b"\n", start) + 1 or len(self._data)
        return self._data[start : self._at].split(b"\0")[0].decode("latin-1").strip().lower()

    def part_number(self) -> int:
        text = str(self.count()) if self._order else self.line()
        if not text.isdigit():
            raise damaged(self.path, "a part has no number")
        return int(text)

    def count(self) -> int:
        return int(self.numbers(1, "i4")[0])

    def numbers(self, count: int, kind: str) -> np.ndarray:
        """So many integers (`i4`) or reals (`f4`)."""
        if count < 0:
            raise damaged(self.path, "a list has a negative length")
        if self._order:
            check_claim(self.path, count, max(0, len(self._data) - self._at) // 4)
            self._at += 4 * count
            return np.frombuffer(self._data, self._order + kind, count, self._at - 4 * count)
        if count and not len(self._parsed):
            keyword = _KEYWORD_LINE.search(self._data, self._at - 1)
            start, self._at = self._at, keyword.start() + 1 if keyword else len(self._data)
            try:
                self._parsed = np.fromstring(self._data[start : self._at], sep=" ")
            except ValueError as error:
                raise damaged(self.path, "a list holds something other than numbers") from error
        check_claim(self.path, count, len(self._parsed))
        values, self._parsed = self._parsed[:count], self._parsed[count:]
        return values.astype(np.int32) if kind == "i4" else values


@dataclass
class _Geometry:
    """All parts end to end. `spans` has the rows of each part's coordinates and element types."""

    spans: dict[tuple[int, str], slice] = field(default_factory=dict)
    arrays: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    n_points: int = 0
    n_cells: int = 0

    def joined(self, name: str) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.int32), *self.arrays[name]])

    def lists(self, sizes: str, items: Ints) -> tuple[Ints, Ints]:
        return np.append(0, np.cumsum(self.joined(sizes))), items


def read_ensight(case: Path, time: float | None) -> Solution:
    """The volume parts at a time, or at the last."""
    model, *variables = read_entries(case)
    times = {step for entry in (model, *variables) for step in entry.files if step is not None}
    time = choose_time(times, time) if times else None
    file = model.file_at(time)
    order = _byte_order(file)
    geometry = _read_geometry(_Stream(file, order), is_binary=order is not None)
    cells = Cells(
        np.concatenate([np.zeros((0, 3)), *geometry.arrays["points"]]),
        geometry.joined("shapes"),
        geometry.lists("n_corners", geometry.joined("corners")),
        geometry.lists("n_faces", np.arange(len(geometry.joined("face_sizes")))),
        geometry.lists("face_sizes", geometry.joined("face_points")),
    )
    ghosts, spans = geometry.joined("ghosts"), geometry.spans
    del geometry

    def load(entry: Entry) -> Floats:
        size = len(cells.points if entry.at_points else cells.shapes)
        return _read_variable(_Stream(entry.file_at(time), order), entry, spans, size)

    at_cells = {v.name: partial(load, v) for v in variables if not v.at_points}
    at_points = {v.name: partial(load, v) for v in variables if v.at_points}
    stated = Statements(info={} if time is None else {"time": time})
    return grid_solution(file, cells, at_cells, at_points, stated, ghosts)


def _byte_order(geometry: Path) -> str | None:
    start = head(geometry, 1024)
    if b"fortran binary" in start[:_LINE_BYTES].lower():
        raise other_variant("is Fortran binary")
    if not start.lower().startswith(b"c binary"):
        return None
    # The first part's number is small, and the format has no other mark of byte order.
    number = start.find(b"part", 5 * _LINE_BYTES) + _LINE_BYTES
    return ">" if start[number : number + 2] == b"\0\0" else "<"


def _read_geometry(stream: _Stream, *, is_binary: bool) -> _Geometry:
    *_, point_ids, cell_ids = (stream.line() for _ in range(4 + is_binary))
    has_point_ids, has_cell_ids = (
        ids.endswith(("given", "ignore")) for ids in (point_ids, cell_ids)
    )
    geometry, part, first_point = _Geometry(), 0, 0
    while keyword := stream.line():
        if keyword == "extents":
            _ = stream.numbers(6, "f4") if is_binary else [stream.line() for _ in range(3)]
        elif keyword == "part":
            part, _ = stream.part_number(), stream.line()
        elif keyword == "coordinates":
            count, first_point = stream.count(), geometry.n_points
            stream.numbers(count * has_point_ids, "i4")
            geometry.arrays["points"].append(stream.numbers(3 * count, "f4").reshape(3, count).T)
            geometry.n_points += count
            geometry.spans[part, keyword] = slice(first_point, geometry.n_points)
        elif element := _ELEMENT.fullmatch(keyword):
            count = stream.count()
            stream.numbers(count * has_cell_ids, "i4")
            for name, values in _read_elements(stream, element, count, first_point).items():
                geometry.arrays[name].append(values)
            geometry.spans[part, keyword] = slice(geometry.n_cells, geometry.n_cells + count)
            geometry.n_cells += count
        elif keyword.startswith("block"):
            raise other_variant("has structured parts")
        else:
            raise damaged(stream.path, f"it has {keyword[:20]!r} where a keyword is due")
    return geometry


def _read_elements(
    stream: _Stream, element: re.Match[str], count: int, first_point: int
) -> dict[str, Ints]:
    ghost, shape, size = element.groups()

    def points(total: int) -> Ints:
        return stream.numbers(int(total), "i4") + np.int32(first_point - 1)

    arrays: dict[str, Ints]
    if shape == "nfaced":
        n_faces = stream.numbers(count, "i4")
        sizes = stream.numbers(int(n_faces.sum()), "i4")
        arrays = {"n_faces": n_faces, "face_sizes": sizes, "face_points": points(sizes.sum())}
        arrays |= {"n_corners": np.ones(count, np.int32), "corners": np.zeros(count, np.int32)}
    elif shape == "nsided":
        sizes = stream.numbers(count, "i4")
        arrays = {"n_corners": sizes, "corners": points(sizes.sum())}
    else:
        corners = points(count * int(size or 1))
        arrays = {"n_corners": np.full(count, int(size or 1), np.int32), "corners": corners}
    shapes, ghosts = (np.full(count, value, np.uint8) for value in (_SHAPES[shape], bool(ghost)))
    return {"n_faces": np.zeros(count, np.int32), "shapes": shapes, "ghosts": ghosts, **arrays}


def _read_variable(
    stream: _Stream, entry: Entry, spans: dict[tuple[int, str], slice], size: int
) -> Floats:
    """A row for every point or cell of every part, NaN where the file gives none."""
    width, part = 3 if entry.is_vector else 1, 0
    values = np.full((size, width), np.nan)
    stream.line()
    while words := stream.line().split():
        if words == ["part"]:
            part = stream.part_number()
            continue
        if (part, words[0]) not in spans or (words[0] == "coordinates") != entry.at_points:
            raise damaged(stream.path, f"its {words[0][:20]!r} in part {part} is not in the mesh")
        if "partial" in words:
            raise other_variant(f"has partial values of {entry.name}")
        undefined = stream.numbers(1, "f4")[0] if "undef" in words else np.nan
        rows = values[spans[part, words[0]]]
        rows[:] = stream.numbers(rows.size, "f4").reshape(width, len(rows)).T
        rows[rows == undefined] = np.nan
    return values if entry.is_vector else values[:, 0]
