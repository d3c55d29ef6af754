"""The cases that a glob matches, and their names."""

import glob
import re
from collections import defaultdict
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.discovery.foreign import foreign_among
from flowtell.io.discovery.groups import group_of
from flowtell.io.discovery.solutions import (
    NOT_THE_VOLUME,
    candidates,
    without_companions,
)
from flowtell.io.formats import OPENFOAM_MARKERS, TABLE, format_of, preference, stem_of, suffix_of
from flowtell.io.limits import MAX_CASES
from flowtell.io.openfoam import layout

_MOST_MATCHES = 10 * MAX_CASES


def find_cases(pattern: str | Path, root: str | Path = ".") -> dict[str, Path]:
    """The cases that a glob matches from `root`, by name, in order of name.

    A name is the whole of each folder name in which a wildcard stands, joined by `/`. The file's
    name, less its suffix, counts where only it has a wildcard, or where a folder has several cases.
    """
    pattern, root = Path(pattern).expanduser(), Path(root)
    if not layout.is_case(root / pattern) and not _are_one_run(candidates(root / pattern)):
        pattern /= "*"  # a folder of cases
    found = glob.iglob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207
    matches = sorted({root / match for match in islice(found, _MOST_MATCHES + 1)})
    too_many = InputError(f"{pattern} matches over {MAX_CASES:,} cases, the limit. Narrow it.")
    if len(matches) > _MOST_MATCHES:
        raise too_many
    kinds = {match: kind for match in matches if (kind := _kind_of_case(match))}
    # Beside other solutions, a table is a probe's or a plot's.
    paths = without_companions([path for path in kinds if kinds[path] != TABLE] or list(kinds))
    if len(paths) > MAX_CASES:
        raise too_many
    if not paths:
        raise foreign_among(matches) or InputError(
            f"{pattern} matches no case from {root.absolute()}. It should match run folders, "
            "as 'runs/*' does, or solution files, as 'runs/*/flow.vtu' does."
        )
    return dict(sorted(_named(paths, pattern, root).items()))


def _named(paths: list[Path], pattern: Path, root: Path) -> dict[str, Path]:
    # A character that glob.escape has put in brackets is no wildcard.
    wild = [glob.has_magic(re.sub(r"\[[*?[]]", "", part)) for part in pattern.parts]
    groups = defaultdict(list)
    for path in paths:
        parts = path.parts[0 if pattern.is_absolute() else len(root.parts) : -1]
        varies = wild
        if "**" in pattern.parts:
            depth = pattern.parts.index("**")
            varies = wild[:depth] + [True] * (len(parts) + 2 - len(wild)) + wild[depth + 1 :]
        groups[tuple(compress(parts, varies))].append(path)
    runs = {
        folder: _without_by_products(group) if folder else group for folder, group in groups.items()
    }
    matched = set(paths)
    by_folder = all(
        folder and len(group) == 1 and not (wild[-1] and group[0] in matched and group[0].is_dir())
        for folder, group in runs.items()
    )
    cases: dict[str, Path] = {}
    for folder, group in runs.items():
        for path in sorted(group, key=preference):
            last = path.name if path.is_dir() else stem_of(path)
            cases.setdefault("/".join(folder if by_folder else (*folder, last)), path)
    return cases


def _without_by_products(files: list[Path]) -> list[Path]:
    """A run's volume among its surfaces, or the folder of its zones, fields or exported steps."""
    volumes = [file for file in files if file.is_dir() or not NOT_THE_VOLUME.search(file.name)]
    if len(volumes) == 1:
        return volumes
    group = None
    with suppress(InputError, OSError):
        group = group_of(volumes) if volumes else None
    if not (group and group.is_certain):
        return files
    if not (files[0].parent.name == "VTK" or len(group.steps) < len(volumes)):
        return files
    if candidates(files[0].parent) == volumes:
        return [files[0].parent]
    return group.last if len(group.last) == 1 else files


def _are_one_run(files: list[Path]) -> bool:
    with suppress(InputError, OSError):
        return len(files) < 2 or bool((group := group_of(files)) and group.is_certain)
    return True  # One run's, and broken: it is refused when it is read.


def _kind_of_case(path: Path) -> str | None:
    if suffix_of(path) in OPENFOAM_MARKERS or (path.is_dir() and layout.is_case(path)):
        return "OpenFOAM"
    if path.is_dir():
        return next((_kind_of_case(inside) for inside in candidates(path)), None)
    # Workbench's case as it was set up has no data.
    return None if path.name.endswith("-Setup-Output.cas.h5") else format_of(path)
