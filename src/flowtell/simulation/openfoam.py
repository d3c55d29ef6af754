"""Running OpenFOAM's programs, and writing the files that they read."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.execution.processes import tie_to_parent
from flowtell.flow.mesh import Mesh
from flowtell.flow.topology import take_lists
from flowtell.io.grids.stitching import reversed_lists

LOCAL_PREFIX = Path(".openfoam")
DIMENSIONS = {
    "U": "[0 1 -1 0 0 0 0]",
    "p": "[0 2 -2 0 0 0 0]",
    "nut": "[0 2 -1 0 0 0 0]",
    "nuTilda": "[0 2 -1 0 0 0 0]",
    "T": "[0 0 0 1 0 0 0]",
    "k": "[0 2 -2 0 0 0 0]",
    "epsilon": "[0 2 -3 0 0 0 0]",
    "p_rgh": "[0 2 -2 0 0 0 0]",
    "alphat": "[0 2 -1 0 0 0 0]",
}
_LOG_LINES_SHOWN = 12
# glibc would give each iteration's temporary fields back to the system, at a seventh of the time.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Patch:
    """Boundary faces of a mesh, under a name and an OpenFOAM type such as `wall` or `empty`."""

    name: str
    kind: str
    faces: Ints


def available() -> bool:
    """Whether `run` will find OpenFOAM."""
    return bool(shutil.which("simpleFoam") or shutil.which(LOCAL_PREFIX / "bin" / "simpleFoam"))


def environment() -> dict[str, str]:
    """The variables for the OpenFOAM on PATH, or else for the one that `make openfoam` installs."""
    if shutil.which("simpleFoam"):
        return dict(os.environ)
    prefix = LOCAL_PREFIX.resolve()
    if not available():
        raise InputError(
            f"OpenFOAM is neither on PATH nor in {prefix}. "
            "Run `make openfoam`, or load your own installation's environment."
        )
    return {
        **os.environ,
        "PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()]),
        "WM_PROJECT_DIR": str(prefix),
        "FOAM_ETC": str(prefix / "etc"),
    }


def run(program: str, case: Path, *arguments: str) -> str:
    """Run an OpenFOAM program in a case folder and return its output, kept in `log.<program>`."""
    case = case.resolve()
    log = case / f"log.{program}"
    variables = _KEEP_MEMORY | environment() | {"PWD": str(case)}
    if not shutil.which(program, path=variables["PATH"]):
        raise InputError(f"This OpenFOAM has no {program}. Use a complete one, such as v2412.")
    with log.open("wb") as output:
        status = subprocess.run(
            [program, *arguments],
            cwd=case,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            check=False,
            preexec_fn=tie_to_parent,
        ).returncode
    text = log.read_text(errors="replace")
    if status != 0:
        before_stack_trace = re.split(r"^#\d+ ", text, maxsplit=1, flags=re.MULTILINE)[0]
        ending = "\n".join(before_stack_trace.strip().splitlines()[-_LOG_LINES_SHOWN:])
        raise InputError(f"{case}: {program} failed with status {status}. It ended:\n{ending}")
    return text


def write_dictionary(path: Path, entries: Mapping[str, Any]) -> None:
    """Write a dictionary file.

    A mapping becomes a sub-dictionary, a list or tuple a parenthesised list, an array a
    `nonuniform` field and a bool a switch. Text is written as it is, without quotes.
    """
    _write(path, "dictionary", _entries(entries))


def write_field(
    path: Path,
    values: float | Sequence[float] | Floats,
    boundary: Mapping[str, Any],
    dimensions: str | None = None,
) -> None:
    """Write the cell field that `path` names, from one value or an array with a row per cell."""
    entries = {
        "dimensions": dimensions or DIMENSIONS[path.name],
        "internalField": values if isinstance(values, np.ndarray) else uniform(values),
        "boundaryField": boundary,
    }
    kind = "volVectorField" if path.name.startswith("U") else "volScalarField"
    _write(path, kind, _entries(entries))


def uniform(value: float | Sequence[float]) -> str:
    """A field's entry for the same scalar or vector everywhere."""
    return f"uniform {_value(value).decode()}"


def write_poly_mesh(case: Path, mesh: Mesh, patches: Sequence[Patch]) -> None:
    """Write a 3D mesh whose boundary is shared out among `patches`. Cells keep their order."""
    inner = np.flatnonzero(mesh.neighbour >= 0)
    low = np.minimum(mesh.owner[inner], mesh.neighbour[inner])
    high = np.maximum(mesh.owner[inner], mesh.neighbour[inner])
    upper_triangular = np.lexsort((high, low))
    outer = np.concatenate([patch.faces for patch in patches])
    order = np.concatenate([inner[upper_triangular], outer])
    owner = np.concatenate([low[upper_triangular], mesh.owner[outer]])

    # OpenFOAM's owner is the cell of lower index: where ours is not, the face turns round.
    offsets, face_points = take_lists(mesh.face_offsets, mesh.face_points, order)
    face_points = reversed_lists(offsets, face_points, owner != mesh.owner[order])

    starts = len(inner) + np.cumsum([0, *(len(patch.faces) for patch in patches[:-1])])
    boundary = {
        patch.name: {"type": patch.kind, "nFaces": len(patch.faces), "startFace": start}
        for patch, start in zip(patches, starts, strict=True)
    }
    folder = case / "constant" / "polyMesh"
    _write(folder / "points", "vectorField", _array(mesh.points))
    _write(folder / "faces", "faceCompactList", _array(offsets) + _array(face_points))
    _write(folder / "owner", "labelList", _array(owner))
    _write(folder / "neighbour", "labelList", _array(high[upper_triangular]))
    _write(
        folder / "boundary",
        "polyBoundaryMesh",
        b"%d\n(\n%b)\n" % (len(patches), _entries(boundary)),
    )


def _write(path: Path, kind: str, body: bytes) -> None:
    header = {
        "version": 2.0,
        "format": "ascii" if kind == "dictionary" else "binary",
        "arch": '"LSB;label=32;scalar=64"',
        "class": kind,
        "object": path.name,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_entries({"FoamFile": header}) + b"\n" + body)


def _entries(entries: Mapping[str, Any], indent: bytes = b"") -> bytes:
    lines = []
    for name, value in entries.items():
        key = indent + name.encode()
        if isinstance(value, Mapping):
            inside = _entries(value, indent + b"    ")
            lines.append(b"%b\n%b{\n%b%b}\n" % (key, indent, inside, indent))
        else:
            lines.append(b"%b %b;\n" % (key, _value(value)))
    return b"".join(lines)


def _value(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        kind = b"scalar" if value.ndim == 1 else b"vector"
        return b"nonuniform List<%b> %b" % (kind, _array(value))
    if isinstance(value, Mapping):
        return b"{\n%b}" % _entries(value)
    if isinstance(value, list | tuple):
        return b"(%b)" % b" ".join(_value(item) for item in value)
    return (str(value).lower() if isinstance(value, bool) else str(value)).encode()


def _array(values: Floats | Ints) -> bytes:
    stored = values.astype("<i4" if values.dtype.kind in "iu" else "<f8")
    return b"\n%d\n(%b)\n" % (len(values), stored.tobytes())
