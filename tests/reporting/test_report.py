"""A study whose names and labels are full of markup, as a browser and a spreadsheet see it."""

import csv
import os
import shutil
import subprocess
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import meshio
import numpy as np
import pytest

import flowtell
from tests.commands.studies import refuse, succeed
from tests.projects import airfoil, airfoil_labels, change, make_project, run

CASES = ["=1+1", "<img src=x>", "é \"q\" 'r'", "$x^$ [bold]", "@SUM(A1)"]
CLASSES = ["=HYPERLINK(1)", "<script>document.title='run'</script>$^$"]
TARGET = "../<i>kind+</i>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    project, labels = make_project(tmp_path_factory.mktemp("text"), 14), airfoil_labels(14)
    renamed = dict(zip(labels.index[1:], CASES, strict=False))
    for old, new in renamed.items():
        (project / "runs" / f"{old}.flow").rename(project / "runs" / f"{new}.flow")
    (project / "runs" / f"{CASES[1]}.flow").write_bytes(b"")
    thickness = labels["thickness"].astype(int)
    added = {TARGET: np.where(thickness > thickness.median(), *CLASSES)}
    added["noise"] = np.random.default_rng(0).normal(size=14)
    labels.rename(renamed).assign(**added).to_csv(project / "labels.csv")
    targets = {TARGET: "class", "thickness": "real", "noise": "real"}
    change(project, targets=targets, experiments=["auto"], skip_bad_cases=True, note="<b>&")
    run(project)
    return project / "data/08_reporting/wings"


def test_markup_stays_text_in_the_page(folder):
    page = Page((folder / "report.html").read_text())
    assert page.tags.isdisjoint({"script", "i"})
    assert all(text in page.text for text in (CASES[1], TARGET, "<b>&"))
    assert len(page.links) >= 7
    assert all(link.startswith("data:") for link in page.links)


def test_no_cell_of_a_csv_file_is_a_formula(folder):
    cells = set()
    for name in ("results.csv", "predictions.csv"):
        cells |= {
            cell for row in csv.reader((folder / name).read_text().splitlines()) for cell in row
        }
    assert {"'=1+1", "'=HYPERLINK(1)", CASES[2]} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_the_regions_open_as_a_mesh(folder):
    arrays = meshio.read(folder / "regions.vtu").cell_data
    assert {"cluster", "patches", f"importance {TARGET}"} <= arrays.keys()
    assert arrays[f"importance {TARGET}"][0].max() > 0


def test_an_answer_is_explained_on_the_cases_own_mesh(folder, tmp_path):
    model, case = folder.parents[1] / "06_models/wings", airfoil("2415")
    printed = succeed("predict", model, case, "--report", tmp_path / "why.html")
    assert "noise" in printed.partition("no better than luck")[2]
    page = Page((tmp_path / "why.html").read_text())
    assert page.tags.isdisjoint({"script", "i"})
    assert all(text in page.text for text in (TARGET, "What drove", "How unusual", "not learned"))
    grid, own = meshio.read(tmp_path / "why-regions.vtu"), flowtell.read(case)
    np.testing.assert_array_equal(grid.points[:, :2], own.mesh.points)
    assert 0 < grid.cell_data["importance thickness"][0].max() <= 1 + 1e-9
    assert "importance noise" not in grid.cell_data


def test_a_report_is_refused_before_it_could_harm_a_file(folder, tmp_path):
    predict = "predict", folder.parents[1] / "06_models/wings", tmp_path
    assert "End its name with .html" in refuse(*predict, "--report", tmp_path.with_suffix(".csv"))
    assert "would be written into" in refuse(*predict, "--report", tmp_path / "why.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_asks_for_the_page_alone_and_runs_none_of_it(folder, tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync enable-logging=stderr dump-dom"
        flags += " no-sandbox" if os.geteuid() == 0 else ""
        command = [
            "chromium",
            *(f"--{flag}" for flag in flags.split()),
            f"--user-data-dir={tmp_path}",
        ]
        url = f"http://127.0.0.1:{server.server_port}/report.html"
        browser = subprocess.run([*command, url], capture_output=True, text=True, timeout=120)
        server.shutdown()
    assert "<title>wings: flowtell report</title>" in browser.stdout
    assert asked == ["/report.html"]
    # The page's policy would block, and log, a request to any other host.
    assert "Content Security Policy" not in browser.stderr
