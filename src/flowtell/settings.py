"""Kedro's settings for this project, and for each one that `flowtell new` makes."""

# ruff: noqa: E402
from flowtell.base.garbage import collect_seldom

collect_seldom()

from flowtell.project.configuration import ConfigLoader, ProjectContext
from flowtell.project.hooks import ProjectHooks
from flowtell.project.session import ProjectSession

SESSION_CLASS = ProjectSession
HOOKS = (ProjectHooks(),)
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)
CONTEXT_CLASS = ProjectContext
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {
    "base_env": "base",
    "default_run_env": "local",
    "merge_strategy": {"parameters": "soft"},
}
