"""Parsing OpenFOAM's dictionaries, with their includes, macros and conditions.

Nothing is computed or run. Whatever could depend on `#calc`, `#eval`, `#codeStream`, the
environment or a missing file becomes `UNKNOWN`, and costs nothing until it is looked up.
"""

import copy
import gzip
import re
import zlib
from pathlib import Path

from flowtell.io.openfoam.entries import UNKNOWN, Dictionary, matches, truth
from flowtell.io.refusals import damaged

_LETTERS = r"""(?:[^\s{}();"/\[]|/(?![/*]))"""
_ARGUMENTS = r"\([^\s(){};]*+(?:\([^\s(){};]*+(?:\([^\s(){};]*+\)[^\s(){};]*+)*+\)[^\s(){};]*+)*+\)"
_TOKEN = re.compile(
    rf"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | ( "(?:\\.|[^"\\])*+" | \#\{{.*?(?:\#\}}|\Z) | \$\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}}
      | \[[^\[\]]*+\] | [{{}}();\n] | [A-Za-z_]{_LETTERS}*+(?:{_ARGUMENTS}{_LETTERS}*+)*+
      | {_LETTERS}++ )""",
    re.DOTALL | re.VERBOSE,
)
_MODES = ("#merge", "#overwrite", "#default", "#warn", "#error")
_INCLUDES = ("#include", "#includeIfPresent", "#sinclude")
_MOST_INCLUDES, _MOST_EXPANDED = 1000, 100_000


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


def without_case(name: str) -> tuple[str, bool]:
    """A file's name without a tag such as `<constant>/` for its case, and whether it had one."""
    plain = re.sub(r"^<(constant|system)>", r"<case>/\1", name)
    plain = re.sub(r"^(<case>|\$FOAM_CASE|\$\{FOAM_CASE\})/", "", plain)
    return plain, plain != name


def parse(text: bytes, file: Path) -> Dictionary:
    """The entries of a text. Those of a list of named dictionaries count as the list's own."""
    return _Parser(file.parent, []).read(text, file)


def read_dictionary(path: Path, case: Path, sources: list[Path] | None = None) -> Dictionary:
    """A file's entries; none if there is no such file. Each file opened is added to `sources`."""
    file, sources = stored(path), [] if sources is None else sources
    if file is None:
        return Dictionary()
    sources.append(file)
    return _Parser(case, sources).read(contents(file), file)


class _Parser:
    def __init__(self, case: Path, sources: list[Path]) -> None:
        self._case, self._sources = case, sources
        self._tokens: list[tuple[str, Path]] = []  # last first, each with its file
        self._scopes: list[Dictionary] = []
        self._mode = "merge"
        self._n_includes = self._n_expanded = 0

    def read(self, text: bytes, file: Path) -> Dictionary:
        self._file = file
        self._insert(text, file)
        try:
            return self._fill(Dictionary())
        except RecursionError:
            raise damaged(file, "its dictionaries are nested too deeply") from None

    def _insert(self, text: bytes, file: Path) -> None:
        tokens = _TOKEN.findall(text.decode("utf-8-sig", errors="replace") + "\n")
        self._tokens += [(token, file) for token in reversed(tokens) if token]

    def _next(self, *, across_lines: bool = True) -> str:
        while self._tokens:
            token, self._file = self._tokens.pop()
            if token != "\n" or not across_lines:
                return token
        return ""

    def _peek(self) -> str:
        for token, _ in reversed(self._tokens):
            if token != "\n":
                return token
        return ""

    def _line(self) -> list[str]:
        words = iter(lambda: self._next(across_lines=False) or "\n", "\n")
        return [word for word in words if word != ";"]

    def _group(self) -> list[str]:
        """The next token, or all of a pair of brackets."""
        tokens, depth = [], 0
        while token := self._next():
            tokens.append(token)
            depth += (token in ("(", "{")) - (token in (")", "}"))
            if depth <= 0:
                break
        return tokens

    def _fill(self, entries: Dictionary) -> Dictionary:
        self._scopes.append(entries)
        self._statements(("}",))
        return self._scopes.pop()

    def _statements(self, ends: tuple[str, ...], *, is_sure: bool = True) -> str:
        """Read up to one of `ends`. Unless `is_sure`, OpenFOAM may have skipped all of it."""
        while (token := self._next()) and token not in ends:
            if token in _MODES:
                self._entry(self._next(), token[1:], is_sure=is_sure)
            elif token in ("#if", "#ifeq"):
                self._branches(token, is_sure=is_sure)
            elif token.startswith("#"):
                self._directive(token, is_sure=is_sure)
            elif token.startswith("$") and self._peek() != "{":
                source = self._look_up(token)
                if isinstance(source, Dictionary) and is_sure and self._mode == "merge":
                    _merge(self._scopes[-1], source)
                else:
                    self._forget()
            elif token not in ("(", ")", ";", "}") and not (
                token.isdigit() and self._peek() == "("
            ):
                self._entry(token, self._mode, is_sure=is_sure)
        return token

    def _entry(self, key: str, mode: str, *, is_sure: bool) -> None:
        scope = self._scopes[-1]
        entry: list[str] | Dictionary
        if self._peek() == "{":
            self._next()
            entry = self._fill(Dictionary())
        else:
            entry = self._value()
            mode = mode.replace("merge", "overwrite")
        if key.startswith("$"):
            key = self._expanded([key])[0]
        if key == UNKNOWN or ("/" in key and not key.startswith('"')):
            self._forget()
        elif not is_sure:
            scope[key] = [UNKNOWN]
        elif mode == "merge":
            _merge(scope, Dictionary({key: entry}))
        elif mode == "overwrite":
            scope[key] = entry
        elif key not in scope:
            scope[key] = [UNKNOWN] if scope.is_partial else entry

    def _value(self) -> list[str] | Dictionary:
        """The words up to a semicolon, or the named dictionaries in a list."""
        words: list[str] = []
        while self._peek() not in (";", "}", ""):
            words += self._group()
            if words[-1] in _INCLUDES and self._include(words[-1]):
                words.pop()
        if self._peek() == ";":
            self._next()
        if words[:1] == ["("] and words[2:3] == ["{"] and words[-1] == ")":
            self._tokens += [(word, self._file) for word in ["}", *reversed(words[1:-1])]]
            return self._fill(Dictionary())
        return self._expanded([word for word in words if word not in ("(", ")")])

    def _expanded(self, words: list[str]) -> list[str]:
        expanded = []
        for word in words:
            value = self._look_up(word) if word.startswith("$") else [word]
            if not isinstance(value, list) or word.startswith("#"):
                return [UNKNOWN]
            expanded += value
        return [UNKNOWN] if UNKNOWN in expanded else expanded

    def _look_up(self, macro: str) -> list[str] | Dictionary | None:
        """A copy of what `$name` stands for, or of `$a/b`, `$../a`, `$/a`, `$!a`, `$:a.b`."""
        name = macro[2:-1] if macro.startswith("${") else macro[1:]
        scopes, found = self._scopes[::-1], None
        if name.startswith((":", "/", "!")):
            scopes, name = scopes[-1:], name[1:]
        elif upward := re.match(r"(?:\.\./)+|\./|\.+", name):
            steps = upward[0].count("..") if "/" in upward[0] else len(upward[0]) - 1
            scopes, name = scopes[steps:][:1], name[upward.end() :]
        for scope in scopes if name and not re.search("[$!]", name) else []:
            found = scope.find(name)
            first, *rest = name.split("/" if "/" in name else ".")
            if found is None and rest and first in scope:
                found = scope.section(first, *rest[:-1]).find(rest[-1])
            if found is not None:
                break
        self._n_expanded += _size(found)
        if self._n_expanded > _MOST_EXPANDED:
            raise damaged(self._file, f"its macros expand to over {_MOST_EXPANDED:,} words")
        return copy.deepcopy(found)

    def _branches(self, directive: str, *, is_sure: bool) -> None:
        line = self._line()
        words, holds = self._expanded(line), None
        if directive == "#ifeq" and len(words) == len(line) == 2:
            try:
                holds = float(words[0]) == float(words[1])
            except ValueError:
                holds = words[0].strip('"') == words[1].strip('"')
        elif directive != "#ifeq" and len(words) == 1:
            holds = truth(words[0])
        ends, is_sure = ("#elif", "#else", "#endif"), is_sure and holds is not None
        end = self._skip(ends) if holds is False else self._statements(ends, is_sure=is_sure)
        if end != "#endif" and holds:
            self._skip(("#endif",))
        elif end == "#elif":
            self._branches(end, is_sure=is_sure)
        elif end == "#else":
            self._statements(("#endif",), is_sure=is_sure)

    def _skip(self, ends: tuple[str, ...]) -> str:
        while (token := self._next()) and token not in ends:
            if token in ("#if", "#ifeq"):
                self._skip(("#endif",))
        return token

    def _directive(self, name: str, *, is_sure: bool) -> None:
        scope = self._scopes[-1]
        if name in ("#includeFunc", "#message"):
            self._line()
        elif name in ("#includeModel", "#includeConstraint"):
            kind = re.split(r"\W", " ".join(self._line()))[0]
            scope[f"{kind}{len(scope)}"] = Dictionary({"type": [kind]})
        elif name == "#inputMode" and is_sure:
            self._mode = self._next().replace("default", "merge")
        elif name == "#remove" and is_sure:
            keywords = self._group()
            for key in [key for key in scope if any(matches(word, key) for word in keywords)]:
                del scope[key]
            if any("/" in word or "$" in word for word in keywords):
                self._forget()
        elif name not in _INCLUDES:
            self._group()
            self._forget()
        elif not self._include(name):
            self._forget()

    def _include(self, directive: str) -> bool:
        """Go on in another file; False if OpenFOAM may have read one that is not to be found."""
        name, in_case = without_case(self._next().strip('"'))
        if re.search(r"[$<~#]", name):
            return False
        file = stored((self._case if in_case else self._file.parent) / name)
        if file is None:
            return directive != "#include"
        self._n_includes += 1
        if self._n_includes > _MOST_INCLUDES:
            raise damaged(file, f"it includes itself, or over {_MOST_INCLUDES:,} files")
        self._sources.append(file)
        self._insert(contents(file), file)
        return True

    def _forget(self) -> None:
        """Something unknown was read here, which may have set any entry."""
        self._scopes[-1].clear()
        self._scopes[-1].is_partial = True


def _merge(target: Dictionary, source: Dictionary) -> None:
    if source.is_partial:
        target.clear()
        target.is_partial = True
    for key, entry in source.items():
        former = target.get(key, [UNKNOWN] if target.is_partial else None)
        if isinstance(former, Dictionary) and isinstance(entry, Dictionary):
            _merge(former, entry)
            continue
        if isinstance(entry, Dictionary) and former == [UNKNOWN]:
            entry.is_partial = True
        target[key] = entry


def _size(entry: list[str] | Dictionary | None) -> int:
    return 1 + sum(map(_size, entry.values())) if isinstance(entry, dict) else len(entry or ())
