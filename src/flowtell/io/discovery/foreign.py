"""The formats that are not read: telling each by name, with the way to one that is."""

import re
from pathlib import Path

from flowtell.base.errors import InputError

_PARAVIEW = "Open it in ParaView, and save the volume as .vtu with File > Save Data"
_FLUENT = "In Fluent, write the case and data as .cas.h5 and .dat.h5, or export EnSight Case Gold"
_PYVISTA = "Load it in Python, and give flowtell.read a PyVista mesh or save that as .vtu"
# By the end of a file's name: its format, and the way out. Results go before meshes.
_FOREIGN = {
    r"\.cas|\.(cas|dat)\.gz": ("Fluent's legacy format", _FLUENT),
    r"\.(plt|szplt)": (
        "binary Tecplot",
        "In Tecplot, write the data as ASCII or CGNS; in SU2, set OUTPUT_FILES= PARAVIEW",
    ),
    r"\.(sim|simh|ccm)": (
        "STAR-CCM+'s format",
        "In STAR-CCM+, export the volume as EnSight Gold or CGNS",
    ),
    r"\.(res|trn)": (
        "CFX's format",
        "In CFX's solver manager, export the results as CGNS or EnSight",
    ),
    r"\.mph": ("COMSOL's format", "In COMSOL, export the data as .vtu"),
    r"\.(nek5000|f\d{5}|fld\d+)": (
        "Nek5000's format",
        "Run visnek, open its .nek5000 file in ParaView, and save the volume as .vtu",
    ),
    r"\.(fld|chk)": ("Nektar++'s format", "Run FieldConvert mesh.xml field.fld field.vtu"),
    r"\.pyfrs": ("PyFR's format", "Run pyfr export to write a .vtu"),
    r"\.(e|exo|ex2|exii|e-s\d+)(\.\d+\.\d+)?": ("the Exodus format", _PARAVIEW),
    r"\.(q|p3d|xyz)": ("the Plot3D format", _PARAVIEW),
    r"\.bp[45]?": (
        "the ADIOS2 format",
        f"In DOLFINx, write with XDMFFile or VTKFile. Or: {_PARAVIEW}",
    ),
    r"\.r?med": ("the MED format", "Have the solver write EnSight Gold or CGNS"),
    r"\.(uns|fvuns)": ("FieldView's format", "Have the solver write EnSight Gold or CGNS"),
    r"\.silo": ("the Silo format", "Open it in VisIt, and export the database as VTK"),
    r"\.(nc|cdf)": ("the NetCDF format", _PARAVIEW),
    r"\.(vc7|vec)": (
        "a PIV program's format",
        "Export it as Tecplot ASCII, or as a table of x, y, u, v",
    ),
    r"\.mat": ("MATLAB's format", _PYVISTA),
    r"\.np[yz]": ("NumPy's format", _PYVISTA),
    r"\.(msh|msh\.h5)": (
        "the mesh format of Gmsh or Fluent",
        "Have the solver write its solution as .vtu or EnSight Gold",
    ),
    r"\.(h5|hdf5)": ("plain HDF5", f"Name the .xdmf file that describes it. Or: {_PYVISTA}"),
    r"\.su2": ("SU2's mesh format", "Run SU2 with OUTPUT_FILES= PARAVIEW, and use its .vtu"),
}


def foreign_among(files: list[Path]) -> InputError | None:
    """The refusal of the first format that any of the files is in."""
    for ending, (name, advice) in _FOREIGN.items():
        pattern = re.compile(f"(?:{ending})$", re.IGNORECASE)
        for file in files:
            if pattern.search(file.name):
                return InputError(f"{file} is in {name}, which flowtell does not read. {advice}.")
    return None


def unreadable(file: Path) -> InputError:
    """The refusal of any file that is not read."""
    advice = _PARAVIEW
    if file.suffix.lower() in (".dat", ".csv", ".txt"):
        advice = (
            "A table needs a row of names with x, y and the velocity's components. "
            f"For SU2's restart files, set OUTPUT_FILES= PARAVIEW. {_FLUENT}. Otherwise: {advice}"
        )
    return foreign_among([file]) or InputError(
        f"{file} is not in a format that flowtell reads (OpenFOAM, VTK, Fluent CFF, EnSight Gold, "
        f"CGNS, XDMF, Tecplot ASCII, a table of points). {advice}."
    )
