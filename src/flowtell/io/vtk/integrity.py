"""Checks of a file's ends and headers, which VTK's readers would trust with the process's life."""

import mmap
import re
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.errors import InputError
from flowtell.io.formats import FORMATS, companions, head, suffix_of, tail
from flowtell.io.limits import BEST_COMPRESSION, check_cell_count, check_claim
from flowtell.io.refusals import damaged

_XML_COUNT = re.compile(rb"""NumberOf(Cells|Points|Polys)\s*=\s*["']\s*(\d+)""")
_LEGACY_COUNT = re.compile(rb"\n[A-Za-z_]\S{0,80}(?: \d+)? (\d{7,})\s")
_LEGACY_HEADER = re.compile(rb"\n[ \t]*(?!(?:nan|inf)\b)[a-z_][^\n]*", re.IGNORECASE)
_CHUNK = 1 << 20
_IN_NUMBERS = b"0123456789+-.eE \t\r\nnaifNAIF"


def check_complete(solution: Path) -> None:
    """Refuse a solution if any of its files is missing, empty, or short of what it declares."""
    files = [solution, *companions(solution)]
    for file in files:
        if not file.is_file():
            raise InputError(f"its part {file} is missing. Copy it again.")
        if file.stat().st_size == 0:
            raise InputError(f"{file} is empty. Copy it again, or have the solver rewrite it.")
    kind = FORMATS.get(suffix_of(solution), "")
    if kind == "VTKHDF":
        _check_hdf(solution)
    elif kind.startswith(("VTK", "legacy VTK")):
        for file in files:
            (_check_legacy if suffix_of(file) == ".vtk" else _check_xml)(file)


def _check_hdf(path: Path) -> None:
    from flowtell.io.hdf5 import opened

    def check(name: str, item: Any) -> None:
        if name.endswith(("NumberOfPoints", "NumberOfCells", "NumberOfConnectivityIds")):
            check_claim(path, int(np.max(item)), BEST_COMPRESSION * path.stat().st_size)

    with opened(path) as file:
        file["VTKHDF"].visititems(check)


def _check_xml(file: Path) -> None:
    if b"</VTKFile>" not in tail(file):
        raise damaged(file, "it does not end with </VTKFile>")
    start = head(file)
    # A point or a cell takes at least twelve bytes before it is compressed.
    room = file.stat().st_size * (BEST_COMPRESSION // 12 if b"compressor=" in start else 1)
    for what, count in _XML_COUNT.findall(start):
        check_claim(file, int(count), room)
        if what == b"Cells":
            check_cell_count(int(count))


def _check_legacy(file: Path) -> None:
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for start in _lines_of_text(data):
            if count := _LEGACY_COUNT.match(data, start):
                check_claim(file, int(count[1]), len(data))
        if re.search(rb"(?im)^\s*ASCII\s*$", data[:600]):
            _check_legacy_lists(file, data)


def _lines_of_text(data: mmap.mmap) -> list[int]:
    """The line breaks that a letter and then only text follow, found faster than by a pattern."""
    text, starts = np.frombuffer(data, np.uint8), []
    for first in range(0, len(text), _CHUNK):
        breaks = first + np.flatnonzero(text[first : first + _CHUNK] == ord("\n"))
        breaks = breaks[text.take(breaks + 1, mode="clip") >= ord("A")]
        ahead = text.take(breaks[:, None] + np.arange(1, 9), mode="clip")
        starts += breaks[((ahead >= ord(" ")) & (ahead <= ord("~"))).all(axis=1)].tolist()
    return starts


def _check_legacy_lists(file: Path, data: mmap.mmap) -> None:
    """VTK fills a short ASCII list with stray memory, in silence, so each list is counted first."""
    headers = list(_LEGACY_HEADER.finditer(data, max(0, data.find(b"DATASET") - 1)))
    ends = [header.start() for header in headers[1:]] + [len(data)]
    n_rows, pending = 0, list[int]()
    for header, end in zip(headers, ends, strict=False):
        keyword, *words = header[0].upper().split()
        counts = [int(word) for word in words if word.isdigit()]
        text = data[header.end() : end]
        n_values = _count_words(text)
        due = None
        if keyword in (b"CELL_DATA", b"POINT_DATA") and counts:
            n_rows = counts[0]
        elif keyword in (b"CELLS", b"POLYGONS") and counts:
            # Newer files give the two lengths here, and the lists under keywords of their own.
            due, pending = (counts[-1], []) if n_values else (None, counts)
        elif keyword == b"SCALARS":
            pending = [n_rows * (counts[-1] if len(words) > 2 and counts else 1)]
        elif keyword in (b"OFFSETS", b"CONNECTIVITY", b"LOOKUP_TABLE") and pending:
            due = pending.pop(0)
        elif keyword in (b"POINTS", b"CELL_TYPES") and counts:
            due = counts[0] * (3 if keyword == b"POINTS" else 1)
        elif keyword in (b"VECTORS", b"NORMALS"):
            due = 3 * n_rows
        elif len(counts) == 2 and words[-1] in (b"FLOAT", b"DOUBLE"):
            due = counts[0] * counts[1]
        if due is not None and (n_values < due or text.translate(None, _IN_NUMBERS)):
            name = header[0].strip().decode(errors="replace")[:60]
            raise damaged(file, f"{name!r} is not followed by {due:,} numbers")
    if pending:
        raise damaged(file, "it ends early")


def _count_words(text: bytes) -> int:
    is_space = np.frombuffer(text, np.uint8) <= ord(" ")
    return int(np.count_nonzero(is_space[:-1] & ~is_space[1:]))
