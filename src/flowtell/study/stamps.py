"""Noticing that a case's files have changed."""

from dataclasses import replace

from flowtell.base.errors import InputError
from flowtell.execution.fingerprint import fingerprint
from flowtell.io.discovery import source_files
from flowtell.study.source import Source


def stamped(source: Source) -> Source:
    try:
        files = [(file, file.stat()) for file in source_files(source.path, source.options.time)]
    except (InputError, OSError) as error:
        # Reading will fail as well, and name this case among the other bad ones.
        return replace(source, stamp=fingerprint(str(error)))
    stamp = fingerprint([(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in files])
    return replace(source, stamp=stamp, size=sum(stat.st_size for _, stat in files))
