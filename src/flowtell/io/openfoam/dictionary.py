"""OpenFOAM's dictionaries, as nested dicts whose other entries are lists of words."""

import gzip
import re
import zlib
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flowtell.io.refusals import damaged

Dictionary = dict[str, Any]

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/
    | ( "[^"]*" | \#\{.*?\#\} | \$\{[^{}]*\} | \[[^\]]*\] | [{}();]
      | (?:[^\s{}();"/\[]|/(?![/*]))+ )""",
    re.DOTALL | re.VERBOSE,
)
_INCLUDES = ("#include", "#includeIfPresent", "#sinclude")


def stored(path: Path) -> Path | None:
    """The file or its gzipped twin, whichever exists."""
    return next((p for p in (path, path.with_name(f"{path.name}.gz")) if p.is_file()), None)


def contents(file: Path, size: int = -1) -> bytes:
    """The file's first `size` bytes, or all, unzipped."""
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            return stream.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(file, error) from error


def parse(text: bytes) -> Dictionary:
    """The entries of a text. Those of a list of named dictionaries count as the list's own."""
    return _entries(iter(_words(text)), ChainMap())


def read_dictionary(path: Path, case: Path, sources: list[Path] | None = None) -> Dictionary:
    """A file's entries, with includes and macros resolved; empty if there is no such file.

    Every file that is opened is appended to `sources`.
    """
    words = _words_with_includes(path, case, [] if sources is None else sources)
    return _entries(iter(words), ChainMap())


def word(dictionary: Dictionary, *keys: str) -> str | None:
    """The last word of the entry at a path of keys."""
    entry: Any = dictionary
    for key in keys:
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry[-1].strip('"') if isinstance(entry, list) and entry else None


def number(dictionary: Dictionary, *keys: str) -> float | None:
    """The entry's value, after any name and dimensions; None unless it is a plain number."""
    try:
        return float(word(dictionary, *keys) or "")
    except ValueError:
        return None


def _words(text: bytes) -> list[str]:
    return [token for token in _TOKEN.findall(text.decode("latin-1")) if token]


def _words_with_includes(path: Path, case: Path, sources: list[Path], depth: int = 0) -> list[str]:
    file = stored(path)
    if file is None or depth > 4:
        return []
    sources.append(file)
    words, tokens = [], iter(_words(contents(file)))
    for token in tokens:
        if token in _INCLUDES:
            name = next(tokens, "").strip('"')
            name = re.sub(r"^<(constant|system)>", r"<case>/\1", name)
            name, in_case = re.subn(r"^(<case>|\$FOAM_CASE|\$\{FOAM_CASE\})/", "", name)
            included = (case if in_case else file.parent) / name
            words += _words_with_includes(included, case, sources, depth + 1)
        else:
            words.append(token)
    return words


def _entries(tokens: Iterator[str], outer: ChainMap[str, Any]) -> Dictionary:
    scope = outer.new_child()
    words: list[str] = []
    for token in tokens:
        if token == "}":
            break
        if token == "{":
            inner = _entries(tokens, scope)
            if words and words[-1].startswith("#"):
                words.append("{}")  # computed by OpenFOAM, so of unknown value
            elif words:
                scope[words[-1].strip('"')], words = inner, []
        elif token == ";":
            if words:
                scope[words[0].strip('"')], words = words[1:], []
        elif token.startswith("$") and words:
            value = scope.get(token.strip("${}:./!"))
            words += value[:100] if isinstance(value, list) else [token]
        elif token.startswith("#") and not words:
            next(tokens, "")  # a directive, and its argument
        elif token not in "()":
            words.append(token)
    return dict(scope.maps[0])
