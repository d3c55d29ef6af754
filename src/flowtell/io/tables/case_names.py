"""Which case a name in a table means, however a person or a spreadsheet has respelt it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import PurePosixPath

from flowtell.io.formats import FORMATS, OPENFOAM_MARKERS
from flowtell.io.tables.files import clean


def _folded(name: str) -> str:
    return clean(name).casefold().replace("\\", "/").strip("/")


def _without_suffix(name: str) -> str:
    name = _folded(name)
    suffix = next((s for s in (*FORMATS, *OPENFOAM_MARKERS) if name.endswith(s)), "")
    return name.removesuffix(suffix)


def _without_zeros(name: str) -> str:
    """As a spreadsheet shows a number: 0012 and 12.0 are 12, and 0,50 is 0.5."""
    name = _without_suffix(name)
    if number := re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", name):
        return f"{number[1]}.{number[2]}" if number[2] else number[1]
    return name


def _without_spaces(name: str) -> str:
    return re.sub(r"[ _/]", "", _without_suffix(name))


_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    clean,
    _folded,
    _without_suffix,
    _without_zeros,
    _without_spaces,
)


class CaseNames:
    """Finds a name among known ones, by ever looser spellings. The strictest that fits decides."""

    def __init__(self, known: Iterable[str]) -> None:
        self._indexes: list[dict[str, list[str]]] = [defaultdict(list) for _ in _SPELLINGS]
        for name in dict.fromkeys(known):
            for spell, index in zip(_SPELLINGS, self._indexes, strict=True):
                index[spell(name)].append(name)

    def candidates(self, name: str) -> list[str]:
        """The known names that fit: none, one, or several if the name is ambiguous."""
        for spell, index in zip(_SPELLINGS, self._indexes, strict=True):
            if name and (found := index.get(spell(name))):
                return found
        # A path, such as runs/a/flow.vtu, means the case that one of its parts names.
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if len(parts) < 2 or all(part.isdigit() for part in parts):
            return []
        by_stem = self._indexes[_SPELLINGS.index(_without_suffix)]
        pairs = map("/".join, pairwise(parts))
        return sorted(
            {n for part in (*parts, *pairs) for n in by_stem.get(_without_suffix(part), ())}
        )
