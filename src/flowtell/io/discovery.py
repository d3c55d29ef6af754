"""Finding cases in a glob, the solution in a run folder, and the files that a reading opens."""

import glob
import re
from collections import defaultdict
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path

from flowtell.base.errors import InputError, listed
from flowtell.io import formats
from flowtell.io.formats import FORMATS, OPENFOAM_MARKERS, companions, stem_of, suffix_of
from flowtell.io.limits import MAX_CASES
from flowtell.io.openfoam import case as foam
from flowtell.io.openfoam import layout
from flowtell.io.refusals import naming
from flowtell.io.solution import choose_time

_NOT_THE_VOLUME = re.compile(
    r"surf|boundary|\.vtp$|(?<![a-z])(walls?|inlet|outlet|slice|restart|mesh|geometry)(?![a-z])",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(.+)[-_](\d+)")
_DEEPEST = 3
_MOST_MATCHES = 10 * MAX_CASES


def find_solution(path: str | Path, time: float | None = None) -> Path:
    """The OpenFOAM case, or the file with the volume solution, at `path` or inside it.

    Of files that a solver numbered by step, it is the one numbered `time`, or the last.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        return _solution_inside(path, time)
    if suffix_of(path) in OPENFOAM_MARKERS:
        return path.parent
    if not formats.is_readable(path):
        raise formats.unreadable(path)
    if suffix_of(path) != ".cas.h5":
        return path
    data = [file for file in path.parent.glob("*.dat.h5") if formats.fluent_case(file) == path]
    if not data:
        raise InputError(f"{path} is a mesh without its solution. Put its .dat.h5 beside it.")
    namesake = [file for file in data if stem_of(file) == stem_of(path) and time is None]
    return _only_solution(path, namesake or data, time)


def source_files(path: str | Path, time: float | None = None) -> list[Path]:
    """Every existing file that reading `path` depends on, found without reading any large one."""
    solution = find_solution(path, time)
    with naming(solution):
        if solution.is_file():
            case = enclosing_case(solution)
            files = [solution, *companions(solution), *(foam.settings_files(case) if case else [])]
        else:
            files = foam.source_files(solution, time)
    return sorted({file for file in files if file.is_file()})


def enclosing_case(file: Path) -> Path | None:
    """The OpenFOAM case in whose VTK or EnSight folder the file lies."""
    for folder in file.absolute().parents[:2]:
        if folder.name in ("VTK", "EnSight") and (folder.parent / "constant").is_dir():
            return folder.parent
    return None


def find_cases(pattern: str | Path, root: str | Path = ".") -> dict[str, Path]:
    """The cases that a glob matches from `root`, by name, in order of name.

    A name is the whole of each folder name in which a wildcard stands, joined by `/`. The file's
    name, less its suffix, counts where only it has a wildcard, or where a folder has several cases.
    """
    pattern, root = Path(pattern).expanduser(), Path(root)
    if len(_candidates(root / pattern)) > 1 and not layout.is_case(root / pattern):
        pattern /= "*"  # a folder of cases
    found = glob.iglob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207
    matches = sorted({root / match for match in islice(found, _MOST_MATCHES + 1)})
    too_many = InputError(f"{pattern} matches over {MAX_CASES:,} cases, the limit. Narrow it.")
    if len(matches) > _MOST_MATCHES:
        raise too_many
    paths = _without_companions([match for match in matches if _is_case(match)])
    if len(paths) > MAX_CASES:
        raise too_many
    if not paths:
        for file in filter(formats.is_foreign, matches):
            raise formats.unreadable(file)
        raise InputError(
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
    by_folder = all(
        folder and len(group) == 1 and not (wild[-1] and group[0].is_dir())
        for folder, group in runs.items()
    )
    cases: dict[str, Path] = {}
    for folder, group in runs.items():
        for path in sorted(group, key=_preference):
            last = path.name if path.is_dir() else stem_of(path)
            cases.setdefault("/".join(folder if by_folder else (*folder, last)), path)
    return cases


def _without_by_products(files: list[Path]) -> list[Path]:
    """A run's one volume among its surfaces, or the last of the steps that foamToVTK wrote."""
    volumes = [file for file in files if file.is_dir() or not _NOT_THE_VOLUME.search(file.name)]
    if len(volumes) == 1:
        return volumes
    is_steps = files[0].parent.name == "VTK" and _is_series(files)
    return [max(files, key=_step)] if is_steps else files


def _is_case(path: Path) -> bool:
    if path.is_dir():
        return layout.is_case(path) or bool(_candidates(path))
    return formats.is_readable(path) or suffix_of(path) in OPENFOAM_MARKERS


def _without_companions(paths: list[Path]) -> list[Path]:
    """Pieces, and the folders that hold them, belong to the file that lists them."""
    pieces = set()
    for path in paths:
        with suppress(InputError, OSError):  # A broken case is refused when it is read.
            pieces.update(companions(path))
    taken = pieces | {piece.parent for piece in pieces} - {path.parent for path in paths}
    return [path for path in paths if path not in taken]


def _solution_inside(folder: Path, time: float | None) -> Path:
    is_case = layout.is_case(folder)
    if layout.is_solved(folder, time):
        return folder
    candidates = _candidates(folder / "VTK" if is_case else folder)
    if candidates:
        return _only_solution(folder, candidates, time)
    if is_case:
        return folder
    for file in filter(formats.is_foreign, sorted(folder.iterdir())):
        raise formats.unreadable(file)
    raise InputError(
        f"{folder} holds no OpenFOAM case and no solution file ({', '.join(FORMATS)}). "
        "Check that the run finished, or export its volume solution as .vtu."
    )


def _candidates(folder: Path) -> list[Path]:
    """The solutions that lie least deep in the folder; surfaces only if it has nothing else."""
    level = [folder] if folder.is_dir() else []
    surfaces: list[Path] = []
    for _ in range(_DEEPEST):
        entries = [e for f in level for e in sorted(f.iterdir()) if not e.name.startswith(".")]
        found = _without_companions(
            [e for e in entries if (layout.is_case(e) if e.is_dir() else formats.is_readable(e))]
        )
        # A run's own name may hold such a word, and be repeated in its files' names.
        words = [e.name.replace(folder.absolute().name, "") for e in found]
        if volumes := [
            e for e, w in zip(found, words, strict=True) if not _NOT_THE_VOLUME.search(w)
        ]:
            return volumes
        surfaces = surfaces or found
        level = [e for e in entries if e.is_dir() and e.name != "postProcessing"]
    return surfaces


def _only_solution(place: Path, candidates: list[Path], time: float | None) -> Path:
    best = min(candidates, key=_preference)
    stems = {stem_of(path) for path in candidates if suffix_of(path) == suffix_of(best)}
    candidates = [
        c for c in candidates if suffix_of(c) == suffix_of(best) or stem_of(c) not in stems
    ]
    if len(candidates) == 1:
        return find_solution(best, time) if best.is_dir() or suffix_of(best) == ".cas.h5" else best
    # Other numbered files may well be different cases, such as naca_0012 and naca_2412.
    by_solver = (
        best.parent.name == "VTK" or best.name.startswith("flow_") or suffix_of(best) == ".dat.h5"
    )
    if by_solver and _is_series(candidates):
        with naming(place):
            steps = _by_time(sorted(candidates, key=_preference, reverse=True))
            return steps[choose_time(steps, time)]
    shown = listed([path.name for path in candidates], most=5)
    raise InputError(
        f"{place} holds {len(candidates)} solutions ({shown}). Name the one that you mean, "
        f"as in '{best}'."
    )


def _preference(path: Path) -> int:
    return list(FORMATS).index(suffix_of(path)) if suffix_of(path) in FORMATS else -1


def _is_series(files: list[Path]) -> bool:
    matches = [_NUMBERED.fullmatch(stem_of(file)) for file in files]
    names = {match and (file.parent, match[1]) for file, match in zip(files, matches, strict=True)}
    return len(names) == 1 and None not in names


def _by_time(files: list[Path]) -> dict[float, Path]:
    """A series by the times in the index that foamToVTK writes, or else by its numbers."""
    indexes = (index.read_text(errors="replace") for index in files[0].parent.glob("*.series"))
    times = dict(re.findall(r'"name"\s*:\s*"(.+?)",\s*"time"\s*:\s*([-+.\de]+)', "".join(indexes)))
    if all(file.name in times for file in files):
        return {float(times[file.name]): file for file in files}
    return {_step(file): file for file in files}


def _step(file: Path) -> float:
    return float(re.split(r"[-_]", stem_of(file))[-1])
