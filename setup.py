"""Puts conf/ into the wheel, for `flowtell new`. All else is in pyproject.toml."""

from pathlib import Path
from shutil import copytree, ignore_patterns

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConf(build_py):
    def run(self) -> None:
        super().run()
        private = ignore_patterns("local", "credentials*")
        copytree("conf", Path(self.build_lib, "flowtell/conf"), ignore=private, dirs_exist_ok=True)


setup(cmdclass={"build_py": BuildWithConf})
