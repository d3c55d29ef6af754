"""The formats that VTK reads for us. Any complaint of VTK's is a refusal, never a partial read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

from flowtell.io.formats import HDF5_START, head, suffix_of
from flowtell.io.grids.blocks import Block, Steps
from flowtell.io.refusals import damaged
from flowtell.io.vtk.datasets import blocks_of

_READERS = {
    ".vtu": "vtkIOXML.vtkXMLUnstructuredGridReader",
    ".pvtu": "vtkIOXML.vtkXMLPUnstructuredGridReader",
    ".vtm": "vtkIOXML.vtkXMLMultiBlockDataReader",
    ".vtp": "vtkIOXML.vtkXMLPolyDataReader",
    ".vts": "vtkIOXML.vtkXMLStructuredGridReader",
    ".vtr": "vtkIOXML.vtkXMLRectilinearGridReader",
    ".vti": "vtkIOXML.vtkXMLImageDataReader",
    ".pvts": "vtkIOXML.vtkXMLPStructuredGridReader",
    ".pvtr": "vtkIOXML.vtkXMLPRectilinearGridReader",
    ".pvti": "vtkIOXML.vtkXMLPImageDataReader",
    ".vtkhdf": "vtkIOHDF.vtkHDFReader",
    ".hdf": "vtkIOHDF.vtkHDFReader",
    ".vtk": "vtkIOLegacy.vtkDataSetReader",
    ".cgns": "vtkIOCGNSReader.vtkCGNSReader",
    ".xdmf": "vtkIOXdmf2.vtkXdmfReader",
    ".xmf": "vtkIOXdmf2.vtkXdmfReader",
}
# What a reader needs to be told before it hands over every array of the volume.
_SWITCHES = {
    "vtkDataSetReader": ("ReadAllScalarsOn", "ReadAllVectorsOn", "ReadAllFieldsOn"),
    "vtkCGNSReader": ("EnableAllBases", "EnableAllCellArrays", "EnableAllPointArrays"),
}
_SKIPPED_BOUNDARY = re.compile(r"Warning: .*\n.*Skipping BC_t node.*\s*")


def vtk_steps(file: Path, name: str = "") -> Steps:
    """The file's datasets. One that has no name of its own takes `name`."""
    module, kind = _READERS[suffix_of(file)].split(".")
    reader = getattr(import_module(f"vtkmodules.{module}"), kind)()
    sides = []
    with _complaints_refused(file):
        reader.SetFileName(str(file))
        if kind == "vtkCGNSReader" and head(file, 4) == HDF5_START:
            from flowtell.io.vtk.cgns import boundary_blocks

            sides = boundary_blocks(file)
        elif kind == "vtkCGNSReader":
            reader.LoadBndPatchOn()
        elif kind == "vtkXdmfReader":
            from flowtell.io.vtk.xdmf import checked_document

            reader.ReadFromInputStringOn()
            reader.SetInputString(checked_document(file))
        reader.UpdateInformation()
        for switch in _SWITCHES.get(kind, ()):
            getattr(reader, switch)()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())

    def read(time: float | None) -> list[Block]:
        return _read(reader, file, name, time) + sides

    if not any(times or ()):  # Some readers report the time 0 of a file that has none.
        return {None: partial(read, None)}
    return {float(f"{time:.7g}"): partial(read, time) for time in times}


def _read(reader: Any, file: Path, name: str, time: float | None) -> list[Block]:
    with _complaints_refused(file):
        _ = reader.Update() if time is None else reader.UpdateTimeStep(time)
    with _complaints_refused(file):
        data = reader.GetOutputDataObject(0)
        blocks = blocks_of(data, file, name)
        data.ReleaseData()  # The reader lives as long as a series may be asked for.
    return blocks


@contextmanager
def _complaints_refused(file: Path) -> Iterator[None]:
    window, former = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    vtkOutputWindow.SetInstance(window)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield
    finally:
        vtkOutputWindow.SetInstance(former)
        vtkLogger.SetStderrVerbosity(verbosity)
    complaints = window.GetOutput()
    if isinstance(complaints, bytes):
        complaints = complaints.decode(errors="replace")
    if complaints := _SKIPPED_BOUNDARY.sub("", complaints).strip():
        first = complaints.splitlines()[:2][-1]
        raise damaged(file, "VTK says: " + re.sub(r"^\w+ \(0x\w+\): ", "", first).strip(" .")[:200])
