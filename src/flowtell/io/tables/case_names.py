"""Which case a name in a table means, however a person or a spreadsheet has respelt it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from flowtell.io.formats import FORMATS, OPENFOAM_MARKERS
from flowtell.io.tables.files import clean

_SUFFIX = re.compile(f"({'|'.join(map(re.escape, [*FORMATS, *OPENFOAM_MARKERS]))})$")


def _spellings(name: str) -> Iterator[tuple[str, str]]:
    """The name with ever more of it ignored."""
    yield "exact", name
    yield "clean", (name := clean(name))
    yield "folded", (name := name.casefold().replace("\\", "/").strip("/"))
    yield "stem", (name := _SUFFIX.sub("", name))
    # As a spreadsheet shows a number: 0012 and 12.0 are 12, and 0,50 is 0.5.
    if number := re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", name):
        yield "number", f"{number[1]}.{number[2] or ''}"
    yield "joined", re.sub(r"[ _/]", "", name)


class CaseNames:
    """Finds a name among known ones, by ever looser spellings. The strictest that fits decides."""

    def __init__(self, known: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(known))
        self._index: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name in self.names:
            for spelling in _spellings(name):
                self._index[spelling].append(name)

    def candidates(self, name: str) -> list[str]:
        """The known names that fit: none, one, or several if the name is ambiguous."""
        if name and (found := next(filter(None, map(self._index.get, _spellings(name))), None)):
            return found
        # A path, such as runs/a/flow.vtu, means the case that one of its parts names.
        parts = re.findall(r"[^\\/]+", name)
        if len(parts) < 2 or all(part.isdigit() for part in parts):
            return []
        stems = (dict(_spellings(p))["stem"] for p in (*parts, *map("/".join, pairwise(parts))))
        return sorted({case for stem in stems for case in self._index.get(("stem", stem), ())})
