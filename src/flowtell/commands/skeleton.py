"""The files of a new Kedro project."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAPER_CONF = Path(__file__).parent.parent / "templates" / "project" / "conf"


def write_project(folder: Path, name: str, settings: dict[str, Any]) -> None:
    """A project of one study, with these settings."""
    _write_skeleton(folder)
    _render(
        "parameters.yml.jinja", folder / "conf/base/parameters.yml", name=name, settings=settings
    )


def write_paper_project(folder: Path) -> None:
    _write_skeleton(folder)
    shutil.copytree(_PAPER_CONF, folder / "conf", dirs_exist_ok=True)


def _write_skeleton(folder: Path) -> None:
    for environment in ("base", "local"):
        (folder / "conf" / environment).mkdir(parents=True, exist_ok=True)
    (folder / "conf/local/.gitkeep").touch()
    (folder / ".telemetry").write_text("consent: false\n")
    (folder / ".gitignore").write_text("/data/\n/.viz/\n")
    shutil.copyfile(_PAPER_CONF / "logging.yml", folder / "conf/logging.yml")
    _render("pyproject.toml.jinja", folder / "pyproject.toml", kedro=version("kedro"))


def _render(template: str, path: Path, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("flowtell"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _yaml
    path.write_text(environment.get_template(template).render(**values), encoding="utf-8")


def _yaml(value: Any) -> str:
    """JSON is YAML that leaves no doubt about what is text. Kedro would expand a `${` in it."""
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key, ensure_ascii=False)}: {_yaml(v)}" for key, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False).replace("${", r"\\${")
