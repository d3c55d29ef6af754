"""EnSight Gold with unstructured parts, as C binary or ASCII.

VTK's readers are not used: on truncated files they crash, or return wrong values in silence.
`python -m benchmarks.readers` counts how often, and docs/formats.md has the figures.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.io.ensight.case_file import Entry, other_variant, read_entries
from flowtell.io.formats import head
from flowtell.io.grids.blocks import Block, Loader, Steps
from flowtell.io.grids.cells import GHOST, POLYGON, POLYHEDRON, Cells, joined_cells, like_cells
from flowtell.io.limits import check_claim
from flowtell.io.openfoam.text import parse_numbers
from flowtell.io.refusals import damaged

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

    def keyword(self) -> str:
        return self.line().lower()

    def line(self) -> str:
        """The next line; blank at the file's end."""
        if len(self._parsed):
            raise damaged(self.path, "a list is longer than announced")
        start = self._at
        if self._order:
            self._at += _LINE_BYTES
        else:
            self._at = self._data.find(b"\n", start) + 1 or len(self._data)
        return self._data[start : self._at].split(b"\0")[0].decode("latin-1").strip()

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
            text = memoryview(self._data)[start : self._at]
            parsed = parse_numbers(text, np.empty(len(text) // 2 + 1))
            if parsed is None:
                raise damaged(self.path, "a list holds something other than numbers")
            self._parsed = parsed
        check_claim(self.path, count, len(self._parsed))
        values, self._parsed = self._parsed[:count], self._parsed[count:]
        return values.astype(np.int32) if kind == "i4" else values


@dataclass
class _Part:
    """`rows` are those of its coordinates, and of each type of element among its cells."""

    name: str
    points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    sections: list[Cells] = field(default_factory=list)
    rows: dict[str, slice] = field(default_factory=dict)


def ensight_steps(case: Path) -> Steps:
    """A block for each part."""
    entries = read_entries(case)
    times = {time for entry in entries for time in entry.files if time is not None}
    return {time: partial(_blocks, entries, time) for time in times or [None]}


def _blocks(entries: list[Entry], time: float | None) -> list[Block]:
    model, *variables = entries
    file = model.file_at(time)
    order = _byte_order(file)
    parts = _read_geometry(_Stream(file, order), is_binary=order is not None)
    rows = {number: part.rows for number, part in parts.items()}

    def read(entry: Entry) -> dict[int, Floats]:
        return _read_variable(_Stream(entry.file_at(time), order), entry, rows)

    readings = [(entry, cache(partial(read, entry))) for entry in variables]

    def share(values: Callable[[], dict[int, Floats]], number: int) -> Floats:
        return values()[number]

    def arrays(number: int, *, at_points: bool) -> dict[str, Loader]:
        return {e.name: partial(share, v, number) for e, v in readings if e.at_points == at_points}

    return [
        Block(
            file,
            joined_cells(part.sections),
            arrays(n, at_points=False),
            arrays(n, at_points=True),
            part.name,
        )
        for n, part in parts.items()
        if part.sections
    ]


def _byte_order(geometry: Path) -> str | None:
    start = head(geometry, 1024)
    if b"fortran binary" in start[:_LINE_BYTES].lower():
        raise other_variant("is Fortran binary")
    if not start.lower().startswith(b"c binary"):
        return None
    # The first part's number is small, and the format has no other mark of byte order.
    number = start.find(b"part", 5 * _LINE_BYTES) + _LINE_BYTES
    return ">" if start[number : number + 2] == b"\0\0" else "<"


def _read_geometry(stream: _Stream, *, is_binary: bool) -> dict[int, _Part]:
    *_, point_ids, cell_ids = (stream.keyword() for _ in range(4 + is_binary))
    has_point_ids, has_cell_ids = (
        ids.endswith(("given", "ignore")) for ids in (point_ids, cell_ids)
    )
    parts, part = {}, _Part("")
    while keyword := stream.keyword():
        if keyword == "extents":
            _ = stream.numbers(6, "f4") if is_binary else [stream.line() for _ in range(3)]
        elif keyword == "part":
            number, part = stream.part_number(), _Part(stream.line())
            parts[number] = part
        elif keyword == "coordinates":
            count = stream.count()
            stream.numbers(count * has_point_ids, "i4")
            coordinates = stream.numbers(3 * count, "f4").reshape(3, count)
            part.points = np.ascontiguousarray(coordinates.T, np.float64)
            part.rows[keyword] = slice(0, count)
        elif element := _ELEMENT.fullmatch(keyword):
            count, first = stream.count(), sum(len(each.shapes) for each in part.sections)
            stream.numbers(count * has_cell_ids, "i4")
            part.sections.append(_read_elements(stream, element, count, part.points))
            part.rows[keyword] = slice(first, first + count)
        elif keyword.startswith("block"):
            raise other_variant("has structured parts")
        else:
            raise damaged(stream.path, f"it has {keyword[:20]!r} where a keyword is due")
    return parts


def _read_elements(stream: _Stream, element: re.Match[str], count: int, points: Floats) -> Cells:
    ghost, name, size = element.groups()
    shape = GHOST if ghost else _SHAPES[name]

    def offsets(n_lists: int) -> Ints:
        return np.append(0, stream.numbers(n_lists, "i4").cumsum())

    def lists(n_lists: int) -> tuple[Ints, Ints]:
        ends = offsets(n_lists)
        return ends, stream.numbers(int(ends[-1]), "i4") - 1

    if name == "nfaced":
        ends = offsets(count)
        faces, shapes = lists(int(ends[-1])), np.full(count, shape, np.uint8)
        # A polyhedron's faces have all its points, so one corner stands for them.
        corners = faces[1].take(faces[0].take(ends[:-1], mode="clip"), mode="clip")
        return Cells(
            points, shapes, (np.arange(count + 1), corners), (ends, np.arange(ends[-1])), faces
        )
    if name == "nsided":
        corners_and_ends = lists(count)
        return Cells(points, np.full(count, shape, np.uint8), corners_and_ends)
    corners = stream.numbers(count * int(size or 1), "i4") - 1
    return like_cells(points, shape, corners.reshape(count, int(size or 1)))


def _read_variable(
    stream: _Stream, entry: Entry, parts: dict[int, dict[str, slice]]
) -> dict[int, Floats]:
    """For each part a row for every point or cell, NaN where the file gives none."""
    values, part = {}, 0
    for number, rows in parts.items():
        ends = (
            span.stop for key, span in rows.items() if (key == "coordinates") == entry.at_points
        )
        values[number] = np.full((max(ends, default=0), entry.width), np.nan)
    stream.line()
    while words := stream.keyword().split():
        if words == ["part"]:
            part = stream.part_number()
            continue
        if words[0] not in parts.get(part, {}) or (words[0] == "coordinates") != entry.at_points:
            raise damaged(stream.path, f"its {words[0][:20]!r} in part {part} is not in the mesh")
        if "partial" in words:
            raise other_variant(f"has partial values of {entry.name}")
        undefined = stream.numbers(1, "f4")[0] if "undef" in words else np.nan
        share = values[part][parts[part][words[0]]]
        share[:] = stream.numbers(share.size, "f4").reshape(entry.width, len(share)).T
        share[share == undefined] = np.nan
    # A symmetric tensor ends in 13 and 23 here, and in yz and xz for VTK.
    columns: Any = {1: 0, 6: [0, 1, 2, 3, 5, 4]}.get(entry.width, slice(None))
    return {number: array[:, columns] for number, array in values.items()}
