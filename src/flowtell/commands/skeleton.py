"""The files of a new Kedro project."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PACKAGE = Path(__file__).parent.parent
# A wheel has a copy of the repository's conf, made by setup.py.
_PAPER_CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_MODULES = {
    "__init__": "import flowtell  # Turns telemetry off.",
    "__main__": "from kedro.framework.cli.project import run\n"
    "from kedro.framework.project import configure_project\n\n"
    "configure_project(__package__)\nrun()",
    "pipeline_registry": "from flowtell.pipeline_registry import register_pipelines",
    "settings": "from flowtell.settings import *",
}


def write_project(folder: Path, name: str, settings: dict[str, Any]) -> None:
    """A project of one study, with these settings."""
    _write_skeleton(folder, name)
    for file in ("catalog.yml", "parameters.yml", "parameters_experiments.yml"):
        _render(folder / "conf/base" / file, name=name, settings=settings)


def write_paper_project(folder: Path) -> None:
    _write_skeleton(folder, "paper")
    for file in [*_PAPER_CONF.glob("base/*.yml"), *_PAPER_CONF.glob("full/*.yml")]:
        _write(folder / "conf" / file.relative_to(_PAPER_CONF), file.read_text("utf-8"))


def _write_skeleton(folder: Path, name: str) -> None:
    package = f"flowtell_{name.lower().replace('-', '_').strip('_') or 'study'}"
    for module, text in _MODULES.items():
        _write(folder / "src" / package / f"{module}.py", f"{text}\n")
    _write(folder / "conf/local/.gitkeep", "")
    _write(folder / "conf/logging.yml", (_PAPER_CONF / "logging.yml").read_text("utf-8"))
    _write(folder / ".telemetry", "consent: false\n")
    _write(folder / ".gitignore", "/data/\n/.viz/\n/build/\n/dist/\n*.egg-info/\n__pycache__/\n")
    _render(folder / "pyproject.toml", package=package, version=version)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _render(path: Path, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("flowtell"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _yaml
    _write(path, environment.get_template(f"{path.name}.jinja").render(**values))


def _yaml(value: Any) -> str:
    """JSON is YAML that leaves no doubt about what is text. Kedro would expand a `${` in it."""
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key, ensure_ascii=False)}: {_yaml(v)}" for key, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False).replace("${", r"\\${")
