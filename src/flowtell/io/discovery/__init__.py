"""Finding cases in a glob, the solution in a run folder, and the files that a reading opens."""

from flowtell.io.discovery.cases import find_cases
from flowtell.io.discovery.solutions import Found, enclosing_case, locate, source_files

__all__ = ["Found", "enclosing_case", "find_cases", "locate", "source_files"]
