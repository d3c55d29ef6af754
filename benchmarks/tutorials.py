"""How many of OpenFOAM's own tutorials flowtell reads: the figures of docs/openfoam.md.

    python -m benchmarks.tutorials FOLDER [--seed 0] [--count 50] [--without-seed N]
    python -m benchmarks.tutorials --dictionaries

Solved cases are kept in FOLDER, so a run that is stopped goes on where it was.
"""

import contextlib
import io
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np
import pyvista
from scipy.spatial import KDTree

from benchmarks import tutorial_runs
from flowtell.base.errors import InputError
from flowtell.commands.inspect import inspect_case
from flowtell.io.openfoam.case import read_case
from flowtell.io.openfoam.dictionary import parse, read_dictionary
from flowtell.io.openfoam.entries import UNKNOWN, Dictionary
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read
from flowtell.simulation import openfoam

# VTK keeps single precision.
_TOLERANCE, _LARGEST = 1e-5, 1e30


def attempts(seed, count, folder, without=()):
    """The drawn tutorials, each with its case or the reason for none, until `count` are solved."""
    for tutorial in tutorial_runs.draw(seed, without):
        outcome = tutorial_runs.solved(tutorial, folder)
        yield tutorial, outcome
        count -= isinstance(outcome, Path)
        if count == 0:
            return


def judge(case):
    """The verdict on a solved case, and what it rests on."""
    try:
        flow = read(case, time="latest")
        if differences := compare_with_vtk(case, flow):
            return "misread", ", ".join(differences)
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
            inspect_case(case, Path(out), ReadOptions())
    except InputError as error:
        return "refused", str(error).replace(f"{case}", "").strip(": ")
    except Exception as error:
        return "crashed", repr(error)
    return "read", f"{flow.dim}D, {flow.mesh.n_cells:,} cells, {len(flow.fields)} fields"


def compare_with_vtk(case, flow):
    """What differs from PyVista's reading: the cells, a field, or a patch's size or values."""
    solution = read_case(case, flow.info["time"], flow.info.get("region"))
    blocks = _read_with_vtk(case, flow.info["time"], flow.info.get("region"))
    grid, wrong = blocks["internalMesh"], []
    if "overlap" in solution.patches:
        grid = grid.extract_cells(_cells_kept(grid, solution))
    if grid.n_cells != flow.mesh.n_cells:
        return ["the number of cells"]
    # VTK's centres are not centroids, so each need only lie within its cell.
    centers = grid.cell_centers().points @ solution.axes.T
    offsets, points = flow.mesh.cell_points
    low, high = (
        f.reduceat(flow.mesh.points[points], offsets[:-1]) for f in (np.minimum, np.maximum)
    )
    astray = (np.abs(centers - (low + high) / 2) > 0.6 * (high - low) + 1e-6 * np.abs(high)).any(1)
    if b"cyclic" in b"".join(file.read_bytes() for file in case.glob("*/polyMesh/boundary")):
        astray[flow.mesh.owner[flow.mesh.boundary]] = False  # VTK garbles cells with twin faces.
    if astray.any():
        wrong.append("the cells' places")
    theirs = {name: np.asarray(values) for name, values in grid.cell_data.items()}
    wrong += [
        name
        for name, array in solution.arrays.items()
        if name in theirs and not _agree(array.load(), theirs[name])
    ]
    # What comes out at the end, after the units and the reduction to 2D.
    source = {name: note.split(" ")[0] for name, note in flow.info["fields"].items()}
    if source["U"] in theirs and not _agree(
        flow.fields["U"], theirs[source["U"]] @ solution.axes.T
    ):
        wrong.append("the velocity")
    if source.get("p") in theirs:
        density = flow.physics.density if solution.arrays[source["p"]].dimensions[0] else 1.0
        wrong += ["the pressure"] * (not _agree(flow.fields["p"] * density, theirs[source["p"]]))
    if "rho" in theirs and "p" in flow.fields and "rho" in flow.fields:
        wrong += ["the density"] * (not _agree(flow.fields["rho"], theirs["rho"]))
    for name, patch in solution.patches.items():
        surface = blocks["boundary"][name] if name in blocks["boundary"].keys() else None  # noqa: SIM118
        # We drop a patch's faces on the sides of a 2D mesh, on overlaps and on their twins.
        if surface is None or not patch.arrays or surface.n_cells > len(patch.faces):
            continue
        if surface.n_cells < len(patch.faces):
            wrong.append(f"the faces of {name}")
            continue
        for field, array in patch.arrays.items():
            values = array.load() if field in surface.cell_data else None
            if values is not None and not flow.physics.frames:
                wrong += [f"{field} on {name}"] * (not _agree(values, surface.cell_data[field]))
    return wrong


def _cells_kept(grid, solution):
    """VTK's cell of the same overset zone that lies nearest to each of ours."""
    zones = (
        1e3 * grid.length * np.asarray(grid["zoneID"]),
        1e3 * grid.length * solution.arrays["zoneID"].load(),
    )
    theirs = np.column_stack([grid.cell_centers().points @ solution.axes.T, zones[0]])
    return KDTree(theirs).query(np.column_stack([solution.mesh.centers, zones[1]]))[1]


def _read_with_vtk(case, time, region):
    """VTK wants a marker file in the case, so it gets a folder of links."""
    with tempfile.TemporaryDirectory() as folder:
        for entry in case.iterdir():
            Path(folder, entry.name).symlink_to(entry)
        Path(folder, "linked.foam").touch()
        reader = pyvista.OpenFOAMReader(Path(folder, "linked.foam"))
        reader.cell_to_point_creation = False
        reader.enable_all_patch_arrays()
        reader.set_active_time_value(min(reader.time_values, key=lambda t: abs(t - time)))
        blocks = reader.read()
    return blocks if "internalMesh" in blocks.keys() else blocks[region or "defaultRegion"]  # noqa: SIM118


def _agree(ours, theirs):
    """Whether they differ by no more than a share of the largest value."""
    ours = np.reshape(ours, np.shape(theirs))
    ours, theirs = (np.clip(values, -_LARGEST, _LARGEST) for values in (ours, theirs))
    return np.abs(ours - theirs).max() <= _TOLERANCE * np.abs(ours).max() + 1e-30


def compare_dictionary(file, case):
    """How many entries agree with `foamDictionary`, are not evaluated, or differ; and which do."""
    expanded = subprocess.run(
        ["foamDictionary", "-expand", "-precision", "15", str(file)],
        cwd=case,
        env=openfoam.environment() | {"PWD": str(case)},
        capture_output=True,
        check=False,
    )
    if expanded.returncode:
        return Counter(["files that OpenFOAM refuses"]), []
    verdicts = dict(_verdicts(read_dictionary(file, case), parse(expanded.stdout, file), ""))
    return Counter(verdicts.values()), [key for key, v in verdicts.items() if v == "differ"]


def _verdicts(ours, theirs, path):
    for key in (ours.keys() | theirs.keys()) - {"FoamFile"}:
        own, true = ours.get(key, [UNKNOWN] if ours.is_partial else None), theirs.get(key)
        if isinstance(own, Dictionary) and isinstance(true, Dictionary):
            yield from _verdicts(own, true, f"{path}{key}/")
        elif own == [UNKNOWN]:
            yield path + key, "not evaluated"
        else:
            yield path + key, "agree" if _plain(own) == _plain(true) else "differ"


def _plain(entry):
    """An entry with its numbers as numbers, since OpenFOAM prints them its own way."""

    def value(word):
        with contextlib.suppress(ValueError):
            return float(f"{float(word):.12g}")
        return word

    words = (
        " ".join(entry).replace("[", " [ ").replace("]", " ] ") if isinstance(entry, list) else None
    )
    return words and [value(word) for word in words.split()]


def _check_dictionaries():
    root, total, seen = tutorial_runs.tutorials_folder(), Counter(), set()
    patterns = ("*Properties*", "g", "fvOptions", "dynamicMeshDict")
    for file in sorted(f for p in patterns for f in root.rglob(p) if f.is_file()):
        cases = [folder for folder in file.parents if (folder / "system").is_dir()]
        text = file.read_bytes().partition(b"FoamFile")[2].partition(b"}")[2]
        if cases and (text not in seen or b"#" in text):
            seen.add(text)
            counts, wrong = compare_dictionary(file, cases[0])
            total += counts + Counter(files=1)
            if wrong:
                print(f"{file.relative_to(root)}: {', '.join(wrong)}", flush=True)
    print(dict(total))


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="data/tutorials")
@click.option("--seed", default=0)
@click.option("--count", default=50, help="How many solved tutorials to judge.")
@click.option("--without-seed", type=int, help="Leave out the tutorials that this seed tries.")
@click.option("--dictionaries", is_flag=True, help="Compare the property files instead.")
def main(folder, seed, count, without_seed, dictionaries):
    os.nice(5)
    pyvista.vtk_verbosity("off")
    if dictionaries:
        return _check_dictionaries()
    tried = [] if without_seed is None else dict(attempts(without_seed, 50, folder))
    verdicts, unsolved = Counter(), {}
    for tutorial, outcome in attempts(seed, count, folder, tried):
        if isinstance(outcome, Path):
            verdict, detail = judge(outcome)
            verdicts[verdict] += 1
            print(f"{verdict:8} {tutorial}: {detail}", flush=True)
        else:
            unsolved[tutorial] = outcome
    for tutorial, reason in unsolved.items():
        print(f"unsolved {tutorial}: {reason}")
    print(f"Of {verdicts.total()} solved: {dict(verdicts)}. Unsolved: {Counter(unsolved.values())}")
    return None


if __name__ == "__main__":
    main()
