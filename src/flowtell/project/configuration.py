"""Reading a project's conf folder into a Kedro context."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import click
from kedro.config import MissingConfigException, OmegaConfigLoader
from kedro.framework.context import KedroContext
from kedro.framework.project import pipelines
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from flowtell.base.errors import InputError
from flowtell.execution.fingerprint import fingerprint
from flowtell.project.parameters import Project

CATALOG = Path(__file__).parent.with_name("catalog.yml")

# OmegaConf says this to Kedro on every run, and a user can do nothing about it.
warnings.filterwarnings("ignore", message=r"register_new_resolver\(\) is deprecated")


class ConfigLoader(OmegaConfigLoader):
    """Kedro's loader, with the package's catalog beneath the project's own."""

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key != "catalog":
            return super().__getitem__(key)
        catalog: Any = OmegaConf.to_container(OmegaConf.load(CATALOG), resolve=True)
        with suppress(MissingConfigException):
            catalog |= super().__getitem__(key)
        return catalog

    def data_folder(self, root: Path) -> Path:
        return root / self["globals"].get("data", "data")

    def project(self, root: Path) -> Project:
        """The parameters, checked."""
        where = f"{self.conf_source} (parameters*.yml)"
        try:
            parameters = self["parameters"]
        except (YAMLError, OmegaConfBaseException, MissingConfigException, ValueError) as error:
            raise InputError(f"{where}: {error}") from error
        project = Project.of(parameters, root, where)
        # Several projects may share a scratch folder.
        data = self.data_folder(root)
        scratch = (project.execution.scratch or data) / f"flowtell-{fingerprint(data)}"
        execution = project.execution.model_copy(update={"scratch": root / scratch})
        return project.model_copy(update={"execution": execution})


class ProjectContext(KedroContext):
    """A context whose parameters are checked settings. Kedro-Viz runs no hook, so none does this.

    Attributes:
        active: The latest context's project, from which the pipelines are generated.
    """

    active: ClassVar[Project | None] = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        loader: Any = self.config_loader
        try:
            self.project: Project = loader.project(self.project_path)
        except InputError as error:
            refuse(error)
        self.data: Path = loader.data_folder(self.project_path)
        loader["parameters"] = dict(self.project)
        ProjectContext.active = self.project
        pipelines.configure("flowtell.pipeline_registry")


def refuse(error: BaseException) -> NoReturn:
    """On the command line, end with the message alone; in Python, raise the error itself."""
    if click.get_current_context(silent=True):
        raise click.ClickException(str(error)) from None
    raise error
