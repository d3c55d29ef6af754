"""`python -m benchmarks.readers [FORMAT...]`: each reader beside VTK's, on a million hexahedra.

`flowtell.read` gives cells with their centres and volumes, and knows which faces are shared. So
VTK is timed three times: its reader alone, then with centres and volumes, then with the boundary
too. Each runs in a process of its own, on one thread.
Then the formats that flowtell parses itself are cut short, and each reader's answer is counted.
"""

import os
import pickle
import resource
import shutil
import signal
import tempfile
import traceback
from collections import Counter
from functools import partial
from importlib import import_module
from itertools import accumulate
from pathlib import Path

import click
import numpy as np
import psutil
import pyvista
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkSMPTools, vtkStringOutputWindow

import flowtell
from benchmarks.flows import DATA
from benchmarks.timing import timed
from flowtell.base.errors import InputError
from flowtell.io.discovery import source_files
from tests import meshes
from tests.io import writers

SIDE = 100


def _foam(style, folder, flow):
    (writers.foam_case(folder, flow, style) / "case.foam").touch()
    return folder / "case.foam"


def _by_pyvista(name, folder, flow, **options):
    grid = pyvista.UnstructuredGrid({12: writers.like_cells(flow.mesh)}, flow.mesh.points)
    grid.cell_data.update(dict(flow.fields))
    grid.save(folder / name, **options)
    return folder / name


# How each is written, and VTK's reader of it.
FORMATS = {
    "OpenFOAM, binary": (partial(_foam, "binary"), "vtkIOGeometry.vtkOpenFOAMReader"),
    "OpenFOAM, ASCII": (partial(_foam, "ascii"), "vtkIOGeometry.vtkOpenFOAMReader"),
    "Fluent": (writers.WRITERS["fluent"], "vtkIOFLUENTCFF.vtkFLUENTCFFReader"),
    "EnSight, binary": (writers.WRITERS["ensight"], "vtkIOEnSight.vtkGenericEnSightReader"),
    "EnSight, ASCII": (writers.WRITERS["ensight ascii"], "vtkIOEnSight.vtkGenericEnSightReader"),
    "Tecplot": (writers.WRITERS["tecplot"], "vtkIOGeometry.vtkTecplotReader"),
    ".vtu": (partial(_by_pyvista, "flow.vtu"), "vtkIOXML.vtkXMLUnstructuredGridReader"),
    "legacy .vtk": (partial(_by_pyvista, "flow.vtk"), "vtkIOLegacy.vtkDataSetReader"),
    "VTKHDF": (partial(_by_pyvista, "flow.vtkhdf"), "vtkIOHDF.vtkHDFReader"),
    "CGNS": (writers.WRITERS["cgns"], "vtkIOCGNSReader.vtkCGNSReader"),
    "XDMF": (writers.WRITERS["xdmf"], "vtkIOXdmf2.vtkXdmfReader"),
}
CUT_SHORT = ("Fluent", "EnSight, binary", "EnSight, ASCII", "Tecplot")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(FORMATS)))
def main(names):
    vtkSMPTools.Initialize(1)
    columns = [
        "VTK's reader",
        "With volumes",
        "With its boundary",
        "flowtell",
        "Ratios",
        "Memory (MB)",
    ]
    print(f"| Format | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in names or FORMATS:
        small, large = (_apart(partial(written, name, side)) for side in (4, SIDE))
        peers, theirs, their_sum = _apart(partial(_time_vtk, name, small, large))
        seconds, ours, our_sum = _apart(partial(_time_flowtell, small, large))
        np.testing.assert_allclose(our_sum, their_sum, rtol=1e-4)
        cells = [f"{each:.2f}" for each in (*peers, seconds)]
        cells += [", ".join(f"{seconds / peer:.1f}" for peer in peers), f"{theirs:.0f}, {ours:.0f}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Cut short | VTK | flowtell |\n|---|---|---|")
    for name in (name for name in names or FORMATS if name in CUT_SHORT):
        outcomes = (_cut_short(name, read) for read in (partial(_vtk_values, name), _our_values))
        print(f"| {name} | {' | '.join(outcomes)} |", flush=True)


def written(name, side):
    """The path of a flow on side^3 cells, which is written once and kept."""
    folder = DATA / "benchmarks/readers" / f"{name.strip('.')} {side}"
    record = folder.with_name(f"{folder.name}.path")
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        mesh = meshes.hexahedra(side)
        bent = mesh.points + 0.02 * np.sin(np.pi * mesh.points).prod(axis=1, keepdims=True)
        path = FORMATS[name][0](folder, meshes.smooth_flow(mesh.moved(bent)))
        record.write_text(str(path.relative_to(folder)))
    return folder / record.read_text()


def _apart(work, seconds=0):
    """What `work()` gives in a new process; or how that process ended, as a number."""
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                signal.alarm(seconds)
                pickle.dump(work(), answer)
                answer.flush()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        answer.seek(0)
        return status or pickle.load(answer)


def _peak_megabytes(before):
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def _vtk_blocks(name, path):
    module, kind = FORMATS[name][1].split(".")
    reader = getattr(import_module(f"vtkmodules.{module}"), kind)()
    (reader.SetCaseFileName if "EnSight" in kind else reader.SetFileName)(str(path))
    reader.UpdateInformation()
    for switch in ("EnableAllCellArrays", "ReadAllScalarsOn", "CreateCellToPointOff"):
        getattr(reader, switch, tuple)()
    reader.Update()
    data = pyvista.MultiBlock([pyvista.wrap(reader.GetOutputDataObject(0))])
    return list(data.recursive_iterator(skip_none=True))


def _least(work, first):
    """A short time is mostly that of getting memory, which varies, so it is the least of three."""
    return min([first, *(timed(work)[0] for _ in range(2 * (first < 3.0)))])


def _time_vtk(name, small, large):
    def volumes():
        return grid.cell_centers(vertex=False), grid.compute_cell_sizes(length=False, area=False)

    def boundary():
        return grid.extract_surface(pass_pointid=False, algorithm=None)

    read, grid = partial(_vtk_blocks, name, large), _vtk_blocks(name, small)[-1]
    volumes(), boundary()
    before = psutil.Process().memory_info().rss
    reading, blocks = timed(read)
    grid = max(blocks, key=lambda block: block.n_cells)
    (measuring, (_, sized)), (bounding, _) = timed(volumes), timed(boundary)
    memory = _peak_megabytes(before)
    along = next(grid[key] for key in ("U", "Ux", "SV_U", "velocity") if key in grid.cell_data)
    total = np.abs(sized["Volume"]) @ along.reshape(grid.n_cells, -1)[:, 0]
    times = map(_least, (read, volumes, boundary), (reading, measuring, bounding), strict=True)
    return list(accumulate(times)), memory, total


def _time_flowtell(small, large):
    flowtell.read(small, nu=0.01)
    read, before = partial(flowtell.read, large, nu=0.01), psutil.Process().memory_info().rss
    seconds, flow = timed(read)
    memory, total = _peak_megabytes(before), flow.volumes @ flow.fields["U"][:, 0]
    del flow
    return _least(read, seconds), memory, total


def _vtk_values(name, path):
    complaints = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(complaints)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    blocks = _vtk_blocks(name, path)
    if complaints.GetOutput():
        return "refused"
    arrays = (a for b in blocks for a in (b.points, b.cell_connectivity, *b.cell_data.values()))
    return [np.asarray(array).tobytes() for array in arrays]


def _our_values(path):
    try:
        flow = flowtell.read(path, nu=0.01)
    except InputError:
        return "refused"
    return [array.tobytes() for array in (flow.centers, *flow.fields.values())]


def _cut_short(name, read):
    """Each file in turn is cut to 10, 30, 50, 70 and 90% of its length."""
    original, outcomes = written(name, 4), Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(original.parent, Path(folder, "copy")) / original.name

        def capped():
            cap = psutil.Process().memory_info().vms + 1_000_000_000
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
            return read(path)

        truth = _apart(capped)
        for file in (file for file in source_files(path) if file.suffix != ".case"):
            whole = file.read_bytes()
            for share in (0.1, 0.3, 0.5, 0.7, 0.9):
                file.write_bytes(whole[: int(share * len(whole))])
                answer = _apart(capped, seconds=10)
                if isinstance(answer, list):
                    answer = "unharmed" if answer == truth else "wrong in silence"
                outcomes["crashed or hung" if isinstance(answer, int) else answer] += 1
            file.write_bytes(whole)
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())


if __name__ == "__main__":
    main()
