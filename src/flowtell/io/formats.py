"""The file types that are read, and what can be told of a file without reading its numbers."""

import html
import mmap
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from flowtell.io.ensight.case_file import read_entries

TABLE = "table of points"
# Where a run holds one solution in several formats, the earliest here is read.
FORMATS = {
    ".flow": "flowtell sample",
    ".pvd": "VTK collection",
    ".vtm": "VTK multiblock",
    ".pvtu": "VTK parallel unstructured grid",
    ".vtu": "VTK unstructured grid",
    ".vtk": "legacy VTK",
    ".vtkhdf": "VTKHDF",
    ".hdf": "VTKHDF",
    ".dat.h5": "Fluent CFF",
    ".cas.h5": "Fluent CFF",
    ".case": "EnSight",
    ".encas": "EnSight",
    ".cgns": "CGNS",
    ".xdmf": "XDMF",
    ".xmf": "XDMF",
    ".pvts": "VTK parallel structured grid",
    ".pvtr": "VTK parallel rectilinear grid",
    ".pvti": "VTK parallel image",
    ".vts": "VTK structured grid",
    ".vtr": "VTK rectilinear grid",
    ".vti": "VTK image",
    ".vtp": "VTK polygons",
    ".tec": "Tecplot ASCII",
    ".dat": "Tecplot ASCII",
    ".plt": "Tecplot ASCII",
    ".csv": TABLE,
    ".txt": TABLE,
}
OPENFOAM_MARKERS = (".foam", ".openfoam")
HDF5_START = b"\x89HDF"

_INDEXES = (".pvd", ".vtm", ".pvtu", ".pvts", ".pvtr", ".pvti")
_INDEX_BYTES = 20_000_000
_TECPLOT_GRID = re.compile(rb"(?im)^\s*ZONE\b[^#]*?\b(N|NODES|J)\s*=")
_XDMF_PART = re.compile(r""">\s*([^<>:\n]+\.(?:h5|hdf5?|bin))\s*[:<]|\shref=["'](.+?)["']""")
_XML_ARRAY = re.compile(rb"""<(?:P?DataArray|Attribute)\s[^>]*?\bName=["'](.*?)["']""")
_XML_DATA = re.compile(rb"<P?(?:Point|Cell)Data\b[^>]*(?<!/)>|<Xdmf")
_LEGACY_ARRAY = re.compile(rb"\n(?:(?:SCALARS|VECTORS) (\S+)|(\S+) \d \d+ (?:float|double))")


def suffix_of(file: Path) -> str:
    """The suffix in lower case, both parts of `.cas.h5` and the like."""
    double = "".join(file.suffixes[-2:]).lower()
    return double if double in FORMATS else file.suffix.lower()


def stem_of(file: Path) -> str:
    """The name without `suffix_of` it."""
    return file.name[: len(file.name) - len(suffix_of(file))]


def preference(path: Path) -> int:
    """Where a solution is written in several formats, the least is read."""
    return list(FORMATS).index(suffix_of(path)) if suffix_of(path) in FORMATS else -1


def format_of(file: Path) -> str | None:
    """The name of the file's format, if it is read. Some suffixes serve many formats."""
    suffix = suffix_of(file)
    if suffix not in (".dat", ".plt", ".csv", ".txt", ".hdf"):
        return FORMATS.get(suffix)
    start = head(file) if file.is_file() else b""
    if suffix == ".hdf":
        return FORMATS[suffix] if start.startswith(HDF5_START) and b"VTKHDF" in start else None
    if FORMATS[suffix] != TABLE and _TECPLOT_GRID.search(start):
        return FORMATS[suffix]
    from flowtell.io.solvers.point_table import is_point_table

    return TABLE if is_point_table(start) else None


def head(file: Path, size: int = 65_536) -> bytes:
    """The file's first bytes."""
    with file.open("rb") as stream:
        return stream.read(size)


def tail(file: Path, size: int = 20_000) -> bytes:
    """The file's last bytes."""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - size))
        return stream.read()


def files_ending(folder: Path, ending: str) -> list[Path]:
    """The folder's files whose names end so. One folder may be asked for each of its many cases."""
    try:
        names = _names_ending(folder.absolute(), ending, folder.stat().st_mtime_ns)
    except OSError:
        return []
    return [folder / name for name in names]


@lru_cache(maxsize=16)
def _names_ending(folder: Path, ending: str, changed: int) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir() if entry.name.endswith(ending))


def companions(file: Path) -> list[Path]:
    """The other files that make up the solution in `file`, whether they exist or not."""
    files = {file: None}
    pending = [file]
    for _ in _INDEXES:  # Indexes may list one another, but none is deeper than this.
        pending = [part for each in pending for part in _parts(each) if part not in files]
        files |= dict.fromkeys(pending)
    return list(files)[1:]


def _parts(file: Path) -> list[Path]:
    suffix = suffix_of(file)
    if suffix == ".dat.h5":
        return [fluent_case(file)]
    if not file.is_file():
        return []
    names: Iterable[str] = ()
    if FORMATS.get(suffix) == "EnSight":
        return [step for entry in read_entries(file) for step in entry.files.values()]
    if suffix == ".cgns" and head(file, 4) == HDF5_START:
        from flowtell.io.vtk.cgns import linked_files

        names = linked_files(file)
    elif FORMATS.get(suffix) == "XDMF":
        names = map("".join, _XDMF_PART.findall(head(file, _INDEX_BYTES).decode(errors="replace")))
    elif suffix in _INDEXES:
        text = head(file, _INDEX_BYTES).decode(errors="replace")
        names = [name for _, name in re.findall(r"""\s(?:file|Source)=(["'])(.+?)\1""", text)]
    return [file.parent / html.unescape(name) for name in dict.fromkeys(names)]


def patch_files(file: Path) -> dict[str, Path]:
    """The patches that foamToVTK wrote, each to a file of its own, beside a volume."""
    if file.name == "internal.vtu":
        return {patch.stem: patch for patch in sorted(file.parent.glob("boundary/*.vtp"))}
    if file.parent.name != "VTK" or suffix_of(file) != ".vtk":
        return {}
    ending = file.name.rpartition("_")[2]
    patches = {
        f.name: f / f"{f.name}_{ending}" for f in sorted(file.parent.iterdir()) if f.is_dir()
    }
    return {name: patch for name, patch in patches.items() if patch.is_file()}


def array_names(file: Path) -> set[bytes]:
    """The fields in a file of VTK or XDMF, or in the first that it lists; none in other formats."""
    if suffix_of(file) in _INDEXES:
        file = next((part for part in companions(file) if suffix_of(part) not in _INDEXES), file)
    kind = FORMATS.get(suffix_of(file), "")
    if not re.search(r"VTK\b|XDMF", kind) or not file.is_file() or not file.stat().st_size:
        return set()
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if kind == "legacy VTK":
            start = min(
                (at for at in map(data.find, (b"\nPOINT_DATA", b"\nCELL_DATA")) if at > 0),
                default=len(data),
            )
            names = {b"".join(pair) for pair in _LEGACY_ARRAY.findall(data, start)}
        else:
            names, end = set(), data.find(b"<AppendedData") % (len(data) + 1)
            for section in _XML_DATA.finditer(data, 0, end):
                stop = data.find(b"</" + section[0][1:].split()[0].rstrip(b">"), section.end())
                names.update(_XML_ARRAY.findall(data, section.end(), max(stop, 0)))
    return {name for name in names if not name.startswith(b"vtk")}


def fluent_case(data: Path) -> Path:
    """The .cas.h5 of a .dat.h5: the one whose name starts the data's, or the folder's only one.

    Workbench's `-Setup-Output` is the case as it was set up, which is not the one that was solved.
    """
    cases = sorted(files_ending(data.parent, ".cas.h5"), key=lambda case: -len(case.name))
    named = [case for case in cases if re.match(rf"{re.escape(stem_of(case))}[-_.]", data.name)]
    cases = [case for case in cases if "-Setup-Output" not in case.name] or cases
    return (named or cases * (len(cases) == 1) or [data.with_name(f"{stem_of(data)}.cas.h5")])[0]
