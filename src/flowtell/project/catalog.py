"""A study's raw data, which the catalog declares and the study's own settings may override."""

from pathlib import Path
from typing import Any

from kedro.io import CatalogConfigResolver, DataCatalog

from flowtell.project.parameters import Project

RAW = ("cases", "labels", "landmarks")

_CASES = "flowtell.datasets.raw.CasesDataset"
_TABLE = "flowtell.datasets.raw.TableDataset"


def take_paths_from(catalog: dict[str, Any], parameters: dict[str, Any]) -> None:
    """Complete each study's settings with the places of its entries."""
    for name, study in (parameters.get("studies") or {}).items():
        for key in RAW if isinstance(study, dict) and study else ():
            entry = _entry(catalog, f"{name}.{key}")
            if misplaced := entry.keys() & {"read", "sheet"}:
                raise ValueError(f"move `{min(misplaced)}` from {name}.{key} to studies.{name}.")
            if entry:
                study.setdefault(key, _place(entry, f"{name}.{key}"))
        if isinstance(study, dict) and study and (entry := _entry(catalog, f"{name}.sensors")):
            features = study.setdefault("features", {})
            if isinstance(features, dict):
                features.setdefault("sensors", _place(entry, f"{name}.sensors"))


def raw_entries(project: Project, catalog: dict[str, Any]) -> dict[str, Any]:
    """The entries that the studies read: the catalog's, unless the settings name another place."""
    entries = {}
    for study in project.studies.values():
        ours: dict[str, dict[str, Any]] = {
            "cases": {"type": _CASES, "read": study.read.model_dump(exclude_defaults=True)},
            "labels": {"type": _TABLE, "sheet": study.sheet},
            "landmarks": {"type": _TABLE},
            "sensors": {"type": _TABLE},
        }
        for key in (key for key in ours if getattr(study, key)):
            name, place = f"{study.name}.{key}", getattr(study, key)
            entry = _entry(catalog, name)
            if (
                key == "cases"
                or entry.get("type") in (None, _TABLE)
                or _place(entry, name) != place
            ):
                path = study.root / Path(place).expanduser()
                # Kedro would take a brace in text for a pattern.
                where = path if "{" in str(path) else path.as_posix()
                entry = ours[key] | {"path" if key == "cases" else "filepath": where}
            entries[name] = {"metadata": {"kedro-viz": {"layer": "raw"}}} | entry
    return entries


def _entry(catalog: dict[str, Any], name: str) -> dict[str, Any]:
    """An entry by its name, or by a dataset factory that is no catch-all."""
    if name in catalog:
        return catalog[name]
    patterns = {key: entry for key, entry in catalog.items() if "{" in key}
    factories = CatalogConfigResolver(patterns, None, DataCatalog.default_runtime_patterns)
    return factories.resolve_pattern(name) if factories.match_dataset_pattern(name) else {}


def _place(entry: dict[str, Any], name: str) -> str:
    return entry.get("path") or entry.get("filepath") or name
