"""Tecplot's ASCII format.

VTK's reader knows neither times nor what zones share, and gives wrong values in silence when a
file is cut short (docs/formats.md).
"""

import mmap
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import group_by
from flowtell.io.export import polygons
from flowtell.io.grids.blocks import Block, Loader, Steps
from flowtell.io.grids.cells import POLYGON, POLYHEDRON, Cells, lattice_cells, like_cells
from flowtell.io.limits import MAX_CELLS, check_claim
from flowtell.io.openfoam.text import parse_numbers
from flowtell.io.refusals import damaged
from flowtell.io.solvers.columns import coordinate_columns, points_of

_RECORD = re.compile(
    rb"\n[ \t]*(ZONE|TEXT|GEOMETRY|CUSTOMLABELS|DATASETAUXDATA|VARAUXDATA)\b", re.I
)
_NUMBERS = re.compile(rb"\n[ \t]*(?:[-+.\d]|nan|inf)(?![^\n]*[=)])", re.I)
_ENTRY = re.compile(r'(\w+)\s*=\s*("[^"]*"|\([^)]*\)|[^\s,]+)')
_SYNONYMS = {"NODES": "N", "ELEMENTS": "E", "DATAPACKING": "F", "ZONETYPE": "ET"}
# By the type of a zone: the points of an element, and its type in VTK.
_ELEMENTS = {"LINESEG": (2, 3), "TRIANGLE": (3, 5), "QUADRILATERAL": (4, 9)}
_ELEMENTS |= {"TETRAHEDRON": (4, 10), "BRICK": (8, 12)}


@dataclass(frozen=True)
class _Zone:
    """A zone's header, and where its numbers lie in the file."""

    entries: dict[str, str]
    start: int
    stop: int

    def count(self, key: str, otherwise: int = 0) -> int:
        return int(self.entries.get(key, otherwise))

    def variables(self, key: str) -> dict[int, str]:
        """What a list such as ([1-3,5]=2, [4]) gives for each variable, counted from zero."""
        found: dict[int, str] = {}
        for spans, value in re.findall(r"\[(.*?)\]\s*=?\s*(\w*)", self.entries.get(key, "")):
            for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", spans):
                found |= dict.fromkeys(
                    range(int(first) - 1, min(int(last or first), 10_000)), value
                )
        return found


def tecplot_steps(file: Path) -> Steps:
    """A block for each zone. A zone with no time belongs to every time."""
    names, zones = _outline(file)
    by_time = defaultdict(list)
    for index, zone in enumerate(zones):
        time = zone.entries.get("SOLUTIONTIME", "0")
        is_static = zone.entries.get("STRANDID") == "0" or "SOLUTIONTIME" not in zone.entries
        try:
            by_time[None if is_static else float(time)].append(index)
        except ValueError as error:
            raise damaged(file, error) from error
    always = by_time.pop(None, [])
    if not any(by_time):
        return {None: partial(_blocks, file, names, zones, list(range(len(zones))))}
    return {t: partial(_blocks, file, names, zones, always + some) for t, some in by_time.items()}


def _outline(file: Path) -> tuple[list[str], list[_Zone]]:
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        records = list(_RECORD.finditer(data))
        zones = []
        for record, stop in zip(
            records, [r.start() for r in records[1:]] + [len(data)], strict=False
        ):
            if record[1].upper() == b"ZONE":
                numbers = _NUMBERS.search(data, record.end(), stop)
                start = numbers.start() if numbers else stop
                header = data[record.end() : start].decode("latin-1")
                pairs = _ENTRY.findall(re.sub(r'(?i)AUXDATA\s+\S+\s*=\s*"[^"]*"', "", header))
                entries = {
                    _SYNONYMS.get(key.upper(), key.upper()): value.strip('"')
                    if key.upper() == "T"
                    else value.upper()
                    for key, value in pairs
                }
                zones.append(_Zone(entries, start, stop))
        preamble = data[: records[0].start() if records else 0].decode(errors="replace")
    listing = re.search(
        r"(?ims)^\s*VARIABLES\s*=(.*?)(?=^\s*(?:TITLE|FILETYPE)\s*=|^\s*#|\Z)", preamble
    )
    if not listing or not zones:
        raise damaged(file, "it has no VARIABLES or no ZONE")
    words = re.findall(r""""([^"]*)"|'([^']*)'|([^\s,"]+)""", listing[1])
    return ["".join(word).strip() for word in words], zones


def _blocks(file: Path, names: list[str], zones: list[_Zone], wanted: list[int]) -> list[Block]:
    coordinates = coordinate_columns(names)
    if not coordinates:
        raise InputError(f"none of its variables are coordinates. Name them X, Y and Z: {names}.")
    parsed: dict[int, tuple[dict[int, Floats], Ints]] = {}

    def contents(index: int) -> tuple[dict[int, Floats], Ints]:
        """A zone's variables and its elements' numbers, its own or shared with an earlier zone."""
        if index not in parsed:
            zone = zones[index]
            columns, elements = _read_zone(file, zone, len(names))
            for column, source in zone.variables("VARSHARELIST").items():
                columns[column] = contents(_earlier(int(source or index), index))[0][column]
            if "CONNECTIVITYSHAREZONE" in zone.entries:
                elements = contents(_earlier(zone.count("CONNECTIVITYSHAREZONE"), index))[1]
            parsed[index] = columns, elements
        return parsed[index]

    blocks = []
    for index in wanted:
        zone = zones[index]
        try:
            columns, elements = contents(index)
            points = points_of([columns[column] * unit for column, unit in coordinates.items()])
            cells = _cells(zone, points, elements)
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise damaged(file, f"zone {index + 1} is not as its header says: {error}") from error
        at_cells: dict[str, Loader] = {}
        at_points: dict[str, Loader] = {}
        for column in sorted(columns.keys() - coordinates.keys()):
            arrays = at_cells if column in _centred(zone) else at_points
            arrays[names[column]] = partial(np.asarray, columns[column])
        blocks.append(Block(file, cells, at_cells, at_points, zone.entries.get("T", "").strip()))
    return blocks


def _earlier(number: int, index: int) -> int:
    if not 0 < number <= index:
        raise ValueError(f"it shares with zone {number}")
    return number - 1


def _centred(zone: _Zone) -> set[int]:
    places = zone.variables("VARLOCATION") or dict(
        enumerate(re.findall(r"\w+", zone.entries.get("VARLOCATION", "")))
    )
    return {column for column, place in places.items() if place == "CELLCENTERED"}


def _shape(zone: _Zone) -> list[int]:
    return [zone.count(axis, 1) for axis in "IJK"]


def _read_zone(file: Path, zone: _Zone, n_variables: int) -> tuple[dict[int, Floats], Ints]:
    """The variables that the zone writes itself, and the numbers that follow them."""
    n_points, n_cells = zone.count("N"), zone.count("E")
    if "N" not in zone.entries:
        n_points, n_cells = (
            int(np.prod(np.maximum(np.subtract(_shape(zone), less), 1))) for less in (0, 1)
        )
    absent = zone.variables("VARSHARELIST") | zone.variables("PASSIVEVARLIST")
    centred = _centred(zone)
    sizes = {
        c: n_cells if c in centred else n_points for c in range(n_variables) if c not in absent
    }
    numbers, total = _numbers(file, zone), sum(sizes.values())
    check_claim(file, total, len(numbers))
    # Taking blocks for unstated rows tangles the cells, which are then refused.
    in_rows = "POINT" in zone.entries.get("F", "" if centred else "POINT")
    if in_rows:
        values = list(numbers[:total].reshape(n_points, len(sizes)).T)
    else:
        values = np.split(numbers[:total], np.cumsum(list(sizes.values()))[:-1])
    types = re.findall(r"\w+", zone.entries.get("DT", ""))
    columns: dict[int, np.ndarray] = {
        column: array.astype(np.float64 if types[column : column + 1] == ["DOUBLE"] else np.float32)
        for column, array in zip(sizes, values, strict=False)
    }
    return columns, numbers[total:].astype(np.int32)


def _numbers(file: Path, zone: _Zone) -> Floats:
    with file.open("rb") as stream:
        stream.seek(zone.start)
        text = stream.read(zone.stop - zone.start)
    if b"#" in text:
        text = re.sub(rb"#[^\n]*", b"", text)
    if b"*" in text:
        repeats = re.compile(rb"(?<![^\s,])(\d+)\*([^\s,]+)")
        check_claim(file, sum(int(n) for n, _ in repeats.findall(text)), 10 * MAX_CELLS)
        text = repeats.sub(lambda match: (match[2] + b" ") * int(match[1]), text)
    text = text.translate(bytes.maketrans(b",dD", b" ee"))
    numbers = parse_numbers(memoryview(text), np.empty(len(text) // 2 + 1))
    if numbers is None:
        raise damaged(file, "a zone holds something other than numbers")
    return numbers


def _cells(zone: _Zone, points: Floats, numbers: Ints) -> Cells:
    if "N" not in zone.entries:
        if len(numbers) and "FACENEIGHBORCONNECTIONS" not in zone.entries:
            raise ValueError(f"it has {len(numbers):,} numbers too many")
        return lattice_cells(points, _shape(zone))
    kind, n_cells = zone.entries.get("ET", "").removeprefix("FE"), zone.count("E")
    if kind in ("POLYGON", "POLYHEDRON"):
        return _cells_of_faces(zone, points, numbers, is_solid=kind == "POLYHEDRON")
    size, shape = _ELEMENTS[
        kind or {3: "TRIANGLE", 4: "QUADRILATERAL", 8: "BRICK"}[len(numbers) // max(n_cells, 1)]
    ]
    return like_cells(points, shape, numbers[: n_cells * size].reshape(n_cells, size) - 1)


def _cells_of_faces(zone: _Zone, points: Floats, numbers: Ints, *, is_solid: bool) -> Cells:
    """The zone lists the sizes of faces but not edges, their points, and the cells on each side."""
    n_faces, n_cells = zone.count("FACES"), zone.count("E")
    sizes, rest = np.split(numbers, [n_faces * is_solid])
    offsets = np.append(0, sizes.cumsum()) if is_solid else 2 * np.arange(len(rest[:n_faces]) + 1)
    corners, sides, _ = np.split(rest - 1, [offsets[-1], offsets[-1] + 2 * n_faces])
    if not 0 < len(sides) == 2 * n_faces or not n_faces >= sides.max() + 1 == n_cells:
        raise ValueError("its faces are incomplete")
    starts, order = group_by(sides, n_cells)
    faces, shapes = order % n_faces, np.full(n_cells, POLYHEDRON if is_solid else POLYGON, np.uint8)
    if is_solid:
        one_corner = np.arange(n_cells + 1), corners[offsets[faces[starts[:-1]]]]
        return Cells(points, shapes, one_corner, (starts, faces), (offsets, corners))
    edges = corners.reshape(-1, 2)[faces]
    edges[order >= n_faces] = edges[order >= n_faces, ::-1]
    ends = np.arange(0, edges.size + 1, 2, dtype=np.int32)
    apart = Mesh(points, ends, edges.ravel(), sides[order], np.full(len(order), -1, np.int32))
    return Cells(points, shapes, polygons(apart))
