"""Noticing that a case's files have changed."""

import hashlib
import sys
from dataclasses import replace
from pathlib import Path

from flowtell.base.errors import InputError
from flowtell.execution.fingerprint import fingerprint
from flowtell.io.discovery import source_files
from flowtell.study.source import Source


def stamped(source: Source) -> Source:
    try:
        files = source_files(source.path, source.options.time)
        stamp = fingerprint([(str(file), _state(file)) for file in files])
        return replace(source, stamp=stamp, size=sum(file.stat().st_size for file in files))
    except (InputError, OSError) as error:
        # Reading will fail as well, and name this case among the other bad ones.
        return replace(source, stamp=fingerprint(str(error)))


def _state(file: Path) -> object:
    """A copy can keep a file's size and modification time, but not its inode's change time."""
    if sys.platform == "win32":  # Which reports no such time.
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
