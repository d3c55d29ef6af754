"""An EnSight case file: the index of a geometry file and of a file for each variable and time."""

import re
from dataclasses import dataclass
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.refusals import damaged

_ENTRY = re.compile(
    r"^\s*(model|(scalar|vector|tensor symm|tensor asym) per (node|element)):(.*)", re.I | re.M
)
_WIDTHS = {"vector": 3, "tensor symm": 6, "tensor asym": 9}
_WORD = re.compile(r'"([^"]+)"|(\S+)')


@dataclass(frozen=True)
class Entry:
    """The geometry or a variable. `files` is by time; a steady one has its one file at None."""

    name: str
    width: int
    at_points: bool
    files: dict[float | None, Path]

    def file_at(self, time: float | None) -> Path:
        """The file of the step nearest to the time."""
        return self.files[min(self.files, key=lambda step: abs((step or 0.0) - (time or 0.0)))]


def read_entries(case: Path) -> list[Entry]:
    """The geometry, then the variables."""
    text = re.sub(r"(?m)^\s*#.*", "", case.read_text(errors="replace"))
    if re.search(r"(?im)^\s*(file set:|type:\s*(ensight\s*$|master_server))", text):
        raise other_variant("is EnSight 6, a server's index, or has all its times in one file")
    entries = []
    try:
        for key, kind, place, rest in _ENTRY.findall(text):
            words = [quoted or bare for quoted, bare in _WORD.findall(rest)]
            if "change_coords_only" in words:
                raise other_variant("has a moving mesh")
            name, is_timed = (words[-2], len(words) > 2) if kind else (key.lower(), len(words) > 1)
            steps = _steps(text, words[0] * is_timed) if "*" in words[-1] else {None: 0}
            files = {time: case.parent / _numbered(words[-1], n) for time, n in steps.items()}
            entries.append(
                Entry(name, _WIDTHS.get(kind.lower(), 1), place.lower() == "node", files)
            )
    except (IndexError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise damaged(case, "a variable or its times are incomplete") from error
    if not entries or entries[0].name != "model":
        raise damaged(case, "it names no geometry")
    return entries


def other_variant(fact: str) -> InputError:
    """The refusal of those kinds of EnSight that are not read."""
    return InputError(
        f"it {fact}. Export unstructured EnSight Gold, as C binary or ASCII with a file for each "
        "time, or open it in ParaView and save it as .vtu."
    )


def _numbered(pattern: str, number: int) -> str:
    return re.sub(r"\*+", lambda stars: str(number).zfill(len(stars[0])), pattern)


def _steps(text: str, time_set: str) -> dict[float | None, int]:
    """The number in the file names at each time."""
    section = re.split(rf"time set:\s*{time_set if time_set.isdigit() else '[0-9]+'}\b", text)[1]
    section = section.split("time set:")[0]

    def values(key: str) -> list[str]:
        return re.findall(rf"{key}:((?:\s+|[-+.\d][-+.\deE]*)*+)|$", section)[0].split()

    times = [float(time) for time in values("time values")]
    if len(times) != int(values("number of steps")[0]) or not times:
        raise ValueError("times are missing")
    numbers = [int(number) for number in values("filename numbers")]
    if not numbers:
        start, step = (int(values(f"filename {key}")[0]) for key in ("start number", "increment"))
        numbers = [start + step * i for i in range(len(times))]
    return dict(zip(times, numbers, strict=True))
