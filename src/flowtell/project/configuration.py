"""Reading a project's conf folder into a Kedro context."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import click
from kedro.config import MissingConfigException, OmegaConfigLoader
from kedro.framework.context import KedroContext
from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from flowtell.base.errors import InputError
from flowtell.execution.fingerprint import fingerprint
from flowtell.project.catalog import raw_entries, take_paths_from
from flowtell.project.parameters import Project

CATALOG = Path(__file__).parent.with_name("catalog.yml")

# OmegaConf says this to Kedro on every run, and a user can do nothing about it.
warnings.filterwarnings("ignore", message=r"register_new_resolver\(\) is deprecated")


class ConfigLoader(OmegaConfigLoader):
    """Kedro's loader, for a project whose studies and catalog complete each other."""

    def data_folder(self, root: Path) -> Path:
        return root / self["globals"].get("data", "data")

    def project(self, root: Path) -> Project:
        """The parameters, checked. From then on, the catalog holds the package's entries too."""
        where = f"{self.conf_source} (parameters*.yml, catalog*.yml)"
        try:
            parameters = self["parameters"]
            catalog: Any = OmegaConf.to_container(OmegaConf.load(CATALOG), resolve=True)
            with suppress(MissingConfigException):
                catalog |= self["catalog"]
            take_paths_from(catalog, parameters)
        except (YAMLError, OmegaConfBaseException, MissingConfigException, ValueError) as error:
            raise InputError(f"{where}: {error}") from error
        project = Project.of(parameters, root, where)
        self["catalog"] = catalog | raw_entries(project, catalog)
        # Several projects may share a scratch folder.
        data = self.data_folder(root)
        scratch = (project.execution.scratch or data) / f"flowtell-{fingerprint(data)}"
        execution = project.execution.model_copy(update={"scratch": root / scratch})
        return project.model_copy(update={"execution": execution})


class ProjectContext(KedroContext):
    """A context whose parameters are checked settings. Kedro-Viz runs no hook, so none does this.

    Attributes:
        active: The latest context's project, from which the pipelines are generated.
        active_data: Its data folder.
    """

    active: ClassVar[Project | None] = None
    active_data: ClassVar[Path]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        loader: Any = self.config_loader
        try:
            self.project: Project = loader.project(self.project_path)
        except InputError as error:
            refuse(error)
        self.data: Path = loader.data_folder(self.project_path)
        loader["parameters"] = dict(self.project)
        ProjectContext.active, ProjectContext.active_data = self.project, self.data
        pipelines.configure(f"{self._package_name}.pipeline_registry")

    @property
    def catalog(self) -> CatalogProtocol:
        """Every dataset by name, each result in the Kedro-Viz layer of the stage that makes it."""
        catalog: Any = super().catalog
        for node in (pipelines["__default__"] + pipelines.get("simulation", Pipeline([]))).nodes:
            for dataset in filter(None, map(catalog.get, node.outputs)):
                own = getattr(dataset, "metadata", None) or {}
                shown = {"layer": min(node.tags, default="raw")} | own.get("kedro-viz", {})
                dataset.metadata = own | {"kedro-viz": shown}
        return catalog


def refuse(error: BaseException) -> NoReturn:
    """On the command line, end with the message alone; in Python, raise the error itself."""
    if click.get_current_context(silent=True):
        raise click.ClickException(str(error)) from None
    raise error
