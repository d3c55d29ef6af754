"""Noticing that a user's plugin has changed, both in fingerprints and in long-lived workers."""

import importlib
import sys
from collections.abc import Mapping
from pathlib import Path

from flowtell.base.plugins import Plugin
from flowtell.execution.fingerprint import fingerprint

# For each folder that holds plugins in use: the digest of its code, and its top-level modules.
Versions = Mapping[Path, tuple[str, set[str]]]

in_use: dict[Path, tuple[str, set[str]]] = {}
_imported: dict[str, str] = {}


def plugin_version(plugin: Plugin) -> str:
    """A digest of a project's whole `src`, or else of the plugin's package or neighbours."""
    source, top = plugin.source, sys.modules[plugin.type.partition(".")[0]]
    packages = [Path(path) for path in getattr(top, "__path__", ())]
    folder = (packages[0] if packages else Path(str(top.__file__))).parent
    if folder.name == "src":
        files = sorted(folder.rglob("*.py"))
    else:
        files = sorted(packages[0].rglob("*.py") if packages else folder.glob("*.py"))
    digest = fingerprint([file.read_bytes() for file in files if file.is_file()])
    if folder.name not in ("site-packages", "dist-packages"):
        names = {file.relative_to(folder).parts[0].removesuffix(".py") for file in files}
        in_use[folder] = digest, names - {"flowtell"}
    return fingerprint(source, digest)


def catch_up(versions: Versions) -> None:
    """In a worker, find the plugins where the run does, and forget those that have changed."""
    for folder, (digest, names) in versions.items():
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        if changed := {name for name in names if _imported.get(name, digest) != digest}:
            for module in [module for module in sys.modules if module.split(".")[0] in changed]:
                del sys.modules[module]
            importlib.invalidate_caches()
        _imported.update(dict.fromkeys(names, digest))
