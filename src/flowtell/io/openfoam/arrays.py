"""The long lists in OpenFOAM's mesh and field files, ASCII or binary."""

import re
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.io.limits import check_claim
from flowtell.io.openfoam.dictionary import contents, parse, word
from flowtell.io.openfoam.text import END_OF_LIST, parse_numbers
from flowtell.io.refusals import damaged

_HEADER = re.compile(rb"FoamFile\s*\{(?:\"[^\"]*\"|[^}\"])*\}")
_GAP = rb"(?:\s|//[^\n]*|/\*.*?\*/)*+"
_LIST = re.compile(_GAP + rb"(\d+)\s*([({]?)", re.DOTALL)
_INTERNAL = re.compile(rb"(?:^|[;}])\s*internalField\s+(nonuniform\s+(?:List<\w+>)?)?", re.M)
_DIMENSIONS = re.compile(rb"\bdimensions\s*\[\s*(-?\d+)\s")


class FoamFile:
    """A file that is read from its header on, one list after another."""

    def __init__(self, path: Path) -> None:
        self.path, self._data = path, contents(path)
        found = _HEADER.search(self._data, 0, 20_000)
        if found is None:
            raise damaged(path, "it has no FoamFile header" if self._data else "it is empty")
        self._header, self._at = parse(found[0])["FoamFile"], found.end()

    def labels(self) -> Ints:
        """The next list of indices."""
        return self._list("label", 1, self._data.find(b")", self._at))

    def vectors(self) -> Floats:
        """The file's one list of vectors."""
        return self._list("scalar", 3, self._data.rfind(b")")).reshape(-1, 3)

    def faces(self) -> tuple[Ints, Ints]:
        """The file's faces, as (offsets, points)."""
        if word(self._header, "class") == "faceCompactList":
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

    def internal_field(self, n_cells: int) -> Floats:
        """(n_cells,) or (n_cells, 3) values of a scalar or vector field."""
        shape = (3,) if "Vector" in (word(self._header, "class") or "") else ()
        width = 3 if shape else 1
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

    @property
    def _is_binary(self) -> bool:
        return word(self._header, "format") == "binary"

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
        arch = word(self._header, "arch") or ""
        stated = re.search(rf"{kind}=(32|64)", arch)
        n_bytes = int(stated[1]) // 8 if stated else {"label": 4, "scalar": 8}[kind]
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


def has_mass_unit(file: Path) -> bool | None:
    """Whether a field's dimensions hold a mass, as Pa does; None unless they are powers."""
    found = _DIMENSIONS.search(contents(file, 4000))
    return None if found is None else found[1] != b"0"
