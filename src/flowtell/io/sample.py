"""flowtell's own compact file of one flow: a zip of a JSON header and packed integer arrays."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
from pydantic import TypeAdapter

from flowtell.base.arrays import Floats, Ints
from flowtell.base.errors import InputError
from flowtell.execution.atomic import replacing
from flowtell.flow.boundaries import BoundaryKind, NamedFaces
from flowtell.flow.fields import FieldKind, Turbulence
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics
from flowtell.io import packing
from flowtell.io.limits import check_cell_count
from flowtell.io.refusals import damaged

SUFFIX = ".flow"
VERSION = 2
_HEADER = "flow.json"
_MAX_HEADER_BYTES = 10_000_000


@dataclass(frozen=True)
class _BoundaryHeader:
    name: str
    kind: BoundaryKind | None = None


@dataclass(frozen=True)
class _Description:
    """What version 2 added to the header."""

    kinds: dict[str, FieldKind] = field(default_factory=dict)
    physics: Physics = field(default_factory=Physics)
    boundaries: list[_BoundaryHeader] = field(default_factory=list)
    carried: tuple[str, ...] | None = None


_DESCRIPTION = TypeAdapter(_Description)


def save_sample(
    flow: Flow, path: str | Path, *, field_bits: int | None = None, point_bits: int | None = None
) -> None:
    """Store a flow, exactly unless bits are given. The same flow always gives the same bytes.

    Args:
        flow: The flow. Its `source` is not kept.
        path: The file, which is replaced whole or not at all.
        field_bits: Round fields to this many bits of mantissa (float32 has 23). A value moves by
            at most 2^-(bits + 1) of its own size or of its field's median size.
        point_bits: Round points to a grid whose step is at most 2^-bits of the thickness of the
            thinnest cell, however thin that is.
    """
    if not all(bits is None or 4 <= bits <= 40 for bits in (field_bits, point_bits)):
        raise InputError(f"{path}: field_bits and point_bits must be from 4 to 40, or left out.")
    reals = {"points": _code_points(flow.mesh, point_bits)}
    for name, values in sorted(flow.fields.items()):
        is_exact = flow.kind(name).role == "geometry"
        reals[f"fields/{name}"] = _code_field(values, None if is_exact else field_bits)
    if flow.terms is not None:
        reals["terms"] = _code_field(flow.terms, None)
    topology = _code_topology(flow.mesh)
    boundaries = []
    for index, (name, part) in enumerate(flow.named_boundaries.items()):
        topology[f"boundaries/{index}"] = _steps(part.faces)
        boundaries.append(_BoundaryHeader(name, part.kind))
        for key, values in sorted(part.fields.items()):
            reals[f"boundaries/{index}/{key}"] = _code_field(values, field_bits)
    description = _Description(flow.kinds, flow.physics, boundaries, flow.carried)
    header = {
        "version": VERSION,
        "n_cells": flow.mesh.n_cells,
        "nu": flow.nu and float(flow.nu),
        "description": _DESCRIPTION.dump_python(description, mode="json", exclude_defaults=True),
        "turbulence": flow.turbulence,
        "info": flow.info,
        "topology": {name: len(codes) for name, codes in topology.items()},
        "reals": {name: {"shape": codes.shape, **how} for name, (codes, how) in reals.items()},
    }
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        _add(archive, _HEADER, json.dumps(header, sort_keys=True).encode(), zipfile.ZIP_DEFLATED)
        for name, codes in topology.items():
            _add(archive, name, packing.to_planes(codes), zipfile.ZIP_LZMA)
        # LZMA gains little on the noise in real numbers, and unpacks it ten times slower.
        for name, (codes, _) in reals.items():
            _add(archive, name, packing.to_planes(_steps(codes.T)), zipfile.ZIP_DEFLATED)


def load_sample(path: str | Path) -> Flow:
    """The flow that `save_sample` stored."""
    with _opened(Path(path)) as (archive, header):
        check_cell_count(header["n_cells"])
        reals = {name: _reals(archive, name, **how) for name, how in header["reals"].items()}
        topology = {name: _integers(archive, name, n) for name, n in header["topology"].items()}
        described = _DESCRIPTION.validate_python(header.get("description", {}))
        boundaries = {
            part.name: NamedFaces(
                np.cumsum(topology.pop(f"boundaries/{index}")),
                part.kind,
                _under(f"boundaries/{index}/", reals),
            )
            for index, part in enumerate(described.boundaries)
        }
        flow = Flow(
            _decode_mesh(reals["points"], header["n_cells"], **topology),
            _under("fields/", reals),
            header["nu"],
            header["turbulence"],
            str(path),
            header["info"],
            reals.get("terms"),
            described.carried,
            described.kinds,
            described.physics,
            boundaries,
        )
        _check_parts(flow)
        return flow


def sample_info(path: str | Path) -> dict[str, Any]:
    """The stored flow's `info`, without reading its arrays."""
    with _opened(Path(path)) as (_, header):
        return header["info"]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(_entry(archive, _HEADER, _MAX_HEADER_BYTES))
            if header["version"] > VERSION:
                raise InputError(
                    f"{path} has sample format {header['version']}, and this flowtell reads up "
                    f"to {VERSION}. Upgrade flowtell."
                )
            yield archive, header
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(path, error) from error


def _under(folder: str, reals: dict[str, Floats]) -> dict[str, Floats]:
    return {name[len(folder) :]: own for name, own in reals.items() if name.startswith(folder)}


def _check_parts(flow: Flow) -> None:
    cell_values = [*flow.fields.values(), *([] if flow.terms is None else [flow.terms])]
    if any(len(values) != flow.mesh.n_cells for values in cell_values):
        raise ValueError("its fields do not fit its mesh")
    if not ((flow.nu or 0.0) >= 0.0 and flow.turbulence in get_args(Turbulence)):
        raise ValueError("its viscosity or its kind of turbulence makes no sense")
    needed = {"nut", *flow.physics.fields, *["U"] * (flow.physics.extent == "volume")}
    if not needed <= flow.fields.keys():
        raise ValueError("it lacks a field that its equation takes")
    for part in flow.named_boundaries.values():
        sizes = {len(values) for values in (part.faces, *part.fields.values())}
        if len(sizes) > 1 or not np.isin(part.faces, flow.mesh.boundary).all():
            raise ValueError("its boundaries do not fit its mesh")


def _add(archive: zipfile.ZipFile, name: str, data: bytes, method: int) -> None:
    entry = zipfile.ZipInfo(name)  # dated 1980, so that no clock reaches the bytes
    entry.create_system = 3
    archive.writestr(entry, data, method)


def _entry(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    if archive.getinfo(name).file_size > most_bytes:
        raise ValueError(f"{name} is larger than announced")
    return archive.read(name)


def _integers(archive: zipfile.ZipFile, name: str, size: int) -> Ints:
    if archive.getinfo(name).file_size < size:
        raise ValueError(f"{name} is smaller than announced")
    return packing.from_planes(_entry(archive, name, 8 * size), size)


def _steps(codes: Ints) -> Ints:
    return np.diff(codes.ravel(), prepend=0)


def _code_field(values: Floats, bits: int | None) -> tuple[Ints, dict[str, Any]]:
    values = np.ascontiguousarray(values, dtype=np.float64)
    if bits is None or not values.any() or not np.isfinite(values).all():
        return values.view(np.int64), {}
    floor = _power_of_two_below(float(np.median(np.abs(values[values != 0.0]))))
    return packing.round_mantissas(values, bits, floor), {"bits": bits, "floor": floor}


def _code_points(mesh: Mesh, bits: int | None) -> tuple[Ints, dict[str, Any]]:
    if bits is not None:
        offsets, faces = mesh.cell_faces
        widest = np.maximum.reduceat(np.linalg.norm(mesh.face_areas, axis=1)[faces], offsets[:-1])
        step = float((mesh.volumes / widest).min()) / 2**bits
        if step > np.abs(mesh.points).max() / 2**52:
            step = _power_of_two_below(step)
            return np.rint(mesh.points / step).astype(np.int64), {"step": step}
    return _code_field(mesh.points, None)


def _power_of_two_below(value: float) -> float:
    return math.ldexp(0.5, math.frexp(value)[1])


def _reals(archive: zipfile.ZipFile, name: str, shape: list[int], **how: Any) -> Floats:
    codes = np.cumsum(_integers(archive, name, math.prod(shape))).reshape(shape[::-1])
    codes = np.ascontiguousarray(codes.T)
    if "step" in how:
        return codes * float(how["step"])
    return packing.restore_mantissas(codes, **how) if how else codes.view(np.float64)


def _code_topology(mesh: Mesh) -> dict[str, Ints]:
    offsets, owner, neighbour, points = (
        np.array(array, dtype=np.int32)
        for array in (mesh.face_offsets, mesh.owner, mesh.neighbour, mesh.face_points)
    )
    slots = np.empty(len(points), np.uint8)
    packing.recall_points(offsets, owner, neighbour, points, slots, True)
    return {
        "sizes": np.diff(offsets),
        "owners": _steps(owner),
        "neighbours": np.where(neighbour < 0, 0, neighbour - owner),
        "slots": slots,
        "new_points": _steps(points[packing.is_new(slots)]),
    }


def _decode_mesh(
    points: Floats,
    n_cells: int,
    sizes: Ints,
    owners: Ints,
    neighbours: Ints,
    slots: Ints,
    new_points: Ints,
) -> Mesh:
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    owner = np.cumsum(owners).astype(np.int32)
    neighbour = np.where(neighbours == 0, -1, owner + neighbours).astype(np.int32)
    # Compiled loops do not check their indices.
    if not (
        len(sizes) == len(owner) == len(neighbour)
        and points.shape[1] in (2, 3)
        and sizes.min() >= 2
        and sizes.sum() == len(slots)
        and owner.min() >= 0
        and neighbour.min() >= -1
        and max(owner.max(), neighbour.max()) + 1 == n_cells <= len(owner)
    ):
        raise ValueError("its faces and cells do not agree")
    slots = slots.astype(np.uint8)
    face_points = np.zeros(len(slots), np.int32)
    face_points[packing.is_new(slots)] = np.cumsum(new_points)
    packing.recall_points(offsets, owner, neighbour, face_points, slots, False)
    if face_points.min() < 0 or face_points.max() >= len(points):
        raise ValueError("its faces and points do not agree")
    return Mesh(points, offsets, face_points, owner, neighbour)
