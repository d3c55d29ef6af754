"""The form in which results and models are stored: a zip file of JSON and NumPy arrays.

A value is a tree of dataclasses, settings, containers and arrays. The file names no class: pydantic
rebuilds the value from the type that the caller asks for, so opening one runs no code.
"""

import json
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from flowtell.base.errors import InputError
from flowtell.execution.atomic import replacing

FORMAT_VERSION = 2

Arrays = dict[str, np.ndarray]

_ARRAY = "__array__"


def split(value: Any) -> tuple[str, Arrays]:
    """The value as JSON, and the arrays that this refers to."""
    arrays: Arrays = {}

    def set_aside(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, Path):
            return str(item)
        if not isinstance(item, np.ndarray):
            raise TypeError(f"a {type(item).__name__} cannot be stored: use numbers and arrays")
        arrays[name := str(len(arrays))] = item
        return {_ARRAY: name}

    return json.dumps(_adapter(Any).dump_python([value])[0], default=set_aside), arrays


def joined(text: str | bytes, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `split`, as plain containers. An array that is not given is None."""
    return json.loads(text, object_hook=lambda o: arrays.get(o[_ARRAY]) if _ARRAY in o else o)


def rebuilt(kind: Any, plain: Any) -> Any:
    """Plain containers as the type that was stored. Raises ValueError if they do not fit it."""
    return _adapter(kind).validate_python([plain])[0]


def save(value: Any, path: Path) -> None:
    """Write atomically; equal values give equal bytes."""
    text, arrays = split(value)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        header = f'{{"format_version": {FORMAT_VERSION}, "meta": {text}}}'
        archive.writestr(zipfile.ZipInfo("meta.json"), header)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: Path, kind: Any = Any, *, with_arrays: bool = True) -> Any:
    """What `save` wrote, as a `kind`. Version 1 named its arrays, and gives them as `arrays`."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
                if with_arrays and name.endswith(".npy")
            }
            header = joined(archive.read("meta.json"), arrays)
        require_version(header["format_version"], FORMAT_VERSION, path)
        named = header["format_version"] == 1
        return rebuilt(kind, header["meta"] | {"arrays": arrays} if named else header["meta"])
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError) as error:
        raise InputError(
            f"{path}: damaged, or not written by flowtell ({str(error)[:200]}). "
            "Copy it again, or delete it and run its study again."
        ) from error


def require_version(found: int, known: int, path: Path) -> None:
    """Refuse a file that a later release wrote."""
    if found > known:
        raise InputError(
            f"{path}: stored in format version {found}, and this flowtell reads up to {known}. "
            "Upgrade flowtell to open it."
        )


@cache
def _adapter(kind: Any) -> TypeAdapter:
    # In a list, since pydantic takes no settings for a dataclass itself. With no extra fields
    # allowed, the members of a union are told apart by theirs.
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    return TypeAdapter(list[kind], config=config)
