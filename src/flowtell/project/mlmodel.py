"""The files that make a model's folder an MLflow model, written without importing MLflow."""

import json
import platform
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

import yaml

from flowtell.execution.atomic import replacing
from flowtell.execution.fingerprint import LIBRARIES
from flowtell.study.stored.files import MODEL_FILE


@cache
def mlflow_files() -> dict[str, str]:
    """Their text by name. The environment has the libraries that the features depend on."""
    # No index serves a local version such as torch's `+cpu`.
    pins = [
        f"{name}=={version(name).partition('+')[0]}" for name in ("mlflow", "skops", *LIBRARIES)
    ]
    python, environments = platform.python_version(), {"virtualenv": "python_env.yaml"}
    flavor = {"loader_module": "flowtell.pyfunc", "data": MODEL_FILE, "python_version": python}
    pip = ["-r requirements.txt"]
    documents = {
        "MLmodel": {
            "flavors": {"python_function": flavor | {"env": environments | {"conda": "conda.yaml"}}}
        },
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": pip},
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": [_flowtell(), *pins]}],
        },
    }
    files = {name: yaml.safe_dump(document) for name, document in documents.items()}
    return files | {"requirements.txt": "\n".join([_flowtell(), *pins, ""])}


def write_mlflow_files(folder: Path) -> None:
    for name, text in mlflow_files().items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(text.encode())


def _flowtell() -> str:
    """A requirement for this flowtell, from where pip took it (PEP 610)."""
    records = (found.read_text("direct_url.json") for found in distributions(name="flowtell"))
    origin = json.loads(next(filter(None, records), "{}"))
    if vcs := origin.get("vcs_info"):
        return f"flowtell @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"flowtell @ {origin['url']}" if origin else f"flowtell=={version('flowtell')}"
