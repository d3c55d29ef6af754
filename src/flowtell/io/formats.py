"""The file types that are read, the other files that each refers to, and advice on the rest."""

import html
import re
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.io.ensight.case_file import read_entries

# Where a run holds one solution in several formats, the earliest here is read.
FORMATS = {
    ".flow": "flowtell sample",
    ".vtm": "VTK multiblock",
    ".pvtu": "VTK parallel unstructured grid",
    ".vtu": "VTK unstructured grid",
    ".vtk": "legacy VTK",
    ".dat.h5": "Fluent CFF",
    ".cas.h5": "Fluent CFF",
    ".case": "EnSight",
    ".encas": "EnSight",
    ".cgns": "CGNS",
    ".xdmf": "XDMF",
    ".xmf": "XDMF",
    ".vts": "VTK structured grid",
    ".vtr": "VTK rectilinear grid",
    ".vti": "VTK image",
    ".vtp": "VTK polygons",
    ".tec": "Tecplot ASCII",
    ".dat": "Tecplot ASCII",
}
OPENFOAM_MARKERS = (".foam", ".openfoam")

_FLUENT = "In Fluent, write the case and data as .cas.h5 and .dat.h5, or export EnSight Case Gold"
_TECPLOT = "Have the solver write VTK (in SU2, OUTPUT_FILES= PARAVIEW), or export CGNS from Tecplot"
_ADVICE = {
    **dict.fromkeys((".cas", ".cas.gz", ".dat.gz"), _FLUENT),
    **dict.fromkeys((".plt", ".szplt"), _TECPLOT),
    **dict.fromkeys((".sim", ".ccm"), "In STAR-CCM+, export the volume as EnSight Gold or CGNS"),
    ".res": "In CFX's solver manager, export the results as CGNS or EnSight",
    ".mph": "In COMSOL, export the data as .vtu",
    ".su2": "It is a mesh alone. Run SU2 with OUTPUT_FILES= PARAVIEW, and use its flow.vtu",
    ".pvd": "It lists files by time. Name the .vtu or .vtm of the time that you want",
}
_ANY_ADVICE = "Open the volume solution in ParaView, and save it as .vtu with File > Save Data"
_INDEX_BYTES = 20_000_000


def suffix_of(file: Path) -> str:
    """The suffix in lower case, both parts of `.cas.h5` and the like."""
    double = "".join(file.suffixes[-2:]).lower()
    return double if double in FORMATS or double in _ADVICE else file.suffix.lower()


def stem_of(file: Path) -> str:
    """The name without `suffix_of` it."""
    return file.name[: len(file.name) - len(suffix_of(file))]


def is_readable(file: Path) -> bool:
    """Whether the file is of a type that is read. Most .dat files are tables, not Tecplot grids."""
    if suffix_of(file) != ".dat":
        return suffix_of(file) in FORMATS
    return file.is_file() and bool(
        re.search(rb"(?im)^\s*ZONE\b[^#]*?\b(N|NODES|J)\s*=", head(file))
    )


def is_foreign(file: Path) -> bool:
    """Whether the file is a solver's, in a format that is not read."""
    return suffix_of(file) in _ADVICE


def unreadable(file: Path) -> InputError:
    """The refusal of another format, with the way to one that is read."""
    advice = _ADVICE.get(suffix_of(file), _ANY_ADVICE)
    if suffix_of(file) in (".dat", ".csv"):
        advice = (
            f"For SU2's restart files, set OUTPUT_FILES= PARAVIEW. {_FLUENT}. Otherwise: {advice}"
        )
    return InputError(
        f"{file} is not in a format that flowtell reads (OpenFOAM cases, {', '.join(FORMATS)}). "
        f"{advice}."
    )


def head(file: Path, size: int = 65_536) -> bytes:
    """The file's first bytes."""
    with file.open("rb") as stream:
        return stream.read(size)


def tail(file: Path, size: int = 20_000) -> bytes:
    """The file's last bytes."""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - size))
        return stream.read()


def companions(file: Path) -> list[Path]:
    """The other files that make up the solution in `file`, whether they exist or not."""
    suffix = suffix_of(file)
    if suffix == ".dat.h5":
        return [fluent_case(file)]
    if not file.is_file():
        return []
    if FORMATS.get(suffix) == "EnSight":
        return [step for entry in read_entries(file) for step in entry.files.values()]
    if suffix not in (".vtm", ".pvtu", ".xdmf", ".xmf"):
        return []
    text = head(file, _INDEX_BYTES).decode(errors="replace")
    if suffix in (".xdmf", ".xmf"):
        names = re.findall(r">\s*([^<>:\n]+\.(?:h5|hdf5?|bin))\s*[:<]", text)
    else:
        names = [name for _, name in re.findall(r"""\s(?:file|Source)=(["'])(.+?)\1""", text)]
    pieces = [file.parent / html.unescape(name) for name in dict.fromkeys(names)]
    nested = (companions(p) for p in pieces if suffix == ".vtm" and suffix_of(p) == ".pvtu")
    return pieces + [piece for group in nested for piece in group]


def fluent_case(data: Path) -> Path:
    """The .cas.h5 of a .dat.h5: the one whose name starts the data's, or the folder's only one."""
    cases = sorted(data.parent.glob("*.cas.h5"), key=lambda case: -len(case.name))
    named = [case for case in cases if re.match(rf"{re.escape(stem_of(case))}[-_.]", data.name)]
    return (named or cases * (len(cases) == 1) or [data.with_name(f"{stem_of(data)}.cas.h5")])[0]
