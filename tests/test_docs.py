"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
import yaml

from flowtell.project.parameters import Project
from tests.projects import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_api_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    examples, names = blocks(ROOT / "docs/api.md", "python"), {}
    for example in examples:
        exec(example, names)
    assert names["morphed"].mesh is names["flow"].mesh


def test_the_conf_examples_are_valid():
    study, regions = map(yaml.safe_load, blocks(ROOT / "docs/studies.md", "yaml"))
    (execution,) = map(yaml.safe_load, blocks(ROOT / "docs/running.md", "yaml"))
    study["studies"]["wings"] |= regions
    project = Project.of(study | execution, ROOT, "docs")
    assert list(project.studies["wings"].features.regions) == ["wake", "layer"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
