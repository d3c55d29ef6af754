"""The long lists in OpenFOAM's mesh and field files, ASCII or binary."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.io.limits import check_claim
from flowtell.io.openfoam.dictionary import contents, parse
from flowtell.io.openfoam.entries import Dictionary, UnevaluatedError, unit
from flowtell.io.openfoam.text import END_OF_LIST, parse_numbers
from flowtell.io.refusals import damaged

_HEADER = re.compile(rb"FoamFile\s*\{(?:\"[^\"]*\"|\{[^{}]*\}|[^{}\"])*+\}")
_HEADER_ENTRY = re.compile(r'//[^\n]*|/\*.*?\*/|\b([\w.]++)\s+("[^"]*"|[^\s;]+)\s*;', re.DOTALL)
_GAP = rb"(?:\s|//[^\n]*|/\*.*?\*/)*+"
_LIST = re.compile(_GAP + rb"(\d+)\s*([({]?)", re.DOTALL)
_INTERNAL = re.compile(rb"(?:^|[;}])\s*internalField\s+(nonuniform\s+(?:List<\w+>)?)?", re.M)
_TYPED_LIST = re.compile(rb"List<(\w+)>(?=\s*\d)")
_DIMENSIONS = re.compile(rb"(?:^|[;}])\s*dimensions\s*(\[[^\]]*\])", re.M)
_WIDTHS = {"label": 1, "scalar": 1, "sphericalTensor": 1, "vector": 3, "symmTensor": 6, "tensor": 9}
_CELL_FIELDS = {f"vol{kind[0].upper()}{kind[1:]}Field": width for kind, width in _WIDTHS.items()}
_HEAD_BYTES = 8000


def field_header(path: Path) -> tuple[str | None, tuple[float, ...] | None] | None:
    """A cell field's own name and its dimensions, from its first bytes. None for other files."""
    head = contents(path, _HEAD_BYTES)
    headers = [_header(text) for text in _HEADER.findall(head)]  # A collated file has two.
    if not headers or headers[-1].word("class") not in _CELL_FIELDS:
        return None
    name, found = headers[-1].word("object"), _DIMENSIONS.search(head)
    try:
        return name, found and unit(found[1].decode("latin-1"))[1]
    except UnevaluatedError:
        return name, None


def _header(text: bytes) -> Dictionary:
    """A header has no macros, and every file has one, so it is spared the parser."""
    pairs = _HEADER_ENTRY.findall(text.decode("latin-1"))
    return Dictionary({key: [value] for key, value in pairs if key})


class FoamFile:
    """A file that is read from its header on, one list after another."""

    def __init__(
        self, path: Path, data: bytes | None = None, header: Dictionary | None = None
    ) -> None:
        self.path, self._data, self._at = path, contents(path) if data is None else data, 0
        if found := _HEADER.search(self._data, 0, 20_000):
            header, self._at = _header(found[0]), found.end()
        if header is None:
            raise damaged(path, "it has no FoamFile header" if self._data else "it is empty")
        self._header = header

    def shares(self) -> list[FoamFile]:
        """Each processor's file within a collated one. Any other file is its own only share."""
        if self._header.word("class") != "decomposedBlockData":
            return [self]
        blocks: list[FoamFile] = []
        while _LIST.match(self._data, self._at):
            size, _ = self._open_list()
            data, self._at = self._data[self._at : self._at + size], self._at + size + (size > 0)
            if len(data) < size:
                raise damaged(self.path, "it ends early")
            blocks.append(FoamFile(self.path, data, blocks[0]._header if blocks else None))
        if not blocks:
            raise damaged(self.path, "it holds no processor's share")
        return blocks

    def entries(self) -> tuple[Dictionary, list[Callable[[], np.ndarray]]]:
        """The rest of the file as a dictionary. `List<i>` in it stands for the i-th list."""
        texts: list[bytes] = []
        lists: list[Callable[[], np.ndarray]] = []
        while found := _TYPED_LIST.search(self._data, self._at):
            name = found[1].decode()
            kind, width = "label" if name == "label" else "scalar", _WIDTHS.get(name, 1)
            texts.append(self._data[self._at : found.start()] + b"List<%d> " % len(lists))
            start = self._at = found.end()
            count, bracket = self._open_list()
            if self._is_binary and bracket == b"(" and name in (*_WIDTHS, "bool"):
                self._at += count * width * (1 if name == "bool" else self._n_bytes(kind))
            self._at = max(self._data.find(b";", self._at), self._at)
            share = FoamFile(self.path, self._data[start : self._at], self._header)
            lists.append(partial(share._only_list, kind, width))
        text = b"".join([*texts, self._data[self._at :]])
        if text.count(b"{") > text.count(b"}") and not text.rstrip().endswith(b"* //"):
            raise damaged(self.path, "it ends early")
        return parse(text, self.path), lists

    def labels(self) -> Ints:
        """The next list of indices."""
        return self._list("label", 1, self._data.find(b")", self._at))

    def vectors(self) -> Floats:
        """The file's one list of vectors."""
        return self._list("scalar", 3, self._data.rfind(b")")).reshape(-1, 3)

    def faces(self) -> tuple[Ints, Ints]:
        """The file's faces, as (offsets, points)."""
        if self._header.word("class") == "faceCompactList":
            return self.labels(), self.labels()
        count, _ = self._open_list()
        numbers = self._numbers(self._data.rfind(b")"), np.int32, mark_ends=True)
        ends = np.flatnonzero(numbers == END_OF_LIST)
        if len(ends) != count or count == 0:
            raise damaged(self.path, f"it holds {len(ends):,} of its {count:,} faces")
        starts = np.concatenate([[0], ends[:-1] + 1])
        offsets = np.concatenate([[0], np.cumsum(numbers[starts])])
        numbers[starts] = END_OF_LIST
        return offsets, numbers[numbers != END_OF_LIST]

    @property
    def width(self) -> int:
        """A cell field's number of components."""
        return _CELL_FIELDS.get(self._header.word("class") or "", 1)

    def internal_field(self, n_cells: int) -> Floats:
        """(n_cells,) values of a scalar field, or (n_cells, n_components) in OpenFOAM's order."""
        width = self.width
        shape = (width,) if width > 1 else ()
        found = _INTERNAL.search(self._data, self._at)
        if found is None or b"}" not in self._data[-2000:]:
            raise damaged(self.path, "it ends early")
        self._at = found.end()
        if found[1] is None:
            return np.tile(self._uniform(width), n_cells).reshape(-1, *shape)
        end = -1 if self._is_binary else self._data.find(b";", self._at)
        values = self._list("scalar", width, end).reshape(-1, *shape)
        if len(values) != n_cells:
            raise InputError(
                f"{self.path} has {len(values):,} values for a mesh of {n_cells:,} cells. "
                "Restore the mesh that it was solved on, or solve again."
            )
        return values

    def boundary_field(self) -> tuple[Dictionary, list[Callable[[], np.ndarray]]]:
        """The conditions on each patch, and their lists, as `entries` gives them."""
        rest = self._data[max(self._data.rfind(b"boundaryField"), self._at) :]
        entries, lists = FoamFile(self.path, rest, self._header).entries()
        return entries.section("boundaryField"), lists

    @property
    def _is_binary(self) -> bool:
        return self._header.word("format") == "binary"

    def _n_bytes(self, kind: str) -> int:
        stated = re.search(rf"{kind}=(32|64)", self._header.word("arch") or "")
        return int(stated[1]) // 8 if stated else {"label": 4, "scalar": 8}[kind]

    def _only_list(self, kind: str, width: int) -> np.ndarray:
        self._at = 0
        return self._list(kind, width, len(self._data))

    def _uniform(self, width: int) -> Floats:
        end = self._data.find(b";", self._at)
        if not self._data.startswith(b"uniform", self._at) or b"$" in self._data[self._at : end]:
            raise InputError(
                f"{self.path} holds an initial condition, not a solution. Run the solver first."
            )
        self._at += len(b"uniform")
        values = self._numbers(end, np.float64)
        if len(values) != width:
            raise damaged(self.path, "its uniform value is incomplete")
        return values

    def _open_list(self) -> tuple[int, bytes]:
        found = _LIST.match(self._data, self._at)
        if found is None:
            raise damaged(self.path, "a list is missing")
        self._at = found.end()
        return int(found[1]), found[2]

    def _list(self, kind: str, width: int, text_end: int) -> np.ndarray:
        dtype = np.int32 if kind == "label" else np.float64
        count, bracket = self._open_list()
        if count == 0:
            return np.empty(0, dtype)
        if bracket == b"{":  # one value, repeated
            check_claim(self.path, count, 10**8)
            return np.tile(self._numbers(self._data.find(b"}", self._at), dtype, width), count)
        check_claim(self.path, count * width, len(self._data) - self._at)
        if self._is_binary:
            return self._binary(kind, count * width).astype(dtype)
        values = self._numbers(text_end, dtype, count * width)
        if len(values) != count * width:
            raise damaged(self.path, f"it holds {len(values) // width:,} of its {count:,} values")
        self._at = text_end + 1
        return values

    def _binary(self, kind: str, size: int) -> np.ndarray:
        arch, n_bytes = self._header.word("arch") or "", self._n_bytes(kind)
        start, end = self._at, self._at + size * n_bytes
        if self._data[end : end + 1] != b")":
            raise damaged(self.path, "a list does not end where its length says")
        self._at = end + 1
        dtype = f"{'>' if 'MSB' in arch else '<'}{'i' if kind == 'label' else 'f'}{n_bytes}"
        return np.frombuffer(self._data, dtype, size, start)

    def _numbers(
        self, end: int, dtype: type, most: int | None = None, *, mark_ends: bool = False
    ) -> np.ndarray:
        text = memoryview(self._data)[self._at : max(end, 0)]
        room: np.ndarray = np.empty(most or 2 * len(text) // 3 + 1, dtype)
        values = parse_numbers(text, room, mark_ends=mark_ends)
        if values is None:
            raise damaged(self.path, "a list is too long, or holds something other than numbers")
        return values
